"""What only Ollama's own API tells: which models it has, and what fits the context that it gave one."""

import json
import os
import re
from collections.abc import Generator
from contextlib import closing

from soloncode.events import Json
from soloncode.models.connection import Connection
from soloncode.models.direct import Direct
from soloncode.models.faults import Fault, Overflow
from soloncode.models.model import Model
from soloncode.models.request import encode


def root(given: str | None = None) -> str:
    """OLLAMA_HOST is also what the server listens on, so it may lack a scheme, a port or a host."""
    url = (
        (given or os.environ.get("OLLAMA_API_BASE") or os.environ.get("OLLAMA_HOST", "")).strip().rstrip("/")
    )
    if "://" not in url:
        url = f"http://{url}" + ("" if re.search(r":\d+(/|$)", url) else ":11434")
    return re.sub(r"(?<=://)(0\.0\.0\.0|\[::\])?(?=:\d)", "127.0.0.1", url).removesuffix("/v1")


def first_model() -> str | None:
    """The newest model that can call tools, if Ollama is running."""
    try:
        with closing(Connection(root(), None, stall_time=2, own=True)) as connection:
            for name in (entry["name"] for entry in _ask(connection, "/api/tags")["models"]):
                shown = _ask(connection, "/api/show", {"model": name})
                # A cloud model would send the code to a provider that nobody chose.
                if "tools" in shown.get("capabilities", ()) and not name.endswith("cloud"):
                    return str(name)
    except (Fault, LookupError, TypeError, ValueError):
        pass
    return None


class Ollama(Direct):
    """Its OpenAI endpoint drops what does not fit, the task included, and answers 200."""

    _path = "/v1/chat/completions"

    def __init__(self, model: Model, stall_time: float) -> None:
        """The window is settled when the model loads, and is often far less than the model could take."""
        super().__init__(model, stall_time)
        name = model.target.partition("/")[2]
        _ask(self._connection, "/api/generate", {"model": name, "stream": False})  # no prompt: only loads it
        running = {
            str(entry.get("name")).lower(): entry
            for entry in _ask(self._connection, "/api/ps").get("models") or ()
        }
        entry = running.get(name.lower()) or running.get(f"{name.lower()}:latest") or {}
        self.window: int | None = entry.get("context_length")

    def chunks(self, body: Json) -> Generator[Json, None, None]:
        if self.window and (size := len(encode(body))) > self.window:  # a token is at least a byte
            # Only the native API can be told to refuse. What it reads now is cached for the request.
            trial = {"model": body["model"], "messages": list(map(_native, body["messages"]))}
            trial |= {
                "tools": body.get("tools"),
                "truncate": False,
                "stream": False,
                "options": {"num_predict": 1},
            }
            try:
                _ask(self._connection, "/api/chat", trial)
            except Overflow:
                sizes = f"{size:,} bytes do not fit the {self.window:,} tokens that Ollama gives it"
                raise Overflow(f"{sizes} (see OLLAMA_CONTEXT_LENGTH)", retry=False) from None
        return super().chunks(body)


def _native(message: Json) -> Json:
    functions = (call["function"] for call in message.get("tool_calls", ()))
    calls = [{"function": f | {"arguments": json.loads(f["arguments"], strict=False)}} for f in functions]
    return message | {"thinking": message.get("reasoning"), "tool_calls": calls}


def _ask(connection: Connection, path: str, body: Json | None = None) -> Json:
    with connection.request(path, encode(body) if body else None) as response:
        try:
            return dict(json.loads(response.read(16 << 20)))
        except (TypeError, ValueError):
            raise Fault("the server is not Ollama", retry=False) from None
