"""The diff of a change to a file, for people to look at."""

import os
import re
from collections import Counter
from difflib import unified_diff

from soloncode.events import DiffStat

_MOST_LINES = 2000
_MOST_CHARACTERS = 30_000
_CONTEXT = 3


def diff(before: str, after: str) -> tuple[str, DiffStat]:
    """The text may be cut, but the counts are of the whole change."""
    old, new = before.splitlines(), after.splitlines()
    head = _skippable(old, new)
    tail = _skippable(old[head:][::-1], new[head:][::-1])
    old, new = (lines[head : len(lines) - tail] for lines in (old, new))
    # difflib is quadratic, so it sees only the start of the stretch that differs.
    rows = list(unified_diff(old[:_MOST_LINES], new[:_MOST_LINES], lineterm=""))[2:]
    saw_all = max(len(old), len(new)) <= _MOST_LINES
    if saw_all:
        added, removed = (sum(row.startswith(sign) for row in rows) for sign in "+-")
    else:  # a line that only moved is not counted
        added, removed = (Counter(new) - Counter(old)).total(), (Counter(old) - Counter(new)).total()
    text = "\n".join(_renumbered(row, head) for row in rows)
    fits = len(text) <= _MOST_CHARACTERS
    if not fits:
        text = text[:_MOST_CHARACTERS].rpartition("\n")[0]
    stat = DiffStat(added=added, removed=removed, is_cut=not (saw_all and fits))
    return text.encode(errors="replace").decode(), stat


def _skippable(old: list[str], new: list[str]) -> int:
    return max(len(os.path.commonprefix([old, new])) - _CONTEXT, 0)


def _renumbered(row: str, skipped: int) -> str:
    if not row.startswith("@@"):
        return row
    return re.sub(r"(?<=[-+])\d+", lambda start: str(int(start[0]) + skipped), row)
