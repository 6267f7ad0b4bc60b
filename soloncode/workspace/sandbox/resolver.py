"""The DNS server that commands get in place of the real one, since a name that is looked up carries data.

It asks the system only about allowed names, and remembers their addresses for the `connect` that follows.
"""

import errno
import re
import socket
import struct
import threading
from contextlib import suppress
from typing import NamedTuple

from soloncode.workspace.network import Network, canonical, is_loopback
from soloncode.workspace.sandbox import kernel

DNS_PORT = 53
_HEADER_SIZE = 12
_FAMILIES = {1: socket.AF_INET, 28: socket.AF_INET6}  # by the type of record: A and AAAA
_ANSWERED, _NO_SUCH_NAME = 0x8180, 0x8183
_SAME_NAME = 0xC000 | _HEADER_SIZE  # a pointer to the question
_INTERNET, _SECONDS_TO_LIVE = 1, 60
_MOST_ADDRESSES = 8  # so that a reply fits in 512 bytes


class Question(NamedTuple):
    name: str
    record_type: int
    raw: bytes


def question(query: bytes) -> Question:
    """Raises ValueError if this is no DNS query for a host's name."""
    labels, at = [], _HEADER_SIZE
    while size := int.from_bytes(query[at : at + 1]):
        labels.append(query[at + 1 : at + 1 + size])
        at += 1 + size
    end = at + 5
    if not labels or len(query) < end or not all(re.fullmatch(rb"[\w-]{1,63}", label) for label in labels):
        raise ValueError("not a query")
    name = b".".join(labels).decode().lower()
    return Question(name, int.from_bytes(query[at + 1 : at + 3]), query[_HEADER_SIZE:end])


class Resolver:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._lock = threading.Lock()
        self._server: socket.socket | None = None
        self._answered: dict[tuple[str, str], None] = {}  # each address and name, in the order given

    def address(self) -> tuple[str, int]:
        """Where it listens. The first call starts it."""
        with self._lock:
            if not self._server:
                self._server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
                self._server.bind(("127.0.0.1", 0))
                threading.Thread(target=self._serve, args=(self._server,), daemon=True).start()
        return "127.0.0.1", self._server.getsockname()[1]

    def check_outside(self, host: str, port: int, is_udp: bool) -> None:
        """Raises unless the address is allowed, itself or by a name that led to it."""
        names = [] if is_loopback(host) else self._names_of(host)
        if not any(self._network.allows(name, port) for name in (host, *names)):
            if port or not is_udp:  # libc connects to port 0 only to sort addresses
                self._network.refuse_host([*names, host][0], port)
            raise kernel.failure(errno.EACCES)
        if is_udp:
            raise kernel.failure(errno.ENETUNREACH)  # an allowed host is reached by TCP

    def _names_of(self, address: str) -> list[str]:
        """The names under which a command may have found it: here, or in /etc/hosts."""
        names = [name for answer, name in list(self._answered) if answer == address]
        with suppress(OSError), open("/etc/hosts", errors="replace") as lines:
            for words in (line.partition("#")[0].split() for line in lines if address in line.lower()):
                if words and canonical(words[0]) == address:
                    names += map(canonical, words[1:])
        return [name for name in names if not is_loopback(name)]

    def _serve(self, server: socket.socket) -> None:
        while True:
            with suppress(OSError, ValueError):
                query, client = server.recvfrom(4096)
                server.sendto(self._reply(query), client)

    def _reply(self, query: bytes) -> bytes:
        asked = question(query)
        addresses = self._look_up(asked.name) if asked.record_type in _FAMILIES else []
        records = [
            struct.pack("!HHHIH", _SAME_NAME, asked.record_type, _INTERNET, _SECONDS_TO_LIVE, len(packed))
            + packed
            for family, packed in addresses
            if family == _FAMILIES[asked.record_type]
        ][:_MOST_ADDRESSES]
        header = struct.pack("!HHHHH", _ANSWERED if addresses else _NO_SUCH_NAME, 1, len(records), 0, 0)
        return b"".join([query[:2], header, asked.raw, *records])

    def _look_up(self, name: str) -> list[tuple[int, bytes]]:
        if is_loopback(name):
            return [(socket.AF_INET, socket.inet_aton("127.0.0.1"))]
        if not (self._network.may_look_up(name) or name == socket.gethostname().lower()):
            self._network.refuse_host(name)
            return []
        self._network.refuse(name, "")  # no message, and none for its forms with a search domain
        try:
            found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
        except OSError:
            return []
        addresses = [(family, str(endpoint[0])) for family, _, _, _, endpoint in found]
        self._answered |= {(canonical(address), name): None for _, address in addresses}
        return [(family, socket.inet_pton(family, address)) for family, address in addresses]
