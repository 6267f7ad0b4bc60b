"""The report in GitLab's Code Quality format."""

from soloncode.events import Json
from soloncode.reports.identity import digest, fingerprints
from soloncode.reports.report import Report

_SEVERITIES = {"critical": "critical", "warning": "major", "suggestion": "minor"}


def codequality(report: Report) -> list[Json]:
    """The format cannot say that a run broke, and an empty list reads as clean. So a problem is an entry."""
    entries = [
        _entry(problem, "soloncode-run", digest(report.name, problem, str(number)), "blocker", ".", 1)
        for number, problem in enumerate(report.problems)
    ]
    named = fingerprints(report.findings)
    for finding in report.findings:
        rule, severity = finding.rule or "review", _SEVERITIES[finding.severity]
        entries.append(_entry(finding.message, rule, named[finding], severity, finding.path, finding.line))
    return entries


def _entry(description: str, rule: str, fingerprint: str, severity: str, path: str, line: int) -> Json:
    return {
        "description": description,
        "check_name": rule,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line or 1}},
    }
