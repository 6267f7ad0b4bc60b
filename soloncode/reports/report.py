"""A report: the results of any number of runs, merged into one verdict and one list of findings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from soloncode.result import Check, Skipped
from soloncode.settings import SEVERITIES
from soloncode.text import one_line

STATUSES = ("interrupted", "limit", "error", "failed", "passed")  # the gravest first


class Finding(NamedTuple):
    """A result's finding with its defaults filled in. Unlike that dict, it can be a key or in a set."""

    path: str
    line: int  # in the new file; 0 for a finding about the file as a whole
    severity: str
    message: str
    rule: str = ""
    fix: str = ""  # the text that should replace the line
    code: str = ""  # the text of the line
    in_diff: bool | None = None  # None where the result does not say
    old_line: int | None = None

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Run(NamedTuple):
    """One result: of a run, of a batch, or of an item in a batch."""

    status: str
    exit_code: int | None = None
    command: str = ""
    session_id: str = ""
    item: str = ""
    answer: str = ""
    error: str = ""
    evidence: str = ""
    head: str = ""
    shard: tuple[int, int] | None = None  # its number, and how many there are
    turns: int | None = None
    duration_ms: int = 0
    cost: float | None = None
    findings: tuple[Finding, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    checks: tuple[Check, ...] = ()
    files_changed: tuple[str, ...] = ()
    items: tuple["Run", ...] = ()

    @property
    def finished(self) -> bool:
        return self.status in ("passed", "failed")

    def with_items(self) -> list["Run"]:
        return [self, *(run for item in self.items for run in item.with_items())]


class Report(NamedTuple):
    name: str  # tells this report from the others on a pull request
    results: list[Run]  # as they were given: a batch's totals include its items'
    runs: list[Run]  # the results and their items
    findings: list[Finding]  # the gravest first, each once
    gaps: list[str]  # why the shards among the results are not the whole work

    @property
    def status(self) -> str:
        return min((run.status for run in self.runs), key=STATUSES.index)

    @property
    def finished(self) -> bool:
        return all(run.finished for run in self.runs)

    @property
    def skipped(self) -> list[Skipped]:
        by_path = {file["path"]: file for run in self.runs for file in run.skipped}
        return [by_path[path] for path in sorted(by_path)]

    @property
    def heads(self) -> list[str]:
        """The commits that were reviewed."""
        return sorted({run.head for run in self.runs if run.head})

    @property
    def problems(self) -> list[str]:
        """What went wrong that no finding shows. Every format carries these, so none looks clean in error."""
        return [_problem(run) for run in self.runs if _is_unexplained(run)]


def merge(results: list[Run], name: str | None = None, shard_alone: bool = False) -> Report:
    """With `shard_alone`, the report is on one job of a matrix, whose other shards have jobs of their own."""
    gaps = [] if shard_alone else list(_gaps(results))
    runs = [run for result in results for run in result.with_items()]
    name = name or _name(runs)
    runs += [Run("error", error=gap) for gap in gaps]
    findings = _each_once(finding for run in runs for finding in run.findings)
    return Report(name, results, runs, findings, gaps)


def _name(runs: list[Run]) -> str:
    if commands := sorted({f"/{run.command}" for run in runs if run.command}):
        return ", ".join(commands)
    if any(run.finished or run.session_id for run in runs):  # a plain prompt's, or another program's
        return "no command"
    return "/review"  # a run that could not start names no command, and must still replace an old verdict


def _gaps(results: list[Run]) -> Iterator[str]:
    """A job that died leaves no file for `shard-*.json` to match."""
    sets: dict[tuple[str, int], dict[int, Run]] = defaultdict(dict)
    nameless = set()  # they ended before they had found their command, so they may belong to any set
    for result in results:
        if not (result.command or result.finished):
            nameless.add(result.shard)
        elif result.shard:
            number, total = result.shard
            sets[result.command, total][number] = result
    for (_, total), shards in sets.items():
        missing = [str(n) for n in range(1, total + 1) if n not in shards and (n, total) not in nameless]
        if missing:
            noun = "shard" if len(missing) == 1 else "shards"
            yield f"no result from {noun} {one_line(', '.join(missing), 100)} of {total}"
        elif len({shard.head for shard in shards.values() if shard.head}) > 1:
            yield "the shards reviewed different commits"


def _each_once(findings: Iterable[Finding]) -> list[Finding]:
    gravest: dict[tuple[str, int, str], Finding] = {}
    for finding in sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), each.path, each.line)):
        gravest.setdefault((finding.path, finding.line, finding.message), finding)
    return list(gravest.values())


def _is_unexplained(run: Run) -> bool:
    if run.status == "passed" or any(item.status == run.status for item in run.items):
        return False
    return not run.finished or not run.findings


def _problem(run: Run) -> str:
    subject = run.item or "The run"
    reason = run.error or run.answer or "no reason was given"
    if run.finished:
        return f"{subject} failed: {reason}"
    return f"{subject} did not finish ({run.status}): {reason}"
