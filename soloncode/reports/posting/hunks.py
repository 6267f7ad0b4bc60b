"""Finds the line of a pull request's diff that a finding is about. The services refuse any other line."""

import os
import re
from collections.abc import Collection
from typing import NamedTuple

from soloncode.reports.report import Finding
from soloncode.workspace.git import git
from soloncode.workspace.secrets import Secrets

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
# The diff as the services show it, whatever this checkout's config and attributes say.
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--find-renames")
_HUNKS = ("--text", "--unified=3", "--inter-hunk-context=0", "--diff-algorithm=myers")


class Line(NamedTuple):
    text: str
    old_number: int | None  # None for an added line


class FileDiff(NamedTuple):
    old_path: str
    lines: dict[int, Line]  # every line inside a hunk, by its number in the new file


Diff = dict[str, FileDiff]


class Placed(NamedTuple):
    finding: Finding
    line: int
    old_path: str
    old_line: int | None
    code: str


def parse(patch: str) -> dict[int, Line]:
    lines: dict[int, Line] = {}
    old = new = 0
    for text in patch.split("\n"):
        if hunk := _HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
        elif text.startswith("diff "):
            new = 0  # a header follows, whose `+++` is no added line
        elif new and text.startswith("+"):
            lines[new] = Line(text[1:], None)
            new += 1
        elif new and text.startswith(" "):
            lines[new] = Line(text[1:], old)
            old, new = old + 1, new + 1
        elif text.startswith("-"):
            old += 1
    return lines


def from_git(base: str, head: str, paths: Collection[str], root: str) -> Diff:
    """The hunks of these files, from where `head` left `base`. Raises GitError without that history."""
    secrets = Secrets(os.environ)  # so that git, and whatever its config starts, gets no token

    def run(*options: str, only: Collection[str] = ()) -> str:
        settings = ("--literal-pathspecs", "-c", "diff.suppressBlankEmpty=false")
        between = ("--end-of-options", f"{base}...{head}", "--")
        output = git(*settings, *_DIFF, *options, *between, *only, cwd=root, secrets=secrets)
        return output.decode(errors="replace")

    diff = {}
    fields = iter(run("--name-status", "-z").split("\0")[:-1])
    for status in fields:
        old_path = new_path = next(fields)
        if status.startswith("R"):
            new_path = next(fields)
        if new_path in paths:
            diff[new_path] = FileDiff(old_path, parse(run(*_HUNKS, only={old_path, new_path})))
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
        alike = [number for number, line in file.lines.items() if line.text.split() == finding.code.split()]
        numbers = [number for number in numbers if number in alike]
        if finding.in_diff and not numbers:
            numbers = alike
    if len(numbers) != 1:
        return None
    line = file.lines[numbers[0]]
    return Placed(finding, numbers[0], file.old_path, line.old_number, finding.code or line.text)


def as_claimed(findings: list[Finding]) -> Diff:
    """The diff on the findings' own word, for when neither git nor the service can tell."""
    diff: Diff = {}
    for finding in findings:
        if finding.line and finding.in_diff is not False:
            file = diff.setdefault(finding.path, FileDiff(finding.path, {}))
            file.lines[finding.line] = Line(finding.code, finding.old_line)
    return diff
