"""What lists show of each file, kept between runs, so that Tab parses only the files that changed."""

import marshal
import os
import time
import zlib
from contextlib import suppress

from soloncode import __version__
from soloncode.commands.command import Command
from soloncode.workspace.project import home

Facts = tuple[str, str | None, bool]  # description, argument hint, CLI only
Stamp = tuple[int, int, int, int]

_VERSION = (1, __version__)
_MAX_BYTES = 16 << 20


class Index:
    def __init__(self, folders: list[str]) -> None:
        name = zlib.crc32(os.fsencode("\0".join(folders)))
        self._path = os.path.join(home(), "cache", "commands", f"{name:08x}")
        self._old: dict[str, tuple[Stamp, Facts]] = {}
        self._new: dict[str, tuple[Stamp, Facts]] = {}
        self._now = time.time_ns()
        with suppress(OSError, EOFError, ValueError, TypeError), open(self._path, "rb") as file:
            version, entries = marshal.loads(file.read())
            if version == _VERSION:
                self._old = entries

    def facts(self, command: Command) -> Facts:
        path = command.path or ""
        stamp = self._stamp(path)
        known = self._old.get(path)
        if known and known[0] == stamp:
            facts = known[1]
        else:
            facts = command.description, command.argument_hint, command.cli_only
        if stamp:
            self._new[path] = stamp, facts
        return facts

    def save(self) -> None:
        if self._new == self._old:
            return
        from soloncode.workspace.files import prune, write_atomic

        folder = os.path.dirname(self._path)
        with suppress(OSError):  # a home that cannot be written only makes lists slower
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
