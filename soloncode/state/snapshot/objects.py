"""Keeps git's objects through a run that deletes them, as hard links in one store for each project.

Git never rewrites an object, so a link is as good as a copy. The store outlasts the run, and each of its
folders carries the modification time of the original, so a later run links only what is new.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

from soloncode.state.store import private, project_folder
from soloncode.workspace.files import names_in, remove, write_atomic
from soloncode.workspace.project import Project

_LARGEST_COPY = 128 << 20  # where no link can be made
# A few small objects cost as little to copy, and a copy outlasts even a write in place.
_FEW, _SMALL = 200, 16 << 10
_CLOCK_TICK = 20_000_000  # nanoseconds


def _subfolders(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
    return []


def _object_folders(git_folder: str) -> Iterator[os.DirEntry[str]]:
    yield from _subfolders(f"{git_folder}/objects")
    for outer in _subfolders(f"{git_folder}/lfs/objects"):
        yield from _subfolders(outer.path)


def _flat(name: str) -> str:
    return "in-" + name.replace("%", "%25").replace("/", "%2F")


def link_or_copy(source: str, target: str, largest_copy: float = float("inf")) -> bool:
    """False if neither could be done."""
    try:
        os.link(source, target, follow_symlinks=False)
    except FileExistsError:
        pass
    except OSError:
        return _copy(source, target, largest_copy)
    return True


def _copy(source: str, target: str, largest: float) -> bool:
    with suppress(OSError), open(os.open(source, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if os.fstat(file.fileno()).st_size <= largest:
            write_atomic(target, file.read(), 0o600)
            return True
    return False


class ObjectStore:
    def __init__(self, project: Project) -> None:
        self.times: dict[str, int] = {}  # of the project's object folders, by name
        self.unkept: list[str] = []
        self._root = project.root
        self._store = f"{project_folder(project)}/objects"
        self._copies_left = _FEW

    def update(self, git_folders: Iterable[str], is_alone: bool, stopped: threading.Event) -> None:
        """What git has dropped is dropped here too, unless another run may yet need it."""
        for git_folder in git_folders:
            for folder in _object_folders(os.path.join(self._root, git_folder)):
                if stopped.is_set():
                    return
                name = folder.path.removeprefix(self._root + "/")
                try:
                    self.times[name] = folder.stat().st_mtime_ns
                    self._update_folder(name, is_alone)
                except OSError:
                    self.unkept.append(name)
        if is_alone:
            for gone in set(names_in(self._store)).difference(map(_flat, self.times)):
                with suppress(OSError):
                    remove(f"{self._store}/{gone}")

    def vanished(self, times: dict[str, int]) -> list[str]:
        """The objects that the project had at those times, and has no longer."""
        found: list[str] = []
        for name, mtime in times.items():
            folder = os.path.join(self._root, name)
            with suppress(OSError):
                if os.stat(folder).st_mtime_ns == mtime:
                    continue
            gone = set(names_in(f"{self._store}/{_flat(name)}")).difference(names_in(folder))
            found += [f"{name}/{each}" for each in gone]
        return found

    def hand_over(self, names: list[str], folder: str) -> None:
        """Gives a snapshot links of its own, each named by its place in the list."""
        for number, name in enumerate(names):
            parent, base = os.path.split(name)
            link_or_copy(f"{self._store}/{_flat(parent)}/{base}", f"{private(folder)}/{number}")

    def _update_folder(self, name: str, is_alone: bool) -> None:
        folder, mirror = os.path.join(self._root, name), f"{self._store}/{_flat(name)}"
        with suppress(FileNotFoundError):
            if os.stat(mirror).st_mtime_ns == self.times[name]:
                return
        os.utime(private(mirror))
        is_settled = self.times[name] + _CLOCK_TICK < os.stat(mirror).st_mtime_ns
        with os.scandir(folder) as entries:
            present = {entry.name for entry in entries if entry.is_file(follow_symlinks=False)}
        kept = set(names_in(mirror))
        failed = [each for each in present - kept if not self._keep(f"{folder}/{each}", f"{mirror}/{each}")]
        self.unkept += [f"{name}/{each}" for each in failed]
        if is_alone:
            for each in kept - present:
                remove(f"{mirror}/{each}")
        if is_settled and not failed and (is_alone or kept <= present):
            os.utime(mirror, ns=(self.times[name], self.times[name]))

    def _keep(self, source: str, target: str) -> bool:
        self._copies_left -= 1
        if self._copies_left >= 0 and _copy(source, target, _SMALL):
            return True
        is_on_a_server = "/lfs/objects/" in source
        return link_or_copy(source, target, 0 if is_on_a_server else _LARGEST_COPY)
