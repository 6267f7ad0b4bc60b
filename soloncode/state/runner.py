"""Runs a loop's rounds, each of them an ordinary `soloncode run` in a process of its own."""

import json
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from soloncode.errors import Interrupted
from soloncode.events import Json
from soloncode.state.loops import Loop, load, save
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


def _round(words: Sequence[str], pipe: int) -> Json:
    """One run's result. A word on the pipe cuts it short."""
    child = process.start(
        [sys.executable, "-P", "-m", "soloncode", "run", *words], stdin=process.DEVNULL, stdout=process.PIPE
    )
    assert child.stdout
    source, output = child.stdout.fileno(), b""
    try:
        while source in select.select([source, pipe], [], [])[0] and (chunk := os.read(source, 1 << 16)):
            output += chunk
    finally:
        # A run that is asked to stop ends its own children and closes its journal, given a moment.
        child.terminate()
        while select.select([source], [], [], 5)[0] and (chunk := os.read(source, 1 << 16)):
            output += chunk
        process.end_all()
        child.stdout.close()
    try:
        return dict(json.loads(output))
    except ValueError:
        return {"status": "error", "error": f"the run died with code {child.wait()}"}


def _counting(loop: Loop, result: Json) -> Loop:
    cost = result.get("total_cost_usd")
    return loop._replace(
        runs=loop.runs + 1,
        errors=0 if result["status"] in ("passed", "failed") else loop.errors + 1,
        cost=loop.cost if cost is None else (loop.cost or 0) + cost,
        last=result["status"],
        last_error=result["error"],
    )


def run(
    folder: str, loop: Loop, pipe: int, words: Sequence[str], report: Callable[[Loop, Json], None]
) -> Loop:
    def note(**changes: object) -> None:
        nonlocal loop
        loop = loop._replace(**changes)  # type: ignore[arg-type]
        if os.fstat(pipe).st_nlink:
            with suppress(OSError):  # on a full disk the limits still hold, from memory
                save(folder, loop)

    def is_stopped(wait: float) -> bool:
        # Once its state is deleted, nobody could stop the loop any more.
        return bool(select.select([pipe], [], [], wait)[0]) or not os.fstat(pipe).st_nlink

    try:
        while True:
            result = _round(words, pipe)
            loop = _counting(loop, result)
            report(loop, result)
            if is_stopped(0):
                break
            note(ended=ending(loop, time.time()), next_time=time.time() + loop.interval)
            if loop.ended or is_stopped(loop.interval):
                break
            note(next_time=None)
    finally:
        note(ended=loop.ended or STOPPED, next_time=None)
    return loop


def detach(folder: str, loop: Loop, pipe: int, words: Sequence[str]) -> None:
    """The words and the keys stay in the runner's arguments and environment, off the disk."""
    process.detach(
        [sys.executable, "-P", "-m", __name__, folder, loop.id, str(pipe), *words], pass_fds=[pipe]
    )


def _interrupt(number: int, frame: object) -> None:
    raise Interrupted(number)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, _interrupt)
    run(
        sys.argv[1], load(sys.argv[1], sys.argv[2]), int(sys.argv[3]), sys.argv[4:], lambda loop, result: None
    )
