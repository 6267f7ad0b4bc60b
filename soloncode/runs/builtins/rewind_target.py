"""Picks the task that /rewind undoes."""

import os
from contextlib import suppress
from typing import NamedTuple

from soloncode.display import moment
from soloncode.errors import UsageError
from soloncode.events import ChildStart, Events, Start
from soloncode.state import journal, past_runs
from soloncode.state.snapshot import crash, retention, running
from soloncode.state.snapshot.changes import read_changes
from soloncode.state.snapshot.folder import SnapshotFolder, snapshots_of
from soloncode.state.store import stored
from soloncode.workspace.files import names_in, remove
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell


class NothingToUndo(Exception):
    """Its text says why, and what can be undone in its place."""


class Target(NamedTuple):
    session_id: str
    start: Start | None  # None if the journal could not be written
    snapshots: list[SnapshotFolder]  # one for each run of the task that changed something, the latest first


def _every_snapshot(project: Project, shell: Shell) -> list[SnapshotFolder]:
    """The latest first. A run that changed nothing leaves none."""
    sessions = names_in(stored(project, "snapshots"))
    folders = [folder for session_id in sessions for folder in snapshots_of(project, session_id, shell)]
    return sorted(folders, key=lambda folder: -folder.time)


def project_that_lost_its_git(shell: Shell, here: Project) -> Project | None:
    """Without its `.git`, a project is no longer found from a subfolder, or inside another repository."""
    root = here.cwd
    while root != "/" and not os.path.exists(f"{root}/.git"):
        project = Project(root, root, False, (root,))
        for folder in _every_snapshot(project, shell)[:1]:
            if folder.has("changes") and not folder.has("rewound"):
                changes = read_changes(folder)
                if ".git" in changes.destroyed or changes.files.get(".git"):
                    return project
        root = os.path.dirname(root)
    return None


def _runs(project: Project, session_id: str) -> list[past_runs.Run]:
    with suppress(UsageError):
        return past_runs.runs(project, session_id)
    return []


def _advice(project: Project, shell: Shell) -> str:
    for folder in _every_snapshot(project, shell):
        if not folder.has("rewound"):
            return f"\n/rewind {folder.session_id} undoes an earlier run, of {moment(folder.time)}."
    return ""


def latest_session(project: Project, shell: Shell, events: Events) -> str:
    """That of the last run that changed something, or that is still under way."""
    under_way = {other.session_id for other in running.live(project)}
    unrecorded = retention.last_unrecorded(project)
    for folder in _every_snapshot(project, shell):
        if folder.session_id in under_way:
            return folder.session_id
        if not folder.has("changes") and not _is_running(project, folder.session_id):
            crash.settle(folder, events)
            if not folder.has("changes"):
                continue
        if folder.time < unrecorded and not _lasted_until(folder, unrecorded):
            raise NothingToUndo(
                f"Nothing restored: the run at {moment(unrecorded)} was not recorded, and cannot be undone."
                + _advice(project, shell)
            )
        return folder.session_id
    if next(journal.recent(project), None) is None:
        raise UsageError("this project has no run to rewind")
    raise NothingToUndo("Nothing to restore: no run that is on record has changed a file.")


def _is_running(project: Project, session_id: str) -> bool:
    with suppress(UsageError):
        return journal.is_running(project, session_id)
    return False


def _lasted_until(folder: SnapshotFolder, time: float) -> bool:
    """A run that found the disk full at its start may have found room by its end."""
    runs = _runs(folder.project, folder.session_id)
    return any(run.start.time <= folder.time and time <= run.last_write for run in runs)


def find_target(project: Project, session_id: str, shell: Shell, last_only: bool) -> Target:
    """The session's latest task that changed something and, unless `last_only`, is not rewound yet."""
    snapshots = [
        folder for folder in reversed(snapshots_of(project, session_id, shell)) if folder.has("changes")
    ]
    pending = [folder for folder in snapshots if not folder.has("rewound")]
    if not snapshots:
        _refuse_an_item(project, session_id)
        raise NothingToUndo(
            f"Nothing to restore: no run of {session_id} has a snapshot.{_advice(project, shell)}"
        )
    if not pending or (last_only and pending[0] is not snapshots[0]):
        raise NothingToUndo(
            f"Nothing to restore: the last run of {session_id} that changed files is rewound already."
            + _advice(project, shell)
        )
    latest = pending[0]
    for task in reversed(past_runs.tasks(_runs(project, session_id))):
        start = task[0].start
        is_on_record = task[-1].result is None or latest.time <= task[-1].last_write
        if start.time <= latest.time and is_on_record:
            return Target(session_id, start, [folder for folder in pending if folder.time >= start.time])
    return Target(session_id, None, [latest])


def refuse_in_place_of_a_gap(target: Target, dry_run: bool) -> None:
    """A named session's unrecorded run takes its turn like any other, and the turn undoes nothing."""
    if not (gaps := retention.gaps_after(target.snapshots[0].path)):
        return
    if not dry_run:
        for gap in gaps:
            remove(gap)
    raise NothingToUndo(
        f"Nothing restored: the last run of {target.session_id} was not recorded, and cannot be undone.\n"
        f"One more /rewind {target.session_id} undoes the task before it."
    )


def _refuse_an_item(project: Project, session_id: str) -> None:
    if session_id in journal.recent(project):
        return
    for batch in names_in(stored(project, "snapshots")):
        events = (event for run in _runs(project, batch) for event in run.events)
        if any(isinstance(event, ChildStart) and event.session_id == session_id for event in events):
            raise UsageError(f"{session_id} is one item of a batch; /rewind {batch} undoes the whole batch")
