"""What was parsed out of command files, kept until they change: the YAML parser is slow to import."""

import marshal
import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from soloncode import __version__
from soloncode.workspace.project import home

Stamp = tuple[int, int, int, int]

_VERSION = (2, __version__)
_MAX_BYTES = 16 << 20


class Index:
    def __init__(self, *key: str) -> None:
        name = zlib.crc32(os.fsencode("\0".join(key)))
        self._path = os.path.join(home(), "cache", "commands", f"{name:08x}")
        self._old: dict[str, tuple[Stamp, Any]] = {}
        self._new: dict[str, tuple[Stamp, Any]] = {}
        self._now = time.time_ns()
        with suppress(OSError, EOFError, ValueError, TypeError), open(self._path, "rb") as file:
            version, entries = marshal.loads(file.read())
            if version == _VERSION:
                self._old = entries

    def get(self, path: str, parse: Callable[..., Any], *args: Any) -> Any:
        """What `parse(*args)` gives, or gave for the file as it is now. That must be plain data."""
        stamp, known = self._stamp(path), self._old.get(path)
        if stamp is None:
            return parse(*args)
        if known is None or known[0] != stamp:
            known = stamp, parse(*args)
        self._new[path] = known
        return known[1]

    def save(self) -> None:
        if self._new == self._old:
            return
        from soloncode.workspace.files import prune, write_atomic

        folder = os.path.dirname(self._path)
        with suppress(OSError):  # a home that cannot be written only costs time
            for private in (home(), os.path.dirname(folder), folder):
                os.makedirs(private, 0o700, exist_ok=True)
            write_atomic(self._path, marshal.dumps((_VERSION, self._new)), 0o600)
            prune(folder, _MAX_BYTES)

    def _stamp(self, path: str) -> Stamp | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        # A second write within one tick of the file system's clock would leave the same stamp.
        tick = 20_000_000 if status.st_ctime_ns % 10**9 else 2 * 10**9
        if abs(self._now - status.st_ctime_ns) < tick:
            return None
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
