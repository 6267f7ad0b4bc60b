"""Putting back what a snapshot recorded, without losing anything that is there now."""

import os
import shutil
import stat
from contextlib import suppress

from soloncode.state import copies
from soloncode.state.copies import Entry
from soloncode.state.snapshot import Record
from soloncode.state.store import private
from soloncode.workspace.files import remove, write_atomic
from soloncode.workspace.git import GitError, git

RESTORED, REMOVED, LEFT, FAILED = "restored", "removed", "left alone, edited since", "not restored"


def _original(record: Record, name: str, before: Entry) -> bytes:
    if before.copy:
        return copies.load(record.folder, before.copy)
    if not (blob := before.blob):
        raise ValueError("it was too large for the snapshot, or could not be copied")
    # Filters (line ends, LFS) are programs that the project names, so they stay in the sandbox.
    data: bytes = record.confined(
        lambda: git("cat-file", "--filters", f"--path={name}", blob, cwd=record.project.root)
    )
    return data


def _set_aside(path: str, target: str) -> None:
    """The user may have edited a file while the run went on, and we cannot tell that from the run's work."""
    if not (entry := copies.look(path)):
        return
    private(os.path.dirname(target))
    if (data := copies.content(path, entry)) is None:
        shutil.copyfile(path, target)
    else:
        write_atomic(target, copies.masked(data), 0o600)


def _put_back(record: Record, name: str, before: Entry | None) -> str:
    path = record.path(name)
    if not copies.is_direct(path):
        raise ValueError("a folder above it is a symlink now")
    data = _original(record, name, before) if before else b""
    _set_aside(path, f"{record.folder}/displaced/{name}")
    if not before:
        os.unlink(path)
        with suppress(OSError):  # stops at the first folder that holds something
            while not f"{record.project.cwd}/".startswith((path := os.path.dirname(path)) + "/"):
                os.rmdir(path)
        return REMOVED
    if os.path.isdir(path) and not os.path.islink(path):
        os.rmdir(path)
    if stat.S_ISLNK(before.mode):
        remove(path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.symlink(os.fsdecode(data), path)
    else:
        write_atomic(path, data, stat.S_IMODE(before.mode))
    return RESTORED


def restore(record: Record) -> dict[str, tuple[str, str]]:
    """What became of each file, with a remark. Doing it twice does no harm."""
    changes = record.read("changes")
    files, after = changes["files"], changes.get("after", {})
    report = {}
    # New files go first: one may stand where an old folder was, or the other way round.
    for name in sorted(files, key=lambda name: files[name] is not None):
        if copies.matches(record.path(name), files[name]):
            continue
        if name not in after or after[name] != copies.fingerprint(record.path(name)):
            copy = (before := files[name]) and before.copy
            report[name] = (LEFT, f"as it was before the run: {record.folder}/{copy}" if copy else "")
            continue
        try:
            report[name] = (_put_back(record, name, files[name]), "")
        except (OSError, ValueError, GitError) as error:
            report[name] = (FAILED, getattr(error, "strerror", None) or str(error))
    return report
