"""The diff of a change to a file, for people to look at."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from difflib import unified_diff
from typing import NamedTuple

from soloncode.events import DiffStat

_MOST_LINES = 2000
_MOST_CHARACTERS = 30_000
_CONTEXT = 3


class _Stretch(NamedTuple):
    """The same part of a file before and after, and how many lines come above it in each."""

    old: list[str]
    new: list[str]
    old_above: int = 0
    new_above: int = 0

    @property
    def is_short(self) -> bool:
        return max(len(self.old), len(self.new)) <= _MOST_LINES


def diff(before: str, after: str) -> tuple[str, DiffStat]:
    """The text may be cut, but the counts are of the whole change."""
    old, new = before.splitlines(), after.splitlines()
    rows: list[str] = []
    saw_all = True
    for stretch in _differing(_Stretch(old, new)):
        if sum(map(len, rows)) > _MOST_CHARACTERS or not saw_all:
            saw_all = False
            break
        rows += _rows(stretch)
        saw_all = stretch.is_short
    if saw_all:
        added, removed = (sum(row.startswith(sign) for row in rows) for sign in "+-")
    else:  # a line that only moved is not counted
        added, removed = (Counter(new) - Counter(old)).total(), (Counter(old) - Counter(new)).total()
    text = "\n".join(rows)
    fits = len(text) <= _MOST_CHARACTERS
    if not fits:
        text = text[:_MOST_CHARACTERS].rpartition("\n")[0]
    stat = DiffStat(added=added, removed=removed, is_cut=not (saw_all and fits))
    return text.encode(errors="replace").decode(), stat


def _differing(stretch: _Stretch) -> Iterator[_Stretch]:
    """difflib is quadratic, so a long stretch is halved at a line that both sides have just once."""
    if stretch.old == stretch.new:
        return
    head = _skippable(stretch.old, stretch.new)
    tail = _skippable(stretch.old[head:][::-1], stretch.new[head:][::-1])
    old, new = (lines[head : len(lines) - tail] for lines in (stretch.old, stretch.new))
    stretch = _Stretch(old, new, stretch.old_above + head, stretch.new_above + head)
    at = None if stretch.is_short else _shared_middle_line(old, new)
    if at is None:
        yield stretch
        return
    new_at = new.index(old[at])
    yield from _differing(stretch._replace(old=old[:at], new=new[:new_at]))
    yield from _differing(
        _Stretch(old[at:], new[new_at:], stretch.old_above + at, stretch.new_above + new_at)
    )


def _shared_middle_line(old: list[str], new: list[str]) -> int | None:
    in_old, in_new = Counter(old), Counter(new)
    middle = range(len(old) // 3 + 1, 2 * len(old) // 3)
    return next((at for at in middle if in_old[old[at]] == in_new[old[at]] == 1), None)


def _skippable(old: list[str], new: list[str]) -> int:
    return max(len(os.path.commonprefix([old, new])) - _CONTEXT, 0)


def _rows(stretch: _Stretch) -> list[str]:
    def in_the_file(start: re.Match[str]) -> str:
        above = stretch.old_above if start[1] == "-" else stretch.new_above
        return f"{start[1]}{int(start[2]) + above}"

    rows = list(unified_diff(stretch.old[:_MOST_LINES], stretch.new[:_MOST_LINES], lineterm=""))[2:]
    return [re.sub(r"([-+])(\d+)", in_the_file, row) if row.startswith("@@") else row for row in rows]
