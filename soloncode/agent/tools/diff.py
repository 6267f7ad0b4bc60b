"""The diff of a change to a file, for people to look at."""

import os
import re
from difflib import unified_diff
from itertools import islice

_MOST_LINES = 2000
_MOST_CHARACTERS = 30_000
_CONTEXT = 3


def diff(before: str, after: str) -> str:
    """difflib is quadratic, so it sees only the stretch that differs."""
    old, new = before.splitlines(), after.splitlines()
    head = _skippable(old, new)
    tail = _skippable(old[head:][::-1], new[head:][::-1])
    old, new = (lines[head : len(lines) - tail][:_MOST_LINES] for lines in (old, new))
    rows = islice(unified_diff(old, new, lineterm=""), 2, None)  # without the names of the files
    text = "\n".join(_renumbered(row, head) for row in rows)
    return text[:_MOST_CHARACTERS].encode(errors="replace").decode()


def _skippable(old: list[str], new: list[str]) -> int:
    return max(len(os.path.commonprefix([old, new])) - _CONTEXT, 0)


def _renumbered(row: str, skipped: int) -> str:
    if not row.startswith("@@"):
        return row
    return re.sub(r"(?<=[-+])\d+", lambda start: str(int(start[0]) + skipped), row)
