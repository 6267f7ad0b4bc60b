"""The report as SARIF 2.1.0, with what GitHub's code scanning wants: rules, fingerprints, no empty text."""

import re
from urllib.parse import quote

from soloncode import __version__
from soloncode.events import Json
from soloncode.reports.identity import fingerprints
from soloncode.reports.report import Finding, Report

_LEVELS = {"critical": "error", "warning": "warning", "suggestion": "note"}


def sarif(report: Report) -> Json:
    rules = sorted(set(map(_rule, report.findings)))
    named = fingerprints(report.findings)
    notifications = [{"level": "error", "message": _message(problem)} for problem in report.problems]
    notifications += [
        {"level": "note", "message": _message(f"Not reviewed: {file['path']} ({file['reason']})")}
        for file in report.skipped
    ]
    driver = {
        "name": "soloncode",
        "version": __version__,
        "rules": [{"id": rule, "shortDescription": _message(rule)} for rule in rules],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [
            {"executionSuccessful": report.finished, "toolExecutionNotifications": notifications}
        ],
        "results": [_result(finding, named[finding]) for finding in report.findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, fingerprint: str) -> Json:
    file = {"uri": quote(finding.path)}
    region = {"startLine": finding.line or 1}
    result: Json = {
        "ruleId": _rule(finding),
        "level": _LEVELS[finding.severity],
        "message": _message(finding.message),
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},  # the one key that GitHub reads
    }
    if finding.line and (fix := finding.fix.rstrip("\r\n")):
        replacement = {"deletedRegion": region, "insertedContent": {"text": fix}}
        result["fixes"] = [{"artifactChanges": [{"artifactLocation": file, "replacements": [replacement]}]}]
    return result


def _rule(finding: Finding) -> str:
    return finding.rule[:255] or "review"


def _message(text: str) -> Json:
    """SARIF reads `[text](target)` as a link, and `{0}` as a placeholder."""
    if "](" in text:
        text = re.sub(r"[][\\]", r"\\\g<0>", text)
    if re.search(r"\{\d+\}", text):
        text = text.replace("{", "{{").replace("}", "}}")
    return {"text": text}
