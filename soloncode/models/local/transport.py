"""The direct route to the embedded model, whose server is started, and its weights fetched, on first use."""

from collections.abc import Callable, Iterator

from soloncode.events import Json
from soloncode.models.direct import Direct
from soloncode.models.local import Server, serve
from soloncode.models.model import Model
from soloncode.models.shared import Shared

_SERVERS = Shared[Server]()


class Embedded:
    def __init__(self, model: Model, notice: Callable[[str], None]) -> None:
        self._model, self._notice = model, notice
        self._connect()

    def events(self, body: Json) -> Iterator[Json]:
        if not self._server.is_running():
            self.close()
            self._connect()
        return self._direct.events(body)

    def close(self) -> None:
        self._direct.close()

    def _connect(self) -> None:
        self._server = _SERVERS.get(self._model.target, self._load)
        served = self._model._replace(base_url=self._server.base_url, key=self._server.key)
        self._direct = Direct(served, stall_time=None)  # a CPU reads a long prompt in silence

    def _load(self) -> Server:
        server = serve(self._model.target, self._notice)
        server.wait_until_ready()
        return server
