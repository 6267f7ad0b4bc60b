"""One HTTP connection, kept open between turns, through a proxy if the environment names one."""

import http.client
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import SplitResult, unquote, urlsplit

from soloncode import __version__
from soloncode.models import faults
from soloncode.models.faults import Fault
from soloncode.models.providers import CONNECT_TIME

_IDLE_TIME = 50  # after which a router may have dropped the connection without a word


class Connection:
    def __init__(self, base_url: str, key: str | None, stall_time: float | None, own: bool = False) -> None:
        """`own`: the user's own model server, to which a proxy has no way if it is on this machine."""
        self._url, self._stall_time = urlsplit(base_url), stall_time
        self._place = self._url.netloc.rpartition("@")[2]
        self._proxy = (
            None if own and self._url.hostname in ("localhost", "127.0.0.1", "::1") else self._find_proxy()
        )
        self._headers = {"Content-Type": "application/json", "User-Agent": f"soloncode/{__version__}"}
        self._headers |= {"Authorization": f"Bearer {key}"} if key else _login("Authorization", self._url)
        self._http: http.client.HTTPConnection | None = None
        self._response: http.client.HTTPResponse | None = None
        self._last_use = 0.0

    @contextmanager
    def request(self, path: str, body: bytes | None = None) -> Iterator[http.client.HTTPResponse]:
        """A response with status 200. Whatever else happens, while it is read too, is a Fault."""
        try:
            self._response = response = self._send(path, body)
            if response.status != 200:
                headers = {name.lower(): value for name, value in response.getheaders()}
                text = response.read(65536).decode(errors="replace")
                raise faults.from_response(response.status, text, headers)
            yield response
            self._last_use = time.monotonic()
        except BaseException as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise Fault(f"{self._place} sent nothing for {self._stall_time:g} s") from None
            if isinstance(error, OSError | http.client.HTTPException):
                raise Fault(f"the connection to {self._place} broke ({type(error).__name__})") from None
            raise

    def close(self) -> None:
        for part in (self._response, self._http):
            if part:
                part.close()
        self._http = self._response = None

    def _send(self, path: str, body: bytes | None) -> http.client.HTTPResponse:
        target, headers = self._url.path + path + (self._url.query and f"?{self._url.query}"), self._headers
        if self._proxy and self._url.scheme == "http":
            target, headers = (
                f"http://{self._place}{target}",
                headers | _login("Proxy-Authorization", self._proxy),
            )
        method = "GET" if body is None else "POST"
        if (
            self._http
            and self._http.sock
            and self._response
            and time.monotonic() - self._last_use < _IDLE_TIME
        ):
            try:
                self._http.sock.settimeout(0.1)
                self._response.read(4096)  # what followed the last reply's [DONE]
                self._http.sock.settimeout(self._stall_time)
                self._http.request(method, target, body, headers)
            except (OSError, http.client.HTTPException):
                pass
            else:
                try:
                    return self._http.getresponse()
                except ConnectionError:
                    pass  # the server had closed it while we ran tools, which is no fault
        self.close()
        self._http = self._connect()
        self._http.request(method, target, body, headers)
        return self._http.getresponse()

    def _connect(self) -> http.client.HTTPConnection:
        secure, hop = self._url.scheme == "https", self._proxy or self._url
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        port = hop.port or (443 if hop.scheme == "https" else 80)
        try:
            connection = kind(hop.hostname or "", port, timeout=CONNECT_TIME)
            if secure and self._proxy:
                login = _login("Proxy-Authorization", self._proxy)
                connection.set_tunnel(self._url.hostname or "", self._url.port or 443, login)
            connection.connect()
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            place = self._place + (f" through the proxy {hop.hostname}:{port}" if self._proxy else "")
            # An address that has never answered is probably wrong; one that has may be back soon.
            retry = bool(self._last_use) and not isinstance(error, ConnectionRefusedError)
            raise faults.unreachable(place, str(error), retry) from None
        connection.sock.settimeout(self._stall_time)
        return connection

    def _find_proxy(self) -> SplitResult | None:
        if not any(name.lower() in (f"{self._url.scheme}_proxy", "all_proxy") for name in os.environ):
            return None
        from urllib.request import getproxies, proxy_bypass

        proxies = getproxies()
        address = proxies.get(self._url.scheme) or proxies.get("all")
        if not address or proxy_bypass(self._place):
            return None
        try:
            proxy = urlsplit(address if "://" in address else f"http://{address}")
            if proxy.scheme == "http" and proxy.hostname and proxy.port != 0:
                return proxy
        except ValueError:
            pass
        raise Fault(f"{self._url.scheme.upper()}_PROXY must be of the form http://HOST:PORT", retry=False)


def _login(header: str, url: SplitResult) -> dict[str, str]:
    if not url.username:
        return {}
    from base64 import b64encode

    return {header: "Basic " + b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()}
