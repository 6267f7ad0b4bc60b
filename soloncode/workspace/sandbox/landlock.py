"""Landlock's three system calls. The bindings on offer take longer to import than a run spends in all."""

import os
import struct
from collections.abc import Iterable
from contextlib import suppress

from soloncode.workspace.sandbox import kernel

# From linux/landlock.h. The calls have the same numbers on every architecture that Python supports.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_SCOPE_SIGNAL = 1 << 1
WRITE_FILE, READ_FILE = 1 << 1, 1 << 2
REMOVE_DIR, REMOVE_FILE, MAKE_CHAR, MAKE_DIR, MAKE_REG = (1 << bit for bit in range(4, 9))
MAKE_SOCK, MAKE_FIFO, MAKE_BLOCK, MAKE_SYM, REFER, TRUNCATE = (1 << bit for bit in range(9, 15))

REFER_SINCE, TRUNCATE_SINCE, SIGNALS_SINCE = 2, 3, 6  # versions of the ABI


def version() -> int:
    return kernel.call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)


def restrict(handled: int, rules: Iterable[tuple[str, int]], holds_signals: bool) -> None:
    """Leaves the calling thread, of the `handled` rights, only those that a rule grants below its path."""
    abi = version()
    if abi < REFER_SINCE:
        handled &= ~REFER
    if abi < TRUNCATE_SINCE:
        handled &= ~TRUNCATE
    scopes = _SCOPE_SIGNAL if holds_signals and abi >= SIGNALS_SINCE else 0
    attributes = struct.pack("QQQ", handled, 0, scopes)
    ruleset = kernel.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path, rights in rules:
            with suppress(OSError):  # a path that is missing or out of reach stays closed
                _allow(ruleset, path, rights & handled)
        kernel.call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    target = os.open(path, os.O_PATH)
    try:
        kernel.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    finally:
        os.close(target)
