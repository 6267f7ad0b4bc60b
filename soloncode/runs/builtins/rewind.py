"""/rewind: undoes what a task did to the project's files."""

import os

from soloncode import config
from soloncode.errors import UsageError
from soloncode.events import Changed, Events
from soloncode.result import Outcome
from soloncode.runs.builtins import BuiltinPlan
from soloncode.state import journal
from soloncode.state.snapshot.record import Record, records
from soloncode.state.snapshot.restore import FAILED, REMOVED, RESTORED, restore
from soloncode.state.store import spill_folder, stored
from soloncode.text import one_line
from soloncode.workspace.files import names_in
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets
from soloncode.workspace.shell import Shell


def _pending(project: Project, session_id: str, shell: Shell, last_only: bool) -> list[Record]:
    """The snapshots of the session's latest task that has any to undo, newest first."""
    runs = journal.runs(project, session_id)
    found = [record for record in records(project, session_id, shell) if not record.has("rewound")]
    for task in reversed(journal.tasks(runs)):
        own = [record for record in reversed(found) if record.time >= task[0].start.time]
        for record in own:
            record.settle(runs)
        if (own := [record for record in own if record.has("changes")]) or last_only:
            return own
    return []


def _nothing(project: Project, session_id: str, shell: Shell) -> str:
    text = f"Nothing to restore: the last run of {session_id} left no snapshot, or is rewound already."
    with_snapshots = set(names_in(stored(project, "snapshots")))
    for other in journal.recent(project):
        if other in with_snapshots and not all(r.has("rewound") for r in records(project, other, shell)):
            return f"{text}\n/rewind {other} undoes the latest run that did."
    return text


def _undo(pending: list[Record], events: Events) -> Outcome:
    lines, notes, touched, failed = {}, [], set(), False
    for record in pending:
        report = restore(record)
        for name, (what, why) in report.items():
            lines[name] = f"{what}: {one_line(name)}" + (why and f" ({why})")
            if what in (RESTORED, REMOVED):
                touched.add(name)
        if any(what == FAILED for what, _ in report.values()):
            failed = True  # and it stays pending, for another try
        else:
            record.write("rewound")
        if os.path.isdir(displaced := f"{record.folder}/displaced"):
            notes.append(f"What these replaced is in {displaced}")
    events.emit(Changed(sorted(touched)))
    text = "\n".join([*(lines[name] for name in sorted(lines)), *notes])
    return Outcome(not failed, text or "Every file is as it was already.")


def execute(plan: BuiltinPlan, secrets: Secrets, events: Events) -> Outcome:
    project, named = plan.invocation.project, plan.session_argument()
    if (session_id := next(journal.recent(project), None) if named is None else named) is None:
        raise UsageError("this project has no run to rewind")
    settings = config.resolve(plan.invocation.options, {}, project, events.notice)
    if settings.read_only:
        raise UsageError("/rewind writes files, which --read-only forbids")
    with journal.held(project, session_id) as is_idle:
        if not is_idle:
            raise UsageError(f"session {session_id} is running; stop that run, then rewind it")
        shell = Shell(project, settings, spill_folder(project), secrets)
        try:
            if pending := _pending(project, session_id, shell, last_only=named is None):
                return _undo(pending, events)
            return Outcome(True, _nothing(project, session_id, shell))
        finally:
            shell.close()
