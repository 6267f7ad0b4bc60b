"""Keeps snapshots within an age and a size, and remembers when a run could not be recorded at all."""

import os
import time
from contextlib import suppress

from soloncode.state.store import stored
from soloncode.workspace.files import names_in, open_privately, remove
from soloncode.workspace.project import Project

MOST_DAYS = 30
MOST_BYTES = 1 << 30  # in a project
_ALWAYS_KEPT = 2  # the latest, whatever their size
_GAP = ".unrecorded"
_DAY = 24 * 3600
_WORTH_A_SWEEP = 1 << 20


def _note(project: Project, name: str) -> str:
    """A file whose time is all that it says, since setting a time works even on a full disk."""
    return stored(project, f"{name}.time")


def _time_of(path: str) -> float:
    with suppress(OSError):
        return os.stat(path).st_mtime
    return 0


def _set_time(path: str, moment: float) -> None:
    with suppress(OSError):
        os.close(open_privately(path, os.O_WRONLY | os.O_CREAT))
        os.utime(path, (moment, moment))


def note_unrecorded(project: Project, snapshot_id: str) -> None:
    """For the project, and with an empty file among the session's earlier snapshots, if it has any."""
    _set_time(_note(project, "unrecorded"), time.time())
    session_folder, own_name = os.path.split(folder := stored(project, "snapshots", snapshot_id))
    if set(names_in(session_folder)) - {own_name}:
        _set_time(folder + _GAP, time.time())


def gaps_after(snapshot_folder: str) -> list[str]:
    """The files that stand for later, unrecorded runs of the same session."""
    session_folder, own_name = os.path.split(snapshot_folder)
    names = [name for name in names_in(session_folder) if name.endswith(_GAP)]
    return [f"{session_folder}/{name}" for name in names if name.removesuffix(_GAP) > own_name]


def last_unrecorded(project: Project) -> float:
    return _time_of(_note(project, "unrecorded"))


def forget(project: Project) -> None:
    """Deletes what a project's snapshots share."""
    for path in (_note(project, "unrecorded"), _note(project, "swept"), stored(project, "objects")):
        remove(path)


def after_keeping(project: Project, folder: str) -> None:
    """Sweeps once a day, and after a large snapshot."""
    if not os.path.exists(_note(project, "unrecorded")):
        _set_time(_note(project, "unrecorded"), 0)
    if _time_of(_note(project, "swept")) < time.time() - _DAY or _size(folder) > _WORTH_A_SWEEP:
        _set_time(_note(project, "swept"), time.time())
        with suppress(OSError):
            _sweep_by_size(stored(project))
            _sweep_by_age(os.path.dirname(stored(project)))


def _size(folder: str) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)


def _snapshots(project_state: str) -> list[str]:
    """The latest first."""
    top = f"{project_state}/snapshots"
    found = [f"{top}/{session}/{name}" for session in names_in(top) for name in names_in(f"{top}/{session}")]
    return sorted(filter(os.path.isdir, found), key=os.path.basename, reverse=True)


def _delete(folder: str) -> None:
    remove(folder)
    with suppress(OSError):
        os.rmdir(os.path.dirname(folder))


def _sweep_by_size(project_state: str) -> None:
    total = 0
    for number, folder in enumerate(_snapshots(project_state)):
        if not os.path.exists(f"{folder}/changes.json"):  # its run is under way
            continue
        total += _size(folder)
        if total > MOST_BYTES and number >= _ALWAYS_KEPT:
            _delete(folder)


def _sweep_by_age(projects: str) -> None:
    """In every project, since one that was deleted has no more runs to do it."""
    oldest = time.time() - MOST_DAYS * _DAY
    for project_state in (f"{projects}/{name}" for name in names_in(projects)):
        for folder in _snapshots(project_state):
            if _time_of(folder) < oldest:
                _delete(folder)
        if _time_of(f"{project_state}/running") < oldest:  # each snapshot touches that folder
            remove(f"{project_state}/objects")
