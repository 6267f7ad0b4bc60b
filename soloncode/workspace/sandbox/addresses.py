"""Reads the socket address that a command has passed to a system call."""

import socket
import sys

from soloncode.workspace.network import canonical
from soloncode.workspace.sandbox.caller import Caller

_LONGEST_ADDRESS = 128


def read_address(caller: Caller, start: int, size: int) -> bytes:
    return caller.read(start, min(size & 0xFFFFFFFF, _LONGEST_ADDRESS)) if start else b""


def family_of(address: bytes) -> int:
    return int.from_bytes(address[:2], sys.byteorder)


def host_and_port(address: bytes) -> tuple[str, int]:
    """The host and port of a sockaddr. For any family but the two of the internet, it raises."""
    family = family_of(address)
    packed = address[8:24] if family == socket.AF_INET6 else address[4:8]
    return canonical(socket.inet_ntop(family, packed)), int.from_bytes(address[2:4])
