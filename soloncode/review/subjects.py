"""The files that a review reads, each with its rules, and where in them a finding lies."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from soloncode.errors import ToolError
from soloncode.result import Finding
from soloncode.review.change import Change
from soloncode.review.diff import FileDiff, Hunk, Line, shown
from soloncode.review.rules import Rule
from soloncode.workspace.policy import Policy

STDIN = "stdin"  # stands for a path, for the input that is no diff
_MOST_BYTES = 16 << 20  # of a file in which a finding's line is looked up


class Subject(NamedTuple):
    number: int  # in a log, several have one path
    file: FileDiff
    rules: list[Rule]
    is_text: bool = False  # as opposed to a diff

    def line_at(self, number: int) -> Line | None:
        """A line of the new file, if a hunk shows it."""
        near = (hunk for hunk in self.file.hunks if 0 <= number - hunk.new_start < len(hunk.lines))
        return next((line for hunk in near for line in hunk.numbered() if line.new == number), None)

    def resembles(self, on_disk: list[str]) -> bool:
        """Whether these are the lines of the new file. Of an encrypted one, the disk has the clear text."""
        lines = [line for hunk in self.file.hunks for line in hunk.numbered() if line.text[1:].strip()]
        new = [(line.new, line.text[1:].strip()) for line in lines if line.new]
        return not new or any(n <= len(on_disk) and on_disk[n - 1].strip() == text for n, text in new)

    def masked(self, mask: Callable[[str], str]) -> "Subject":
        """A key of many lines could not be told once it is numbered, or cut in two."""
        hunks = []
        for hunk in self.file.hunks:
            # As a diff, so that the earlier values of a credential file are masked too.
            whole = [f"diff --git {self.file.path}", hunk.heading, *(f" {line[1:]}" for line in hunk.lines)]
            shown = mask("\n".join(whole)).split("\n")
            if len(shown) != len(whole):
                shown = [mask(line) for line in whole]
            _, heading, *texts = shown
            lines = [line[0] + text[1:] for line, text in zip(hunk.lines, texts, strict=True)]
            hunks.append(hunk._replace(heading=heading, lines=lines))
        return self._replace(file=self.file._replace(hunks=hunks))


def subjects_of(change: Change, rules_for: Callable[[FileDiff], list[Rule]]) -> list[Subject]:
    subjects = [Subject(number, file, rules_for(file)) for number, file in enumerate(change.files)]
    if "".join(change.notes).strip():
        text = FileDiff(STDIN, STDIN, [], [Hunk("", 1, 1, [f" {line}" for line in change.notes])])
        subjects.append(Subject(len(subjects), text, rules_for(text), is_text=True))
    return subjects


class Locator:
    """Checks the places that a model gives."""

    def __init__(self, subjects: Sequence[Subject], policy: Policy) -> None:
        self._policy = policy
        self._by_path: dict[str, list[Subject]] = {}
        for subject in subjects:
            self._by_path.setdefault(subject.file.path, []).append(subject)
        self._has_text = any(subject.is_text for subject in subjects)

    def path_meant(self, written: str) -> str | None:
        """A path from the root, for one with git's prefix, an absolute one, or the end of one."""
        from_cwd = os.path.relpath(os.path.join(self._policy.cwd, written), self._policy.root)
        spellings = [written, os.path.normpath(written), from_cwd]
        if written.startswith(("a/", "b/")):
            spellings.append(written[2:])
        if changed := next((path for path in spellings if path in self._by_path), None):
            return changed
        if unchanged := next((path for path in spellings if self._is_in_project(path)), None):
            return os.path.normpath(unchanged)
        guesses = [
            path
            for path, subjects in self._by_path.items()
            if path.endswith(f"/{written}") or written in (shown(path), subjects[0].file.old_path)
        ]
        if len(guesses) == 1:
            return guesses[0]
        return written if self._has_text else None  # text may speak of any file

    def subject_of(self, finding: Finding) -> Subject | None:
        subjects = self._by_path.get(finding["path"], [])
        showing = [subject for subject in subjects if subject.line_at(finding["line"])]
        return next(iter(showing or subjects), None)

    def located(self, finding: Finding) -> Finding:
        """With what the diff says about its line, and the severity that its rule gives."""
        placed = finding.copy()
        subject = self.subject_of(finding)
        line = subject.line_at(finding["line"]) if subject else None
        placed["in_diff"] = bool(line and subject and not subject.is_text)
        code = line.text[1:] if line else self._line_on_disk(finding["path"], finding["line"])
        if code is not None:
            placed["code"] = code.rstrip("\r\n")
        if placed["in_diff"] and line and line.old:
            placed["old_line"] = line.old
        for rule in subject.rules if subject else ():
            if rule.severity and rule.name == finding.get("rule"):
                placed["severity"] = rule.severity
        return placed

    def _is_in_project(self, path: str) -> bool:
        is_below_root = not (os.path.isabs(path) or os.path.normpath(path).startswith("../"))
        return is_below_root and os.path.isfile(os.path.join(self._policy.root, path))

    def _line_on_disk(self, path: str, number: int) -> str | None:
        """Only of a file that is under review: the line may be posted, and a model can name any file."""
        whole_path = os.path.join(self._policy.root, path)
        if path not in self._by_path or not self._is_in_project(path) or os.path.islink(whole_path):
            return None
        with suppress(OSError, ToolError), open(self._policy.check_read(whole_path), "rb") as file:
            lines = file.read(_MOST_BYTES).decode(errors="replace").split("\n")
            if number <= len(lines) and self._by_path[path][-1].resembles(lines):
                return lines[number - 1]
        return None
