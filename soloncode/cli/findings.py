"""A review's answer for a terminal: each finding with its line of code, and the fix."""

import sys
import textwrap

import click

from soloncode.cli.output import color, terminal_width
from soloncode.result import Finding, Result
from soloncode.review.findings import finding_line, listing, skipped_line
from soloncode.text import plain, without_escapes

_COLORS = {"critical": "red", "warning": "yellow", "suggestion": "cyan"}


def review_text(result: Result, is_terminal: bool) -> str:
    """A review that was cut short has no answer, and still shows what it found."""
    lines = listing(result.findings, result.skipped)
    if not is_terminal:
        return without_escapes(result.result or lines)
    remarks = plain((result.result or "").removesuffix(lines)).strip()
    remarks = "\n".join(map(_wrapped, remarks.split("\n")))
    skipped = "\n".join(map(skipped_line, result.skipped))
    sections = [remarks, skipped and click.style(skipped, dim=True), *map(_with_code, result.findings)]
    text = "\n\n".join(filter(None, sections))
    return text if color(sys.stdout) else click.unstyle(text)


def _with_code(finding: Finding) -> str:
    severity, number = finding["severity"], str(finding["line"])
    colored = click.style(severity, fg=_COLORS[severity], bold=True)
    lines = [_wrapped(finding_line(finding)).replace(f": {severity}:", f": {colored}:", 1)]
    if "code" in finding:
        lines.append(_row(number, finding["code"]))
    for line in finding.get("fix", "").splitlines():
        lines.append(click.style(_row("+".rjust(len(number)), line), fg="green"))
    return "\n".join(lines)


def _wrapped(line: str) -> str:
    """A path stays in one piece, for a terminal that makes it a link."""
    return textwrap.fill(line, terminal_width(1), break_long_words=False, break_on_hyphens=False)


def _row(label: str, code: str) -> str:
    row, most = f"  {label} | {plain(code).expandtabs(4)}", 2 * terminal_width(1)
    return row if len(row) <= most else row[: most - 1] + "…"
