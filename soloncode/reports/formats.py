"""The formats of `soloncode report`, each as text that is safe to print in a job's log."""

import json
from collections.abc import Callable

from soloncode.reports.annotations import annotations
from soloncode.reports.codequality import codequality
from soloncode.reports.inert import for_log
from soloncode.reports.markdown import summary
from soloncode.reports.report import Report
from soloncode.reports.sarif import sarif


def _json(value: object) -> str:
    return for_log(json.dumps(value), bracket="\\u005b") + "\n"  # which reads as the same JSON


FORMATS: dict[str, Callable[[Report], str]] = {
    "markdown": lambda report: for_log(summary(report)),
    "annotations": annotations,
    "sarif": lambda report: _json(sarif(report)),
    "codequality": lambda report: _json(codequality(report)),
}
