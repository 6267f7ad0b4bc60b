"""Writing a file so that no reader sees half of it, and keeping a folder within a size."""

import os
import stat
from contextlib import suppress


def write_atomic(path: str, data: bytes, mode: int | None = None) -> None:
    """Replaces `path` itself, even if it is a symlink, and makes missing parent folders.

    Without `mode`, an existing file keeps its mode and a new one follows the umask.
    """
    folder = os.path.dirname(path) or "."
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
        os.makedirs(folder, exist_ok=True)
    if mode is None and old:
        mode = stat.S_IMODE(old.st_mode)
    draft = os.path.join(folder, f".soloncode-{os.urandom(6).hex()}")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            if old:
                with suppress(PermissionError):  # only root may give a file away
                    os.fchown(descriptor, old.st_uid, old.st_gid)
            if mode is not None:
                os.fchmod(descriptor, mode)
        os.replace(draft, path)
    except BaseException:
        remove(draft)
        raise


def open_privately(path: str, flags: int) -> int:
    """An `opener` for a file that only the user may read."""
    return os.open(path, flags, 0o600)


def append_line(path: str, line: str) -> None:
    """In one write, so that lines from several processes do not mix."""
    descriptor = open_privately(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    try:
        os.write(descriptor, f"{line}\n".encode())
    finally:
        os.close(descriptor)


def remove(path: str) -> None:
    """Deletes a file, or a folder with all that it holds. Other runs may be deleting it too."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
        elif not os.listdir(path):
            os.rmdir(path)
        else:
            import shutil  # it brings in bz2 and lzma, which most runs can do without

            shutil.rmtree(path, onerror=_unless_gone)


def _unless_gone(_function: object, _path: str, failure: tuple[object, BaseException, object]) -> None:
    _, error, _ = failure
    if not isinstance(error, FileNotFoundError):
        raise error


def names_in(folder: str) -> list[str]:
    """A folder's entries, sorted, without the drafts of `write_atomic`. A missing folder has none."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def prune(folder: str, max_bytes: int) -> None:
    """Deletes the files with the oldest modification times until the rest fit."""
    files = []
    for name in names_in(folder):
        with suppress(FileNotFoundError):
            info = os.lstat(path := os.path.join(folder, name))
            files.append((info.st_mtime_ns, info.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        max_bytes -= size
        if max_bytes < 0:
            remove(path)
