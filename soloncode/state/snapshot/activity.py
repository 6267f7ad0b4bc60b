"""A log of the tool calls that may change files, shared by the runs that are in a project at one time."""

import json
import os
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from soloncode.events import Event, ToolCall, ToolResult, unnested
from soloncode.state.store import stored
from soloncode.workspace.files import append_line, remove
from soloncode.workspace.project import Project

_LOOK_BACK = 64 << 10  # bytes, for a call that began before we did and is not over
_LONGEST_TEXT = 4000


class Actor(NamedTuple):
    snapshot: str  # "SESSION/TIME". The items of a batch share it.
    session_id: str


def log_path(project: Project) -> str:
    return stored(project, "activity.jsonl")


def forget(project: Project) -> None:
    with suppress(OSError):
        remove(log_path(project))


class Activity:
    """One run's end of the log."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._announced: dict[str, str] = {}  # commands, by the id of their call
        self._open: dict[str, bool] = {}  # whether each is a file tool's
        self._actor: Actor | None = None
        self.offset = 0

    def start(self, actor: Actor) -> None:
        self._actor = actor
        with suppress(OSError):
            self.offset = max(0, os.path.getsize(log_path(self._project)) - _LOOK_BACK)

    def follow(self, event: Event) -> None:
        with self._lock:
            match event := unnested(event):
                case ToolCall() if event.name.startswith("mcp__"):
                    self._announced[event.id] = json.dumps(event.input)
                case ToolCall() if "command" in event.input:
                    self._announced[event.id] = str(event.input["command"])
                case ToolResult():
                    self._announced.pop(event.id, None)
                    for call in [call for call, is_edit in self._open.items() if is_edit or call == event.id]:
                        del self._open[call]
                        self._write(call, ended=time.time_ns())

    def begin_calls(self) -> None:
        """Logs the calls that were announced, now that they are about to run."""
        with self._lock:
            while self._announced:
                call, command = self._announced.popitem()
                self._open[call] = False
                self._write(call, began=time.time_ns(), command=command[:_LONGEST_TEXT], file=None)

    def begin_edit(self, name: str) -> None:
        with self._lock:
            self._open[name] = True
            self._write(name, began=time.time_ns(), command="", file=name)

    def _write(self, call: str, **fields: object) -> None:
        if self._actor:
            with suppress(OSError):
                append_line(
                    log_path(self._project), json.dumps({**self._actor._asdict(), "call": call, **fields})
                )
