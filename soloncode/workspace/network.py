"""Which hosts a command may reach when it is not online, and a record of what it was refused."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from soloncode.errors import Denied, UsageError
from soloncode.settings import Settings

PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
# What listens on these ports of loopback passes data on: DNS, SOCKS, Squid, Privoxy, Tor and Docker.
_RELAY_PORTS = (53, 853, 5353, 5355, 1080, 3128, 8118, 9050, 2375, 2376)
_USUAL_PORTS = {"http": 80, "https": 443}
_NAME = r"[\w-]+(?:\.[\w-]+)*"
# The host must end there: `https://api.$1.com` and `https://api-{{zone}}.com` name none.
_HOST_IN_URL = rf"://(?:[^\s/@]*@)?((?>{_NAME})|\[[0-9a-fA-F:.]+\])(?!\.?[$%{{]|[.-]<|(?<=-)<|@)"
_MOST_REPORTED = 5


class Endpoint(NamedTuple):
    host: str  # as `canonical` spells it; `*.name` stands for all below that name
    port: int | None = None  # None for any

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def names(self, host: str) -> bool:
        if self.host.startswith("*."):
            return host.endswith(self.host[1:])
        return host == self.host or (is_loopback(host) and is_loopback(self.host))


def as_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def canonical(host: str) -> str:
    host = host.strip("[]").lower().removesuffix(".")
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    return str(as_address(host) or host)


def is_loopback(host: str) -> bool:
    if address := as_address(host):
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def split_url(text: str) -> SplitResult:
    """Proxy variables and `--allow-host` may leave the scheme out."""
    return urlsplit(text if "://" in text else f"//{text}")


def parse_host(text: str) -> Endpoint:
    """One value of `--allow-host`."""
    if as_address(text):
        return Endpoint(canonical(text))
    with suppress(ValueError):
        url = split_url(text)
        host = canonical(url.hostname or "")
        is_a_range = as_address(host) and "://" not in text and url.path.strip("/")
        if (as_address(host) or re.fullmatch(rf"(\*\.)?{_NAME}", host)) and not is_a_range:
            return Endpoint(host, url.port)
    raise UsageError(
        f"allow-host: cannot read {text!r}; write it like example.com, *.example.com or 10.0.0.5:5432, "
        "or allow every host with --network open"
    )


class Network:
    def __init__(self, settings: Settings, own_text: str = "") -> None:
        if settings.network == "off" and not settings.sandbox:
            raise UsageError("--network off needs the sandbox; drop it, or --sandbox off")
        self.is_open = settings.network == "open" or not settings.sandbox
        self.is_off = settings.network == "off"
        listed = [word for text in settings.allow_host for word in text.replace(",", " ").split()]
        self._listed = [parse_host(word) for word in listed]
        self._own_text = own_text
        self._lock = threading.Lock()
        self._refusals: dict[str, str] = {}  # the message, by what was refused

    @cached_property
    def allowed(self) -> list[Endpoint]:
        hosts = re.findall(_HOST_IN_URL, self._own_text) if "://" in self._own_text else []
        return [*self._listed, *(Endpoint(canonical(host)) for host in dict.fromkeys(hosts))]

    @cached_property
    def closed_ports(self) -> set[int]:
        """The ports of loopback that lead off the machine, or out of the sandbox."""
        opened = {rule.port for rule in self._listed if is_loopback(rule.host)}
        return {port for port in (*_RELAY_PORTS, *_ports_in_variables()) if port not in opened}

    def may_look_up(self, name: str) -> bool:
        return any(rule.names(name) for rule in self.allowed)

    def allows(self, host: str, port: int) -> bool:
        if self.is_open:
            return True
        if is_loopback(host):
            return port not in self.closed_ports
        return any(rule.names(host) and rule.port in (None, port) for rule in self.allowed)

    def check_url(self, url: str) -> None:
        """Raises `Denied` unless a request of our own may go there."""
        try:
            parts = urlsplit(url)
            host, port = canonical(parts.hostname or ""), parts.port or _USUAL_PORTS.get(parts.scheme, 0)
        except ValueError as error:
            raise Denied(f"{url[:200]} is not a valid URL: {error}") from None
        if not self.allows(host, port):
            raise Denied(self._why_refused(host, port))

    def refuse_host(self, host: str, port: int | None = None) -> None:
        self.refuse(host, self._why_refused(host, port))

    def refuse(self, subject: str, message: str) -> None:
        with self._lock:
            if len(self._refusals) < 100:
                self._refusals[subject] = message

    def take_refusals(self) -> list[str]:
        """The messages since the last call."""
        with self._lock:
            refusals, self._refusals = self._refusals, {}
        # A resolver tries a name again with each search domain behind it.
        asked = tuple(f"{subject}." for subject in refusals)
        messages = [text for subject, text in refusals.items() if text and not subject.startswith(asked)]
        return messages[:_MOST_REPORTED]

    def _why_refused(self, host: str, port: int | None) -> str:
        if is_loopback(host):
            relay = Endpoint(host, port)
            return f"the sandbox closes {relay}, which leads out of it; --allow-host {relay} opens it"
        wanted = Endpoint(host, port if self.may_look_up(host) else None)
        return f"the sandbox blocks {wanted}; --allow-host {wanted} allows it, --network open allows all"


def _ports_in_variables() -> Iterator[int]:
    """Those of the user's proxies and of Docker, where they are on loopback."""
    for name in (*PROXY_VARIABLES, "npm_config_proxy", "npm_config_https_proxy", "PIP_PROXY", "DOCKER_HOST"):
        with suppress(ValueError):
            url = split_url(os.environ.get(name, ""))
            if is_loopback(canonical(url.hostname or "")):
                yield url.port or _USUAL_PORTS.get(url.scheme, 80)
