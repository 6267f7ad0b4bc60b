"""A throwaway copy of the project, with some files as they were.

The work tree is never touched, so neither a crash nor a neighbouring run can lose anything.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from soloncode.agent.evidence.defining import Versions
from soloncode.agent.evidence.file_roles import CACHE_FOLDERS, DEPENDENCY_FOLDERS
from soloncode.workspace.files import remove, write_atomic
from soloncode.workspace.git import HOOK_VARIABLES, GitError
from soloncode.workspace.policy import within
from soloncode.workspace.shell import Shell

_LARGEST_COPIED = 32 << 20  # a larger file is linked
# A folder with one of these holds what was built from the real files, and may point back at them.
_SIGNS_OF_A_BUILD = ("CACHEDIR.TAG", "CMakeCache.txt")


@contextmanager
def copy_of_project(shell: Shell) -> Iterator[str]:
    """Gives the copy's root. Raises OSError or ValueError if it cannot be made."""
    root = shell.policy.root
    holder = f"{shell.policy.scratch}/copy-{os.urandom(4).hex()}"
    copy = f"{holder}/{os.path.basename(root)}"
    try:
        with suppress(GitError):  # some checks ask git, and must not reach the real index
            outside_hooks = dict.fromkeys(HOOK_VARIABLES)
            shell.git("clone", "--quiet", "--shared", "--no-checkout", root, copy, env=outside_hooks)
            shell.git("read-tree", "HEAD", cwd=copy, env=outside_hooks)
        shell.confined(lambda: _copy_folder(root, copy, shell.policy.scratch))
        yield copy
    finally:
        with suppress(OSError):
            remove(holder)


def put_back(shell: Shell, copy: str, versions: Versions) -> None:
    shell.confined(lambda: _put_back(copy, versions))


def _copy_folder(source: str, target: str, scratch: str) -> None:
    os.makedirs(target, exist_ok=True)
    for entry in os.scandir(source):
        copy = f"{target}/{entry.name}"
        if entry.name == ".git" or entry.name.endswith(".o") or entry.path == scratch:
            continue
        # A neighbouring run may remove a file meanwhile, and the sandbox may hide one.
        with suppress(FileNotFoundError, PermissionError):
            if entry.is_symlink():
                os.symlink(os.readlink(entry), copy)
            elif entry.name == "node_modules":
                _link_packages(entry.path, copy)
            elif entry.name in DEPENDENCY_FOLDERS or os.path.exists(f"{entry.path}/pyvenv.cfg"):
                os.symlink(entry.path, copy)
            elif entry.is_dir():
                is_built = any(os.path.exists(f"{entry.path}/{sign}") for sign in _SIGNS_OF_A_BUILD)
                if not is_built and entry.name not in CACHE_FOLDERS:
                    _copy_folder(entry.path, copy, scratch)
            elif entry.stat().st_size > _LARGEST_COPIED:
                os.symlink(entry.path, copy)
            elif entry.is_file():
                shutil.copy2(entry.path, copy)


def _link_packages(source: str, target: str) -> None:
    """A workspace's own packages are relative links here, which must lead into the copy."""
    os.mkdir(target)
    for entry in os.scandir(source):
        if entry.name.startswith("@") and not entry.is_symlink():
            _link_packages(entry.path, f"{target}/{entry.name}")
        else:
            os.symlink(os.readlink(entry) if entry.is_symlink() else entry.path, f"{target}/{entry.name}")


def _put_back(copy: str, versions: Versions) -> None:
    for name in sorted(versions, key=lambda name: versions[name] is not None):  # removals first
        path, version = f"{copy}/{name}", versions[name]
        if not within(os.path.realpath(os.path.dirname(path)), [copy]):
            raise ValueError(f"{name} is behind a link that leads out of the copy")
        remove(path)
        if version and stat.S_ISLNK(version.mode):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.symlink(os.fsdecode(version.content), path)
        elif version:
            write_atomic(path, version.content, stat.S_IMODE(version.mode))
