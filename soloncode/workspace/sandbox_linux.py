"""Landlock. It confines a thread and all that the thread starts, so no wrapper program is needed."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from soloncode.errors import UsageError
from soloncode.workspace.policy import Policy, within

_CREATE_RULESET = 444  # the same number on every architecture that Python supports
_PR_SET_DUMPABLE = 4
_CAPABILITY_VERSION_3 = 0x20080522
# CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE: what builds use as root.
_KEPT_CAPABILITIES = sum(1 << number for number in (0, 1, 3, 4, 5, 6, 7, 10))
_libc = ctypes.CDLL(None, use_errno=True)


def version() -> int:
    """Landlock's ABI version, or -1. landlockpy knows too, but a run with no command need not import it."""
    return int(_libc.syscall(*map(ctypes.c_long, (_CREATE_RULESET, 0, 0, 1))))


def problem() -> str | None:
    if version() > 0:
        return None
    return f"Landlock is not available ({os.strerror(ctypes.get_errno())}); it needs Linux 5.13 or later"


def description() -> str:
    gaps = {2: "fails renames between folders", 3: "cannot stop truncation", 6: "cannot stop signals"}
    missing = [gap for since, gap in gaps.items() if version() < since]
    return f"Landlock ABI {version()}" + (
        f", which {' and '.join(missing)} (Linux 6.12 has all)" if missing else ""
    )


def wrap(argv: Sequence[str], policy: Policy) -> list[str]:
    return list(argv)


def enter(policy: Policy) -> None:
    from landlockpy import AccessFS as Access
    from landlockpy import AccessNet, Ruleset, Scope

    write_file = Access.WRITE_FILE | Access.TRUNCATE
    write = write_file | Access.REMOVE_DIR | Access.REMOVE_FILE | Access.REFER | Access.MAKE_DIR
    write |= Access.MAKE_REG | Access.MAKE_SYM | Access.MAKE_SOCK | Access.MAKE_FIFO
    handled = write | Access.READ_FILE | Access.MAKE_CHAR | Access.MAKE_BLOCK
    # New files would be unreadable in a folder that is granted piece by piece, so the project is not.
    project = [] if policy.root_holds_home else [policy.root]
    rules = [(path, Access.READ_FILE) for path in (*_around(policy.hidden), *policy.shown, *project)]
    rules += [(path, write if os.path.isdir(path) else write_file) for path in policy.writable]
    try:
        with Ruleset(handled_fs=handled, handled_net=AccessNet.NONE, scoped=Scope.SIGNAL) as ruleset:
            for path, access in rules:
                with suppress(OSError):  # a path that is missing or out of reach stays closed
                    ruleset.allow_path(path, access)
            ruleset.restrict()
        # Landlock guards /proc/PID/environ only outside the sandbox, and this thread of ours is inside.
        _checked(_libc.prctl(_PR_SET_DUMPABLE, *map(ctypes.c_ulong, (0, 0, 0, 0))))
        _drop_capabilities()
    except OSError as error:
        raise UsageError(f"cannot start the sandbox ({error}); --sandbox off runs without one") from None


def _around(hidden: list[str]) -> Iterator[str]:
    """Everything but these paths. Landlock can only allow, so this names what lies beside them."""
    ancestors = set()
    for path in filter(os.path.lexists, hidden):
        while path != "/":
            ancestors.add(path := os.path.dirname(path))
    skipped = ancestors.union(hidden)
    for folder in ancestors:
        if not within(folder, hidden):
            with suppress(OSError), os.scandir(folder) as entries:
                # A rule on a symlink would apply to its target, which may be hidden.
                yield from (
                    entry.path for entry in entries if entry.path not in skipped and not entry.is_symlink()
                )


def _drop_capabilities() -> None:
    """For this thread. With no_new_privs, which Landlock sets, not even root regains them by exec."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted, inheritable: the low words, then the high ones
    _checked(_libc.capget(header, sets))
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(*(low & _KEPT_CAPABILITIES for low in sets[:3]))))


def _checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
