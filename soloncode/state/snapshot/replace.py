"""Replaces or removes one file of the project, so that nothing is lost and a kill leaves nothing behind."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from soloncode.state.snapshot import file_state
from soloncode.state.snapshot.file_state import Stamp
from soloncode.state.snapshot.folder import SnapshotFolder
from soloncode.state.store import private
from soloncode.workspace.files import open_privately, remove, write_atomic

_DRAFT = ".soloncode-rewind"


def displaced_path(folder: SnapshotFolder, name: str) -> str:
    return f"{folder.path}/displaced/{name}"


@contextmanager
def setting_aside(folder: SnapshotFolder, name: str) -> Iterator[None]:
    """The user may have edited a file while the run went on, and we cannot tell that from the run's work."""
    path, target = folder.in_project(name), displaced_path(folder, name)
    if stamp := file_state.look(path):
        private(os.path.dirname(target))
        remove(target)
        data = file_state.content(path, stamp)
        safe = data and folder.stand_ins.hide(data)
        # A link copies nothing and frees no block, which on some disks costs more than all the rest.
        if safe == data and stat.S_ISREG(stamp.mode) and os.lstat(path).st_nlink == 1:
            with suppress(OSError):
                os.link(path, target)
        if not os.path.exists(target):
            if safe is None:
                shutil.copyfile(path, target)
            else:
                write_atomic(target, safe, 0o600)
    try:
        yield
    except BaseException:
        now = file_state.look(path)
        if (
            stamp and now and now.inode == stamp.inode
        ):  # still in its place, so the link would share its edits
            remove(target)
        raise
    if stamp:
        os.chmod(target, 0o600)


def write(path: str, before: Stamp, source: BinaryIO, keeps_time: bool = False) -> None:
    """A file gets a new time unless `keeps_time`, so that `make` sees that it changed."""
    if os.path.isdir(path) and not os.path.islink(path):
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if stat.S_ISLNK(before.mode):
        remove(path)
        os.symlink(os.fsdecode(source.read()), path)
        return
    with _taking_the_place_of(path) as file:
        shutil.copyfileobj(source, file)
        file.flush()
        with suppress(PermissionError):  # only root may give a file away
            owner = os.lstat(path if os.path.lexists(path) else os.path.dirname(path))
            os.fchown(file.fileno(), owner.st_uid, owner.st_gid)
        os.fchmod(file.fileno(), stat.S_IMODE(before.mode))
        if keeps_time:
            os.utime(file.fileno(), ns=(before.mtime, before.mtime))


@contextmanager
def _taking_the_place_of(path: str) -> Iterator[BinaryIO]:
    """On Linux the file has no name until it is whole. Elsewhere the next rewind reuses the draft's."""
    folder = os.path.dirname(path)
    try:
        descriptor = os.open(folder, os.O_WRONLY | getattr(os, "O_TMPFILE", 0), 0o600)
    except OSError:
        remove(draft := f"{folder}/{_DRAFT}")
        try:
            with open(draft, "xb", opener=open_privately) as file:
                yield file
            os.replace(draft, path)
        finally:
            remove(draft)
        return
    with open(descriptor, "wb") as file:
        yield file
        remove(path)
        # With a descriptor among its arguments, Python calls linkat, which can follow this symlink.
        os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
