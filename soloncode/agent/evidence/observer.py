"""Runs one check inside the task's shell, and reports what it did, whatever the shell does with it.

    python -I -S observer.py FOLDER CALL whole|piped PROGRAM ARGUMENT...

Output and the exit code pass through. If the reader of the output goes away, as `head` does, a `whole`
check still runs to its end, while a `piped` one is cut short, which is no failure.
This file is a program of its own, so it imports nothing of ours. `watcher.py` is the other end.
"""

import json
import os
import select
import signal
import sys
from contextlib import suppress

_HEAD_BYTES, _TAIL_BYTES = 16 << 10, 256 << 10
_TICK = 0.05
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Line:
    """A FIFO to the run. Without one, as when the temp folder is full, the check runs unseen."""

    def __init__(self, folder: str) -> None:
        name = os.urandom(8).hex()
        self._path: str | None = f"{folder}/{name}"
        try:
            os.mkfifo(self._path)
            os.write(os.open(f"{folder}/bell", os.O_WRONLY | os.O_NONBLOCK), f"{name}\n".encode())
        except OSError:
            self._path = None

    def report(self, **facts: object) -> None:
        """Waits until the run has looked at the work tree."""
        if self._path:
            with suppress(OSError):
                with open(os.open(self._path, os.O_WRONLY), "w") as fifo:
                    json.dump(facts, fifo)
                with open(self._path) as fifo:
                    fifo.read()


class Relay:
    """Passes the check's stdout and stderr on, and keeps the start and the end of them."""

    def __init__(self, runs_whole: bool) -> None:
        self.head = self.tail = b""
        self.was_cut = False
        self._runs_whole = runs_whole
        out = os.pipe()
        err = out if os.path.sameopenfile(1, 2) else os.pipe()  # one pipe keeps the order of the lines
        self.ends = {1: out[1], 2: err[1]}
        self.sinks = {err[0]: 2, out[0]: 1}

    def pump(self, seconds: float) -> None:
        for source in select.select(list(self.sinks), [], [], seconds)[0]:
            data = os.read(source, 1 << 20)
            room = _HEAD_BYTES - len(self.head)
            self.head += data[:room]
            self.tail = (self.tail + data[room:])[-_TAIL_BYTES:]
            if not data or not self._forward(data, self.sinks[source]):
                os.close(source)
                del self.sinks[source]

    def hand_over(self) -> None:
        """A server that the check left running would die of a closed pipe."""
        for source, sink in self.sinks.items():
            with suppress(OSError):
                _spawn(["cat"], {0: source, 1: sink})

    def _forward(self, data: bytes, sink: int) -> bool:
        try:
            while data:
                data = data[os.write(sink, data) :]
        except OSError:
            self.was_cut = not self._runs_whole
            return self._runs_whole
        return True


def _spawn(words: list[str], descriptors: dict[int, int]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, source, number) for number, source in descriptors.items()]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawnp(words[0], words, os.environ, file_actions=actions, setsigdef=ignored_by_python)


def _start(words: list[str], relay: Relay) -> int:
    try:
        return _spawn(words, relay.ends)
    except (OSError, ValueError):  # the shell runs a script with no `#!`, and says what else is wrong
        return _spawn(["/bin/sh", "-c", '"$@"', "sh", *words], relay.ends)
    finally:
        for end in set(relay.ends.values()):
            os.close(end)


def _wait(pid: int, relay: Relay) -> int:
    while True:
        ended, status = os.waitpid(pid, os.WNOHANG if relay.sinks else 0)
        if ended:
            break
        relay.pump(_TICK)
    relay.pump(0)  # what is left in the pipes
    relay.pump(0)  # and their ends
    relay.hand_over()
    code = os.waitstatus_to_exitcode(status)
    return 128 - code if code < 0 else code


def main(folder: str, call: str, mode: str, *words: str) -> int:
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:  # as after `2>&-`
        os.set_inheritable(spare, True)
    line = Line(folder)
    line.report(call=call, words=words, folder=os.getcwd(), environment=dict(os.environ))
    relay = Relay(runs_whole=mode == "whole")
    pid = _start(list(words), relay)
    stops: list[int] = []

    def stop(number: int, _: object) -> None:
        stops.append(number)
        with suppress(OSError):
            os.kill(pid, number)

    for number in _STOP_SIGNALS:
        signal.signal(number, stop)
    code = _wait(pid, relay)
    output = (relay.head + relay.tail).decode(errors="replace")
    if relay.was_cut and (code == 128 + signal.SIGPIPE or "Broken pipe" in output or "EPIPE" in output):
        code = 0
    line.report(exit_code=None if stops else code, output=output)
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
