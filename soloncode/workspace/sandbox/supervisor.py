"""Answers the calls that the seccomp filter hands over, by the network rules.

A command could change an address between our check and the kernel's use of it. So we never let a `connect`
carry on: we copy the address, check the copy, and connect by ourselves. And we make the command's sockets,
tied to the loopback device, so that a server of its own takes no call from outside.
"""

import errno
import socket
import threading
from collections.abc import Callable

from soloncode.workspace.network import Network, is_loopback
from soloncode.workspace.policy import Policy
from soloncode.workspace.sandbox import kernel, seccomp
from soloncode.workspace.sandbox.addresses import family_of, host_and_port, read_address
from soloncode.workspace.sandbox.caller import Caller, Unreadable
from soloncode.workspace.sandbox.datagrams import Datagrams
from soloncode.workspace.sandbox.resolver import DNS_PORT, Resolver
from soloncode.workspace.sandbox.unix_sockets import UnixSockets

_PROTOCOLS = {socket.SOCK_STREAM: socket.IPPROTO_TCP, socket.SOCK_DGRAM: socket.IPPROTO_UDP}
_SOCKET_FLAGS = socket.SOCK_NONBLOCK | socket.SOCK_CLOEXEC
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
        self._datagrams = Datagrams(network, self._resolver, self._unix)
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
            calls.sendto: self._datagrams.sendto,
            calls.sendmsg: self._datagrams.sendmsg,
            calls.sendmmsg: self._datagrams.sendmmsg,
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
        address = read_address(caller, caller.args[1], caller.args[2])
        family = family_of(address)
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
        host, port = host_and_port(address)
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
            self._resolver.check_outside(host, port, caller.is_udp)
            _connect_in_its_place(caller, caller.socket_of_its_kind(), host, port)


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
