"""The commands that one hook holds, and how they are written as one list of words."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from soloncode.errors import UsageError

AND = "--and"
ON_OUTAGE = "--on-outage"
OUTAGE_CHOICES = ("block", "pass")


class HookCommand(NamedTuple):
    words: tuple[str, ...]  # as `soloncode run` takes them
    passes_on_outage: bool = False

    def spelled(self) -> list[str]:
        return [ON_OUTAGE, "pass", *self.words] if self.passes_on_outage else list(self.words)


def split(words: Sequence[str], on_outage: str = "block") -> list[HookCommand]:
    """`on_outage` holds for each command that does not say otherwise."""
    groups = [list(group) for is_and, group in groupby(words, lambda word: word == AND) if not is_and]
    if not groups:
        raise UsageError("this hook needs a command, such as /review")
    return [_command(group, on_outage) for group in groups]


def joined(commands: Sequence[HookCommand]) -> list[str]:
    return [word for command in commands for word in (AND, *command.spelled())][1:]


def _command(words: list[str], on_outage: str) -> HookCommand:
    kept: list[str] = []
    rest = iter(words)
    for word in rest:
        flag, _, value = word.partition("=")
        if word == "--":
            kept += [word, *rest]
        elif flag == ON_OUTAGE:
            on_outage = value or next(rest, "")
        else:
            kept.append(word)
    if on_outage not in OUTAGE_CHOICES:
        raise UsageError(f"{ON_OUTAGE} takes block or pass")
    return HookCommand(tuple(kept), on_outage == "pass")
