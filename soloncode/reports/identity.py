"""Names a finding so that the next push recognises it.

A model rewords its message, renames its rule and changes its mind on severity, and the line moves.
What stays is the file and the text of the line.
"""

import os
from collections import Counter
from contextlib import suppress
from functools import cache
from hashlib import sha256

from soloncode.reports.report import Finding, Report


def digest(*texts: str) -> str:
    return sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:32]


def anchor(finding: Finding) -> str:
    """The same for every finding on a line with this text, in this file."""
    words = " ".join(finding.code.split())
    return digest(finding.path, words or f"\0{finding.line}")


def fingerprints(findings: list[Finding]) -> dict[Finding, str]:
    """A different one for each finding: those that share an anchor are numbered from the top of the file."""
    seen, named = Counter[str](), {}
    for finding in sorted(findings, key=lambda finding: finding.line):
        shared = anchor(finding)
        seen[shared] += 1
        named[finding] = digest(shared, str(seen[shared]))
    return named


def with_code(report: Report, root: str) -> Report:
    """Takes the text of a line from the checkout at `root`, where the result left it out."""

    @cache
    def lines_of(path: str) -> list[bytes]:
        with suppress(OSError, ValueError):
            real = os.path.realpath(os.path.join(root, path))
            if real.startswith(os.path.join(root, "")) and os.path.isfile(real):
                with open(real, "rb") as file:
                    return file.read().split(b"\n")
        return []

    def completed(finding: Finding) -> Finding:
        if finding.code or not 0 < finding.line <= len(lines_of(finding.path)):
            return finding
        line = lines_of(finding.path)[finding.line - 1]
        return finding._replace(code=line.decode(errors="replace").rstrip("\r"))

    return report._replace(findings=list(map(completed, report.findings)))
