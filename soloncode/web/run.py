"""One run for the page: a `soloncode run` process, and the events that it has printed so far."""

import asyncio
import json
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from soloncode.errors import Failure, Interrupted
from soloncode.events import Event, Json, Result, Start, from_json
from soloncode.text import one_line
from soloncode.web.view import present
from soloncode.workspace import process
from soloncode.workspace.secrets import secrets

STOP_TIME = 5  # seconds in which a stopped run may record its result


class Run:
    """The run belongs to the server, not to a request: any number of pages may come and go."""

    def __init__(self, text: str, session_id: str, options: Sequence[str]) -> None:
        self.id = os.urandom(8).hex()
        self.input = secrets().mask(text)
        self.session_id = session_id
        self.time = time.time()  # from its `Start` on, the time that the journal has
        self.result: Result | None = None
        self.events: list[Json] = []
        self.ended = asyncio.Event()
        self._news = asyncio.Event()
        self._stopping = False
        self._loop = asyncio.get_running_loop()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        argv = [sys.executable, "-P", "-m", "soloncode", "run", "--output-format", "stream-json", "--quiet"]
        # A command's first line is split into arguments. What is pasted below it stays whole, as the last.
        words = text.split("\n", 1) if text.startswith("/") else [text]
        argv += ["--from-web", "--no-stdin", *options, "--", *words]
        self._child = process.start(argv, stdin=process.DEVNULL, stdout=process.PIPE, stderr=self._stderr)
        threading.Thread(target=self._read, daemon=True).start()

    async def follow(self, after: int) -> AsyncIterator[list[Json]]:
        """The events past the first `after`, as they come, until the process has ended."""
        while True:
            if batch := self.events[after:]:
                after += len(batch)
                yield batch
            elif self.ended.is_set():
                return
            else:
                await self._news.wait()

    async def stop(self) -> None:
        """The run ends its own children. Only one that does not respond has its tree killed."""
        if not self._stopping:
            self._stopping = True
            self._child.terminate()
        try:
            await asyncio.wait_for(self.ended.wait(), STOP_TIME)
        except TimeoutError:
            await asyncio.to_thread(process.end, self._child)

    def _read(self) -> None:
        """On a thread, so that rendering one run's long answer never holds up the others."""
        assert self._child.stdout
        result = None
        with self._child.stdout as lines, self._stderr:
            for line in lines:
                with suppress(ValueError):  # a killed process leaves half a line
                    event = from_json(json.loads(line))
                    if isinstance(event, Result):
                        result = event
                    else:
                        self._loop.call_soon_threadsafe(self._add, event, present(event))
            code = self._child.wait()
            result = result or self._crash(code)
        process.reap()
        # The result waits for the process, so that a follow-up finds the session free.
        self._loop.call_soon_threadsafe(self._add, result, present(result))

    def _add(self, event: Event, shown: Json | None) -> None:
        if isinstance(event, Start):
            self.session_id, self.time = event.session_id, event.time  # `/resume` picks its own session
        elif isinstance(event, Result):
            self.result = event
            self.ended.set()
        if shown:
            self.events.append(shown)
            self._news.set()
            self._news.clear()

    def _crash(self, code: int) -> Result:
        """Stands in for the result of a process that printed none."""
        self._stderr.seek(0)
        last_line = self._stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        number = -code if code < 0 else code - 128
        if number in list(signal.Signals):
            failure: Failure = Interrupted(number)
        else:
            failure = Failure(one_line(last_line, 500) or f"the run exited with {code} and gave no result")
        return Result(
            status=failure.status,
            exit_code=failure.exit_code,
            is_error=True,
            result=None,
            structured_output=None,
            error=str(failure),
            command=None,
            model=None,
            session_id=None,
            num_turns=0,
            duration_ms=round((time.time() - self.time) * 1000),
            usage={},
            total_cost_usd=None,
            files_changed=[],
        )
