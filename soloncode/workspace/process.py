"""Starts every process, and sees to it that none outlives the run unless it is meant to.

Three things end a process: its group, which is its own; on Linux a walk down from us, since we adopt
the daemons that leave their group; and a watchdog, for when we are killed and can do neither.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, STDOUT
from typing import Any

__all__ = ["DEVNULL", "PIPE", "STDOUT"]

Child = subprocess.Popen[bytes]
GRACE = 1.0  # seconds between TERM and KILL
_PR_SET_CHILD_SUBREAPER = 36
# Each line lists the sessions that are alive. The pipe closes when we die, however we die.
# A line that is a path names a file, to which the watchdog adds a line break once they have all ended.
# A session holds more than a group does: `timeout`, for one, starts a group of its own.
_WATCHDOG = """
send() {
    signal=$1
    [ -d /proc/self ] || for session in $sessions; do
        pkill "-$signal" -s "$session" || kill -s "$signal" -- "-$session"
    done
    for file in /proc/[0-9]*/stat; do
        read -r status < "$file" || continue
        set -- ${status##*) }
        case " $sessions " in *" $4 "*) kill -s "$signal" "${status%% *}";; esac
    done
}
while read -r line; do
    case $line in /*) to_stamp=$line;; *) sessions=$line;; esac
done
[ -z "$sessions" ] || { send TERM; sleep 1; send KILL; }
[ ! -f "$to_stamp" ] || echo >> "$to_stamp"
"""

# Held from a fork until the child is listed, so that `reap` never takes it for an orphan.
_lock = threading.RLock()
_children: dict[int, Child] = {}
_detached: dict[int, Child] = {}
_watchdog: Child | None = None


def capture(
    argv: Sequence[str],
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    input: bytes | None = None,
) -> tuple[int, bytes, bytes]:
    """Runs a short helper program to its end: its exit code, stdout and stderr."""
    stdin = DEVNULL if input is None else PIPE
    child = _spawn(_children, argv, cwd=cwd, env=env, stdin=stdin, stdout=PIPE, stderr=PIPE)
    try:
        out, err = child.communicate(input)
    except BaseException:
        end(child)
        raise
    return child.returncode, out, err


def start(argv: Sequence[str], **popen: Any) -> Child:
    """Starts a process that ends with us, along with whatever it starts."""
    supervise()
    child = _spawn(_children, argv, **popen)
    reap()
    return child


def start_unsupervised(argv: Sequence[str], **popen: Any) -> Child:
    """Starts a process that watches us by itself. The calling program's own children are left alone."""
    return _spawn(_children, argv, **popen)


def detach(argv: Sequence[str], **popen: Any) -> Child:
    """Starts a process that outlives us and our terminal."""
    return _spawn(_detached, argv, **{"stdin": DEVNULL, "stdout": DEVNULL, "stderr": DEVNULL, **popen})


def supervise() -> None:
    """A thread calls this before it confines itself: the watchdog must stay out of the sandbox."""
    global _watchdog
    with _lock:
        if _watchdog:
            return
        if sys.platform == "linux":
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        _watchdog = detach(["/bin/sh", "-c", _WATCHDOG], stdin=PIPE, cwd="/", env={"PATH": os.defpath})


def stamp_if_killed(path: str) -> None:
    """If this file outlasts us, it gets a line break at its end once our processes are gone too."""
    supervise()
    with _lock, suppress(OSError):
        if _watchdog and _watchdog.stdin and "\n" not in path:
            os.write(_watchdog.stdin.fileno(), os.fsencode(os.path.abspath(path)) + b"\n")


def reap() -> None:
    """Collects the dead, which `kill -0` would still find, and tells the watchdog who is left."""
    with _lock:
        for pid, child in list(_children.items()):
            if child.poll() is not None and not _send(-pid, 0):
                del _children[pid]
        if _watchdog and _watchdog.stdin:
            sessions = set(_children)
            for pid in _orphans():
                with suppress(OSError):
                    os.waitpid(pid, os.WNOHANG)
                    sessions.add(os.getsid(pid))
            sessions.discard(os.getsid(0))
            with suppress(OSError):
                os.write(_watchdog.stdin.fileno(), " ".join(map(str, sessions)).encode() + b"\n")


def is_the_tasks(pid: int) -> bool:
    """Whether the process descends from us, and not by way of one that is meant to outlive us."""
    return pid in _with_descendants(_children_of(os.getpid()) - _detached.keys())


def end(*children: Child, orphans: bool = False) -> None:
    """Ends these processes, their groups and their descendants; with `orphans`, every adopted daemon too."""
    seen: set[int] = set()

    def targets() -> set[int]:
        # A descendant is remembered, since the walk no longer finds it once its parent has died.
        alive = {pid for pid in seen if _send(pid, 0)} | {c.pid for c in children if c.poll() is None}
        seen.clear()
        seen.update(_with_descendants(alive | _orphans() if orphans else alive))
        return seen | {-child.pid for child in children if _children.get(child.pid) is child}

    _end(targets)


def end_all() -> None:
    def targets() -> set[int]:
        adopted = _children_of(os.getpid()) - _detached.keys() if _watchdog else set()
        return _with_descendants(adopted) | {-pid for pid in _children}

    _end(targets)


def _end(targets: Callable[[], set[int]]) -> None:
    began = time.monotonic()
    warned: set[int] = set()
    # The last bound is for a process that is stuck in the kernel, or that another parent leaves a zombie.
    while (waited := time.monotonic() - began) < GRACE + 0.5:
        with _lock:
            reap()
            left = targets()
        if not left:
            return
        for target in left if waited > GRACE else left - warned:
            # A second TERM would cut a program's clean-up short, so a group's members get only the group's.
            if waited > GRACE or target < 0 or -_group_of(target) not in left:
                _send(target, signal.SIGKILL if waited > GRACE else signal.SIGTERM)
        warned |= left
        time.sleep(min(0.001 + waited / 4, 0.02))


def _spawn(register: dict[int, Child], argv: Sequence[str], **popen: Any) -> Child:
    words = [_encodable(word) for word in argv]
    if popen.get("env"):
        popen["env"] = {name: _encodable(value) for name, value in popen["env"].items()}
    with _lock:
        # A session of its own has no terminal to prompt on, and is one group to end.
        child: Child = subprocess.Popen(words, **{"start_new_session": True, **popen})
        register[child.pid] = child
    return child


def as_utf8(text: str) -> str:
    """The text that the system's encoding turns into this one's UTF-8."""
    return os.fsdecode(text.encode(errors="surrogateescape"))


def _encodable(text: str) -> str:
    """What came from the system goes back as it was. The rest may not fit its locale, as `✓` in Latin-1."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return as_utf8(text)
    return text


def _send(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except OSError:
        return False
    return True


def _group_of(pid: int) -> int:
    try:
        return os.getpgid(pid)
    except OSError:
        return 0


def _children_of(pid: int, threads: Iterable[str] = ()) -> set[int]:
    """Empty where there is no /proc; groups alone do the work there."""
    found: set[int] = set()
    with suppress(OSError):
        for thread in threads or os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb", buffering=0) as file:
                found.update(map(int, file.read().split()))
    return found


def _orphans() -> set[int]:
    """The kernel hands them to the main thread. What a library starts from another thread is not listed."""
    return _children_of(os.getpid(), [str(os.getpid())]) - _children.keys() - _detached.keys()


def _with_descendants(pids: set[int]) -> set[int]:
    found, queue = set(pids), list(pids)
    while queue:
        new = _children_of(queue.pop()) - found
        found |= new
        queue += new
    return found
