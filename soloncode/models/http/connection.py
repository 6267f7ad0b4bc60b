"""One connection to a model's server, kept open between turns. Whatever goes wrong on it is a Fault."""

import time
from collections.abc import Iterator, Mapping
from socket import socket
from urllib.parse import urlsplit

from soloncode import __version__
from soloncode.models import faults
from soloncode.models.faults import Fault
from soloncode.models.http.response import Response, exchange
from soloncode.models.http.sockets import basic_login, find_proxy, host_of, open_socket

_IDLE_TIME = 50  # seconds, after which a router may have dropped the connection without a word
_LONGEST_ERROR = 1 << 16
_HEADERS = {
    "Content-Type": "application/json",
    "Accept-Encoding": "identity",
    "User-Agent": f"soloncode/{__version__}",
}


class Connection:
    def __init__(
        self, base_url: str, headers: Mapping[str, str], stall_time: float | None, own: bool = False
    ) -> None:
        """`own`: the user's own model server, to which a proxy has no way if it is on this machine."""
        self._url, self._stall_time = urlsplit(base_url), stall_time
        self._host = host_of(self._url)
        is_here = own and self._url.hostname in ("localhost", "127.0.0.1", "::1")
        self._proxy = None if is_here else find_proxy(self._url)
        given = {"Host": self._host, **_HEADERS, **basic_login("Authorization", self._url), **headers}
        self._headers = {name.lower(): value for name, value in given.items()}  # so that none is sent twice
        self._socket: socket | None = None
        self._response: Response | None = None
        self._last_heard = 0.0

    def request(self, path: str, body: bytes = b"") -> Iterator[bytes]:
        """Posts the body, or else gets the path. Gives the body of a response with status 200, in pieces."""
        try:
            self._response = response = self._send(path, body)
            if response.status != 200:
                text = response.read(_LONGEST_ERROR).decode(errors="replace")
                raise faults.from_response(response.status, text, response.headers)
            for piece in response.body():
                self._last_heard = time.monotonic()
                yield piece
        except OSError as error:
            self.close()
            if isinstance(error, TimeoutError) and self._stall_time:
                raise faults.Silence(self._host, self._stall_time) from None
            raise Fault(f"the connection to {self._host} broke ({type(error).__name__})") from None

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = self._response = None

    def _send(self, path: str, body: bytes) -> Response:
        target, headers = self._target(path), self._headers
        if self._proxy and self._url.scheme == "http":
            target = f"http://{self._host}{target}"
            headers = headers | basic_login("Proxy-Authorization", self._proxy)
        start = f"POST {target}" if body else f"GET {target}"
        if reusable := self._reusable_socket():
            try:
                return exchange(reusable, start, headers, body)
            except TimeoutError:
                raise
            except OSError:
                pass  # the server closed it while we ran tools, which is no fault
        self.close()
        self._socket = self._open()
        return exchange(self._socket, start, headers, body)

    def _target(self, path: str) -> str:
        """A base URL may already end with the path's `/v1`, or with all of it."""
        base = self._url.path.rstrip("/").removesuffix(path)
        if path.startswith("/v1/"):
            base = base.removesuffix("/v1")
        return f"{base}{path}?{self._url.query}".removesuffix("?")

    def _reusable_socket(self) -> socket | None:
        if not self._socket or not self._response or time.monotonic() - self._last_heard > _IDLE_TIME:
            return None
        try:
            self._socket.settimeout(0.1)
            self._response.read(4096)  # what followed the last reply's final event
            self._socket.settimeout(self._stall_time)
        except OSError:
            return None
        return self._socket if self._response.keeps_alive else None

    def _open(self) -> socket:
        try:
            sock = open_socket(self._url, self._proxy)
        except OSError as error:
            place = f"{self._host} through the proxy {host_of(self._proxy)}" if self._proxy else self._host
            # An address that has never answered is probably wrong; one that has may be back soon.
            may_return = bool(self._last_heard) and not isinstance(error, ConnectionRefusedError)
            raise faults.unreachable(place, str(error), may_return) from None
        sock.settimeout(self._stall_time)
        return sock
