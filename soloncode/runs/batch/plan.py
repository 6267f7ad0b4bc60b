"""Plans a batch: its items, and the task that each of them gets."""

import os
from contextlib import suppress

from soloncode.commands.lookup import Found, lookup
from soloncode.commands.registry import MarkdownCommand
from soloncode.errors import UsageError
from soloncode.events import Batch, ChildResult, ChildStart, Events
from soloncode.parallel import is_in_shard
from soloncode.result import Result
from soloncode.runs.batch.items import list_items
from soloncode.runs.invocation import Invocation
from soloncode.runs.plan_task import plan_task
from soloncode.runs.plans import BatchPlan
from soloncode.runs.stdin import read_stdin
from soloncode.state import past_runs
from soloncode.workspace.project import Project


def plan_batch(invocation: Invocation, found: Found, events: Events) -> BatchPlan:
    _refuse_expanded_pattern(invocation, found)
    patterns, lines = invocation.options["each"], ""
    if "-" in patterns:
        lines = read_stdin(events.notice) if invocation.stdin is None else invocation.stdin
        invocation = invocation._replace(stdin="")
    items = list_items(patterns, invocation.project, lines)
    batch = _plan_items(invocation, found, items, events)
    shard = batch.first.task.settings.shard
    return batch._replace(items=[item for item in items if is_in_shard(item, shard)])


def plan_rest(runs: list[past_runs.Run], request: Invocation, events: Events) -> BatchPlan:
    """For `/resume`. `runs` are the batch's first run and those that resumed it."""
    if runs[0].rewound:  # the items that passed have lost their work
        raise UsageError("/rewind has undone this batch, so its verdicts no longer stand; run it again")
    batch = next(event for run in reversed(runs) for event in run.events if isinstance(event, Batch))
    invocation = request._replace(
        words=tuple(batch.words),
        literal_words=batch.literal_words,
        options={**batch.options, **request.options},
        stdin=batch.stdin,
    )
    found = lookup(invocation.words, invocation.project, strict=False, from_web=invocation.from_web)
    if runs[0].start.command and not found.command:
        raise UsageError(f"the batch ran /{runs[0].start.command}, which is gone; put its file back")
    planned = _plan_items(invocation, found, batch.items, events)
    finished, unfinished = _progress(runs, batch.items, invocation.project)
    return planned._replace(
        first=planned.first._replace(task=planned.first.task._replace(resumed=True)),
        finished=finished,
        unfinished=unfinished,
        resume_options=request.options,
    )


def _plan_items(invocation: Invocation, found: Found, items: list[str], events: Events) -> BatchPlan:
    """The first item stands for them all, so that a mistake shows once and before any of them runs."""
    if not invocation.text.strip():
        raise UsageError("--each needs a /command or a prompt to run for each item")
    if isinstance(found.command, MarkdownCommand):
        first = plan_task(invocation, found.command, (items[0], *found.args), events)
    else:
        with_item = invocation._replace(
            words=(*invocation.words, items[0]), literal_words=invocation.literal_words + 1
        )
        first = plan_task(with_item, None, with_item.words, events)
    if first.task.settings.review:
        raise UsageError("a review reads its files in parts already; drop --each, and name paths after --")
    return BatchPlan(first, invocation, items)


def _refuse_expanded_pattern(invocation: Invocation, found: Found) -> None:
    """Left unquoted, `--each *.py /name` makes the second file the start of a prompt."""
    paths = [*invocation.options["each"][-1:], *invocation.words[:1]]
    are_files = all(os.path.isfile(os.path.join(invocation.project.cwd, path)) for path in paths)
    if found.command is None and len(invocation.words) > 1 and are_files:
        raise UsageError("the shell has expanded the pattern of --each; put it in single quotes")


def _progress(
    runs: list[past_runs.Run], items: list[str], project: Project
) -> tuple[dict[int, Result], dict[int, str]]:
    """By item: the results that are verdicts, and the sessions that can be resumed."""
    events = [event for run in runs for event in run.events]
    results = [event for event in events if isinstance(event, ChildResult)]
    finished = {event.number: event.result for event in results if event.result.has_verdict}
    sessions = {event.number: event.session_id for event in events if isinstance(event, ChildStart)}
    unfinished = {}
    for number in sessions.keys() - finished.keys():
        with suppress(UsageError):  # its journal is gone, so it starts again
            own_runs = past_runs.runs(project, sessions[number])
            if past_runs.unfinished(own_runs):
                unfinished[number] = sessions[number]
            elif own_runs and (result := own_runs[-1].result) and result.has_verdict:
                finished[number] = result._replace(item=items[number])  # the batch died before it heard
    return finished, unfinished
