"""Findings: how a model reports them, which of them fail a review, and how they are written out."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from soloncode.events import Json
from soloncode.result import Finding, Skipped
from soloncode.settings import SEVERITIES
from soloncode.text import one_line

FINDINGS_PARAMETER: Json = {
    "findings": {
        "type": "array",
        "items": {
            "type": "object",
            "properties": {
                "path": {"type": "string"},
                "line": {"type": "integer"},
                "message": {"type": "string", "description": "What goes wrong, and with which input."},
                "severity": {"type": "string", "enum": list(SEVERITIES)},
                "rule": {"type": "string", "description": "The name of the rule that it breaks, if any."},
                "fix": {
                    "type": "string",
                    "description": "That line as it should be, indented, if that alone mends it.",
                },
            },
            "required": ["path", "line", "message", "severity"],
        },
    }
}
_IGNORE = re.compile(r"soloncode-ignore:[ \t]*(\W*\w.*)")
_SAME_WORDS = 0.6  # the share of their words that two messages have in common, if they say the same


def read_findings(value: object) -> list[Finding]:
    """Raises a ValueError that tells the model what to mend."""
    if isinstance(value, str):  # some models write a list as JSON in a string
        with suppress(ValueError):
            value = json.loads(value or "[]")
    if not isinstance(value, list):
        raise ValueError("findings must be a list")
    return [_read_finding(item) for item in value]


def _read_finding(item: object) -> Finding:
    if not isinstance(item, dict):
        raise ValueError("each finding must be an object")
    path, message = item.get("path"), item.get("message")
    if not (isinstance(path, str) and path.strip() and isinstance(message, str) and message.strip()):
        raise ValueError("each finding needs a path and a message")
    severity = str(item.get("severity")).strip().lower()
    if severity not in SEVERITIES:
        raise ValueError("each finding needs a severity of critical, warning or suggestion")
    line = re.match(r"\d{1,9}", str(item.get("line")))
    if not line:
        raise ValueError("each finding needs a line, as a number")
    finding = Finding(path=path, line=max(int(line[0]), 1), severity=severity, message=message.strip())
    if isinstance(rule := item.get("rule"), str) and rule.strip():
        finding["rule"] = rule.strip()
    if isinstance(fix := item.get("fix"), str) and fix.strip():
        finding["fix"] = fix
    return finding


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """The gravest first. Of those that say the same about one line, the gravest stays."""
    by_place: dict[tuple[str, int], list[Finding]] = {}
    kept = []
    for finding in sorted(findings, key=_rank):
        here = by_place.setdefault((finding["path"], finding["line"]), [])
        if not any(_say_the_same(finding, earlier) for earlier in here):
            here.append(finding)
            kept.append(finding)
    return kept


def _rank(finding: Finding) -> tuple[int, str, int, str]:
    return SEVERITIES.index(finding["severity"]), finding["path"], finding["line"], finding["message"]


def _say_the_same(one: Finding, other: Finding) -> bool:
    ours, theirs = (set(re.findall(r"\w+", finding["message"].lower())) for finding in (one, other))
    return len(ours & theirs) >= _SAME_WORDS * len(ours | theirs)


def blocking(findings: list[Finding], fail_on: str) -> list[Finding]:
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on in SEVERITIES else ()
    return [finding for finding in findings if finding["severity"] in failing]


def why_ignored(finding: Finding) -> str | None:
    """The reason in a `soloncode-ignore:` comment on its line. One that gives none does not count."""
    comment = _IGNORE.search(finding.get("code", ""))
    return comment[1] if comment else None


def finding_line(finding: Finding) -> str:
    rule = f" [{finding['rule']}]" if "rule" in finding else ""
    return one_line(f"{finding['path']}:{finding['line']}: {finding['severity']}: {finding['message']}{rule}")


def skipped_line(file: Skipped) -> str:
    return one_line(f"Skipped {file['path']}: {file['reason']}")


def listing(findings: list[Finding], skipped: list[Skipped]) -> str:
    """The lines that end a review's answer."""
    return "\n".join([*map(skipped_line, skipped), *map(finding_line, findings)])
