"""Carries out a batch: one child run for each item, in one session and under one snapshot."""

from collections import Counter
from contextlib import ExitStack, closing
from typing import Any

from soloncode.agent.run import announce, finish_snapshot, open_session
from soloncode.errors import Failure, LimitError, ProviderError, UsageError
from soloncode.events import Batch, ChildResult, ChildStart, Event, Events, Notice, Start, unnested
from soloncode.parallel import side_by_side
from soloncode.result import Outcome, Result
from soloncode.runs.child import input_words, option_words
from soloncode.runs.plans import BatchPlan
from soloncode.runs.pool import Pool
from soloncode.settings import for_resume
from soloncode.state.snapshot.record import Snapshot
from soloncode.state.store import spill_folder
from soloncode.text import one_line
from soloncode.workspace.secrets import Secrets
from soloncode.workspace.shell import Shell

_FOR_THE_BATCH_ALONE = ("each", "jobs", "shard", "session_id", "continue_", "output_format", "no_stdin")


def execute_batch(plan: BatchPlan, secrets: Secrets, events: Events) -> Outcome:
    task, invocation = plan.first.task._replace(input=_as_typed(plan)), plan.invocation
    assert task.model
    with ExitStack() as stack:
        shell = Shell(task.project, task.settings, spill_folder(task.project), secrets)
        stack.callback(shell.close)
        session = open_session(task, events)
        announce(task, session, task.model.name, events)
        kept = for_resume(_options(plan))
        events.emit(
            Batch(plan.items, list(invocation.words), invocation.literal_words, kept, plan.first.stdin)
        )
        for number, result in sorted(plan.finished.items()):
            events.emit(ChildResult(number, result, earlier=True))

        snapshot = Snapshot(task.project, session.id, shell, events, task.resumed)
        stack.callback(finish_snapshot, snapshot, shell, events)
        snapshot_folder = ""  # tells the items that there is none
        if not shell.policy.read_only:
            snapshot.needed = True
            snapshot.take()
            snapshot_folder = snapshot.folder
        pool = stack.enter_context(closing(Pool(task.settings)))
        items = _Items(plan, pool, snapshot_folder, events)
        waiting = [number for number in range(len(plan.items)) if number not in plan.finished]
        jobs = 1 if task.model.provider == "local" else task.settings.jobs  # each run would load the model
        results = side_by_side(items.run, waiting, jobs)
        return _outcome([*plan.finished.values(), *results], pool.halted_by)


class _Items:
    def __init__(self, plan: BatchPlan, pool: Pool, snapshot_folder: str, events: Events) -> None:
        self._plan = plan
        self._pool = pool
        self._snapshot_folder = snapshot_folder
        self._events = events
        self._stdin = plan.first.stdin.encode(errors="replace")

    def run(self, number: int) -> Result:
        item, has_started = self._plan.items[number], False

        def report(event: Event) -> None:
            nonlocal has_started
            match event := unnested(event):
                case Start():
                    has_started = True
                    self._events.emit(ChildStart(number, event.session_id))
                case Notice() if has_started:  # those before it came from our own plan too
                    self._events.notice(f"{one_line(item, 60)}: {event.text}", event.loud)
                case Result():
                    self._events.emit(ChildResult(number, event._replace(item=item)))

        argv = [f"--batch-snapshot={self._snapshot_folder}", *self._argv(number)]
        return self._pool.run(argv, report, self._plan.invocation.project.cwd, stdin=self._stdin)

    def _argv(self, number: int) -> list[str]:
        plan, item = self._plan, self._plan.items[number]
        options = {name: value for name, value in _options(plan).items() if name not in _FOR_THE_BATCH_ALONE}
        if session_id := plan.unfinished.get(number):  # the session has the first run's options
            new = {name: value for name, value in options.items() if name in plan.resume_options}
            return [*option_words(new), *input_words(["/resume"], [session_id])]
        if plan.first.command:
            arguments = [item, *plan.first.task.args[1:]]
            return [*option_words(options), *input_words([f"/{plan.first.command.name}"], arguments)]
        own = plan.invocation.before_dashes(plan.invocation.words)
        return [*option_words(options), *input_words(own, [*plan.invocation.words[len(own) :], item])]


def _options(plan: BatchPlan) -> dict[str, Any]:
    """As they were given, but with a schema's text for its file, which may be a pipe that is read once."""
    options = dict(plan.invocation.options)
    if "json_schema" in options:
        options["json_schema"] = plan.first.task.schema
    return options


def _as_typed(plan: BatchPlan) -> str:
    return f"{plan.invocation.text} (each of {len(plan.items):,})"


def _outcome(results: list[Result], halted_by: Failure | None) -> Outcome:
    """Passed only if every item has. Otherwise the gravest ending among them is the batch's."""
    if not results:
        return Outcome(True, "This shard has no items.")
    counts = Counter(result.status if result.was_started else "not run" for result in results)
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    gravest = max(results, key=lambda result: result.exit_code)
    if gravest.status == "passed":
        return Outcome(True, summary)
    if gravest.status == "failed":
        return Outcome(False, summary, reason=summary)
    kinds = {UsageError.exit_code: UsageError, LimitError.exit_code: LimitError}
    kind = type(halted_by) if halted_by else kinds.get(gravest.exit_code, ProviderError)
    raise kind(f"{halted_by or gravest.error}\n{summary}; /resume runs the items that have no verdict")
