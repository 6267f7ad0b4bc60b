"""The report as Markdown: a pull request's summary, a step's summary, and the comment on one line."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from soloncode.display import counted
from soloncode.reports.inert import code, fenced, prose, quoted
from soloncode.reports.report import Finding, Report, Run
from soloncode.text import plain

COMMENT_SIZE = 60_000  # bytes; GitHub takes 65,536 characters in a comment
_MESSAGE_WIDTH = 2000
_QUICK_ACTION = re.compile(r"(?mi)^/[a-z_]+(\s|$)")


def summary(report: Report, inline: Collection[Finding] = (), size: int | None = None) -> str:
    """The whole report, in at most `size` bytes. `inline` are the findings that have their own comment."""
    page = _Page(size)
    page.add([f"### soloncode: {_verdict(report)}", _facts(report)], between="\n\n")
    if not report.finished:
        page.add(["**The work did not finish, so this is no pass, and findings may be missing.**"])
    page.add([f"- Reason: {prose(reason, 500)}" for reason in _reasons(report)], share=0.1)
    evidence = dict.fromkeys(run.evidence for run in report.results if run.evidence)
    page.add([f"- Evidence: {prose(text, 500)}" for text in evidence], share=0.1)

    elsewhere = [_list_item(finding) for finding in report.findings if finding not in inline]
    page.add(elsewhere, "Findings with no comment on their line" if inline else "Findings", share=0.8)
    skipped = [f"- {code(file['path'])}: {prose(file['reason'], 200)}" for file in report.skipped]
    page.add(skipped, "Not reviewed", share=0.4)
    page.add(_checks(report), "Checks", share=0.3)
    changed = sorted({path for run in report.runs for path in run.files_changed})
    page.add([f"- {code(path)}" for path in changed], "Files changed", share=0.3)
    commented = [_list_item(finding) for finding in report.findings if finding in inline]
    page.add(commented, "Findings with a comment on their line", share=0.8)

    # A review's answer is its findings again.
    answered = [run for run in report.runs if (run.answer or run.error) and not (run.findings or run.items)]
    room_for_each = max(page.room // (len(answered) or 1) - 2, 1000)
    page.add([_answer(run, room_for_each) for run in answered], between="\n\n")
    return "\n\n".join(page.blocks) + "\n"


def comment(finding: Finding, suggestion: str) -> str:
    """The comment on a finding's line. `suggestion` is the service's name for a block that can be applied."""
    text = f"**{finding.severity}**{_rule(finding)}: {prose(finding.message, _MESSAGE_WIDTH)}"
    fix = plain(finding.fix).rstrip("\n")
    if not fix.strip() or fix == finding.code or len(fix) > 10_000:
        return text
    # Applying a masked secret would write the mask over the real value.
    if _QUICK_ACTION.search(fix) or "[masked:" in fix:
        return f"{text}\n\n{quoted(fix)}"
    return f"{text}\n\n{fenced(fix, suggestion)}"


class _Page:
    """Blocks of Markdown that stay under a size. What does not fit is counted, never dropped in silence."""

    def __init__(self, size: int | None) -> None:
        self.blocks: list[str] = []
        self.room = (size or 2**62) - 1000  # which leaves enough for every title and count

    def add(self, entries: Sequence[str], title: str = "", share: float = 1, between: str = "\n") -> None:
        """Adds the entries that fit in this share of the room that is left."""
        if not entries:
            return
        allowed, used, kept = self.room * share, 0, 0
        for entry in entries:
            if used + (size := len((entry + between).encode())) > allowed:
                break
            used, kept = used + size, kept + 1
        self.room -= used
        self.blocks += [f"#### {title}"] if title else []
        self.blocks += [between.join(entries[:kept])] if kept else []
        if kept < len(entries):
            self.blocks.append(f"And {len(entries) - kept:,} more, in the JSON result.")


def _verdict(report: Report) -> str:
    shard = report.results[0].shard
    if shard and len(report.results) == 1 and not report.gaps:
        return f"shard {shard[0]} of {shard[1]} {report.status}"
    return report.status


def _facts(report: Report) -> str:
    facts = [code(report.name)]
    facts += [f"commit {code(head[:10])}" for head in report.heads[:3]]
    if len(report.results) > 1:
        facts.append(counted(len(report.results), "result"))
    elif (exit_code := report.results[0].exit_code) is not None and not report.gaps:
        facts.append(f"exit code {exit_code}")
    if items := [item for result in report.results for item in result.items]:
        facts.append(f"{sum(item.status == 'passed' for item in items):,} of {len(items):,} items passed")
    if report.findings:
        counts = Counter(finding.severity for finding in report.findings)
        by_severity = ", ".join(f"{severity}: {count:,}" for severity, count in counts.items())
        facts.append(f"{counted(len(report.findings), 'finding')} ({by_severity})")
    if turns := sum(result.turns or 0 for result in report.results):
        seconds = sum(result.duration_ms for result in report.results) / 1000
        facts += [counted(turns, "turn"), f"{seconds:.1f} s"]
    return ", ".join([*facts, _cost(report)])


def _reasons(report: Report) -> list[str]:
    """A critical finding explains a failure by itself. Lesser ones do not."""
    reasons = report.problems
    for run in report.runs:
        severities = {finding.severity for finding in run.findings}
        if run.status == "failed" and severities and "critical" not in severities:
            reasons += filter(None, [run.error or run.answer])
    return reasons


def _cost(report: Report) -> str:
    total = sum(result.cost or 0 for result in report.results)
    unpriced = any(result.cost is None and result.turns != 0 for result in report.results)
    if not unpriced:
        return f"cost ${total:.4f}"
    return f"cost at least ${total:.4f}" if total else "cost unknown"


def _list_item(finding: Finding) -> str:
    message = prose(finding.message, _MESSAGE_WIDTH)
    item = f"- **{finding.severity}** {code(finding.place)}{_rule(finding)}: {message}"
    return f"{item} Fix: {code(finding.fix)}" if finding.fix.strip() else item


def _rule(finding: Finding) -> str:
    return f" ({code(finding.rule, 100)})" if finding.rule else ""


def _checks(report: Report) -> list[str]:
    lines = []
    for result in report.results:
        for check in result.checks or [check for item in result.items for check in item.checks]:
            exit_code = check["exit_code"]
            ending = "no exit code was seen" if exit_code is None else f"exit code {exit_code}"
            lines.append(f"- {code(check['command'])}: {ending}")
    return lines


def _answer(run: Run, size: int) -> str:
    label = run.item or (run.command and f"/{run.command}")
    text = "\n\n".join(filter(None, (label, run.error, run.answer)))
    block = quoted(text)
    while len(block.encode()) > size:
        text = text[: len(text) * 3 // 4]
        block = quoted(f"{text}\n[cut; see the JSON result]")
    return block
