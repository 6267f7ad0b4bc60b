"""One file as a snapshot sees it, and whether it is still the same."""

import os
import stat
import sys
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import NamedTuple

FILE_CAP = 32 << 20  # a larger file is never read into memory
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800


class Stamp(NamedTuple):
    """What `lstat` says of a file. Any change to the file changes it."""

    mode: int
    size: int
    mtime: int
    ctime: int
    inode: int


class Entry(NamedTuple):
    """A file as it was. At most one of the other fields says where its content is."""

    stamp: Stamp
    blob: str | None = None  # git's name for it
    copy: str | None = None  # the digest that names our copy
    link: str | None = None  # the name of our hard link
    offset: int | None = None  # its place in the bundle of copies, while the run lasts

    @property
    def has_content(self) -> bool:
        return bool(self.blob or self.copy or self.link) or self.offset is not None


_stamp_fields = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")
Files = dict[str, Entry | None]  # by path from the root; None for a file that did not exist


def stamp_of(info: os.stat_result) -> Stamp:
    return tuple.__new__(Stamp, _stamp_fields(info))  # twice as fast as calling `Stamp`


def is_direct(folder: str) -> bool:
    """We act outside the sandbox, so a folder that became a symlink must not lead us elsewhere."""
    return os.path.realpath(folder) == folder


def look(path: str) -> Stamp | None:
    """None unless a regular file or a symlink is there, with no symlink on the way to it."""
    try:
        info = os.lstat(path)
    except OSError:
        return None
    is_file = stat.S_ISREG(info.st_mode) or stat.S_ISLNK(info.st_mode)
    return stamp_of(info) if is_file and is_direct(os.path.dirname(path)) else None


def is_unwritten(before: Stamp, now: Stamp | None) -> bool:
    """Whether it is the same file with the same content. Making a hard link changes only its ctime."""
    return now is not None and (now.size, now.mtime, now.inode) == (before.size, before.mtime, before.inode)


def content(path: str, stamp: Stamp) -> bytes | None:
    """A file's bytes or a symlink's target. None if it is too large or unreadable."""
    try:
        if stat.S_ISLNK(stamp.mode):
            return os.readlink(os.fsencode(path))
        if stamp.size > FILE_CAP:
            return None
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return None


def digest(data: bytes, algorithm: str = "sha256") -> str:
    import hashlib

    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def fingerprint(path: str) -> str | None:
    """Tells whether a file was edited since. It survives a rewind of a later run, which times do not."""
    if not (stamp := look(path)):
        return None
    data = content(path, stamp)
    return f"{stamp.mode:o} {(stamp.size, stamp.mtime) if data is None else digest(data)}"


def is_blob(data: bytes, blob: str) -> bool:
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    return digest(b"blob %d\0%b" % (len(data), data), algorithm) == blob


def birth(path: str) -> int:
    """When a file was made, in nanoseconds, or 0 if the system does not say. A move leaves it as it is."""
    import ctypes

    # Python has no statx. In its result, words 10 and 11 hold the time of birth, if there is one.
    found, statx = (ctypes.c_int64 * 32)(), _statx()
    if not statx or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found):
        return 0
    return int(found[10] * 10**9 + ctypes.c_uint32.from_buffer(found, 11 * 8).value)


@cache
def _statx() -> Callable[..., int] | None:
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None
