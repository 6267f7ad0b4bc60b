"""Matches paths against patterns that are written as in `.gitignore`."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from soloncode.text import alternatives


class _Pattern(NamedTuple):
    globs: list[str]  # one for each name in a path, or "**" for any number of names
    is_negated: bool
    folders_only: bool

    def depths(self, names: list[str]) -> set[int]:
        """How many of a path's leading names the pattern can match."""
        reached = {0}
        for glob in self.globs:
            if glob == "**":
                reached = set(range(min(reached), len(names) + 1))
            else:
                reached = {n + 1 for n in reached if n < len(names) and fnmatchcase(names[n], glob)}
            if not reached:
                break
        if self.folders_only:
            reached.discard(len(names))
        return reached


class PathPatterns:
    """Two things go beyond git: `*.{js,ts}` is read, and `!` takes a file back out of a matched folder."""

    def __init__(self, lines: Iterable[str]) -> None:
        lines = [line.strip() for line in lines]
        self._patterns = [
            _parse(spelling)
            for line in lines
            if line and not line.startswith("#")
            for spelling in dict.fromkeys([line, *alternatives(line)])
        ]

    def matches(self, path: str) -> bool:
        """The path is a file's, from the folder that the patterns start in."""
        names = path.split("/")
        # Of the patterns that match the file, or else its nearest folder, the last one decides.
        deepest, is_match = 0, False
        for pattern in self._patterns:
            depths = pattern.depths(names)
            if depths and max(depths) >= deepest:
                deepest, is_match = max(depths), not pattern.is_negated
        return is_match


def _parse(line: str) -> _Pattern:
    text = line.removeprefix("!")
    globs = [_for_fnmatch(part) for part in text.split("/") if part not in ("", ".")]
    is_anchored = "/" in text.rstrip("/")
    if not is_anchored:
        globs.insert(0, "**")
    if globs[-1:] == ["**"]:
        globs.append("*")  # what is in the folder, but not the folder
    return _Pattern(globs, is_negated=line.startswith("!"), folders_only=text.endswith("/"))


def _for_fnmatch(glob: str) -> str:
    """fnmatch knows neither `[^a]` nor backslashes."""
    glob = re.sub(r"(?<!\\)\[\^", "[!", glob)
    return re.sub(r"\\([*?\[])|\\(.)", lambda escape: escape[2] or f"[{escape[1]}]", glob)
