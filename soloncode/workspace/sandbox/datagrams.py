"""Answers the calls that send data. Each can name an address of its own, with no `connect` before it."""

import errno
import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from soloncode.workspace.network import Network, is_loopback
from soloncode.workspace.sandbox import kernel
from soloncode.workspace.sandbox.addresses import family_of, host_and_port, read_address
from soloncode.workspace.sandbox.caller import Caller
from soloncode.workspace.sandbox.resolver import DNS_PORT, Resolver, question
from soloncode.workspace.sandbox.unix_sockets import UnixSockets

_LONGEST_DATAGRAM = 1 << 16
_MOST_PIECES = 1024
_HEADER = struct.Struct(
    "PIPN"
)  # the start of a msghdr: the address and its length, the pieces and their count
_PIECE = struct.Struct("PN")
_SENT_LENGTH_AT, _BATCH_ENTRY_SIZE = 56, 64  # in an mmsghdr


class Datagrams:
    def __init__(self, network: Network, resolver: Resolver, unix: UnixSockets) -> None:
        self._network, self._resolver, self._unix = network, resolver, unix

    def sendto(self, caller: Caller) -> int | None:
        _, data, size, flags, address, address_size = caller.args
        return self._send(caller, read_address(caller, address, address_size), lambda: [(data, size)], flags)

    def _send_message(self, caller: Caller, header: int, flags: int) -> int | None:
        address, address_size, pieces, count = _HEADER.unpack(caller.read(header, _HEADER.size))

        def read_pieces() -> list[tuple[int, int]]:
            return list(_PIECE.iter_unpack(caller.read(pieces, min(count, _MOST_PIECES) * _PIECE.size)))

        return self._send(caller, read_address(caller, address, address_size), read_pieces, flags)

    def sendmsg(self, caller: Caller) -> int | None:
        _, header, flags, *_ = caller.args
        return self._send_message(caller, header, flags)

    def sendmmsg(self, caller: Caller) -> int | None:
        _, first, count, flags, *_ = caller.args
        sent: list[int | None] = []
        for header in range(first, first + min(count, _MOST_PIECES) * _BATCH_ENTRY_SIZE, _BATCH_ENTRY_SIZE):
            sent.append(size := self._send_message(caller, header, flags))
            if size is not None:
                caller.write(header + _SENT_LENGTH_AT, struct.pack("I", size))
        return None if None in sent else len(sent)

    def _send(
        self, caller: Caller, address: bytes, pieces: Callable[[], list[tuple[int, int]]], flags: int
    ) -> int | None:
        """Only a datagram can choose its own way. None leaves the sending to the kernel."""
        if not caller.is_udp:
            if family_of(address) == socket.AF_UNIX:
                self._unix.check_datagram(caller, address)
            return None
        places = pieces()
        if sum(size for _, size in places) > _LONGEST_DATAGRAM:
            raise kernel.failure(errno.EMSGSIZE)
        data = b"".join(caller.read(start, size) for start, size in places)
        if address:
            self._check_datagram(*host_and_port(address), data)
        if not (theirs := caller.borrow_socket()):
            return None
        with theirs:
            flags |= socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL
            return kernel.call("sendto", theirs.fileno(), data, len(data), flags, address or 0, len(address))

    def _check_datagram(self, host: str, port: int, data: bytes) -> None:
        if is_loopback(host) and self._network.allows(host, port):
            return
        if port == DNS_PORT:
            with suppress(ValueError):
                self._network.refuse_host(question(data).name)
                raise kernel.failure(errno.EACCES)
        self._resolver.check_outside(host, port, is_udp=True)
