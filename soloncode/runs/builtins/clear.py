"""/clear: deletes sessions, along with their snapshots, spill files and cached replies."""

import os
from contextlib import suppress

from soloncode.display import counted
from soloncode.errors import UsageError
from soloncode.events import ChildStart, Events, Reply, ToolResult, unnested
from soloncode.result import Outcome
from soloncode.runs.builtins import BuiltinPlan
from soloncode.runs.schedule import records
from soloncode.state import journal
from soloncode.state.snapshot import retention
from soloncode.state.store import stored
from soloncode.workspace.files import names_in, remove
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets


def _clear(project: Project, session_id: str) -> bool:
    with journal.held(project, session_id) as is_idle:
        if not is_idle:
            return False
        with suppress(UsageError):  # a journal of a later release can still be deleted
            for event in map(unnested, journal.read(project, session_id)):
                if isinstance(event, ToolResult) and event.spill:
                    remove(stored(project, "spill", os.path.basename(event.spill)))
                elif isinstance(event, Reply) and event.cache_key:
                    remove(stored(project, "cache", os.path.basename(event.cache_key)))
                elif isinstance(event, ChildStart):  # an item of a batch
                    with suppress(UsageError):
                        _clear(project, event.session_id)
        remove(stored(project, "snapshots", session_id))
        remove(journal.path_of(project, session_id))
        return True


def execute(plan: BuiltinPlan, secrets: Secrets, events: Events) -> Outcome:
    project = plan.invocation.project
    session_id = plan.session_argument()
    if session_id is None and plan.invocation.options.get("continue_"):
        session_id = next(journal.recent(project), None)
    if session_id is not None:
        if not _clear(project, session_id):
            raise UsageError(f"session {session_id} is running; stop that run, then clear it")
        return Outcome(True, f"Cleared session {session_id}.")
    cleared, running = 0, []
    for session_id in journal.every(project):
        with suppress(UsageError):  # another /clear was quicker
            if _clear(project, session_id):
                cleared += 1
            else:
                running.append(session_id)
    records.forget_ended(stored(project, "loops"))
    if not journal.every(project):
        # What is left belongs to no journal: a crash or a full disk kept it from being recorded.
        remove(stored(project, "recent"))
        retention.forget(project)
        for part in ("cache", "spill", "snapshots"):
            for name in names_in(stored(project, part)):
                remove(stored(project, part, name))
    kept = f" Kept, since they are running: {', '.join(running)}." if running else ""
    return Outcome(True, f"Cleared {counted(cleared, 'session')}.{kept}")
