"""Which of a project's runs hold a snapshot now. Each keeps a file locked; one without a lock has crashed."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from soloncode.state.journal import try_lock
from soloncode.state.store import private, project_folder, stored
from soloncode.workspace import process
from soloncode.workspace.files import names_in, open_privately, remove
from soloncode.workspace.project import Project

VERSION = 1
_SECONDS_TO_DIE = 5  # the items of a batch end their own commands, a little later


class Other(NamedTuple):
    session_id: str
    time: str  # the name of its snapshot's folder
    guarded: dict[str, Any] | None  # None if a full disk kept it from being written
    dead_since: float  # when the last of a crashed run's processes had ended; infinite if that is unknown


class Marker:
    def __init__(self, project: Project, snapshot_folder: str, guarded: dict[str, Any]) -> None:
        session_folder, time = os.path.split(snapshot_folder)
        folder, name = (
            private(f"{project_folder(project)}/running"),
            f"{time}-{os.path.basename(session_folder)}",
        )
        self._path = f"{folder}/{name}"
        self._descriptor = open_privately(draft := f"{folder}/.{name}", os.O_WRONLY | os.O_CREAT)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        with suppress(OSError), open(self._descriptor, "w", closefd=False) as file:
            json.dump({"version": VERSION, "guarded": guarded}, file)
        os.rename(draft, self._path)
        process.stamp_if_killed(self._path)

    def remove(self) -> None:
        remove(self._path)
        os.close(self._descriptor)


def names(project: Project) -> list[str]:
    return names_in(stored(project, "running"))


def live(project: Project) -> Iterator[Other]:
    """The oldest first."""
    return _markers(project, locked=True)


def crashed(project: Project) -> Iterator[Other]:
    """Each is ours alone while we deal with it, and is forgotten afterwards."""
    return _markers(project, locked=False)


def _markers(project: Project, locked: bool) -> Iterator[Other]:
    for name in names(project):
        with suppress(FileNotFoundError), open(path := stored(project, "running", name), "rb") as file:
            is_locked = not try_lock(file.fileno())
            if is_locked != locked or not os.fstat(file.fileno()).st_nlink:
                continue
            time, _, session_id = name.partition("-")
            if time.isdecimal():
                text, dead_since = file.read(), float("inf")
                if text.endswith(b"\n"):
                    dead_since = os.fstat(file.fileno()).st_mtime + _SECONDS_TO_DIE
                yield Other(session_id, time, _guarded(text), dead_since)
            if not locked:
                remove(path)


def _guarded(text: bytes) -> dict[str, Any] | None:
    with suppress(ValueError):
        if (data := json.loads(text))["version"] == VERSION:
            return dict(data["guarded"])
    return None
