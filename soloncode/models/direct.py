"""The direct route: OpenAI chat completions over plain HTTP, with no litellm."""

import json
from collections.abc import Callable, Generator

from soloncode.events import Json
from soloncode.models import faults
from soloncode.models.connection import Connection
from soloncode.models.faults import Fault
from soloncode.models.model import Model
from soloncode.models.request import encode

_MOST_BYTES = 128 << 20  # several times the longest reply that any model can give, framing included
_MOST_IN_A_LINE = 8 << 20


class Direct:
    _path = "/chat/completions"

    def __init__(self, model: Model, stall_time: float | None) -> None:
        self._connection = Connection(model.base_url or "", model.key, stall_time, own=model.free)

    def chunks(self, body: Json) -> Generator[Json, None, None]:
        with self._connection.request(self._path, encode(body)) as response:
            size, streamed, other = 0, False, bytearray()
            while line := response.readline(_MOST_IN_A_LINE):
                size += len(line)
                if size > _MOST_BYTES or max(len(line), len(other)) >= _MOST_IN_A_LINE:
                    raise Fault("the reply has no end", retry=False)
                if line.startswith(b"data:"):
                    streamed, data = True, line[5:].strip()
                    if data == b"[DONE]":
                        return
                    if data:
                        yield _parse(data, Fault("the reply was cut short"))
                elif not streamed and not line.startswith((b":", b"event:")):
                    other += line
        if not streamed and other.strip():
            gist = faults.describe(other.decode(errors="replace"))
            yield _parse(other, Fault(f"the server sent no reply, but: {gist}", retry=False))

    def close(self) -> None:
        self._connection.close()


class Embedded(Direct):
    """The direct route to the embedded model, which is fetched and loaded here."""

    def __init__(self, model: Model, notice: Callable[[str], None]) -> None:
        from soloncode.models.local import serve

        self._server = serve(model.target, notice)
        loaded = model._replace(base_url=self._server.base_url, key=self._server.key)
        super().__init__(loaded, stall_time=None)  # a CPU reads a long prompt in silence

    def close(self) -> None:
        super().close()
        self._server.close()


def _parse(data: bytes | bytearray, otherwise: Fault) -> Json:
    try:
        chunk: Json = json.loads(data.decode(errors="replace"))
    except ValueError:
        raise otherwise from None
    return chunk
