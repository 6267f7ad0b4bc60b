"""Connects a command to a Unix socket, if what listens there runs no commands for its callers.

There are too many such services to list, so a socket is closed unless it is the task's own, has the name of
an agent's or a database's, or is named by `--add-dir`.
"""

import errno
import os
import re
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from soloncode.workspace import known_paths, process
from soloncode.workspace.network import Network
from soloncode.workspace.policy import Policy
from soloncode.workspace.sandbox import kernel, seccomp
from soloncode.workspace.sandbox.caller import Caller

# libc tries these by itself and does without them. They would look up names for it, so they stay closed.
_NAME_SERVICES = r"/nscd/|/systemd/resolve/|/avahi-daemon/"
_PEER = struct.Struct("iII")  # process, user and group
_CLOCK_TICK = 0.02  # a file's time may lag the clock by this much


class UnixSockets:
    def __init__(self, policy: Policy, network: Network) -> None:
        self._policy, self._network = policy, network

    def connect(self, caller: Caller, address: bytes) -> None:
        with self._target(caller, address) as (name, route), _connected(route, caller.user) as ours:
            if ours.type != socket.SOCK_DGRAM and not self._may_talk_to(ours, name):
                raise self._refusal(name)
            caller.replace_socket(ours)

    def check_datagram(self, caller: Caller, address: bytes) -> None:
        with self._target(caller, address):
            pass

    @contextmanager
    def _target(self, caller: Caller, address: bytes) -> Iterator[tuple[str, bytes]]:
        """The socket's name, and an address for it that no rename or symlink can change any more."""
        written = address[2:]
        if written.startswith(b"\0"):  # abstract: it has no file
            yield "@" + os.fsdecode(written[1:]), written
            return
        path = os.fsdecode(written.partition(b"\0")[0])
        handle = os.open(os.path.join(f"{caller.folder}/cwd", path), os.O_PATH)
        try:
            route = f"/proc/self/fd/{handle}"
            name = os.readlink(route)
            if not (self._is_open(name) or self._is_new(os.fstat(handle))):  # a new one may be the task's
                raise self._refusal(name)
            yield name, route.encode()
        finally:
            os.close(handle)

    def _may_talk_to(self, connection: socket.socket, name: str) -> bool:
        """A command can give a socket's file a harmless name, so this asks the listener for its own."""
        listener, _, _ = _PEER.unpack(
            connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER.size)
        )
        if process.is_the_tasks(listener):
            return True
        if name in self._policy.added:
            return True
        if name in known_paths.agent_sockets() and not self._is_new(os.stat(name)):
            return True
        return not name.startswith("@") and self._is_open(os.fsdecode(connection.getpeername()))

    def _is_new(self, file: os.stat_result) -> bool:
        """Whether it was made, linked or renamed during the run."""
        return file.st_ctime > self._policy.began - _CLOCK_TICK

    def _is_open(self, name: str) -> bool:
        named = [*self._policy.added, *known_paths.agent_sockets()]
        return name in named or bool(re.search(known_paths.HARMLESS_SOCKETS, name))

    def _refusal(self, name: str) -> OSError:
        if not re.search(_NAME_SERVICES, name):
            option = "--network open" if name.startswith("@") else f"--add-dir {name}"
            why = f"the sandbox closes the socket {name}, as its service may run commands; {option} opens it"
            self._network.refuse(name, why)
        return kernel.failure(errno.EACCES)


def _connected(route: bytes, user: int) -> socket.socket:
    """A socket of the listener's kind."""
    errors = []
    with _acting_as(user):
        for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET, socket.SOCK_DGRAM):
            ours = socket.socket(socket.AF_UNIX, kind)
            if not (error := ours.connect_ex(route)):
                return ours
            ours.close()
            errors.append(error)
    raise kernel.failure(errors[0])


@contextmanager
def _acting_as(user: int) -> Iterator[None]:
    """For this thread alone, which libc cannot do. A database takes its caller's user for a login."""
    ourselves, setresuid = os.geteuid(), seccomp.calls().setresuid
    kernel.call("syscall", setresuid, -1, user, -1)
    try:
        yield
    finally:
        kernel.call("syscall", setresuid, -1, ourselves, -1)
