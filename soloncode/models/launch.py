"""Finds the helper process that has litellm loaded, or starts one."""

import fcntl
import os
import socket
import sys
from binascii import crc32
from contextlib import ExitStack, suppress

from soloncode.errors import UsageError
from soloncode.models.facts import litellm_folder
from soloncode.settings import seconds
from soloncode.workspace import process
from soloncode.workspace.project import home

# No .env is read, and nothing is fetched.
OFFLINE = {"LITELLM_MODE": "PRODUCTION"} | {
    f"LITELLM_LOCAL_{name}": "True"
    for name in (
        "MODEL_COST_MAP",
        "ANTHROPIC_BETA_HEADERS",
        "AUTOROUTER_PRESETS",
        "BLOG_POSTS",
        "POLICY_TEMPLATES",
    )
}
_HELPER = [sys.executable, "-P", "-m", "soloncode.models.helper"]


def connect() -> tuple[socket.socket, str]:
    """A connection that can be written to at once, even while litellm loads, and the token for it."""
    idle = os.environ.get("SOLONCODE_LITELLM_IDLE") or "5m"
    try:
        idle_time = 0 if idle == "0" else seconds(idle)
    except ValueError as error:
        raise UsageError(f"SOLONCODE_LITELLM_IDLE {error}, or 0") from None
    # macOS's system libraries crash after a fork. A helper started inside a task would keep its sandbox.
    if idle_time and sys.platform == "linux" and "SOLONCODE_TASK" not in os.environ:
        with suppress(OSError):
            return _resident(idle_time)
    ours, theirs = socket.socketpair()
    with theirs:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), process.DEVNULL)
        argv = [*_HELPER, str(theirs.fileno())]
        process.start(argv, pass_fds=[theirs.fileno()], env=_environment(), cwd="/", **quiet)
    return ours, ""


def _resident(idle_time: float) -> tuple[socket.socket, str]:
    """A sandboxed command can connect to any socket, but it cannot read the token beside this one."""
    folder, name = os.path.join(home(), "run"), f"litellm-{_identity():08x}"
    for path in (home(), folder):
        os.makedirs(path, 0o700, exist_ok=True)
    with ExitStack() as stack:
        stack.callback(os.close, directory := os.open(folder, os.O_RDONLY))
        info = os.fstat(directory)
        if info.st_uid != os.getuid() or info.st_mode & 0o077:
            raise PermissionError("our keys would go to whoever listens there")
        fcntl.flock(directory, fcntl.LOCK_EX)
        with open(os.path.join(folder, "token"), "a+") as file:
            if not file.tell():
                file.write(os.urandom(24).hex())
            file.seek(0)
            token = file.read()
        address = f"/proc/self/fd/{directory}/{name}"  # a socket's own path may be only 107 bytes long
        channel = socket.socket(socket.AF_UNIX)
        if channel.connect_ex(address):
            with suppress(FileNotFoundError):
                os.unlink(address)
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(address)
            listener.listen(1024)
            channel.connect(address)
            argv = [*_HELPER, str(listener.fileno()), os.path.join(folder, name), str(idle_time)]
            process.detach(argv, pass_fds=[listener.fileno()], env=_environment(), cwd="/")
    return channel, token


def _environment() -> dict[str, str]:
    """What can change how litellm loads. It holds no key: a run's own variables come with its requests."""
    return OFFLINE | {
        name: value
        for name, value in os.environ.items()
        if (name in ("HOME", "LD_LIBRARY_PATH") or name.startswith(("PYTHON", "LITELLM_")))
        and not any(word in name for word in ("KEY", "TOKEN", "SECRET", "PASSWORD", *OFFLINE))
    }


def _identity() -> int:
    """Runs share a helper only if it has their code, and sees their network and their files."""
    here = os.path.dirname(__file__)
    code = [litellm_folder(), *(os.path.join(here, name) for name in ("helper.py", "bridge.py"))]
    parts = (
        sys.executable,
        os.uname().nodename,
        sorted(_environment().items()),
        [(path, os.stat(path).st_mtime_ns) for path in code],
        [os.readlink(f"/proc/self/ns/{kind}") for kind in ("net", "mnt")],
    )
    return crc32(ascii(parts).encode())
