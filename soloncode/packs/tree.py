"""The files under one folder of a commit. No path and no symlink leads out of that folder."""

import json
import os
import posixpath
from bisect import bisect_left
from collections.abc import Iterable
from typing import Any

from soloncode.errors import UsageError
from soloncode.packs.repository import Blob, Repository

MAX_BYTES = 50 << 20
MAX_FILES = 5000
_MAX_LINK_BYTES = 4096


def inside(path: object) -> str:
    """A path that a manifest gives, as one from the manifest's folder. That folder itself is ""."""
    clean = posixpath.normpath(path) if isinstance(path, str) else "/"
    if _leads_out(clean):
        raise UsageError(f"its manifest names {path}, which is not a path inside it")
    return "" if clean == "." else clean


def _leads_out(path: str) -> bool:
    return path.split("/")[0] in ("", "..")


class Tree:
    def __init__(self, repository: Repository, root: str = "") -> None:
        self.repository = repository
        prefix = f"{root}/" if root else ""
        found = {
            path.removeprefix(prefix): blob
            for path, blob in repository.files.items()
            if path.startswith(prefix)
        }
        self.files = {path: blob for path, blob in found.items() if not (blob.is_link or blob.is_submodule)}
        self.left_out = {path: "a submodule" for path, blob in found.items() if blob.is_submodule}
        self._paths = sorted(self.files)
        self._copy_links({path: blob for path, blob in found.items() if blob.is_link})

    def under(self, folder: str) -> dict[str, str]:
        """The path of each file below a folder, by its path from that folder."""
        if not folder:
            return {path: path for path in self._paths}
        first, last = (bisect_left(self._paths, folder + mark) for mark in "/0")  # "0" follows "/"
        return {path[len(folder) + 1 :]: path for path in self._paths[first:last]}

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        blobs = {path: self.files[path] for path in paths}
        size = sum(blob.size for blob in blobs.values())
        if size > MAX_BYTES or len(blobs) > MAX_FILES:
            raise UsageError(
                f"it has {len(blobs):,} files and {size / 2**20:,.0f} MiB; the limit for a pack is "
                f"{MAX_FILES:,} files and {MAX_BYTES >> 20} MiB"
            )
        contents = self.repository.read(blobs.values())
        return {path: contents[blob] for path, blob in blobs.items()}

    def manifest(self, path: str) -> dict[str, Any] | None:
        if path not in self.files:
            return None
        try:
            manifest = json.loads(self.read([path])[path])
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is not JSON: {error}") from None
        if not isinstance(manifest, dict):
            raise UsageError(f"{path} is not a JSON object")
        return manifest

    def _copy_links(self, links: dict[str, Blob]) -> None:
        """A link to a file or a folder in here becomes a copy of it."""
        targets = self.repository.read(blob for blob in links.values() if blob.size <= _MAX_LINK_BYTES)
        copies: dict[str, Blob] = {}
        for link, blob in links.items():
            written = os.fsdecode(targets.get(blob, b"/"))
            target = posixpath.normpath(posixpath.join(posixpath.dirname(link), written))
            if target in self.files:
                copies[link] = self.files[target]
            elif files := self.under(target):
                copies |= {f"{link}/{name}": self.files[path] for name, path in files.items()}
            else:
                self.left_out[link] = "a symlink to nothing inside the pack"
            if len(copies) > 10 * MAX_FILES:
                raise UsageError(f"its symlinks make far more than {MAX_FILES:,} files, the limit for a pack")
        self.files |= copies
        self._paths = sorted(self.files)
