"""The masked text of a run's files before and after, whichever tool changed them, for showing diffs."""

import os
import stat
from contextlib import suppress
from typing import NamedTuple

from soloncode.state.snapshot import file_state
from soloncode.state.snapshot.changes import earlier_content, read_changes
from soloncode.state.snapshot.folder import SnapshotFolder, snapshots_of
from soloncode.workspace.git import GitError
from soloncode.workspace.project import Project
from soloncode.workspace.secret_names import is_credential_file
from soloncode.workspace.shell import Shell

_MOST_FILES = 50
_LARGEST_FILE = 200_000


class Versions(NamedTuple):
    before: str
    after: str


def store_results(folder: SnapshotFolder, names: list[str]) -> None:
    """The text of the first small files as the run left them; a deleted file's is empty."""
    texts = {}
    for name in names[:_MOST_FILES]:
        stamp = file_state.look(path := folder.in_project(name))
        if is_credential_file(os.path.basename(name)):
            continue
        if not stamp:
            texts[name] = ""
        elif stat.S_ISREG(stamp.mode) and stamp.size <= _LARGEST_FILE:
            data = file_state.content(path, stamp)
            if data is not None and b"\0" not in data:
                texts[name] = folder.shell.secrets.mask(data.decode(errors="replace"))
    folder.write("results", texts=texts)


def versions_of(
    project: Project, session_id: str, began: float, ended: float, shell: Shell
) -> dict[str, Versions]:
    """By file, for the run that lasted from `began` to `ended`. Empty once its snapshot is gone."""
    shell.secrets.search_project()
    versions = {}
    for folder in snapshots_of(project, session_id, shell):
        if not began <= folder.time <= ended:
            continue
        changes = read_changes(folder)
        for name, text in folder.read("results").get("texts", {}).items():
            with suppress(GitError, OSError, ValueError, KeyError):
                before = changes.files[name]
                if before and before.stamp.size > _LARGEST_FILE:
                    continue
                data = earlier_content(folder, name, before, changes.repositories) if before else b""
                if b"\0" not in data:
                    versions[name] = Versions(shell.secrets.mask(data.decode(errors="replace")), text)
    return versions
