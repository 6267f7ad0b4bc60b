"""One run for the page: a `soloncode run` process, and the events that it has printed so far."""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator, Sequence

from soloncode.config import load_secrets
from soloncode.events import Event, Json, Start
from soloncode.result import Result
from soloncode.runs.child import ChildRun
from soloncode.web.view import present


class Run:
    """The run belongs to the server, not to a request: any number of pages may come and go."""

    def __init__(self, text: str, session_id: str, options: Sequence[str]) -> None:
        self.id = os.urandom(8).hex()
        self.input = load_secrets().mask(text)
        self.session_id = session_id
        self.time = time.time()  # from its `Start` on, the time that the journal has
        self.result: Result | None = None
        self.events: list[Json] = []
        self.ended = asyncio.Event()
        self._news = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        # A command's first line is split into arguments. What is pasted below it stays whole, as the last.
        words = text.split("\n", 1) if text.startswith("/") else [text]
        self._child = ChildRun(["--from-web", *options, "--", *words])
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
        self._child.stop()
        await self.ended.wait()

    def _read(self) -> None:
        """On a thread, so that rendering one run's long answer never holds up the others."""
        for event in self._child:
            self._loop.call_soon_threadsafe(self._add, event, present(event))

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
