"""Sends a chat completions body through litellm's worker process, and gives the chunks that come back.

litellm takes seconds to import, reads the environment as it likes and starts threads, so it gets a process of
its own. Each line to it is `[NUMBER, CALL]` in JSON, and each line back `[NUMBER, KIND, VALUE]`.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any

from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.models import faults
from soloncode.models.faults import Fault
from soloncode.models.litellm.arguments import arguments
from soloncode.models.model import Model
from soloncode.models.providers import PROVIDERS
from soloncode.models.request import encode
from soloncode.models.shared import Shared
from soloncode.text import one_line
from soloncode.workspace import process

_TABLES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
# With these, litellm reads no .env, and fetches none of its tables.
OFFLINE = {"LITELLM_MODE": "PRODUCTION"} | {f"LITELLM_LOCAL_{name}": "True" for name in _TABLES}
_USUAL_KEYS = {name for provider in PROVIDERS.values() for name in provider.keys}
_LOAD_TIME = 120  # seconds, on top of the stall time, which litellm enforces itself
_MOST_LOSSES = 3  # workers in a row that end without an answer

Answer = tuple[str, Any]  # a kind that `completion.answer` names, and its value
_LOST: Answer = ("lost", None)


class _Worker:
    """The process, which answers several threads' calls at once."""

    def __init__(self, key_variable: str | None) -> None:
        # When an OpenAI-like provider's own key is not set, litellm would send it OPENAI_API_KEY.
        withheld = _USUAL_KEYS - {key_variable}
        env = {name: value for name, value in os.environ.items() if name not in withheld} | OFFLINE
        argv = [sys.executable, "-P", "-m", "soloncode.models.litellm.worker"]
        pipes = {"stdin": process.PIPE, "stdout": process.PIPE, "stderr": process.DEVNULL}
        self._child = process.start(argv, env=env, **pipes)
        self._numbers, self._writing = count(), threading.Lock()
        self._waiting: dict[int, SimpleQueue[Answer]] = {}
        self._has_ended = False
        threading.Thread(target=self._hand_out_answers, daemon=True).start()

    def is_running(self) -> bool:
        return not self._has_ended and self._child.poll() is None

    def ask(self, call: Json, patience: float) -> Iterator[Answer]:
        assert self._child.stdin
        number = next(self._numbers)
        answers = self._waiting[number] = SimpleQueue()
        try:
            with self._writing:
                self._child.stdin.write(b"[%d,%b]\n" % (number, encode(call)))
                self._child.stdin.flush()
            while not self._has_ended or not answers.empty():
                yield answers.get(timeout=patience)
        except (OSError, Empty):
            pass
        finally:
            del self._waiting[number]
        yield _LOST

    def _hand_out_answers(self) -> None:
        with suppress(OSError, ValueError):  # a worker that is killed leaves half a line
            for line in self._child.stdout or ():
                number, kind, value = json.loads(line)
                if answers := self._waiting.get(number):
                    answers.put((kind, value))
        self._has_ended = True
        for answers in list(self._waiting.values()):
            answers.put(_LOST)


_WORKERS = Shared[_Worker]()


class ThroughLitellm:
    def __init__(self, model: Model, stall_time: float) -> None:
        self._model, self._stall_time = model, stall_time
        self._losses = 0
        # Only this variable's name makes litellm send a key as a bearer token, so that key stays in it.
        is_bearer = (model.provider, model.key_env) == ("anthropic", "ANTHROPIC_AUTH_TOKEN")
        self._key_variable = model.key_env if is_bearer else None
        self._worker()

    def events(self, body: Json) -> Iterator[Json]:
        model = self._model
        call = {
            "provider": model.provider,
            "has_own_endpoint": bool(model.key or model.own_server),
            "stall_time": self._stall_time,
            "arguments": arguments(model, body, pass_key=not self._key_variable),
        }
        for kind, value in self._worker().ask(call, self._stall_time + _LOAD_TIME):
            self._losses = self._losses + 1 if kind == "lost" else 0
            if kind == "done":
                return
            if kind != "chunk":
                raise self._failure(kind, value)
            yield value

    def close(self) -> None:
        """Nothing to close: the worker is shared, and ends with this process."""

    def _worker(self) -> _Worker:
        return _WORKERS.get(self._key_variable, lambda: _Worker(self._key_variable))

    def _failure(self, kind: str, value: Any) -> BaseException:
        match kind:
            case "unusable":
                return UsageError(f"{self._model.name}: {value}")
            case "http":
                return faults.from_response(**value)
            case "unreachable":
                return faults.unreachable(**value)
            case "silence":
                return faults.Silence(**value)
            case "fault":
                return Fault(one_line(value["text"], 400), value["retry"])
        if self._losses < _MOST_LOSSES:
            return Fault("litellm's process ended or fell silent")
        advice = f"to see why, run: {sys.executable} -c 'import litellm'"
        return Fault(f"litellm does not load; {advice}", retry=False)
