"""Asks Ollama's own API what only it can tell: which models it has, and what fits a model's context."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import closing

from soloncode.events import Json
from soloncode.models.direct import Direct
from soloncode.models.faults import Fault, Overflow
from soloncode.models.http.connection import Connection
from soloncode.models.model import Model
from soloncode.models.request import encode

_LONGEST_ANSWER = 16 << 20


def root(given: str | None = None) -> str:
    """Ollama's URL. OLLAMA_HOST is also what the server listens on, so it may lack a scheme, port or host."""
    url = given or os.environ.get("OLLAMA_API_BASE") or os.environ.get("OLLAMA_HOST", "")
    url = url.strip().rstrip("/")
    if "://" not in url:
        has_port = re.search(r":\d+(/|$)", url)
        url = f"http://{url}" if has_port else f"http://{url}:11434"
    any_host = r"(?<=://)(0\.0\.0\.0|\[::\])?(?=:\d)"
    return re.sub(any_host, "127.0.0.1", url).removesuffix("/v1")


def first_model() -> str | None:
    """The newest model that can call tools, if Ollama is running."""
    try:
        with closing(Connection(root(), {}, stall_time=2, own=True)) as connection:
            for name in (entry["name"] for entry in _ask(connection, "/api/tags")["models"]):
                shown = _ask(connection, "/api/show", {"model": name})
                # A cloud model would send the code to a provider that nobody chose.
                if "tools" in shown.get("capabilities", ()) and not name.endswith("cloud"):
                    return str(name)
    except (Fault, LookupError, TypeError, ValueError):
        pass
    return None


class Ollama(Direct):
    """The direct route, with a guard: Ollama drops what does not fit, the task included, and answers 200."""

    def __init__(self, model: Model, stall_time: float) -> None:
        """Loads the model. That settles its window, which is often far less than the model could take."""
        super().__init__(model, stall_time)
        _ask(self._connection, "/api/generate", {"model": model.bare_name, "stream": False})
        running = _ask(self._connection, "/api/ps").get("models") or ()
        windows = {str(entry.get("name")).lower(): entry.get("context_length") for entry in running}
        name = model.bare_name.lower()
        self.window: int | None = windows.get(name) or windows.get(f"{name}:latest")

    def events(self, body: Json) -> Iterator[Json]:
        if self.window and (size := len(encode(body))) > self.window:  # a token is at least a byte
            try:
                _ask(self._connection, "/api/chat", _trial(body))
            except Overflow:
                sizes = f"{size:,} bytes do not fit the {self.window:,} tokens that Ollama gives it"
                raise Overflow(f"{sizes} (see OLLAMA_CONTEXT_LENGTH)", retry=False) from None
        return super().events(body)


def _trial(body: Json) -> Json:
    """The request for the native API, which can be told to refuse. What it reads then stays in its cache."""
    return {
        "model": body["model"],
        "messages": [_native(message) for message in body["messages"]],
        "tools": body.get("tools"),
        "truncate": False,
        "stream": False,
        "options": {"num_predict": 1},
    }


def _native(message: Json) -> Json:
    if isinstance(parts := message.get("content"), list):
        text = "\n".join(part["text"] for part in parts if "text" in part)
        images = [part["image_url"]["url"].partition(",")[2] for part in parts if "image_url" in part]
        return message | {"content": text, "images": images}
    functions = (call["function"] for call in message.get("tool_calls", ()))
    calls = [{"function": f | {"arguments": json.loads(f["arguments"], strict=False)}} for f in functions]
    return message | {"thinking": message.get("reasoning"), "tool_calls": calls}


def _ask(connection: Connection, path: str, body: Json | None = None) -> Json:
    answer = bytearray()
    for piece in connection.request(path, encode(body) if body else b""):
        answer += piece
        if len(answer) > _LONGEST_ANSWER:
            break
    try:
        return dict(json.loads(answer))
    except (TypeError, ValueError):
        raise Fault("the server is not Ollama", retry=False) from None
