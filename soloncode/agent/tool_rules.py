"""Reads a tool list, such as `Edit(docs/**), Bash(git add:*)`, and matches one rule to a command or path."""

import os
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from soloncode.errors import UsageError

# Other programs' names for our tools.
_ALIASES = {
    "multiedit": "edit",
    "grep": "search",
    "webfetch": "fetch",
    "agent": "task",
    "slashcommand": "skill",
}
_SPACE = "\0"  # a space inside a word, which must not pass for the gap between two
# What may follow a pattern's stem. `npm run test:*` is also read as it looks, so it covers `test:unit`.
_ENDINGS = {":*": ("", " *", ":*"), " *": ("", " *")}


class Rule(NamedTuple):
    tool: str
    pattern: str | None  # None for the whole tool

    def names(self, tool: str) -> bool:
        names_its_server = self.tool.startswith("mcp__") and tool.startswith(self.tool + "__")
        return names_its_server or fnmatchcase(tool, self.tool)

    def may_name_tools_of(self, server: str) -> bool:
        """`server` is the `mcp__NAME` that its tools begin with."""
        prefix = server.lower().removesuffix("__") + "__"
        head, star, _ = self.tool.partition("*")
        return (self.tool + "__").startswith(prefix) or bool(star and prefix.startswith(head))


def parse(text: str) -> list[Rule]:
    unreadable = UsageError(
        f"cannot read the tool list {text[:200]!r}; write it like `Edit, Bash(git add:*)`"
    )
    rules: list[Rule] = []
    depth = patterns_start = 0
    for token in re.finditer(r"""[()]|[^\s,()\[\]"']+""", text):
        if token[0] == "(":
            if depth == 0:
                patterns_start = token.end()
            depth += 1
        elif token[0] == ")":
            depth -= 1
            if depth < 0 or not rules or rules[-1].pattern:
                raise unreadable
            if depth == 0:
                rules += _with_patterns(rules.pop().tool, text[patterns_start : token.start()])
        elif depth == 0:
            name = token[0].lower()
            if name.startswith("#"):
                break
            rules.append(Rule(_ALIASES.get(name, name), None))
    if depth:
        raise unreadable
    return rules


def _with_patterns(tool: str, text: str) -> list[Rule]:
    patterns = [part.strip() for part in re.split(r",\s|(?<=\*),", text)]
    return [Rule(tool, None if pattern == "*" else pattern) for pattern in patterns]


def matches_command(words: list[str], pattern: str) -> bool:
    glob = re.sub(r"[\[?]", r"[\g<0>]", _stem(pattern))  # only * is a wildcard
    return any(fnmatchcase(_line(words), glob + ending) for ending in _ENDINGS.get(pattern[-2:], ("",)))


def may_match_command(words: list[str], known: int, pattern: str) -> bool:
    """Whether the command matches, or might once the shell has expanded the words after the known ones."""
    for spelling in (words, [os.path.basename(words[0]), *words[1:]]):
        may_expand_to_it = known < len(words) and _stem(pattern).startswith(_line([*spelling[:known], ""]))
        if may_expand_to_it or matches_command(spelling, pattern):
            return True
    return False


def matches_path(path: str, pattern: str, root: str) -> bool:
    """As in .gitignore, from the project's root. `~/` and `//` start an absolute pattern."""
    from soloncode.path_patterns import PathPatterns

    base = root
    if pattern.startswith(("~/", "//")):
        base, pattern = os.path.realpath(os.path.expanduser(pattern[0])), pattern[1:]
    full = os.path.join(root, path)
    relative = os.path.relpath(full, base)
    if os.path.isdir(full):
        relative += "/"  # so that `keys/` and `keys/**` cover the folder's listing
    is_outside = relative.split("/")[0] == ".."
    return not is_outside and PathPatterns([pattern]).matches(relative)


def _line(words: list[str]) -> str:
    return " ".join(word.replace(" ", _SPACE) for word in words)


def _stem(pattern: str) -> str:
    """A pattern as a line of unquoted words, without the wildcard that ends it."""
    if pattern[-2:] in _ENDINGS:
        pattern = pattern[:-2]
    words = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", pattern)
    return _line([re.sub(r"""(["'])(.*?)\1""", r"\2", word) for word in words])
