"""Runs a loop's rounds, each of them an ordinary child run."""

import os
import select
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from soloncode.errors import Interrupted, UsageError
from soloncode.events import Start
from soloncode.result import Result
from soloncode.runs.child import ChildRun
from soloncode.runs.schedule.records import Loop, add_round, load, save
from soloncode.runs.tally import ended_by
from soloncode.workspace import process

MOST_DAYS = 7
MOST_DOLLARS = 20
MOST_ERRORS = 5
STOPPED, PASSED, ERRORS = "stopped", "passed", f"{MOST_ERRORS} errors in a row"


def ending(loop: Loop, now: float) -> str | None:
    """Why there is no next round, if there is none."""
    if loop.until_pass and loop.last == "passed":
        return PASSED
    if loop.errors >= MOST_ERRORS:
        return ERRORS
    if (loop.cost or 0) >= MOST_DOLLARS:
        return f"${MOST_DOLLARS} spent"
    if now + loop.interval > loop.created + MOST_DAYS * 86400:
        return f"{MOST_DAYS} days over"
    return None


class Rounds:
    """Iterating runs the loop to its end and gives each round's result. `loop` is its record as it stands."""

    def __init__(self, folder: str, loop: Loop, pipe: int, argv: Sequence[str]) -> None:
        self.loop = loop
        self._folder = folder
        self._pipe = pipe
        self._argv = argv
        self._child: ChildRun | None = None
        self._stopped = threading.Event()

    def __iter__(self) -> Iterator[Result]:
        threading.Thread(target=self._wait_for_stop, daemon=True).start()
        try:
            while True:
                result = self._run_once()
                self.loop = _counting(self.loop, result)
                yield result
                if self._is_stopped(wait=0):
                    return
                now = time.time()
                self._save(
                    self.loop._replace(ended=ending(self.loop, now), next_time=now + self.loop.interval)
                )
                if self.loop.ended or self._is_stopped(wait=self.loop.interval):
                    return
                self._save(self.loop._replace(next_time=None))
        finally:
            self._save(self.loop._replace(ended=self.loop.ended or STOPPED, next_time=None))

    def _run_once(self) -> Result:
        try:
            self._child = ChildRun(self._argv)
        except UsageError as error:
            return ended_by(error)
        with self._child as child:
            if self._stopped.is_set():
                child.stop()
            for event in child:
                if isinstance(event, Start):
                    with suppress(OSError):  # the round is then listed as a session of its own
                        add_round(self._folder, self.loop, event.session_id)
                    break
                if isinstance(event, Result):
                    return event
            return child.result()

    def _wait_for_stop(self) -> None:
        select.select([self._pipe], [], [])
        self._stopped.set()
        if self._child:
            self._child.stop()

    def _is_stopped(self, wait: float) -> bool:
        return self._stopped.wait(wait) or self._is_deleted()  # nobody could stop a deleted loop any more

    def _is_deleted(self) -> bool:
        return not os.fstat(self._pipe).st_nlink

    def _save(self, loop: Loop) -> None:
        self.loop = loop
        if not self._is_deleted():
            with suppress(OSError):  # on a full disk the limits still hold, from memory
                save(self._folder, loop)


def _counting(loop: Loop, result: Result) -> Loop:
    cost = result.total_cost_usd
    return loop._replace(
        runs=loop.runs + 1,
        errors=0 if result.has_verdict else loop.errors + 1,
        cost=loop.cost if cost is None else (loop.cost or 0) + cost,
        last=result.status,
        last_error=result.error,
    )


def detach(folder: str, loop: Loop, pipe: int, argv: Sequence[str]) -> None:
    """Leaves the rounds to a process of their own. The words and the keys stay there, off the disk."""
    process.detach([sys.executable, "-P", "-m", __name__, folder, loop.id, str(pipe), *argv], pass_fds=[pipe])


def _main(folder: str, loop_id: str, pipe: str, *argv: str) -> None:
    def interrupt(number: int, frame: object) -> None:
        raise Interrupted(number)

    signal.signal(signal.SIGTERM, interrupt)
    for _ in Rounds(folder, load(folder, loop_id), int(pipe), argv):
        pass


if __name__ == "__main__":
    _main(*sys.argv[1:])
