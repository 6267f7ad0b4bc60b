"""Stdout and stderr, unbuffered. A closed stdout ends the run; a closed stderr does not."""

import os
import select
import signal
from contextlib import suppress
from typing import TextIO

from soloncode.errors import Failure, Interrupted

_hurried = False


def hurry() -> None:
    """After a signal, a reader that has stopped reading must not keep us alive."""
    global _hurried
    _hurried = True


def write(descriptor: int, text: str) -> None:
    try:
        data = memoryview(text.encode(errors="surrogateescape"))
    except UnicodeError:  # half of a surrogate pair, which JSON from a model can hold
        data = memoryview(text.encode(errors="replace"))
    while data:
        if _hurried and not select.select([], [descriptor], [], 1)[1]:
            return
        try:
            data = data[os.write(descriptor, data[: select.PIPE_BUF] if _hurried else data) :]
        except BlockingIOError:  # a parent program, often Node, left the pipe non-blocking
            select.select([], [descriptor], [], 1)


def out(text: str, end: str = "\n") -> None:
    try:
        write(1, text + end)
    except (BrokenPipeError, ConnectionResetError):
        raise Interrupted(signal.SIGPIPE) from None
    except OSError as error:
        raise Failure(f"cannot write to stdout: {error.strerror}") from None


def err(text: str, end: str = "\n") -> None:
    with suppress(OSError):
        write(2, text + end)


def color(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def terminal_width(descriptor: int) -> int:
    try:
        return os.get_terminal_size(descriptor).columns or 80
    except OSError:  # the terminal has hung up
        return 80


def is_terminal(descriptor: int) -> bool:
    """Whether a line there can be redrawn."""
    return os.isatty(descriptor) and os.environ.get("TERM") != "dumb"
