"""Reads a command's output until its shell exits, which may be before or after that output ends."""

import select
import threading
import time
from collections.abc import Callable

from soloncode.workspace import process

_TICK = 0.02
_CHUNK = 1 << 20  # the most that a pipe can hold, so one read empties it


def follow(child: process.Child, feed: Callable[[bytes], None], deadline: float) -> int | None:
    """The exit code as a shell would give it, or None if the deadline came first and ended the command."""
    pipe = child.stdout
    assert pipe
    poller = select.poll()
    poller.register(pipe, select.POLLIN)

    def read_until(done: Callable[[], bool]) -> None:
        while not pipe.closed:
            if not poller.poll(_TICK * 1000):
                process.reap()
            elif chunk := pipe.read(_CHUNK):
                feed(chunk)
            else:
                pipe.close()
            if done():
                return

    def over() -> bool:
        return child.poll() is not None or time.monotonic() > deadline

    read_until(over)
    pause = 0.00005  # output ends a moment before the exit; Popen.wait would sleep a whole millisecond
    while not over():
        time.sleep(pause := min(pause * 2, _TICK))
    code = child.returncode
    if code is None:
        process.end(child)
    last_call = time.monotonic() + 2 * _TICK
    read_until(lambda: time.monotonic() > last_call)
    if not pipe.closed:
        # A server left in the background would block on a full pipe, or die of a closed one.
        threading.Thread(target=_discard, args=(child,), daemon=True).start()
    return 128 - code if code and code < 0 else code


def _discard(child: process.Child) -> None:
    assert child.stdout
    with child.stdout as pipe:
        while pipe.read(_CHUNK):
            pass
