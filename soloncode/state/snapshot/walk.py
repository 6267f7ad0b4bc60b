"""Lists a project's files with their stamps, without git and without what a build makes again."""

import os
import stat
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from soloncode.state.snapshot.file_state import Stamp, stamp_of
from soloncode.workspace import build_output
from soloncode.workspace.git import git_folders
from soloncode.workspace.project import Project, home
from soloncode.workspace.secret_names import credential_files
from soloncode.workspace.secrets import Secrets


def is_in(name: str, folders: Collection[str]) -> bool:
    """Whether the name is one of these, or lies under one."""
    while name and name not in folders:
        name = name.rpartition("/")[0]
    return bool(name)


def our_state(project: Project) -> str:
    """The name of our own folder, which is no part of the work tree even if SOLONCODE_HOME lies inside it."""
    state = os.path.realpath(home())
    if not state.startswith(project.root + "/"):
        state += "/projects"
    return state.removeprefix(project.root + "/")


class Listing:
    """Names are paths from the root, but for those in a git folder outside it, which are absolute."""

    def __init__(
        self,
        project: Project,
        most_files: int,
        unlisted: Collection[str] = (),
        secrets: Secrets | None = None,
    ) -> None:
        """Given `secrets`, it spares them a walk of their own."""
        self.files: dict[str, Stamp] = {}
        self.folders: dict[str, int] = {}  # with their modes
        self.built: set[str] = set()  # files and folders that were passed over
        self.unlisted = set(unlisted)  # folders past `most_files`, and those that cannot be read
        self.repositories: list[str] = []  # the folders that hold a `.git`, each with its slash
        self.git_files: dict[str, Stamp] = {}  # all but the objects
        self.git_folders: list[str] = []  # those of submodules and linked worktrees too
        self._credential_files: list[str] = []
        self._guessed: list[str] = []  # those of `built` that may hold sources
        self._secrets = secrets
        self._project = project
        self._room = most_files
        self._ours = our_state(project)
        self._queue = deque([""])
        while self._queue:
            folder = self._queue.popleft()
            try:
                with self._entries(folder) as entries:
                    self._list_folder(folder, entries)
            except OSError:
                self.unlisted.add(folder)
        if secrets:
            unsearched = [os.path.join(project.root, name) for name in (*self._guessed, *self.unlisted)]
            secrets.take_over_search(self._credential_files, unsearched)
        for folder in git_folders(project.root):
            if not folder.startswith(project.root + "/"):
                self._list_git_data(folder)
            elif folder.removeprefix(project.root + "/") not in self.git_folders:
                self.git_folders.append(folder.removeprefix(project.root + "/"))

    @contextmanager
    def _entries(self, folder: str) -> Iterator[dict[str, os.DirEntry[str]]]:
        """With the folder open, the kernel need not follow each file's whole path."""
        descriptor = os.open(os.path.join(self._project.root, folder), os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as entries:
                yield {entry.name: entry for entry in entries}
        finally:
            os.close(descriptor)

    def _list_folder(self, folder: str, entries: dict[str, os.DirEntry[str]]) -> None:
        prefix = folder and folder + "/"
        if ".git" in entries:
            self.repositories.append(prefix)
            if entries[".git"].is_dir(follow_symlinks=False):
                self._list_git_data(prefix + entries.pop(".git").name)
        if folder and build_output.holds_built_files(entries):
            self.built.add(folder)
        elif folder and len(entries) > self._room:
            self.unlisted.add(folder)
        else:
            self._room -= len(entries)
            self._add(prefix, entries)
            if self._secrets:
                self._credential_files += credential_files(f"{self._project.root}/{folder}", entries)

    def _add(self, prefix: str, entries: dict[str, os.DirEntry[str]]) -> None:
        """This loop runs for every file of the project, twice a run."""
        for base, entry in entries.items():
            try:
                stamp = stamp_of(entry.stat(follow_symlinks=False))
            except OSError:
                continue
            kind = stat.S_IFMT(stamp.mode)
            if kind == stat.S_IFDIR:
                self._add_folder(prefix + base, stamp.mode, entries)
            elif base.endswith(build_output.FILE_ENDINGS):
                self.built.add(prefix + base)
            elif kind == stat.S_IFREG or kind == stat.S_IFLNK:
                self.files[prefix + base] = stamp

    def _add_folder(self, name: str, mode: int, siblings: Collection[str]) -> None:
        if build_output.is_built_folder(os.path.basename(name), siblings):
            self.built.add(name)
        elif self._project.is_git and build_output.may_be_built_folder(os.path.basename(name), siblings):
            self.built.add(name)  # git tells us of any sources in it
            self._guessed.append(name)
        elif name != self._ours:
            self.folders[name] = stat.S_IMODE(mode)
            if name not in self.unlisted:
                self._queue.append(name)

    def _list_git_data(self, top: str) -> None:
        folders = [top]
        while folders:
            with suppress(OSError), self._entries(folder := folders.pop()) as entries:
                is_git_folder = "HEAD" in entries and not {"config", "commondir", "objects"}.isdisjoint(
                    entries
                )
                if is_git_folder or folder == top:
                    self.git_folders.append(folder)
                    entries.pop("objects", None)
                    entries.pop("lfs", None)
                for base, entry in entries.items():
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(f"{folder}/{base}")
                    elif not base.endswith(".lock") and (entry.is_symlink() or entry.is_file()):
                        self.git_files[f"{folder}/{base}"] = stamp_of(entry.stat(follow_symlinks=False))
