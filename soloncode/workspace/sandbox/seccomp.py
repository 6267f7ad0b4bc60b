"""The seccomp filter that stops a command at each call that could send something, for the supervisor.

A filter sees only a call's numbers, never the address that it points to. So it refuses what the numbers
condemn, passes what they clear, and hands over the rest.
"""

import ctypes
import errno
import os
import socket
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

from soloncode.workspace.sandbox import kernel


class Calls(NamedTuple):
    """An architecture's code in linux/audit.h, and the numbers of its system calls."""

    architecture: int
    socket: int = 198
    socketpair: int = 199
    connect: int = 203
    sendto: int = 206
    sendmsg: int = 211
    sendmmsg: int = 269
    seccomp: int = 277
    setresuid: int = 147
    io_uring_setup: int = 425
    pidfd_getfd: int = 438


class Notification(NamedTuple):
    listener: int
    id: int
    thread: int
    call: int
    args: list[int]


_MACHINES = {
    "x86_64": Calls(
        0xC000003E,
        socket=41,
        socketpair=53,
        connect=42,
        sendto=44,
        sendmsg=46,
        sendmmsg=307,
        seccomp=317,
        setresuid=117,
    ),
    "aarch64": Calls(0xC00000B7),
    "riscv64": Calls(0xC00000F3),
}
# From linux/filter.h and linux/seccomp.h.
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_CALL, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in what a filter sees
_X32 = 0x40000000
_ALLOW, _HAND_OVER, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_SET_FILTER = 1
_KEEP_SPECULATION, _NEW_LISTENER, _UNINTERRUPTED = 1 << 2, 1 << 3, 1 << 5
_RECEIVE = 0xC0502100

Code = list[bytes]


def calls() -> Calls:
    machine = os.uname().machine
    if machine not in _MACHINES or sys.maxsize < 1 << 32:
        raise OSError(f"there is no filter for this Python on {machine}")
    return _MACHINES[machine]


def hand_over_sockets() -> int:
    """Filters the calling thread for good, and returns the descriptor on which its calls arrive."""
    program = _program(opening=_return(_HAND_OVER), sending=_return(_HAND_OVER))
    try:
        return _install(program, _NEW_LISTENER | _UNINTERRUPTED)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        return _install(program, _NEW_LISTENER)  # before Linux 5.19


def refuse_sockets() -> None:
    """Filters the calling thread so that it connects to nothing, which takes no supervisor."""
    _install(_program(opening=_fail(errno.EACCES), sending=_return(_ALLOW)), 0)


def receive(listener: int) -> Notification:
    while True:
        with suppress(InterruptedError, FileNotFoundError):  # a signal to us, or to the caller
            buffer = ctypes.create_string_buffer(80)
            kernel.call("ioctl", listener, _RECEIVE, buffer)
            number, thread, call, *args = struct.unpack("=QI4xi12x6Q", buffer.raw)
            return Notification(listener, number, thread, call, args)


def _program(opening: Code, sending: Code) -> Code:
    call, missing, allow = calls(), _fail(errno.ENOSYS), _return(_ALLOW)
    local_family = [
        *_load_argument(0),
        *_when(_IF_EQUAL, socket.AF_UNIX, allow),
        *_when(_IF_EQUAL, socket.AF_NETLINK, allow),
    ]
    inet_family = [*_when(_IF_EQUAL, socket.AF_INET, opening), *_when(_IF_EQUAL, socket.AF_INET6, opening)]
    other_family = _fail(errno.EAFNOSUPPORT)
    no_address = [*_load_argument(5), *_when(_IF_EQUAL, 0, allow)]
    # Once we are gone, a process could otherwise supervise itself.
    no_listener = [*_load_argument(1), *_when(_IF_ANY_BIT, _NEW_LISTENER, _fail(errno.EBUSY)), *allow]
    rules = {
        call.socket: [*local_family, *inet_family, *other_family],
        call.socketpair: [*local_family, *other_family],
        call.connect: opening,
        call.sendto: [*_no_fast_open(3), *no_address, *sending],
        call.sendmsg: [*_no_fast_open(2), *sending],
        call.sendmmsg: [*_no_fast_open(3), *sending],
        call.seccomp: no_listener,
        call.io_uring_setup: missing,  # it connects and sends with no system call
        call.pidfd_getfd: _fail(errno.EPERM),
    }
    return [
        _instruction(_LOAD, _ARCHITECTURE),
        _instruction(_IF_EQUAL, call.architecture, skip_if_so=len(missing)),
        *missing,  # another architecture numbers its calls in another way
        _instruction(_LOAD, _CALL),
        *_when(_IF_ANY_BIT, _X32, missing),
        *(line for number, code in rules.items() for line in _when(_IF_EQUAL, number, code)),
        *allow,
    ]


def _no_fast_open(flags_argument: int) -> Code:
    """TCP Fast Open connects without `connect`."""
    return [*_load_argument(flags_argument), *_when(_IF_ANY_BIT, socket.MSG_FASTOPEN, _fail(errno.ENOTSUP))]


def _instruction(operation: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_so, skip_if_not, value)


def _load_argument(index: int) -> Code:
    """Its low half, which is all that the kernel reads of an int."""
    return [_instruction(_LOAD, _ARGUMENTS + 8 * index)]


def _when(test: int, value: int, code: Code) -> Code:
    return [_instruction(test, value, skip_if_not=len(code)), *code]


def _return(action: int) -> Code:
    return [_instruction(_RETURN, action)]


def _fail(number: int) -> Code:
    return _return(_FAIL | number)


def _install(program: Code, flags: int) -> int:
    instructions = ctypes.create_string_buffer(b"".join(program))
    header = struct.pack("HP", len(program), ctypes.addressof(instructions))
    return kernel.call("syscall", calls().seccomp, _SET_FILTER, flags | _KEEP_SPECULATION, header)
