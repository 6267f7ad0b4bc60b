"""Answers the calls that the seccomp filter hands over, by the network rules.

A command could change an address between our check and the kernel's use of it. So we never let a `connect`
carry on: we copy the address, check the copy, and connect by ourselves. And we make the command's sockets,
tied to the loopback device, so that a server of its own takes no call from outside.
"""

import errno
import socket
import struct
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from soloncode.workspace.network import Network, canonical, is_loopback
from soloncode.workspace.policy import Policy
from soloncode.workspace.sandbox import kernel, seccomp
from soloncode.workspace.sandbox.caller import Caller, Unreadable
from soloncode.workspace.sandbox.resolver import DNS_PORT, Resolver, question
from soloncode.workspace.sandbox.unix_sockets import UnixSockets

_PROTOCOLS = {socket.SOCK_STREAM: socket.IPPROTO_TCP, socket.SOCK_DGRAM: socket.IPPROTO_UDP}
_SOCKET_FLAGS = socket.SOCK_NONBLOCK | socket.SOCK_CLOEXEC
_LONGEST_ADDRESS = 128
_LONGEST_DATAGRAM = 1 << 16
_MOST_PIECES = 1024
_HEADER = struct.Struct(
    "PIPN"
)  # the start of a msghdr: the address and its length, the pieces and their count
_PIECE = struct.Struct("PN")
_SENT_LENGTH_AT, _BATCH_ENTRY_SIZE = 56, 64  # in an mmsghdr
_CONNECT_SECONDS = 20
_UNREADABLE = (
    "the sandbox cannot see where this program connects, as it hides its memory or has changed its user; "
    "--network open lets it"
)


class Supervisor:
    def __init__(self, policy: Policy, network: Network) -> None:
        self._network = network
        self._resolver = Resolver(network)
        self._unix = UnixSockets(policy, network)
        self._calls = seccomp.calls()

    def answer(self, notification: seccomp.Notification) -> None:
        calls, caller = self._calls, Caller(notification)
        if notification.call == calls.connect:  # it may take long
            try:
                threading.Thread(target=self._reply, args=(self._connect, caller), daemon=True).start()
            except RuntimeError:
                caller.reply(0, errno.EAGAIN)
            return
        handlers: dict[int, Callable[[Caller], int | None]] = {
            calls.socket: self._socket,
            calls.sendto: self._sendto,
            calls.sendmsg: lambda caller: self._send_message(caller, caller.args[1], caller.args[2]),
            calls.sendmmsg: self._sendmmsg,
        }
        self._reply(handlers[notification.call], caller)

    def _reply(self, handle: Callable[[Caller], int | None], caller: Caller) -> None:
        try:
            caller.reply(handle(caller))
        except Unreadable:
            self._network.refuse("unreadable", _UNREADABLE)
            caller.reply(0, errno.EACCES)
        except OSError as error:
            caller.reply(0, error.errno or errno.ETIMEDOUT)
        except Exception:  # an address or a pointer that makes no sense; the caller must not wait for ever
            caller.reply(0, errno.EINVAL)

    def _socket(self, caller: Caller) -> int:
        family, kind_and_flags, protocol = (arg & 0xFFFFFFFF for arg in caller.args[:3])
        kind = kind_and_flags & ~_SOCKET_FLAGS
        if kind not in _PROTOCOLS or protocol not in (0, _PROTOCOLS[socket.SocketKind(kind)]):
            raise kernel.failure(errno.EPROTONOSUPPORT)  # Multipath TCP, SCTP, ICMP and raw sockets
        with _on_loopback(socket.socket(family, kind_and_flags)) as ours:
            return caller.give_socket(ours, bool(kind_and_flags & socket.SOCK_CLOEXEC))

    def _connect(self, caller: Caller) -> int:
        address = _read_address(caller, caller.args[1], caller.args[2])
        family = _family(address)
        if family == socket.AF_UNIX:
            self._unix.connect(caller, address)
        elif family in (socket.AF_INET, socket.AF_INET6):
            self._connect_inet(caller, address)
        elif family not in (socket.AF_UNSPEC, socket.AF_NETLINK):
            raise kernel.failure(errno.EAFNOSUPPORT)
        elif theirs := caller.borrow_socket():  # it disconnects, or talks to the kernel
            with theirs:
                kernel.call("connect", theirs.fileno(), address, len(address))
        return 0

    def _connect_inet(self, caller: Caller, address: bytes) -> None:
        host, port = _endpoint(address)
        if is_loopback(host) and self._network.allows(host, port):
            theirs = caller.borrow_socket()
            with theirs or _on_loopback(caller.socket_of_its_kind()) as used:
                kernel.call("connect", used.fileno(), address, len(address))
                if not theirs:
                    caller.replace_socket(used)
        elif caller.is_udp and port == DNS_PORT:
            _connect_in_its_place(
                caller, _on_loopback(caller.socket_of_its_kind()), *self._resolver.address()
            )
        else:
            self._check_outside(host, port, caller.is_udp)
            _connect_in_its_place(caller, caller.socket_of_its_kind(), host, port)

    def _check_outside(self, host: str, port: int, is_udp: bool) -> None:
        names = [] if is_loopback(host) else self._resolver.names_of(host)
        if not any(self._network.allows(name, port) for name in (host, *names)):
            if port or not is_udp:  # libc connects to port 0 only to sort addresses
                self._network.refuse_host([*names, host][0], port)
            raise kernel.failure(errno.EACCES)
        if is_udp:
            raise kernel.failure(errno.ENETUNREACH)  # an allowed host is reached by TCP

    def _sendto(self, caller: Caller) -> int | None:
        _, data, size, flags, address, address_size = caller.args
        return self._send(caller, _read_address(caller, address, address_size), lambda: [(data, size)], flags)

    def _send_message(self, caller: Caller, header: int, flags: int) -> int | None:
        address, address_size, pieces, count = _HEADER.unpack(caller.read(header, _HEADER.size))

        def read_pieces() -> list[tuple[int, int]]:
            return list(_PIECE.iter_unpack(caller.read(pieces, min(count, _MOST_PIECES) * _PIECE.size)))

        return self._send(caller, _read_address(caller, address, address_size), read_pieces, flags)

    def _sendmmsg(self, caller: Caller) -> int | None:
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
            if _family(address) == socket.AF_UNIX:
                self._unix.check_datagram(caller, address)
            return None
        places = pieces()
        if sum(size for _, size in places) > _LONGEST_DATAGRAM:
            raise kernel.failure(errno.EMSGSIZE)
        data = b"".join(caller.read(start, size) for start, size in places)
        if address:
            self._check_datagram(*_endpoint(address), data)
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
        self._check_outside(host, port, is_udp=True)


def _on_loopback(made: socket.socket) -> socket.socket:
    """Only a process with CAP_NET_RAW could untie it, and no command has that."""
    made.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
    return made


def _connect_in_its_place(caller: Caller, ours: socket.socket, host: str, port: int) -> None:
    with ours:
        if ours.family == socket.AF_INET6 and ":" not in host:
            host = f"::ffff:{host}"
        ours.settimeout(_CONNECT_SECONDS)
        ours.connect((host, port))
        caller.replace_socket(ours)


def _read_address(caller: Caller, start: int, size: int) -> bytes:
    return caller.read(start, min(size & 0xFFFFFFFF, _LONGEST_ADDRESS)) if start else b""


def _family(address: bytes) -> int:
    return int.from_bytes(address[:2], sys.byteorder)


def _endpoint(address: bytes) -> tuple[str, int]:
    """The host and port of a sockaddr. For any family but the two of the internet, it raises."""
    family = _family(address)
    packed = address[8:24] if family == socket.AF_INET6 else address[4:8]
    return canonical(socket.inet_ntop(family, packed)), int.from_bytes(address[2:4])
