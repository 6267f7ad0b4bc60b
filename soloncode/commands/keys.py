"""The keys of a command's header, and one entry of it."""

import re
from typing import Any, NamedTuple

from soloncode import values
from soloncode.settings import SPECS


def _argument_names(value: Any) -> tuple[str, ...]:
    """The names in `[a, b]`, `a b` or a list of `name: a`. Some authors write prose there: that has none."""
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    if not isinstance(value, list | dict):
        return ()
    names = [str(item.get("name", "") if isinstance(item, dict) else item) for item in value]
    return tuple(names) if all(re.fullmatch(r"[^\W\d][\w-]*", name) for name in names) else ()


PARSERS = {
    "description": values.text,
    "argument_hint": values.text,
    "arguments": _argument_names,
    "cli_only": values.flag,
    **{name: spec.parse for name, spec in SPECS.items() if spec.header},
}
KEYS = frozenset(PARSERS)
# Other programs' keys: they mark a header as one, and they are no misspellings of ours.
FOREIGN = {"name", "title", "agent", "mode", "subtask", "category", "tags", "version", "author", "tools"}
# Programs differ on the form of these, so one that cannot be parsed is kept as typed.
LOOSE = {"arguments", "name", "tools"}
# Templates leave these blank. Any other key without a value may be a restriction that was meant.
MAY_BE_BLANK = {"description", "argument_hint", "model", "allowed_tools", "disallowed_tools"}


class Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Entry(NamedTuple):
    key: str  # as typed
    line: int
    value: Any  # under a key that nothing here reads, its first line as typed
