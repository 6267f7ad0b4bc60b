"""A command's thread that the filter has stopped in a system call: its memory, its sockets and our reply."""

import errno
import os
import re
import socket
import struct
from contextlib import suppress
from functools import cached_property

from soloncode.workspace.sandbox import kernel, seccomp

# From linux/seccomp.h.
_REPLY, _IS_WAITING, _ADD_DESCRIPTOR = 0xC0182101, 0x40082102, 0x40182103
_CARRY_ON = _AT_THIS_NUMBER = 1


class Unreadable(Exception):
    """The process has closed its memory to us, so we cannot tell where it wants to go."""


class Caller:
    def __init__(self, notification: seccomp.Notification) -> None:
        self._listener, self._id = notification.listener, notification.id
        self.args = notification.args
        self.folder = f"/proc/{notification.thread}"
        self._descriptor = notification.args[0] & 0xFFFFFFFF  # of each call but `socket`

    def reply(self, result: int | None, error: int = 0) -> None:
        """With None, the kernel carries the call out, and reads its arguments afresh."""
        flags = _CARRY_ON if result is None else 0
        with suppress(OSError):  # it has been killed
            kernel.call(
                "ioctl", self._listener, _REPLY, struct.pack("QqiI", self._id, result or 0, -error, flags)
            )

    def read(self, address: int, size: int) -> bytes:
        with open(self._open_memory(os.O_RDONLY), "rb", buffering=0) as memory:
            data = os.pread(memory.fileno(), size, address)
        if len(data) < size:
            raise kernel.failure(errno.EFAULT)
        return data

    def write(self, address: int, data: bytes) -> None:
        with open(self._open_memory(os.O_WRONLY), "wb", buffering=0) as memory:
            os.pwrite(memory.fileno(), data, address)

    @property
    def user(self) -> int:
        """The effective user id."""
        return int(self._field("status", "Uid").split()[1])

    @property
    def is_udp(self) -> bool:
        return self._protocol.startswith("UDP")

    def socket_of_its_kind(self) -> socket.socket:
        """A new one, to take the place of the call's TCP or UDP socket."""
        family = socket.AF_INET6 if self._protocol.endswith("v6") else socket.AF_INET
        if self.is_udp:
            return socket.socket(family, socket.SOCK_DGRAM)
        made = socket.socket(family, socket.SOCK_STREAM)
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # the one option that most clients set
        return made

    @cached_property
    def _protocol(self) -> str:
        """That of the call's socket, as the kernel names it: TCP, UDPv6, UNIX-STREAM and so on."""
        try:
            name = os.getxattr(f"{self.folder}/fd/{self._descriptor}", "system.sockprotoname")
        except PermissionError:
            raise Unreadable from None
        except OSError as error:
            raise kernel.failure(errno.EBADF if error.errno == errno.ENOENT else errno.ENOTSOCK) from None
        return name.rstrip(b"\0").decode()

    def borrow_socket(self) -> socket.socket | None:
        """The call's own socket, or None where that is refused, as it is in Docker."""
        with suppress(OSError, AttributeError):
            process = os.pidfd_open(int(self._field("status", "Tgid")))
            try:
                self._check_waiting()
                copy = kernel.call("syscall", seccomp.calls().pidfd_getfd, process, self._descriptor, 0)
            finally:
                os.close(process)
            try:
                return socket.socket(fileno=copy)
            except OSError:
                os.close(copy)
        return None

    def give_socket(self, ours: socket.socket, closes_on_exec: bool) -> int:
        """Adds it to the caller's descriptors, and returns its number there."""
        return self._add(ours, 0, 0, os.O_CLOEXEC if closes_on_exec else 0)

    def replace_socket(self, ours: socket.socket) -> None:
        """Puts it in the place of the call's socket. Options that were set on that one are lost."""
        flags = int(self._field(f"fdinfo/{self._descriptor}", "flags"), 8)
        ours.setblocking(not flags & os.O_NONBLOCK)
        self._add(ours, _AT_THIS_NUMBER, self._descriptor, flags & os.O_CLOEXEC)

    def _add(self, ours: socket.socket, how: int, number: int, flags: int) -> int:
        request = struct.pack("QIIII", self._id, how, ours.fileno(), number, flags)
        return kernel.call("ioctl", self._listener, _ADD_DESCRIPTOR, request)

    def _open_memory(self, mode: int) -> int:
        try:
            memory = os.open(f"{self.folder}/mem", mode)
        except PermissionError:
            raise Unreadable from None
        try:
            self._check_waiting()
        except OSError:
            os.close(memory)
            raise
        return memory

    def _check_waiting(self) -> None:
        """If it has died, its id may be another process's by now."""
        kernel.call("ioctl", self._listener, _IS_WAITING, struct.pack("Q", self._id))

    def _field(self, file: str, name: str) -> str:
        with open(f"{self.folder}/{file}", "rb") as lines:
            return str(re.findall(rf"(?m)^{name}:\s*(.*)", lines.read().decode("latin-1"))[0])
