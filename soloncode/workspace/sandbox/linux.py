"""The sandbox on Linux: Landlock for files, seccomp for the network.

Both confine a thread and all that the thread starts, so no wrapper program is needed.
"""

import ctypes
import errno
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import SimpleQueue

from soloncode.errors import UsageError
from soloncode.workspace.network import PROXY_VARIABLES, Network
from soloncode.workspace.policy import Policy, within
from soloncode.workspace.sandbox import kernel, landlock, seccomp

_PR_SET_DUMPABLE, _PR_SET_NO_NEW_PRIVS = 4, 38
_CAPABILITY_VERSION_3 = 0x20080522
# CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE: what builds use as root.
_KEPT_CAPABILITIES = sum(1 << number for number in (0, 1, 3, 4, 5, 6, 7, 10))
_CHANGE_FILE = landlock.WRITE_FILE | landlock.TRUNCATE
_CHANGE_FOLDER = (
    _CHANGE_FILE | landlock.REMOVE_DIR | landlock.REMOVE_FILE | landlock.REFER | landlock.MAKE_DIR
) | (landlock.MAKE_REG | landlock.MAKE_SYM | landlock.MAKE_SOCK | landlock.MAKE_FIFO)
_HANDLED = _CHANGE_FOLDER | landlock.READ_FILE | landlock.MAKE_CHAR | landlock.MAKE_BLOCK


def problem() -> str | None:
    try:
        landlock.version()
    except OSError as error:
        return f"Landlock is not available ({error.strerror}); it needs Linux 5.13 or later"
    return None


def description() -> str:
    gaps = {
        landlock.REFER_SINCE: "fails renames between folders",
        landlock.TRUNCATE_SINCE: "cannot stop truncation",
        landlock.SIGNALS_SINCE: "cannot stop signals",
    }
    abi = landlock.version()
    if missing := [gap for since, gap in gaps.items() if abi < since]:
        return f"Landlock ABI {abi}, which {' and '.join(missing)} (Linux 6.12 has all)"
    return f"Landlock ABI {abi}"


class Sandbox:
    def __init__(self, policy: Policy, network: Network) -> None:
        self._policy, self._network = policy, network
        self._listener: SimpleQueue[int] = SimpleQueue()
        self._refuses_sockets = False

    def start_supervising(self) -> dict[str, str]:
        """Called on a thread that is not confined. Returns variables for the commands that are not online."""
        threading.Thread(target=self._supervise, name="supervisor", daemon=True).start()
        is_behind_proxy = any(os.environ.get(name) for name in PROXY_VARIABLES)
        if is_behind_proxy or (self._network.allowed and not _libc_takes_our_resolver()):
            from soloncode.workspace.sandbox import proxy

            return proxy.start(self._network)
        return {}

    def explain_network(self, output: str) -> str | None:
        """For a refusal that the supervisor has not seen."""
        if self._refuses_sockets and re.search("(?i)connect|resol|socket|fetch", output):
            return (
                "another program already supervises soloncode's system calls, so the sandbox closes every "
                "socket, loopback included; --network open lifts this"
            )
        return None

    def wrap(self, argv: Sequence[str], online: bool) -> list[str]:
        return list(argv)

    def enter(self) -> None:
        """Holds the calling thread to the policy."""
        policy = self._policy
        # New files would be unreadable in a folder that is granted piece by piece, so the project is not.
        project = [] if policy.root_holds_home else [policy.root]
        rules = [(path, landlock.READ_FILE) for path in (*_all_but(policy.hidden), *policy.shown, *project)]
        rules += [(path, _CHANGE_FOLDER if os.path.isdir(path) else _CHANGE_FILE) for path in policy.writable]
        with _failing_as("start the sandbox", "--sandbox off runs without one"):
            kernel.call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            landlock.restrict(_HANDLED, rules, holds_signals=True)
            # Landlock guards /proc/PID/environ only outside the sandbox, and this thread of ours is inside.
            kernel.call("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)
            _drop_capabilities()

    def limit_network(self) -> None:
        """Holds the calling thread, which has entered, to the network rules as well."""
        with _failing_as("limit the network", "--network open runs without that limit"):
            # This closes no file. As an inner layer, it keeps a debugger off the commands that are online.
            landlock.restrict(landlock.MAKE_BLOCK | landlock.REFER, [("/", landlock.REFER)], False)
            try:
                self._listener.put(seccomp.hand_over_sockets())
            except OSError as error:
                if error.errno != errno.EBUSY:  # a process can have one supervisor, and we have one already
                    raise
                seccomp.refuse_sockets()
                self._refuses_sockets = True

    def _supervise(self) -> None:
        listener = self._listener.get()
        first = seccomp.receive(listener)
        from soloncode.workspace.sandbox.supervisor import Supervisor  # most commands open no socket

        supervisor = Supervisor(self._policy, self._network)
        supervisor.answer(first)
        while True:
            supervisor.answer(seccomp.receive(listener))


@contextmanager
def _failing_as(aim: str, way_out: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot {aim} ({error}); {way_out}") from None


def _libc_takes_our_resolver() -> bool:
    """musl, and glibc before 2.34, drop an answer that comes from another address than they asked."""
    with suppress(OSError, ValueError):
        release = (os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc ")
        return [int(number) for number in release.split(".")] >= [2, 34]
    return False


def _all_but(hidden: list[str]) -> Iterator[str]:
    """Landlock can only allow, so this names what lies beside the hidden paths."""
    ancestors = {"/"}
    for path in filter(os.path.lexists, hidden):
        while path != "/":
            path = os.path.dirname(path)
            ancestors.add(path)
    skipped = ancestors.union(hidden)
    for folder in ancestors:
        if not within(folder, hidden):
            with suppress(OSError), os.scandir(folder) as entries:
                # A rule on a symlink would apply to its target, which may be hidden.
                yield from (e.path for e in entries if e.path not in skipped and not e.is_symlink())


def _drop_capabilities() -> None:
    """For this thread. With no_new_privs, not even root regains them by exec."""
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    sets = (ctypes.c_uint32 * 6)()  # effective, permitted, inheritable: the low words, then the high ones
    kernel.call("capget", header, sets)
    kernel.call("capset", header, (ctypes.c_uint32 * 6)(*(low & _KEPT_CAPABILITIES for low in sets[:3])))
