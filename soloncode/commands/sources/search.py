"""What a source is asked to look for."""

import os
from collections.abc import Callable
from typing import NamedTuple

Skipped = Callable[[str, str], None]  # told the path of a folder that was left out, and why


class Search(NamedTuple):
    wanted: str | None = None  # one name; then only the folders on the way to it are opened
    skipped: Skipped | None = None

    def may_start_with(self, prefix: str) -> bool:
        return self.wanted is None or self.wanted.startswith(prefix)

    def takes(self, name: str) -> bool:
        return self.wanted is None or self.wanted == name

    def skip(self, path: str, why: str) -> None:
        if self.skipped:
            self.skipped(path, why)

    def skip_if_dangling(self, entry: os.DirEntry[str]) -> None:
        if entry.is_symlink() and not os.path.exists(entry.path):
            self.skip(entry.path, "a symlink loop, or a link to nothing; remove it")

    def entries(self, folder: str, prefix: str) -> list[os.DirEntry[str]]:
        """A folder's entries that are not hidden, sorted. Their commands' names start with `prefix`."""
        initial = (self.wanted or "")[len(prefix) :][:1]
        try:
            with os.scandir(folder) as scan:
                found = {entry.name: entry for entry in scan if entry.name.startswith(initial)}
        except OSError as error:
            if os.path.lexists(folder):
                self.skip(folder, f"this folder cannot be read: {error.strerror}")
            return []
        return [found[name] for name in sorted(found) if name[0] != "."]


def is_folder(entry: os.DirEntry[str]) -> bool:
    """`entry.is_dir()` would raise on a symlink loop."""
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()
