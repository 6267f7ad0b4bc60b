"""Files of the work tree as a snapshot sees them, and private copies that hold no secret's value."""

import os
import stat
import sys
from functools import cache
from typing import NamedTuple

from soloncode.config import user_config
from soloncode.settings import field
from soloncode.workspace.files import write_atomic
from soloncode.workspace.secrets import Secrets

FILE_CAP = 32 << 20
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800


class Entry(NamedTuple):
    mode: int
    size: int
    mtime: int
    ctime: int
    inode: int
    blob: str | None = None  # git's name for the content, when the index has it
    copy: str | None = None  # the digest that names our copy

    @property
    def stamp(self) -> tuple[int, ...]:
        return self[:5]


def glance(path: str) -> Entry | None:
    """None unless a regular file or a symlink is there."""
    try:
        info = os.lstat(path)
    except OSError:
        return None
    if not stat.S_ISREG(info.st_mode) and not stat.S_ISLNK(info.st_mode):
        return None
    return Entry(info.st_mode, info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino)


def birth(path: str) -> int:
    """When a file was made, in nanoseconds, or 0 if the system does not say. A move leaves it as it is."""
    if sys.platform != "linux":
        return 0
    import ctypes

    # Python has no statx. In its result, words 10 and 11 hold the time of birth, if there is one.
    found, statx = (ctypes.c_int64 * 32)(), getattr(ctypes.CDLL(None), "statx", None)
    if not statx or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found):
        return 0
    return int(found[10] * 10**9 + ctypes.c_uint32.from_buffer(found, 11 * 8).value)


def is_direct(folder: str) -> bool:
    """We act outside the sandbox, so a folder that became a symlink must not lead us elsewhere."""
    return os.path.realpath(folder) == folder


def look(path: str) -> Entry | None:
    return glance(path) if is_direct(os.path.dirname(path)) else None


def content(path: str, entry: Entry) -> bytes | None:
    """A file's bytes or a symlink's target. None if it is too large or unreadable."""
    try:
        if stat.S_ISLNK(entry.mode):
            return os.readlink(os.fsencode(path))
        if entry.size > FILE_CAP:
            return None
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read()
    except OSError:
        return None


def digest(data: bytes, algorithm: str = "sha256") -> str:
    import hashlib

    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def fingerprint(path: str) -> str | None:
    """Tells whether a file was edited since. It survives a rewind of a later run, which times do not."""
    if not (entry := look(path)):
        return None
    data = content(path, entry)
    return f"{entry.mode:o} {(entry.size, entry.mtime) if data is None else digest(data)}"


def matches(path: str, before: Entry | None) -> bool:
    """Whether the file at `path` has the mode and content of `before`, whatever its times say."""
    now = look(path)
    if not now or not before:
        return now == before
    if (now.mode, now.size) != (before.mode, before.size):
        return False
    if not (before.copy or before.blob) or (data := content(path, now)) is None:
        return now.stamp == before.stamp
    if before.blob:
        algorithm = "sha1" if len(before.blob) == 40 else "sha256"
        return digest(b"blob %d\0%b" % (len(data), data), algorithm) == before.blob
    return digest(data) == before.copy


def _swap(name: str, value: str) -> tuple[bytes, bytes]:
    """A value, and what stands for it in a copy. The NUL keeps it apart from any real text."""
    return os.fsencode(value.strip()), b"[masked:%b\0]" % os.fsencode(name)


@cache
def _swaps(known: Secrets) -> list[tuple[bytes, bytes]]:
    """The secrets that a later run can look up again, longest first."""
    aliases = user_config().get("models", {})
    values = {name: os.environ[name] for name in known.withheld.intersection(os.environ)}
    for alias, table in aliases.items():
        values |= {f"models.{alias}": str(value) for key, value in table.items() if field(key) == "api_key"}
    swaps = [_swap(name, value) for name, value in sorted(values.items()) if known.mask(value) != value]
    return sorted(swaps, key=lambda swap: -len(swap[0]))


def masked(data: bytes, secrets: Secrets) -> bytes:
    """A secret that lives in the file alone is not hidden, since it could not be put back."""
    for value, mark in _swaps(secrets):
        data = data.replace(value, mark)
    return data


def save(folder: str, data: bytes, secrets: Secrets) -> str:
    write_atomic(os.path.join(folder, name := digest(data)), masked(data, secrets), 0o600)
    return name


def load(folder: str, name: str, secrets: Secrets) -> bytes:
    with open(os.path.join(folder, name), "rb") as file:
        data = file.read()
    if b"[masked:" in data:
        variables = [_swap(*variable) for variable in os.environ.items()]  # an MCP server's, for one
        for value, mark in (*_swaps(secrets), *variables):
            data = data.replace(mark, value)
    if digest(data) != name:
        raise ValueError("its copy is damaged, or it held a secret that has another value now")
    return data
