"""Reads a unified diff into files and hunks. What belongs to no file is kept as text, so nothing is lost."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

_HUNK = re.compile(r"(@@+) -(\d{1,12})(?:,(\d{1,12}))? (?:-[\d,]+ )*\+(\d{1,12})(?:,(\d{1,12}))? \1")
_GIT_HEADER = re.compile(r"diff --(?:git|cc|combined) (.+)")
_FACT = re.compile(r"(old|new|new file|deleted file) mode \d+$")
_ORIGIN = re.compile(r"(?:rename|copy) (from|to) (.+)")
_UNTOLD = re.compile(r"index [\da-f,]+\.\.[\da-f]+( \d+)?$|(dis)?similarity index \d+%$|remerge ")
_BINARY = re.compile(r"Binary files .*differ$|GIT binary patch$")
_NO_FILE = "/dev/null"


class Line(NamedTuple):
    text: str  # with its mark: "+", "-", a space, or the "\" of a remark by git
    old: int | None
    new: int | None


class Hunk(NamedTuple):
    heading: str  # the `@@` line
    old_start: int
    new_start: int
    lines: list[str]

    def numbered(self) -> Iterator[Line]:
        old, new = self.old_start, self.new_start
        for text in self.lines:
            is_old, is_new = text[0] in " -", text[0] in " +"
            yield Line(text, old if is_old else None, new if is_new else None)
            old, new = old + is_old, new + is_new


class FileDiff(NamedTuple):
    path: str  # from the repository's root; for a deleted file, where it was
    old_path: str
    facts: list[str]  # git's lines on its mode, such as "new file mode 100644"
    hunks: list[Hunk]
    is_binary: bool = False
    skip_reason: str | None = None

    @property
    def is_new(self) -> bool:
        return any(fact.startswith("new file") for fact in self.facts)

    @property
    def is_deleted(self) -> bool:
        return any(fact.startswith("deleted file") for fact in self.facts)

    def patch(self) -> str:
        old, new = f"a/{shown(self.old_path)}", f"b/{shown(self.path)}"
        lines = [f"diff --git {old} {new}", *self.facts]
        if old[2:] != new[2:]:
            lines += [f"rename from {old[2:]}", f"rename to {new[2:]}"]
        if self.skip_reason:
            lines.append(f"Files {old} and {new} differ; not shown: {self.skip_reason}")
        elif self.hunks:
            lines += [
                f"--- {_NO_FILE if self.is_new else old}",
                f"+++ {_NO_FILE if self.is_deleted else new}",
            ]
            lines += [line for hunk in self.hunks for line in (hunk.heading, *hunk.lines)]
        return "\n".join(lines)


def shown(path: str) -> str:
    """A path on one line, whatever is in its name."""
    return re.sub(r"[\x00-\x1f]", lambda control: repr(control[0])[1:-1], path)


def parse(text: str) -> list[FileDiff | str]:
    """The files of a diff, and the lines around them, such as a log's commit messages, in their order."""
    lines = deque(text.removesuffix("\n").split("\n") if text else ())
    pieces: list[FileDiff | str] = []
    while lines:
        if _GIT_HEADER.match(lines[0]) or _names_come_next(lines):
            pieces.append(_read_file(lines))
        else:
            pieces.append(lines.popleft())
    return pieces


def _names_come_next(lines: deque[str]) -> bool:
    has_names = len(lines) > 2 and lines[0].startswith("--- ") and lines[1].startswith("+++ ")
    return has_names and bool(_HUNK.match(lines[2]))


def _read_file(lines: deque[str]) -> FileDiff:
    header = _GIT_HEADER.match(lines[0].rstrip("\r"))
    path, has_prefix = "", True
    if header:
        path, has_prefix = _path_in_header(header[1])
        lines.popleft()
    facts: list[str] = []
    moved: dict[str, str] = {}
    is_binary = False
    while lines:
        line = lines[0].rstrip("\r")
        if origin := _ORIGIN.match(line):
            moved[origin[1]] = _unquoted(origin[2])
        elif _FACT.match(line):
            facts.append(line)
        elif _BINARY.match(line):
            is_binary = True
        elif not _UNTOLD.match(line):
            break
        lines.popleft()
    if _names_come_next(lines):
        old, new = (_path_in_name_line(lines.popleft(), has_prefix) for _ in range(2))
        path = old if new == _NO_FILE else new
        if _NO_FILE in (old, new) and not facts:
            facts.append("new file" if old == _NO_FILE else "deleted file")
    hunks = []
    while lines and (heading := _HUNK.match(lines[0])):
        hunks.append(_read_hunk(heading, lines))
    path = moved.get("to", path)
    return FileDiff(path, moved.get("from", path), facts, hunks, is_binary)


def _read_hunk(heading: re.Match[str], lines: deque[str]) -> Hunk:
    """A merge's combined diff has a column of marks for each parent. They become one mark."""
    columns = len(heading[1]) - 1
    old_left, new_left = int(heading[3] or 1), int(heading[5] or 1)
    hunk = Hunk(lines.popleft().rstrip("\r"), int(heading[2]), int(heading[4]), [])
    while lines:
        marks = lines[0][:columns].rstrip("\r")  # an editor may have trimmed a blank line's space
        is_expected = old_left > 0 or new_left > 0 or (columns > 1 and "-" in marks)
        if marks.startswith("\\"):
            hunk.lines.append(lines.popleft())
        elif is_expected and not marks.strip(" +-"):
            mark = "-" if "-" in marks else "+" if "+" in marks else " "
            hunk.lines.append(mark + lines.popleft()[columns:])
            old_left -= marks[:1] == "-" or (mark != "-" and marks[:1] != "+")
            new_left -= mark != "-"
        else:
            break
    return hunk


def _path_in_header(names: str) -> tuple[str, bool]:
    """The path in `a/PATH b/PATH`, and whether it has such a prefix. The middle space divides them."""
    middle = len(names) // 2
    old, new = _unquoted(names[:middle]), _unquoted(names[middle + 1 :])
    if old == new:
        return new, False
    if old[1:] == new[1:]:
        return new[2:], True
    return _unquoted(names), True  # a merge names it once, and a rename has lines of its own


def _path_in_name_line(line: str, has_prefix: bool) -> str:
    path = _unquoted(line[4:].rstrip("\r").partition("\t")[0])
    return re.sub(r"^[abciow12]/", "", path) if has_prefix else path


def _unquoted(name: str) -> str:
    """Git puts an unusual name in quotes, with C's escapes."""
    if not re.fullmatch(r'"(?:[^\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*"', name):
        return name
    raw = name[1:-1].encode(errors="replace")
    return raw.decode("unicode_escape").encode("latin-1").decode(errors="replace")
