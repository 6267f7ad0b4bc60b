"""The private folder in which a project's sessions, snapshots, loops and caches are kept."""

import os
import zlib
from contextlib import suppress
from functools import cache

from soloncode.errors import UsageError
from soloncode.workspace.files import remove
from soloncode.workspace.project import Project, home

_temporary: list[str] = []


def stored(project: Project, *names: str) -> str:
    """A path in the project's lasting state. Nothing is created, so this is for readers."""
    root = os.fsencode(project.root)
    # Two checksums, because importing hashlib would cost every run 3 ms.
    digest = f"{zlib.crc32(root):08x}{zlib.adler32(root):08x}"
    return os.path.join(home(), "projects", f"{os.path.basename(project.root)[:40]}-{digest}", *names)


def private(folder: str) -> str:
    """Makes a folder, and each missing parent, that only the user can open."""
    if not os.path.isdir(folder):
        private(os.path.dirname(folder))
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
    return folder


@cache
def project_folder(project: Project) -> str:
    """Where this run writes: the lasting folder, or a temporary one if the home cannot be written."""
    with suppress(OSError):
        if os.access(folder := private(stored(project)), os.W_OK | os.X_OK) and os.path.isdir(folder):
            return folder
    import tempfile

    try:
        _temporary.append(tempfile.mkdtemp(prefix="soloncode-state-"))
    except OSError:
        return stored(project)  # nowhere to write: each writer goes on without its file
    return _temporary[-1]


def _subfolder(project: Project, name: str) -> str:
    folder = os.path.join(project_folder(project), name)
    with suppress(OSError):  # a full disk is reported by whoever writes there
        os.mkdir(folder, 0o700)
    return folder


def spill_folder(project: Project) -> str:
    return _subfolder(project, "spill")


def cache_folder(project: Project) -> str:
    return _subfolder(project, "cache")


def check_version(found: object, known: int, path: str) -> None:
    if found != known:
        raise UsageError(f"{path} has format {found}, and this release reads {known}; upgrade soloncode")


def cleanup() -> None:
    for folder in _temporary:
        with suppress(OSError):
            remove(folder)
