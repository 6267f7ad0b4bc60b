"""/resume: finds the task to continue."""

from contextlib import suppress

from soloncode.agent.task import resume_task
from soloncode.commands.builtins import session_argument
from soloncode.commands.command import Context
from soloncode.commands.dispatch import lookup
from soloncode.errors import UsageError
from soloncode.events import Outcome, Start
from soloncode.state import journal
from soloncode.text import one_line
from soloncode.workspace.project import Project


def _task(project: Project, session_id: str) -> Start:
    """The start of the session's unfinished task."""
    if journal.is_running(project, session_id):
        raise UsageError(f"session {session_id} is still running; `soloncode log {session_id}` shows how far")
    if not (start := journal.unfinished(journal.runs(project, session_id))):
        raise UsageError(f"session {session_id} has no unfinished task; --session-id {session_id} follows on")
    return start


def _latest(project: Project) -> str:
    for session_id in journal.recent(project):
        with suppress(UsageError):
            _task(project, session_id)
            return session_id
    raise UsageError("this project has no unfinished task; `soloncode log` lists its runs")


def execute(context: Context) -> Outcome:
    if (session_id := session_argument(context, "resume")) is None:
        session_id = _latest(context.project)
    start = _task(context.project, session_id)
    if context.from_web and start.command:
        lookup([f"/{start.command}"], context.project, strict=True, from_web=True)  # refuses a CLI-only one
    context.events.notice(f"resuming {session_id}: {one_line(start.input, 80)}")
    return resume_task(session_id, context.options, context.project, context.events)
