"""Finds the line of a pull request's diff that a finding is about. The services refuse any other line."""

import os
from collections.abc import Collection
from typing import NamedTuple

from soloncode.reports.report import Finding
from soloncode.review.base import fork_point
from soloncode.review.change import PATCH
from soloncode.review.diff import FileDiff, Line, parse
from soloncode.review.repository import Repository
from soloncode.workspace.secrets import Secrets


class FileLines(NamedTuple):
    old_path: str
    lines: dict[int, Line]  # every line inside a hunk, by its number in the new file


Diff = dict[str, FileLines]


class Placed(NamedTuple):
    finding: Finding
    line: int
    old_path: str
    old_line: int | None  # None for an added line
    code: str


def from_git(base: str, head: str, paths: Collection[str], root: str) -> Diff:
    """The hunks of these files, from where `head` left `base`. Raises UsageError without that history."""
    repository = Repository(root, root, Secrets(os.environ))  # so git, and what it starts, gets no token
    start = fork_point(repository, base, head)
    files = _files(repository.text("diff-tree", "-r", *PATCH, "--end-of-options", start, head))
    return {file.path: FileLines(file.old_path, _new_lines(file)) for file in files if file.path in paths}


def from_listing(old_path: str, hunks: str | None) -> FileLines:
    """One file as the services list it: its hunks with no header, or nothing if it is large."""
    files = _files(f"--- a/file\n+++ b/file\n{hunks or ''}")
    return FileLines(old_path, _new_lines(files[0]) if files else {})


def as_claimed(findings: list[Finding]) -> Diff:
    """The diff on the findings' own word, for when neither git nor the service can tell."""
    diff: Diff = {}
    for finding in findings:
        if finding.line and finding.in_diff is not False:
            file = diff.setdefault(finding.path, FileLines(finding.path, {}))
            file.lines[finding.line] = Line(finding.code, finding.old_line, finding.line)
    return diff


def place(finding: Finding, diff: Diff, same_commit: bool) -> Placed | None:
    """Where the finding goes, or None if it is outside the hunks.

    CI often reviews a trial merge, whose line numbers are not those of the pull request's own head.
    The line is then found by its text, provided that this leaves no doubt.
    """
    file = diff.get(finding.path)
    if file is None:
        return None
    numbers = [finding.line] if finding.line in file.lines else []
    if finding.code and not same_commit:
        words = finding.code.split()
        alike = [number for number, line in file.lines.items() if line.text.split() == words]
        numbers = [number for number in numbers if number in alike]
        if finding.in_diff and not numbers:
            numbers = alike
    if len(numbers) != 1:
        return None
    line = file.lines[numbers[0]]
    return Placed(finding, numbers[0], file.old_path, line.old, finding.code or line.text)


def _files(patch: str) -> list[FileDiff]:
    return [piece for piece in parse(patch) if isinstance(piece, FileDiff)]


def _new_lines(file: FileDiff) -> dict[int, Line]:
    """Their text is without the diff's mark."""
    lines = (line for hunk in file.hunks for line in hunk.numbered())
    return {line.new: line._replace(text=line.text[1:]) for line in lines if line.new}
