"""The litellm route, from the run's side: requests go to a helper process, and chunks come back.

One JSON value a line. We send our environment once and then a line for each request; `bridge.py` answers.
"""

import json
import os
import socket
import sys
from collections.abc import Generator
from io import BufferedReader

from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.models import faults, launch
from soloncode.models.faults import Fault
from soloncode.models.model import Model
from soloncode.models.providers import PROVIDERS, Provider
from soloncode.models.request import encode
from soloncode.text import one_line

_LOAD_TIME = 60  # on top of the stall time, which litellm enforces itself


class Relay:
    def __init__(self, model: Model, stall_time: float) -> None:
        self._model, self._stall_time = model, stall_time
        # A provider's usual key stays in its variable, whose name can decide the header that carries it.
        self._usual_key = model.key_env in PROVIDERS.get(model.provider, Provider()).keys
        self._link: tuple[socket.socket, BufferedReader] | None = None
        self._greeting = b""
        self._losses = 0  # helpers in a row that never answered
        self._connect()

    def chunks(self, body: Json) -> Generator[Json, None, None]:
        model, in_step = self._model, False
        call: Json = {"provider": model.provider, "url": model.base_url}
        call["key"] = None if self._usual_key else model.key
        call |= {"own_server": model.own_server, "stall_time": self._stall_time, "body": body}
        try:
            channel, lines = self._link or self._connect()
            channel.sendall(self._greeting + encode(call) + b"\n")
            self._greeting = b""
            while (line := lines.readline()).endswith(b"\n"):
                kind, value = json.loads(line)
                self._losses = 0
                if kind == "chunk":
                    yield value
                    continue
                in_step = True
                if kind == "done":
                    return
                if kind == "usage":
                    raise UsageError(f"{model.name}: {value}")
                if kind == "http":
                    raise faults.from_response(*value)
                if kind == "unreachable":
                    raise faults.unreachable(*value)
                raise Fault(one_line(value[0], 400), retry=value[1])
        except OSError:
            pass
        finally:
            if not in_step:
                self.close()
        self._losses += 1
        if self._losses < 3:
            raise Fault("litellm's helper process ended or fell silent")
        raise Fault(
            f"litellm does not load; to see why, run: {sys.executable} -c 'import litellm'", retry=False
        )

    def close(self) -> None:
        """The process that served us ends when it sees this."""
        for part in self._link or ():
            part.close()
        self._link = None

    def _connect(self) -> tuple[socket.socket, BufferedReader]:
        channel, token = launch.connect()
        channel.settimeout(self._stall_time + _LOAD_TIME)
        # When an OpenAI-like provider's own key is not set, litellm falls back on OPENAI_API_KEY.
        others = {name for provider in PROVIDERS.values() for name in provider.keys}
        environ = {name: value for name, value in os.environ.items() if name not in others}
        if self._usual_key:
            environ[self._model.key_env or ""] = self._model.key or ""
        greeting = {"token": token, "environ": environ, "cwd": os.getcwd()}
        self._greeting = json.dumps(greeting).encode() + b"\n"
        self._link = channel, channel.makefile("rb")
        return self._link
