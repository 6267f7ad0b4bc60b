"""Plays a model's recorded replies in place of asking it, for `soloncode test --replay`."""

import json
import threading
from collections import deque
from typing import NamedTuple

from soloncode.errors import LimitError, ProviderError
from soloncode.events import Json, Reply
from soloncode.models.model import Model

RAN_OUT = "the run asked the model for more than was recorded"
_NO_TOKENS = {"input_tokens": 0, "output_tokens": 0, "cached_tokens": 0}


class Speaker(NamedTuple):
    """What the model said to one of a run's agents."""

    title: str | None  # None for the main agent
    task: str  # its prompt, if others have the same title
    replies: list[Json]  # each a message and its `stop`
    verdicts: list[Json]  # the messages that answered requests for a status
    limit: str | None = None  # the message, if a limit ended the run


class Replay:
    """A recording, made ready for one run."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            recording = json.load(file)
        self.model = Model(**recording["model"], free=True, listing={"supports_vision": True})
        self._unused = [Speaker(**speaker) for speaker in recording["agents"]]
        self._lock = threading.Lock()

    def client(self, title: str | None, task: str) -> "ReplayClient":
        return ReplayClient(self.model, self._take(title, task))

    def _take(self, title: str | None, task: str) -> Speaker:
        with self._lock:
            candidates = [speaker for speaker in self._unused if speaker.title == title]
            if not candidates:
                return Speaker(title, task, [], [])
            best = max(candidates, key=lambda speaker: _likeness(task, speaker.task))
            self._unused.remove(best)
            return best


def _likeness(task: str, recorded: str) -> tuple[bool, int]:
    """A prompt may hold a timing, so the likest counts where none is the same."""
    return task == recorded, -len(set(task.split()) ^ set(recorded.split()))


class ReplayClient:
    """Stands where a `Client` would."""

    def __init__(self, model: Model, speaker: Speaker) -> None:
        self.model = model
        self._limit = speaker.limit
        self._replies = deque(speaker.replies)
        self._verdicts = deque(speaker.verdicts)

    def ask(self, messages: list[Json], tools: list[Json]) -> Reply:
        if not tools:  # a summary, which no recorded reply can depend on
            return self._reply({"role": "assistant", "content": "The work so far is not repeated here."})
        message = dict(self._next(self._replies))
        stop = message.pop("stop")
        return self._reply(message, stop)

    def ask_json(self, messages: list[Json], schema: Json, by_tool: bool = True) -> Reply:
        return self._reply(self._next(self._verdicts))

    def keep(self) -> None:
        """Nothing of a replay goes into the cache."""

    def close(self) -> None:
        """It holds nothing open."""

    def _next(self, recorded: deque[Json]) -> Json:
        if not recorded and self._limit:  # replies cost no money and no time here
            raise LimitError(self._limit)
        if not recorded:
            raise ProviderError(RAN_OUT)
        return recorded.popleft()

    def _reply(self, message: Json, stop: str = "stop") -> Reply:
        return Reply(message, self.model.name, stop, _NO_TOKENS, 0.0)
