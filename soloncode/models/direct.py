"""The direct route: posts a wire's body to the model's server, and gives the events that come back."""

import json
import os
from collections.abc import Iterable, Iterator

from soloncode.config import anthropics_custom_headers
from soloncode.events import Json
from soloncode.models import faults
from soloncode.models.faults import Fault
from soloncode.models.http import is_header
from soloncode.models.http.connection import Connection
from soloncode.models.model import Model
from soloncode.models.providers import PROVIDERS, first_set
from soloncode.models.request import encode
from soloncode.models.wires import wire_of

_LONGEST_REPLY = 128 << 20  # several times what any model can give, framing included
_LONGEST_EVENT = 8 << 20
_OPENAI_HEADERS = {
    "OpenAI-Organization": ("OPENAI_ORGANIZATION", "OPENAI_ORG_ID"),
    "OpenAI-Project": ("OPENAI_PROJECT_ID",),
}


class Direct:
    def __init__(self, model: Model, stall_time: float | None) -> None:
        self._path = wire_of(model).path
        self._connection = Connection(model.base_url or "", _headers(model), stall_time, own=model.free)

    def events(self, body: Json) -> Iterator[Json]:
        return _events(_lines(self._connection.request(self._path, encode(body))))

    def close(self) -> None:
        self._connection.close()


def _headers(model: Model) -> dict[str, str]:
    headers = {"Authorization": f"Bearer {model.key}"} if model.key else {}
    if model.wire == "messages":
        if model.key and model.key.startswith("sk-ant-oat"):  # an OAuth token
            headers["anthropic-beta"] = "oauth-2025-04-20"
        elif model.key and model.key_env != "ANTHROPIC_AUTH_TOKEN":
            headers = {"x-api-key": model.key}
        headers["anthropic-version"] = "2023-06-01"
    return headers | _from_variables(model) | model.headers


def _from_variables(model: Model) -> dict[str, str]:
    """The headers that the provider's own SDK would add. They go only where its usual key does."""
    found = {}
    if model.key_env in PROVIDERS["openai"].keys:
        found = {
            name: os.environ[given] for name, names in _OPENAI_HEADERS.items() if (given := first_set(names))
        }
    elif model.key_env in PROVIDERS["anthropic"].keys:
        found = anthropics_custom_headers()
    return {name: value.strip() for name, value in found.items() if is_header(name, value.strip())}


def _lines(pieces: Iterable[bytes]) -> Iterator[bytearray]:
    size, rest = 0, bytearray()
    for piece in pieces:
        size += len(piece)
        rest += piece
        if size > _LONGEST_REPLY or len(rest) > _LONGEST_EVENT:
            raise Fault("the reply has no end", retry=False)
        if b"\n" in piece:
            *lines, rest = rest.split(b"\n")
            yield from lines
    yield rest


def _events(lines: Iterable[bytearray]) -> Iterator[Json]:
    """The JSON of each server-sent event. A server that does not stream sends one JSON object instead."""
    is_stream, whole = False, bytearray()
    for line in lines:
        if line.startswith(b"data:"):
            is_stream, data = True, line[5:].strip()
            if data == b"[DONE]":
                return
            if data:
                yield _parse(data, is_stream)
        elif not is_stream and not line.startswith((b":", b"event:")):
            whole += line + b"\n"
    if not is_stream and whole.strip():
        yield _parse(whole, is_stream)


def _parse(data: bytearray, is_stream: bool) -> Json:
    text = data.decode(errors="replace")
    try:
        event: Json = json.loads(text)
    except ValueError:
        if is_stream:
            raise faults.cut_short() from None
        raise Fault(f"the server sent no reply, but: {faults.describe(text)}", retry=False) from None
    return event
