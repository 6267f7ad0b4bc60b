"""Sessions: one append-only file of events each, locked by the run that writes it.

A journal is JSON lines: a version, then events with the time of writing. A line that a crash or a
full disk tore is skipped. The file `recent` gains a session's id at each run, so finding the latest
ones never lists the folder.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import BinaryIO

from soloncode.errors import UsageError
from soloncode.events import Event, Events, Start, from_json, to_json
from soloncode.result import Result
from soloncode.state.store import check_version, private, stored
from soloncode.workspace.files import names_in, open_privately
from soloncode.workspace.project import Project, home

VERSION = 1


def _valid(name: str) -> bool:
    return (
        name[:1].isalnum() and len(os.fsencode(name)) <= 128 and all(c.isalnum() or c in "._-" for c in name)
    )


def check_name(session_id: str) -> None:
    if not _valid(session_id):
        raise UsageError(
            f"{session_id[:40]!r} cannot name a session; start with a letter or a digit, "
            "and use at most 128 of those, '.', '_' and '-'"
        )


def path_of(project: Project, session_id: str) -> str:
    check_name(session_id)
    return stored(project, "sessions", session_id + ".jsonl")


def parse(lines: Iterable[bytes], path: str) -> Iterator[tuple[Event, float]]:
    for line in lines:
        with suppress(ValueError, KeyError, TypeError):  # a torn line, or an event of a later release
            data = json.loads(line)
            if data["type"] == "journal":
                check_version(data["version"], VERSION, path)
            else:
                yield from_json(data), data["at"]


def open_for_reading(project: Project, session_id: str) -> BinaryIO:
    try:
        return open(path_of(project, session_id), "rb")
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(f"this project has no session {session_id}; `soloncode log` lists them") from None


def read(project: Project, session_id: str) -> list[Event]:
    with open_for_reading(project, session_id) as file:
        return [event for event, _ in parse(file, file.name)]


def _starts(project: Project) -> Iterator[str]:
    """A session's id for each run that has started, the latest first."""
    with suppress(OSError), open(stored(project, "recent"), "rb") as file:
        end, cut = file.seek(0, os.SEEK_END), b""
        while end:
            start = file.seek(max(0, end - 4096))
            cut, *lines = (file.read(end - start) + cut).split(b"\n")  # each id follows a line break
            end = start
            yield from map(os.fsdecode, reversed(lines))


def recent(project: Project, without_runs: Mapping[str, int] = {}) -> Iterator[str]:
    """The ids of the project's sessions, the one that ran last first.

    `without_runs` counts, by session, the runs that are listed elsewhere. One with no others is left out.
    """
    folder, seen, to_skip = stored(project, "sessions"), set(), dict(without_runs)
    for name in _starts(project):
        if to_skip.get(name):
            to_skip[name] -= 1
        elif name not in seen and _valid(name) and os.path.exists(f"{folder}/{name}.jsonl"):
            seen.add(name)
            yield name


def exists(project: Project, session_id: str) -> bool:
    return os.path.exists(path_of(project, session_id))


def every(project: Project) -> list[str]:
    return [name.removesuffix(".jsonl") for name in names_in(stored(project, "sessions"))]


def try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_running(project: Project, session_id: str) -> bool:
    with open_for_reading(project, session_id) as file:
        return not try_lock(file.fileno(), fcntl.LOCK_SH)


@contextmanager
def held(project: Project, session_id: str) -> Iterator[bool]:
    """Keeps runs out of a session for a while. Gives False if one is in it already."""
    with open_for_reading(project, session_id) as file:
        yield try_lock(file.fileno())


def append(project: Project, session_id: str, event: Event) -> None:
    """Adds an event to a session that no run is in. It starts a new line, since the last may be torn."""
    with open(path_of(project, session_id), "a", encoding="utf-8") as file:
        file.write(f"\n{_line(event)}")


def _line(event: Event) -> str:
    return json.dumps({**to_json(event), "at": time.time()}, default=str) + "\n"


class Session:
    """The writing end of a journal. Its lock lasts until the result is written, or the process dies."""

    def __init__(self, project: Project, events: Events, session_id: str, is_listed: bool) -> None:
        self.id = session_id
        self._is_listed = is_listed
        self._has_failed = False
        self.earlier: list[Event] = []
        self._project = project
        self._events = events
        self._descriptor: int | None = None
        self._lead_in = ""

    def attach(self) -> None:
        path = path_of(self._project, self.id)
        private(os.path.dirname(path))
        while True:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
            if not try_lock(descriptor):
                self._events.notice(f"waiting for the run that is using session {self.id}")
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            if (info := os.fstat(descriptor)).st_nlink:
                break
            os.close(descriptor)  # /clear deleted it while we waited
        self._descriptor = descriptor
        if info.st_size:
            self.earlier = read(self._project, self.id)
            self._lead_in = "" if os.pread(descriptor, 1, info.st_size - 1) == b"\n" else "\n"
        if not self.earlier:
            self._lead_in += json.dumps({"type": "journal", "version": VERSION}) + "\n"

    def record(self, event: Event) -> None:
        if self._descriptor is None:
            return
        if not self._has_failed:
            self._write(self._descriptor, event)
        if isinstance(event, Result):
            os.close(self._descriptor)
            self._descriptor = None

    def _write(self, descriptor: int, event: Event) -> None:
        data, self._lead_in = (self._lead_in + _line(event)).encode(), ""
        try:
            while data:
                data = data[os.write(descriptor, data) :]
            if isinstance(event, Start) and self._is_listed:
                with open(stored(self._project, "recent"), "ab", opener=open_privately) as file:
                    file.write(os.fsencode(f"\n{self.id}"))
        except OSError as error:
            # A journal with a gap would mislead more than one that stops. The lock stays.
            self._has_failed = True
            self._events.notice(
                f"session {self.id} cannot be written ({error.strerror}); the rest is not recorded"
            )


def open_session(
    project: Project, events: Events, name: str | None = None, latest: bool = False, is_listed: bool = True
) -> Session:
    """A session that is not listed belongs to a batch, and is found through it."""
    if latest and not name and not (name := next(recent(project), None)):
        events.notice("this project has no session to continue, so a new one starts")
    while not name:
        if not exists(project, fresh := os.urandom(4).hex()):
            name = fresh
    session = Session(project, events, name, is_listed)
    try:
        session.attach()
    except OSError as error:
        events.notice(
            f"this run is not recorded, as {home()} cannot be written ({error.strerror}); set SOLONCODE_HOME"
        )
        with suppress(OSError, UsageError):
            session.earlier = read(project, name)
    return session
