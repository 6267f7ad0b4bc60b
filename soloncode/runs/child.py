"""The one way to start another run and read its events. `tether.py` is the child's end of it."""

import json
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, Self

from soloncode.errors import Failure, Interrupted, UsageError
from soloncode.events import Event, from_json
from soloncode.result import Result
from soloncode.runs.tally import Tally
from soloncode.settings import SPECS, spelled
from soloncode.text import one_line
from soloncode.workspace import process

_STOP_TIME = 5  # seconds in which a stopped run may clean up and record its result


def option_words(options: Mapping[str, Any]) -> list[str]:
    """Settings, by field name, as a command line gives them."""
    words = []
    for name, value in options.items():
        spec, flag = SPECS[name], spelled(name)
        if spec.metavar:
            values = value if spec.repeats and isinstance(value, list | tuple | set) else [value]
            words += [f"--{flag}={_as_word(each)}" for each in values]
        elif value or spec.negatable:
            words.append(f"--{flag}" if value else f"--no-{flag}")
    return words


def _as_word(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, float):
        return f"{value:.12f}".rstrip("0").rstrip(".")
    return str(value)


def input_words(own: Sequence[str], literal: Sequence[str] = ()) -> list[str]:
    """A name or a prompt that the user typed, then words that are never options and vouch for nothing."""
    if any(word.startswith("-") for word in own):
        return ["--", *own, *literal]
    return [*own, "--", *literal]


class ChildRun:
    """A `soloncode run` process. Iterating gives its events; the last is always a result, crash or not.

    It touches nothing of the calling process, so any thread may have one. If the caller dies, the run stops.
    """

    def __init__(
        self,
        argv: Sequence[str],
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        progress: IO[Any] | None = None,
        asks_first: bool = False,
    ) -> None:
        """`argv` follows `soloncode run`. With `asks_first`, each `Request` waits for `allow` or `refuse`."""
        self._tally = Tally()
        self._lock = threading.Lock()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the run)
        theirs, ours = os.pipe()
        self._tether = open(ours, "wb", buffering=0)  # noqa: SIM115
        own = [f"--tether={theirs}"]
        if asks_first:
            own.append("--ask-first")
        if progress is None:
            own.append("--quiet")
        try:
            with tempfile.TemporaryFile() as given:
                given.write(stdin)
                given.seek(0)
                self._process = process.start_unsupervised(
                    [sys.executable, "-P", "-m", "soloncode", "run", *own, *argv],
                    cwd=cwd,
                    env=env,
                    stdin=given,
                    stdout=process.PIPE,
                    stderr=progress or self._stderr,
                    pass_fds=[theirs],
                )
        except (OSError, ValueError) as error:  # no such folder, too long for exec, or a NUL in a word
            self._tether.close()
            self._stderr.close()
            raise UsageError(f"cannot start the run: {error}") from None
        finally:
            os.close(theirs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Stops a run that is still going, and leaves no process of it."""
        self.stop()
        for _event in self:  # or it could block on a full pipe
            pass

    def __iter__(self) -> Iterator[Event]:
        assert self._process.stdout
        if self._process.stdout.closed:
            return
        result = None
        for line in self._process.stdout:
            try:
                event = from_json(json.loads(line))
            except ValueError:  # a killed process leaves half a line
                continue
            if isinstance(event, Result):
                result = event
            else:
                self._tally.add(event)
                yield event
        # The result waits for the process, so that whatever follows finds its children gone.
        code = self._process.wait()
        result = result or self._tally.result(self._crash(code))
        for file in (self._process.stdout, self._stderr):
            file.close()
        self._cut_tether()
        process.reap()
        yield result

    def result(self) -> Result:
        """Waits for the end."""
        for event in self:
            if isinstance(event, Result):
                return event
        raise ValueError("the result has been read already")

    def allow(self) -> None:
        self._answer("")

    def refuse(self, why: str) -> None:
        """Ends the run with exit 4 in place of its request."""
        self._answer(one_line(why))

    def stop(self) -> None:
        """Returns at once. The run ends its own children; only one that does not respond is killed."""
        if self._cut_tether() and self._process.poll() is None:
            killer = threading.Timer(_STOP_TIME, process.end, [self._process])
            killer.daemon = True
            killer.start()

    def _answer(self, line: str) -> None:
        with self._lock, suppress(OSError, ValueError):  # the run has ended, or was stopped
            self._tether.write(f"{line}\n".encode())

    def _cut_tether(self) -> bool:
        """False if it was cut already."""
        with self._lock:
            was_whole = not self._tether.closed
            self._tether.close()
        return was_whole

    def _crash(self, code: int) -> Failure:
        """Why a process printed no result."""
        number = -code if code < 0 else code - 128
        if number in list(signal.Signals):
            return Interrupted(number)
        self._stderr.seek(0)
        last_line = self._stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        return Failure(one_line(last_line, 500) or f"the run exited with {code} and gave no result")
