"""The record of each loop, and the named pipe through which it is found alive and told to stop.

A loop's runner holds its pipe open, and the kernel closes it when the runner dies. So no process id
is stored, and none can be signalled after it has been reused. Beside the record `ID.json`, the file
`ID.runs` has a line for each round, with the id of its session.
"""

import fcntl
import json
import os
import time
from contextlib import suppress
from typing import NamedTuple

from soloncode.display import duration
from soloncode.errors import UsageError
from soloncode.state.store import check_version, private
from soloncode.workspace.files import names_in, open_privately, remove, write_atomic

VERSION = 1
MOST_LOOPS = 50
LOOP_FLAGS = ("--foreground", "--until-pass")


class Loop(NamedTuple):
    id: str
    input: str  # masked, for lists; the runner has the real words
    interval: float
    until_pass: bool
    created: float
    runs: int = 0
    errors: int = 0  # in a row
    cost: float | None = None
    last: str | None = None  # the last run's status
    last_error: str | None = None
    next_time: float | None = None  # None during a run
    ended: str | None = None  # why

    @property
    def title(self) -> str:
        return f"/loop {duration(self.interval)} {self.input}"


def save(folder: str, loop: Loop) -> None:
    write_atomic(
        f"{folder}/{loop.id}.json", json.dumps({"version": VERSION, **loop._asdict()}).encode(), 0o600
    )


def load(folder: str, loop_id: str) -> Loop:
    with open(path := f"{folder}/{loop_id}.json", "rb") as file:
        data = json.load(file)
    check_version(data.pop("version"), VERSION, path)
    return Loop(**data)


def every(folder: str) -> list[Loop]:
    found = []
    for name in names_in(folder):
        if name.endswith(".json"):
            with suppress(FileNotFoundError, ValueError):  # cleared just now, or emptied by a power cut
                found.append(load(folder, name.removesuffix(".json")))
    return sorted(found, key=lambda loop: loop.created)


def find(folder: str, loop_id: str) -> Loop | None:
    return next((loop for loop in every(folder) if loop.id == loop_id), None)


def add_round(folder: str, loop: Loop, session_id: str) -> None:
    with open(f"{folder}/{loop.id}.runs", "ab", opener=open_privately) as file:
        file.write(os.fsencode(f"{session_id}\n"))


def sessions_of(folder: str, loop: Loop) -> list[str]:
    """The session of each round, oldest first."""
    try:
        with open(f"{folder}/{loop.id}.runs", "rb") as file:
            return os.fsdecode(file.read()).split()
    except FileNotFoundError:
        return []


def _send(folder: str, loop: Loop, message: bytes) -> bool:
    """Opening a pipe that nobody reads fails at once."""
    try:
        with open(os.open(f"{folder}/{loop.id}.pipe", os.O_WRONLY | os.O_NONBLOCK), "wb") as pipe:
            pipe.write(message)
    except OSError:
        return False
    return True


def is_alive(folder: str, loop: Loop) -> bool:
    return _send(folder, loop, b"")


def with_state(folder: str, loop: Loop) -> tuple[Loop, str]:
    """The record as it stands, and "running", "waiting", "ended" or "died"."""
    if not loop.ended and is_alive(folder, loop):
        return loop, "waiting" if loop.next_time else "running"
    if not loop.ended:
        loop = load(folder, loop.id)  # it may have ended in good order just now
    return loop, "ended" if loop.ended else "died"


def create(folder: str, loop: Loop) -> int:
    """Records a loop, and returns the pipe's end for its runner. It counts as alive from now on."""
    lock = os.open(private(folder), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if sum(is_alive(folder, other) for other in every(folder)) >= MOST_LOOPS:
            raise UsageError(f"this project has {MOST_LOOPS} loops already; end one with /loop stop ID")
        os.mkfifo(path := f"{folder}/{loop.id}.pipe", 0o600)
        pipe = os.open(path, os.O_RDWR)  # with no writer of its own, it would read as ended
        save(folder, loop)
        return pipe
    except OSError:
        remove(f"{folder}/{loop.id}.pipe")
        raise
    finally:
        os.close(lock)


def stop(folder: str, loops: list[Loop], patience: float = 15) -> list[Loop]:
    """Waits until their processes are gone, and returns the loops that are still there."""
    loops = [loop for loop in loops if _send(folder, loop, b"stop")]
    deadline = time.monotonic() + patience
    while (loops := [loop for loop in loops if is_alive(folder, loop)]) and time.monotonic() < deadline:
        time.sleep(0.01)
    return loops


def forget_ended(folder: str) -> None:
    for loop in every(folder):
        if not is_alive(folder, loop):
            for suffix in ("json", "pipe", "runs"):
                remove(f"{folder}/{loop.id}.{suffix}")
