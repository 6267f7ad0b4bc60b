"""A `soloncode run` process that the server started, and the events that it has printed so far."""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator

from soloncode.events import Event, Json, Notice, Start
from soloncode.result import Result
from soloncode.runs.child import ChildRun
from soloncode.runs.schedule import records
from soloncode.state import journal
from soloncode.state.store import stored
from soloncode.web.typed import Typed
from soloncode.web.view import present
from soloncode.workspace.project import Project

_SHOWN_INPUT = 2000  # characters; a task's whole input is in its journal


class Run:
    """The run belongs to the server, not to a request: any number of pages may come and go."""

    def __init__(self, project: Project, masked_input: str, typed: Typed, session_id: str) -> None:
        self.id = os.urandom(8).hex()
        self.input = masked_input
        self.typed = typed
        self.session_id = session_id
        self.time = time.time()  # from its `Start` on, the time that the journal has
        self.is_recorded = False  # stays so for a built-in, and for a mistake that starts no task
        self.result: Result | None = None
        self.loop: records.Loop | None = None
        self.events: list[Json] = []
        self.begun = asyncio.Event()  # it has started a task, or ended without one
        self.ended = asyncio.Event()
        self._project = project
        self._early_notices = [present(Notice(text)) for text in typed.notices]
        self._news = asyncio.Event()
        self._event_loop = asyncio.get_running_loop()
        aim = _session_options(typed, session_id, journal.exists(project, session_id))
        self._child = ChildRun(["--from-web", *aim, *typed.options, *typed.words])
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def is_in_its_session(self) -> bool:
        """False once its result is in the journal, which is a moment before its process is gone."""
        return not self.is_recorded or journal.is_running(self._project, self.session_id)

    def describe(self) -> Json:
        """What the page cannot learn from the journal."""
        return {
            "id": self.id,
            "session_id": self.session_id,
            "input": self.input[:_SHOWN_INPUT],
            "time": self.time,
            "is_recorded": self.is_recorded,
            "is_live": self.result is None,
            "notices": self._early_notices,
        }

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
            self._event_loop.call_soon_threadsafe(self._add, event, present(event))

    def _add(self, event: Event, shown: Json | None) -> None:
        if isinstance(event, Start):
            self.session_id, self.time = event.session_id, event.time  # `/resume` picks its own session
            self.is_recorded = journal.exists(self._project, self.session_id)
            self.begun.set()
        elif isinstance(event, Notice) and not self.begun.is_set():
            self._early_notices.append(shown)
        elif isinstance(event, Result):
            self.result = event
            if self.typed.builtin == "loop":  # it answers with the id of the loop that it starts
                self.loop = records.find(stored(self._project, "loops"), event.result or "")
            self.begun.set()
            self.ended.set()
        if shown:
            self.events.append(shown)
            self._news.set()
            self._news.clear()


def _session_options(typed: Typed, session_id: str, is_recorded: bool) -> list[str]:
    """A task joins its session, and a bare `/resume` or `/rewind` is aimed at it."""
    is_aimed_at_it = typed.builtin in ("resume", "rewind") and not typed.has_arguments
    if typed.builtin is None or (is_aimed_at_it and is_recorded):
        return ["--session-id", session_id]
    if is_aimed_at_it and typed.builtin == "rewind":  # it would undo work that the user is not looking at
        return ["--dry-run"]
    return []
