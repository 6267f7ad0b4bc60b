"""The whole project as it was when a run began: each file's stamp, and where its content can be had."""

import json
import marshal
import os
from contextlib import suppress
from typing import Any, NamedTuple

from soloncode.state.snapshot.file_state import Entry, Files, Stamp, look
from soloncode.state.snapshot.folder import SnapshotFolder, files_from_json, files_to_json
from soloncode.state.snapshot.walk import Listing, is_in
from soloncode.workspace.files import append_line, write_atomic
from soloncode.workspace.secrets import Secrets

MOST_IGNORED_FILES = 30_000
_MARSHAL_VERSION = 2


class Baseline(NamedTuple):
    folder: SnapshotFolder
    since: int  # the file system's time of the snapshot
    files: dict[str, Stamp]
    blobs: dict[str, str]  # for the files that git has
    saved: Files  # for the others, and for `git_files`
    ignored: set[str] = set()
    folders: dict[str, int] = {}
    built: set[str] = set()
    unlisted: set[str] = set()
    beyond_the_walk: list[str] = []  # the files that git lists in `built` and `unlisted`
    repositories: list[str] = []
    git_files: dict[str, Stamp] = {}
    git_homes: dict[str, list[str]] = {}  # by repository: its git folder, then the shared one of a worktree
    objects: dict[str, int] = {}  # the folders of git's objects, with their modification times
    unkept_objects: list[str] = []
    is_whole: bool = True  # False in format 1, which knew no ignored file

    def entry(self, name: str) -> Entry | None:
        stamp = self.files.get(name) or self.git_files.get(name)
        if not stamp:
            return None
        return self.saved.get(name) or Entry(stamp, blob=self.blobs.get(name))

    def covers(self, name: str) -> bool:
        """Whether a file of this name, had there been one, would be in the snapshot."""
        return name in self.files or not (is_in(name, self.built) or is_in(name, self.unlisted))

    def has_its_objects(self) -> bool:
        """Whether no object has come or gone."""
        with suppress(OSError):
            return all(
                os.stat(self.folder.in_project(name)).st_mtime_ns == at for name, at in self.objects.items()
            )
        return False

    def list_again(self, secrets: Secrets | None = None) -> Listing:
        now = Listing(self.folder.project, 2 * len(self.files) + MOST_IGNORED_FILES, self.unlisted, secrets)
        for name in [name for name in self.files if name not in now.files]:
            if stamp := look(self.folder.in_project(name)):
                now.files[name] = stamp
        return now

    def as_of_now(self, since: int) -> "Baseline":
        """A later start for the same snapshot. It has no content for the files that changed meanwhile."""
        now = self.list_again(self.folder.shell.secrets)
        changed = {name for name, stamp in now.files.items() if stamp != self.files.get(name)}
        return self._replace(
            since=since,
            files=now.files,
            saved=self.saved | {name: Entry(now.files[name]) for name in changed},
            built=now.built,
            repositories=now.repositories,
        )

    def write(self) -> None:
        """What there is for every file goes through `marshal`, which is five times as fast as JSON."""
        bulk = {
            "names": list(self.files),
            "stamps": list(map(tuple, self.files.values())),
            "blobs": self.blobs,
        }
        write_atomic(f"{self.folder.path}/stamps", marshal.dumps(bulk, _MARSHAL_VERSION), 0o600)
        data = self._asdict() | {"saved": files_to_json(self.saved)}
        data["git_files"] = {name: stamp._asdict() for name, stamp in self.git_files.items()}
        del data["folder"], data["files"], data["blobs"]
        sets = {field: list(value) for field, value in data.items() if isinstance(value, set)}
        self.folder.write("tree", **data | sets)


def read_baseline(folder: SnapshotFolder) -> Baseline | None:
    if not (data := folder.read("tree")):
        return None
    if data.pop("version") == 1:
        return _from_format_1(folder, data)
    try:
        with open(f"{folder.path}/stamps", "rb") as file:
            bulk = marshal.loads(file.read())
    except (OSError, EOFError, ValueError):
        return None
    data["files"] = dict(zip(bulk["names"], map(Stamp._make, bulk["stamps"]), strict=True))
    data["blobs"] = bulk["blobs"]
    data["git_files"] = {name: Stamp(**fields) for name, fields in data["git_files"].items()}
    for part in ("ignored", "built", "unlisted"):
        data[part] = set(data[part])
    data["saved"] = files_from_json(data["saved"])
    return Baseline(folder, **data)


def _from_format_1(folder: SnapshotFolder, data: dict[str, Any]) -> Baseline:
    saved = files_from_json(data["files"])
    stamps = {name: entry.stamp for name, entry in saved.items() if entry}
    repositories = [""] if data["listed"] else []
    return Baseline(folder, data["since"], stamps, {}, saved, repositories=repositories, is_whole=False)


def add_kept(folder: SnapshotFolder, name: str, before: Entry | None) -> None:
    """Notes a file that a file tool is about to change. The items of a batch do so side by side."""
    append_line(f"{folder.path}/kept.jsonl", json.dumps(files_to_json({name: before})))


def read_kept(folder: SnapshotFolder) -> Files:
    kept = files_from_json(folder.read("kept").get("files", {}))
    if os.path.exists(path := f"{folder.path}/kept.jsonl"):
        with open(path, "rb") as file:
            for line in reversed(file.readlines()):  # a file's first line tells how it was
                with suppress(ValueError):
                    kept |= files_from_json(json.loads(line))
    return kept
