"""The report as workflow commands, which GitHub shows beside the code with no token."""

from collections import Counter

from soloncode.reports.inert import for_log
from soloncode.reports.report import Finding, Report
from soloncode.text import one_line, plain

_LEVELS = {"critical": "error", "warning": "warning", "suggestion": "notice"}
_SHOWN = 10  # of each level, in one step
_WIDTH = 4000  # the runner cuts a message at 4,096 characters


def annotations(report: Report) -> str:
    """The gravest come first. Those that GitHub would not show are plain lines, which keep their place."""
    entries = [("error", problem, {"title": "soloncode"}, problem) for problem in report.problems]
    for finding in report.findings:
        line = f"{finding.place}: {finding.severity}: {finding.message}"
        entries.append((_LEVELS[finding.severity], finding.message, _properties(finding), line))
    commands, rest, seen = [], [], Counter[str]()
    for level, message, properties, line in entries:
        seen[level] += 1
        if seen[level] <= _SHOWN:
            commands.append(command(level, message, **properties))
        else:
            rest.append(f"- {one_line(line, _WIDTH)}")
    if rest:
        rest.insert(0, f"GitHub shows {_SHOWN} annotations of each level. The other {len(rest):,}:")
    return "".join(f"{line}\n" for line in [*commands, *map(for_log, rest)])


def command(level: str, message: str, **properties: str) -> str:
    listed = ",".join(
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    return for_log(f"::{level} {listed}::{_escaped(message[:_WIDTH])}")


def _properties(finding: Finding) -> dict[str, str]:
    properties = {"file": finding.path}
    if finding.line:
        properties["line"] = str(finding.line)
    return properties | {"title": f"soloncode: {finding.rule or finding.severity}"}


def _escaped(text: str) -> str:
    return plain(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))
