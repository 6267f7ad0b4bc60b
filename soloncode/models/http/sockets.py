"""Opens a socket to a server: through the proxy that the environment names, and with TLS for https."""

import os
import socket
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from soloncode.models.faults import Fault
from soloncode.models.http.response import exchange
from soloncode.models.providers import CONNECT_TIME

if TYPE_CHECKING:
    import ssl


def open_socket(url: SplitResult, proxy: SplitResult | None) -> socket.socket:
    if url.scheme == "http":
        return _connect(proxy or url)
    import ssl

    if context := _context_of_folder():
        try:
            return _connect_securely(url, proxy, context)
        except ssl.SSLCertVerificationError:
            pass  # the bundle may trust more than the folder does
    return _connect_securely(url, proxy, _default_context())


def find_proxy(url: SplitResult) -> SplitResult | None:
    if not any(name.lower() in (f"{url.scheme}_proxy", "all_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or proxy_bypass(host_of(url)):
        return None
    try:
        proxy = urlsplit(address if "://" in address else f"http://{address}")
        if proxy.scheme == "http" and proxy.hostname and proxy.port != 0:
            return proxy
    except ValueError:
        pass
    raise Fault(f"{url.scheme.upper()}_PROXY must be of the form http://HOST:PORT", retry=False)


def host_of(url: SplitResult) -> str:
    """The host and any port, without a user's name and password."""
    return url.netloc.rpartition("@")[2]


def basic_login(header: str, url: SplitResult) -> dict[str, str]:
    """The header that carries the name and password in a URL, if it has them."""
    if not url.username:
        return {}
    from binascii import b2a_base64

    login = unquote(f"{url.username}:{url.password or ''}").encode()
    return {header: f"Basic {b2a_base64(login, newline=False).decode()}"}


def _connect(url: SplitResult) -> socket.socket:
    port = url.port or (443 if url.scheme == "https" else 80)
    host = (url.hostname or "").encode()  # as text, it would load the IDNA codec
    sock = socket.create_connection((host, port), CONNECT_TIME)  # type: ignore[arg-type]
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock


def _connect_securely(
    url: SplitResult, proxy: SplitResult | None, context: "ssl.SSLContext"
) -> socket.socket:
    with _connect(proxy or url) as sock:  # TLS takes the connection over, and leaves nothing to close
        if proxy:
            server = host_of(url) if url.port else f"{host_of(url)}:443"
            headers = {"Host": server} | basic_login("Proxy-Authorization", proxy)
            if (status := exchange(sock, f"CONNECT {server}", headers).status) != 200:
                raise OSError(f"the proxy answered HTTP {status}")
        return context.wrap_socket(sock, server_hostname=(url.hostname or "").encode())


@cache
def _context_of_folder() -> "ssl.SSLContext | None":
    """Trusts the system's folder of certificates, if it has one.

    OpenSSL reads from a folder only the certificate that it needs. Reading the whole bundle takes 30 ms.
    """
    import ssl

    folder = ssl.get_default_verify_paths().capath
    if not folder or "SSL_CERT_FILE" in os.environ:
        return None
    is_indexed = any(name.endswith(".0") for name in os.listdir(folder))
    return ssl.create_default_context(capath=folder) if is_indexed else None


@cache
def _default_context() -> "ssl.SSLContext":
    import ssl

    paths = ssl.get_default_verify_paths()
    if paths.cafile or paths.capath or "SSL_CERT_FILE" in os.environ:
        return ssl.create_default_context()
    import certifi  # Python from python.org comes with no certificates on macOS

    return ssl.create_default_context(cafile=certifi.where())
