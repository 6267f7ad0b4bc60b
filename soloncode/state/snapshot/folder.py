"""The folder of one run's snapshot, named after its time: a few JSON parts, and the saved files.

| Part | Holds |
|---|---|
| `tree.json`, `stamps`, `bundle` | while the run lasts: every file's stamp, and the copies in one file |
| `kept.jsonl` | while the run lasts: the files that `edit` and `write` touched |
| `changes.json` | afterwards: only what changed, each copy in a file that is named by its digest |
| `rewound.json` | marks the end of its use |

Format 1 wrote an entry as a list, had `kept.json`, and knew only the files that git lists.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from soloncode.state.snapshot import file_state
from soloncode.state.snapshot.file_state import Entry, Files, Stamp
from soloncode.state.snapshot.stand_ins import StandIns
from soloncode.state.store import check_version, stored
from soloncode.workspace.files import names_in, remove, write_atomic
from soloncode.workspace.git import HOOK_VARIABLES
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell

VERSION = 2
_FIELDS_OF_FORMAT_1 = ("mode", "size", "mtime", "ctime", "inode", "blob", "copy")


class Lost(ValueError):
    """A file's earlier content is gone for good."""


class SnapshotFolder:
    def __init__(self, project: Project, path: str, shell: Shell) -> None:
        self.project = project
        self.path = path
        self.shell = shell
        self.session_id = os.path.basename(os.path.dirname(path))
        self.id = f"{self.session_id}/{os.path.basename(path)}"
        self.time = int(os.path.basename(path)) / 1e9

    @cached_property
    def stand_ins(self) -> StandIns:
        return StandIns(self.shell.secrets)

    def in_project(self, name: str) -> str:
        """A file's path. The name of one in a git folder outside the project is its path already."""
        return os.path.join(self.project.root, name)

    def git(self, *words: str, repository: str = "", input: bytes | None = None) -> bytes:
        """`repository` is the path from the root to a submodule or a nested repository, with its slash."""
        cwd = self.in_project(repository)
        return self.shell.git(*words, cwd=cwd, input=input, env=dict.fromkeys(HOOK_VARIABLES))

    def has(self, part: str) -> bool:
        return os.path.exists(f"{self.path}/{part}.json")

    def write(self, part: str, **data: Any) -> None:
        write_atomic(
            f"{self.path}/{part}.json",
            json.dumps({"version": VERSION, **data}, check_circular=False).encode(),
            0o600,
        )

    def read(self, part: str) -> dict[str, Any]:
        try:
            with open(path := f"{self.path}/{part}.json", "rb") as file:
                data: dict[str, Any] = json.load(file)
        except (FileNotFoundError, ValueError):  # never written, or emptied by a power cut
            return {}
        if data["version"] != 1:
            check_version(data["version"], VERSION, path)
        return data

    def save_copy(self, data: bytes) -> str:
        name = file_state.digest(data)
        write_atomic(f"{self.path}/{name}", self.stand_ins.hide(data), 0o600)
        return name

    def saved_content(self, entry: Entry) -> bytes:
        """What a file held, for one that git does not have."""
        if entry.offset is not None:
            with open(f"{self.path}/bundle", "rb") as file:
                file.seek(entry.offset)
                return file.read(entry.stamp.size)
        if entry.copy:
            with open(f"{self.path}/{entry.copy}", "rb") as file:
                data = self.stand_ins.reveal(file.read())
            if file_state.digest(data) != entry.copy:
                raise ValueError("its copy is damaged, or it held a secret that has another value now")
            return data
        with open(self.linked_path(entry), "rb") as file:
            return file.read()

    def linked_path(self, entry: Entry) -> str:
        if not entry.link:
            raise Lost("it was too large for the snapshot, or could not be copied")
        if not self.is_link_intact(entry):
            raise Lost("it was too large to copy, and was overwritten in place")
        return f"{self.path}/{entry.link}"

    def is_link_intact(self, entry: Entry) -> bool:
        with suppress(OSError):
            now = file_state.stamp_of(os.lstat(f"{self.path}/{entry.link}"))
            return file_state.is_unwritten(entry.stamp, now)
        return False

    def matches(self, name: str, before: Entry | None) -> bool:
        """Whether the file has the mode and content of `before`, whatever its times say."""
        now = file_state.look(path := self.in_project(name))
        if not now or not before:
            return not now and not before
        if (now.mode, now.size) != (before.stamp.mode, before.stamp.size):
            return False
        if before.link or not before.has_content or (data := file_state.content(path, now)) is None:
            return now.mtime == before.stamp.mtime
        if before.blob:
            return file_state.is_blob(data, before.blob)
        if before.copy:
            return file_state.digest(data) == before.copy
        return data == self.saved_content(before)

    def keep_only(self, wanted: Iterable[str]) -> None:
        for name in set(names_in(self.path)).difference(wanted):
            remove(f"{self.path}/{name}")

    def delete(self) -> None:
        self.keep_only([])
        remove(self.path)
        with suppress(OSError):  # the session has other snapshots
            os.rmdir(os.path.dirname(self.path))


def snapshots_of(project: Project, session_id: str, shell: Shell) -> list[SnapshotFolder]:
    """Oldest first."""
    folder = stored(project, "snapshots", session_id)
    names = filter(str.isdecimal, names_in(folder))
    return [SnapshotFolder(project, f"{folder}/{name}", shell) for name in names]


def files_to_json(files: Files) -> dict[str, Any]:
    return {name: entry and entry.stamp._asdict() | _place(entry) for name, entry in files.items()}


def _place(entry: Entry) -> dict[str, Any]:
    return {
        field: value for field, value in entry._asdict().items() if field != "stamp" and value is not None
    }


def files_from_json(data: dict[str, Any]) -> Files:
    return {name: fields and _entry(fields) for name, fields in data.items()}


def _entry(fields: dict[str, Any] | list[Any]) -> Entry:
    if isinstance(fields, list):
        fields = dict(zip(_FIELDS_OF_FORMAT_1, fields, strict=True))
    stamp = Stamp(**{field: fields[field] for field in Stamp._fields})
    return Entry(stamp, **{field: value for field, value in fields.items() if field not in Stamp._fields})
