"""What a command's text is made of, whichever program it was written for."""

from typing import Literal, NamedTuple

ALL = 0  # the position of $ARGUMENTS

Dialect = Literal["markdown", "plain", "toml"]  # ours and Claude Code's; Cursor's; Gemini CLI's


class Syntax(NamedTuple):
    dialect: Dialect = "markdown"
    argument_names: tuple[str, ...] = ()


USUAL = Syntax()


class Placeholder(NamedTuple):
    text: str  # as written
    position: int
    operator: str | None = None  # "-" for a default, "?" for a required one
    word: str = ""  # the default, or the reason
    is_named: bool = False


class Variable(NamedTuple):
    text: str
    name: str


class Inline(NamedTuple):
    text: str
    command: str  # it takes the arguments as the shell's own `$1` and `$ARGUMENTS`


class Mention(NamedTuple):
    text: str
    path: str
    takes_folder: bool = False


Part = str | Placeholder | Variable | Inline | Mention
Placed = tuple[int, Part]  # with its offset in the text
