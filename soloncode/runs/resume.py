"""/resume: plans the rest of a task that was cut short."""

import os
from contextlib import suppress

from soloncode.commands.lookup import lookup
from soloncode.config import load_secrets, resolve
from soloncode.errors import UsageError
from soloncode.events import Batch, Events
from soloncode.runs.builtins import BuiltinPlan
from soloncode.runs.plan_task import new_task, policy_for
from soloncode.runs.plans import BatchPlan, ReviewPlan, SkipPlan, TaskPlan
from soloncode.settings import SPECS
from soloncode.state import journal, past_runs
from soloncode.text import one_line
from soloncode.workspace.project import Project, find_project


def plan_resume(request: BuiltinPlan, events: Events) -> TaskPlan | ReviewPlan | SkipPlan | BatchPlan:
    invocation = request.invocation
    session_id = request.session_argument()
    if session_id is None:
        session_id = _latest_unfinished(invocation.project)
    runs = _unfinished_task(invocation.project, session_id)
    start = runs[-1].start
    if invocation.from_web and start.command:  # a command for the command line alone is refused
        lookup([f"/{start.command}"], invocation.project, strict=True, from_web=True)
    if not os.path.isdir(start.cwd):
        raise UsageError(f"cannot enter {start.cwd}, where the task ran: it is no folder now")
    events.notice(f"resuming {session_id}: {one_line(start.input, 80)}")

    project = find_project(start.cwd)
    options = {**invocation.options, "session_id": session_id}
    kept = {name: value for name, value in start.settings.items() if name in SPECS}
    if ref := {**kept, **options}.get("commands_from"):
        from soloncode.review.commands_from import with_commands_from

        project = with_commands_from(project, ref, load_secrets(), events.notice)
    if any(isinstance(event, Batch) for event in runs[0].events):
        from soloncode.runs.batch.plan import plan_rest

        return plan_rest(runs, invocation._replace(project=project, options=options), events)
    settings = resolve(options, {}, project, events.notice, kept)
    task = new_task(project, settings, policy_for(project, settings), events)._replace(
        command=start.command,
        input=start.input,
        args=tuple(start.settings.get("args", ())),
        own_text=start.settings.get("own_text", ""),
        resumed=True,
        record={"allow_host": kept.get("allow_host", ())},
        batch_snapshot=invocation.batch_snapshot,
    )
    planned = TaskPlan(task, command=None, stdin="", forbidden_tools=())
    if settings.review:
        from soloncode.runs.plan_review import plan_review_again

        return plan_review_again(planned, start, events)
    return planned


def _unfinished_task(project: Project, session_id: str) -> list[past_runs.Run]:
    """The runs of the session's last task, if that has no verdict yet."""
    if journal.is_running(project, session_id):
        raise UsageError(f"session {session_id} is still running; `soloncode log {session_id}` shows how far")
    runs = past_runs.runs(project, session_id)
    if not past_runs.unfinished(runs):
        raise UsageError(f"session {session_id} has no unfinished task; --session-id {session_id} follows on")
    return past_runs.tasks(runs)[-1]


def _latest_unfinished(project: Project) -> str:
    for session_id in journal.recent(project):
        with suppress(UsageError):
            _unfinished_task(project, session_id)
            return session_id
    raise UsageError("this project has no unfinished task; `soloncode log` lists its runs")
