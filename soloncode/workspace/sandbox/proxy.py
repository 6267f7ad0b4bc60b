"""An HTTP proxy to the allowed hosts, for commands that cannot connect to them by themselves.

That is so on macOS, whose sandbox knows no host but localhost, and behind a proxy of the user's.
"""

import socket
import sys
import threading
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, unquote

from soloncode.workspace.network import PROXY_VARIABLES, Endpoint, Network, canonical, is_loopback, split_url

_CONNECT_SECONDS = 20
_CHUNK = 1 << 16
_REWRITTEN = ("host", "connection", "proxy-connection", "proxy-authorization")


class _Request(NamedTuple):
    method: str
    url: SplitResult
    version: str
    fields: list[tuple[str, str]]

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(canonical(self.url.hostname or ""), self.url.port or 80)

    @property
    def is_tunnel(self) -> bool:
        return self.method == "CONNECT"

    def field(self, wanted: str) -> str:
        return ", ".join(value.strip() for name, value in self.fields if name.lower() == wanted)


def start(network: Network) -> dict[str, str]:
    """Starts it, from a thread that is not confined. Returns the variables that send a command to it."""
    server = socket.create_server(("127.0.0.1", 0))

    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=_serve, args=(server.accept()[0], network), daemon=True).start()

    threading.Thread(target=accept, name="proxy", daemon=True).start()
    direct = dict.fromkeys(("no_proxy", "NO_PROXY"), "localhost,127.0.0.1,::1")
    return dict.fromkeys(PROXY_VARIABLES, f"http://127.0.0.1:{server.getsockname()[1]}") | direct


def _serve(client: socket.socket, network: Network) -> None:
    """Serves one request or tunnel. A refused one is cut off, so that no program takes that for a page."""
    with client, suppress(OSError, ValueError):
        request = _read_request(client)
        host, port = request.endpoint.host, request.url.port or 80
        if not network.allows(host, port):
            network.refuse_host(host, port)
        elif upstream := _users_proxy(request):
            _through(upstream, request, client)
        else:
            with _connect(host, port) as server:
                if request.is_tunnel:
                    client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
                else:
                    server.sendall(_head(request, _path(request.url)))
                _relay(client, server)


def _through(upstream: SplitResult, request: _Request, client: socket.socket) -> None:
    from base64 import b64encode

    login = f"{unquote(upstream.username or '')}:{unquote(upstream.password or '')}"
    more = [f"Proxy-Authorization: Basic {b64encode(login.encode()).decode()}"] if upstream.username else []
    with _connect(upstream.hostname or "", upstream.port or 80) as server:
        if request.is_tunnel:
            server.sendall(_head(request._replace(fields=[]), str(request.endpoint), more))
            reply = _read_head(server)
            client.sendall(reply)
            if reply.partition(b" ")[2].startswith(b"2"):  # or the client would now talk to that proxy
                _relay(client, server)
        elif not request.field("transfer-encoding"):
            # Only this request's body is passed on: a second request could name another host.
            server.sendall(_head(request, f"http://{request.endpoint}{_path(request.url)}", more))
            _copy(client, server, int(request.field("content-length") or 0))
            _copy(server, client)


def _users_proxy(request: _Request) -> SplitResult | None:
    from urllib.request import getproxies, proxy_bypass

    proxies, host = getproxies(), request.endpoint.host
    named = proxies.get("https" if request.is_tunnel else "http") or proxies.get("all")
    if not named or is_loopback(host) or proxy_bypass(host):
        return None
    return split_url(named)


def _connect(host: str, port: int) -> socket.socket:
    server = socket.create_connection((host, port), _CONNECT_SECONDS)
    server.settimeout(None)
    return server


def _read_head(source: socket.socket) -> bytes:
    """Byte by byte, so that what follows the head stays in the socket."""
    head = bytearray()
    while not head.endswith(b"\r\n\r\n"):
        if len(head) > _CHUNK or not (byte := source.recv(1)):
            raise ValueError("not an HTTP message")
        head += byte
    return bytes(head)


def _read_request(client: socket.socket) -> _Request:
    first, *lines = (line.decode("latin-1") for line in _read_head(client).strip().splitlines())
    method, target, version = first.split()
    fields = [(name, value) for name, _, value in (line.partition(":") for line in lines)]
    return _Request(method, split_url(target), version, fields)


def _path(url: SplitResult) -> str:
    return (url.path or "/") + (f"?{url.query}" if url.query else "")


def _head(request: _Request, target: str, more: list[str] | None = None) -> bytes:
    host = str(request.endpoint)
    lines = [f"{request.method} {target} {request.version}", f"Host: {host.removesuffix(':80')}"]
    lines += [f"{name}:{value}" for name, value in request.fields if name.lower() not in _REWRITTEN]
    if not request.is_tunnel:
        lines.append("Connection: close")
    return "\r\n".join([*lines, *(more or []), "", ""]).encode("latin-1")


def _relay(client: socket.socket, server: socket.socket) -> None:
    def send() -> None:
        with suppress(OSError):
            _copy(client, server)
            server.shutdown(socket.SHUT_WR)

    threading.Thread(target=send, daemon=True).start()
    _copy(server, client)
    client.shutdown(socket.SHUT_RDWR)  # which also ends the other direction


def _copy(source: socket.socket, target: socket.socket, most: int = sys.maxsize) -> None:
    while most > 0 and (chunk := source.recv(min(most, _CHUNK))):
        target.sendall(chunk)
        most -= len(chunk)
