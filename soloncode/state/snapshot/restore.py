"""Putting back what a snapshot recorded, without losing anything that is there now."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from soloncode.state.snapshot import copies
from soloncode.state.snapshot.copies import Entry
from soloncode.state.snapshot.record import Files, Record
from soloncode.state.store import private
from soloncode.workspace.files import remove, write_atomic
from soloncode.workspace.git import GitError
from soloncode.workspace.secrets import Secrets

RESTORED, REMOVED, LEFT, FAILED = "restored", "removed", "left alone, edited since", "not restored"
_BATCH_BYTES = 64 << 20


def _batch(record: Record, files: Files) -> dict[str, bytes]:
    """Most of the files that come from git, in one call. `Record.content` fetches the rest one by one."""
    lines, room = {}, _BATCH_BYTES
    for name, before in files.items():
        if before and before.blob and before.size <= room and name == name.strip() and name.isprintable():
            lines[name] = os.fsencode(f"{before.blob} {name}\n")
            room -= before.size
    # Git's own header gives the size before filtering, so a random one divides the files.
    header = os.urandom(16).hex()
    with suppress(GitError, ValueError):  # the single calls will tell which file is at fault
        output = (
            record.shell.git("cat-file", "--filters", f"--batch={header}", input=b"".join(lines.values()))
            if lines
            else b""
        )
        parts = output.split(f"{header}\n".encode())[1:]
        return {name: part[:-1] for name, part in zip(lines, parts, strict=True)}
    return {}


def _with_old_line_ends(data: bytes, size: int) -> bytes:
    """Git counts a file as unchanged with either kind of line end. Its size tells which it had."""
    if len(data) == size:
        return data
    unix = data.replace(b"\r\n", b"\n")
    return next((form for form in (unix, unix.replace(b"\n", b"\r\n")) if len(form) == size), data)


@contextmanager
def _set_aside(path: str, target: str, secrets: Secrets) -> Iterator[None]:
    """The user may have edited a file while the run went on, and we cannot tell that from the run's work."""
    if entry := copies.look(path):
        private(os.path.dirname(target))
        remove(target)
        data = copies.content(path, entry)
        safe = data and copies.masked(data, secrets)
        # A link copies nothing and frees no block, which on some disks costs more than all the rest.
        if safe == data and stat.S_ISREG(entry.mode) and os.lstat(path).st_nlink == 1:
            with suppress(OSError):
                os.link(path, target)
        if not os.path.exists(target):
            if safe is None:
                shutil.copyfile(path, target)
            else:
                write_atomic(target, safe, 0o600)
    try:
        yield
    except OSError:
        if entry and copies.look(path):  # it is still in its place, and the link would share its edits
            remove(target)
        raise
    if entry:
        os.chmod(target, 0o600)


def _put_back(record: Record, name: str, before: Entry | None, data: bytes | None) -> str:
    path = record.path(name)
    if not copies.is_direct(os.path.dirname(path)):
        raise ValueError("a folder above it is a symlink now")
    if data is None:
        data = record.content(name, before) if before else b""
    with _set_aside(path, f"{record.folder}/displaced/{name}", record.shell.secrets):
        if before:
            _write(path, before, data)
            return RESTORED
        os.unlink(path)
    with suppress(OSError):  # stops at the first folder that holds something
        while not f"{record.project.cwd}/".startswith((path := os.path.dirname(path)) + "/"):
            os.rmdir(path)
    return REMOVED


def _write(path: str, before: Entry, data: bytes) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        for folder, _, _ in os.walk(path, topdown=False):
            os.rmdir(folder)
    if stat.S_ISLNK(before.mode):
        remove(path)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.symlink(os.fsdecode(data), path)
    else:
        write_atomic(path, _with_old_line_ends(data, before.size), stat.S_IMODE(before.mode))


def _stage(name: str, before: Entry | None) -> int:
    """New files go first, as one may stand where a folder was. Then the rules by which git filters."""
    return 0 if not before else 1 if os.path.basename(name) == ".gitattributes" else 2


def restore(record: Record) -> dict[str, tuple[str, str]]:
    """What became of each file, with a remark. Doing it twice does no harm."""
    changes = record.read("changes")
    after, report = changes.get("after", {}), {}
    for stage in range(3):
        files = {name: before for name, before in changes["files"].items() if _stage(name, before) == stage}
        fetched = _batch(record, files)
        for name, before in files.items():
            if copies.matches(record.path(name), before):
                continue
            if name not in after or after[name] != copies.fingerprint(record.path(name)):
                copy = before and before.copy
                report[name] = (LEFT, f"as it was before the run: {record.folder}/{copy}" if copy else "")
                continue
            try:
                done = _put_back(record, name, before, fetched.get(name))
                exact = not before or os.lstat(record.path(name)).st_size == before.size
                report[name] = (done, "" if exact else "as git checks it out, which is not byte for byte")
            except (OSError, ValueError, GitError) as error:
                report[name] = (FAILED, getattr(error, "strerror", None) or str(error))
    return report
