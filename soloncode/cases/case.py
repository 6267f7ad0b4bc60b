"""A case's file: what to run, and what must come of it."""

import os
import re
import shlex
import tomllib
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

from soloncode import values
from soloncode.cases.command_line import check_words
from soloncode.cases.find import FOLDER
from soloncode.errors import UsageError
from soloncode.text import near

MAX_BYTES = 1 << 20

TEMPLATE = """\
# What follows `soloncode run`.
run = [{command}]
# Shell that prepares the scratch repository. A folder of this case's name may hold files to start from.
# setup = "echo 'some text' > input.txt"
# stdin = "text to pipe in"
exit = 0
# Shell that must pass afterwards. $SOLONCODE_ANSWER and $SOLONCODE_RESULT are paths of files.
check = 'test -s "$SOLONCODE_ANSWER"'
"""


class Case(NamedTuple):
    name: str  # its path under `.soloncode/tests`, without the ending
    path: str
    run: tuple[str, ...]
    setup: str | None = None
    stdin: str = ""
    exit: int = 0
    check: str | None = None

    @property
    def owner(self) -> str:
        """The project's folder whose `.soloncode/tests` holds the case."""
        return self.path.removesuffix(f"/{FOLDER}/{self.name}.toml") or os.sep

    @property
    def start_folder(self) -> str:
        return self.path.removesuffix(".toml")

    @property
    def recording_path(self) -> str:
        return f"{self.start_folder}.replies.json"


class BadCase(UsageError):
    def __init__(self, path: str, line: int, problem: str) -> None:
        super().__init__(f"{path}:{line}: {problem}")
        self.line, self.problem = line, problem


def load_case(name: str, path: str) -> Case:
    text = _read(path)
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise _not_toml(path, text, str(error)) from None
    parsed = {}
    for key, value in table.items():
        try:
            if key not in _PARSERS:
                raise ValueError(f"is no key of a case; use {', '.join(near(key, _PARSERS) or _PARSERS)}")
            parsed[key] = _PARSERS[key](value)
        except ValueError as error:
            raise BadCase(path, _line_of(key, text), f"{key} {error}") from None
    if "run" not in parsed:
        raise BadCase(path, 1, 'a case needs `run`, as in run = ["/name", "argument"]')
    return Case(name, path, **parsed)


def _read(path: str) -> str:
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_BYTES:
        raise BadCase(path, 1, "a case must be a file of at most 1 MiB; put large inputs in its folder")
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeError:
        raise BadCase(path, 1, "not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise BadCase(path, 1, f"cannot be read: {error.strerror}") from None


def _not_toml(path: str, text: str, error: str) -> BadCase:
    """It names a character such as a no-break space, which looks right on the screen."""
    place = re.search(r"at line (\d+), column (\d+)", error)
    if not place:
        return BadCase(path, 1, f"not valid TOML: {error}")
    line, column = int(place[1]), int(place[2])
    character = text.split("\n")[line - 1][column - 1 : column]
    if not character.isascii():
        error += f"; it has a {unicodedata.name(character, 'special character').lower()} there"
    return BadCase(path, line, f"not valid TOML: {error}")


def _line_of(key: str, text: str) -> int:
    found = re.search(rf"""(?m)^[ \t\["']*{re.escape(key)}\b""", text)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def _words(value: Any) -> tuple[str, ...]:
    words = tuple(shlex.split(value)) if isinstance(value, str) else values.texts(value)
    if not words:
        raise ValueError("must name a /command or hold a prompt")
    check_words(words)
    return words


def _exit_code(value: Any) -> int:
    if str(value) not in ("0", "1", "2", "4"):
        raise ValueError("must be 0, 1, 2 or 4; a provider's fault (3) is never a case's outcome")
    return int(value)


def _stdin(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text")
    return value


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "run": _words,
    "setup": values.text,
    "stdin": _stdin,
    "exit": _exit_code,
    "check": values.text,
}
