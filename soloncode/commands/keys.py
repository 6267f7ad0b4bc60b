"""The keys of a command's header, and one entry of it."""

from typing import Any, NamedTuple

from soloncode import values
from soloncode.settings import SPECS

PARSERS = {
    "description": values.text,
    "argument_hint": values.text,
    "cli_only": values.flag,
    **{name: spec.parse for name, spec in SPECS.items() if spec.header},
}
KEYS = frozenset(PARSERS)
# Other programs' keys: they mark a header as one, and they are no misspellings of ours.
FOREIGN = {"name", "title", "agent", "mode", "subtask", "category", "tags", "version", "author", "tools"}
# Templates leave these blank. Any other key without a value may be a restriction that was meant.
MAY_BE_BLANK = {"description", "argument_hint", "model", "allowed_tools", "disallowed_tools"}


class Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Entry(NamedTuple):
    key: str  # as typed
    line: int
    value: Any  # None under a key that is not ours
