"""What the work tree held before a run changed it. Nothing is written into the user's repository.

Git already has the content of clean tracked files, so only the others are copied. When the run ends,
the record shrinks to the files that changed.
"""

import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from soloncode.events import Events
from soloncode.state import journal
from soloncode.state.snapshot import copies
from soloncode.state.snapshot.copies import Entry
from soloncode.state.store import check_version, private, project_folder, stored
from soloncode.workspace.files import names_in, remove, write_atomic
from soloncode.workspace.git import GitError
from soloncode.workspace.project import Project, home
from soloncode.workspace.shell import Shell

VERSION = 1
TOTAL_CAP = 256 << 20

Files = dict[str, Entry | None]  # by path from the root; None for a file that did not exist


class Record:
    """One run's snapshot: a folder named after its time, which holds a few JSON files and the copies.

    While the run lasts there are `tree` (what git lists) and `kept` (what else the file tools touched).
    `changes` replaces both, and `rewound` marks the end of its use.
    """

    def __init__(self, project: Project, folder: str, shell: Shell) -> None:
        self.project = project
        self.folder = folder
        self.shell = shell
        self.time = int(os.path.basename(folder)) / 1e9

    def path(self, name: str) -> str:
        return f"{self.project.root}/{name}"

    def has(self, part: str) -> bool:
        return os.path.exists(f"{self.folder}/{part}.json")

    def write(self, part: str, **data: Any) -> None:
        write_atomic(f"{self.folder}/{part}.json", json.dumps({"version": VERSION, **data}).encode(), 0o600)

    def read(self, part: str) -> dict[str, Any]:
        try:
            with open(path := f"{self.folder}/{part}.json", "rb") as file:
                data: dict[str, Any] = json.load(file)
        except (FileNotFoundError, ValueError):  # never written, or emptied by a power cut
            return {"files": {}}
        check_version(data["version"], VERSION, path)
        data["files"] = {name: entry and Entry(*entry) for name, entry in data["files"].items()}
        return data

    def _git(self, *words: str) -> list[str]:
        return os.fsdecode(self.shell.git(*words)).split("\0")[:-1]

    def _git_files(self, *options: str) -> list[str]:
        return self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard", *options)

    @cached_property
    def _state(self) -> str:
        state = os.path.realpath(home())
        return f"{state}/" if state.startswith(self.project.root + "/") else f"{state}/projects/"

    def is_ours(self, name: str) -> bool:
        """Our own state is no part of the work tree, even if SOLONCODE_HOME lies inside it."""
        return self.path(name).startswith(self._state)

    def _filtered(self) -> list[str]:
        """The files of which git may hold only a part: a clean filter can strip a notebook's output."""
        try:
            keys = self._git("config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$")
        except GitError:  # there are none
            return []
        if all(key.startswith("filter.lfs.") for key in keys):
            return []
        return self._git("ls-files", "-z", ":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)")

    def blobs(self) -> dict[str, str | None]:
        """Every file that git does not ignore, with its blob if the file is the same as in the index."""
        found: dict[str, str | None] = {}
        for line in self._git_files("--stage", "--modified", "-v"):
            if line[0] == "?":
                if not self.is_ours(line[2:]):
                    found[line[2:]] = None
                continue
            facts, name = line.split("\t", 1)
            tag, mode, blob, _ = facts.split()
            # Any tag but H means modified, unmerged, or a file that git was told not to check.
            found[name] = blob if tag == "H" and mode.startswith("100") and name not in found else None
        return found | dict.fromkeys(self._filtered())

    def content(self, name: str, before: Entry) -> bytes:
        if before.copy:
            return copies.load(self.folder, before.copy, self.shell.secrets)
        if not before.blob:
            raise ValueError("it was too large for the snapshot, or could not be copied")
        return self.shell.git("cat-file", "--filters", f"--path={name}", before.blob)

    def compare(self, tree: Files | None, kept: Files, since: int) -> Files:
        """The files that differ now, each as it was. `since` is the file system's time of the snapshot."""
        before = {**(tree or {}), **kept}
        if tree is not None:
            inodes = {entry.inode for entry in tree.values() if entry and (entry.blob or entry.copy)}
            with suppress(GitError):  # the run may have broken the repository; the rest still counts
                for name in set(self._git_files()).difference(tree):
                    first = kept[name] if name in kept else copies.glance(self.path(name))
                    if not first or self.is_ours(name):
                        continue
                    # An old file that was ignored is not the run's to remove: it may be the only copy.
                    born = first.ctime if name in kept else copies.birth(self.path(name)) or first.ctime
                    if born >= since or first.inode in inodes:
                        before[name] = None
        changed = {}
        is_direct = cache(copies.is_direct)
        for name, entry in before.items():
            now = copies.glance(path := self.path(name))
            if not is_direct(path.rpartition("/")[0]):  # its folder moved, and a symlink took its place
                now = None
            # Within one tick of the clock, equal times prove nothing.
            if entry and now and now.stamp == entry.stamp and entry.ctime < since:
                continue
            if not copies.matches(path, entry):
                changed[name] = entry
        return changed

    def shrink(self, changed: Files, until: float = float("inf")) -> None:
        """Keeps what /rewind needs. A file touched after `until` gets no fingerprint, so it is left alone."""
        if not changed:
            remove(self.folder)
            with suppress(OSError):
                os.rmdir(os.path.dirname(self.folder))
            return
        after = {
            name: copies.fingerprint(self.path(name))
            for name in changed
            if not (now := copies.look(self.path(name))) or now.ctime <= until * 1e9
        }
        self.write("changes", files=changed, after=after)
        wanted = {"changes.json", *(entry.copy for entry in changed.values() if entry)}
        for name in set(names_in(self.folder)) - wanted:
            remove(f"{self.folder}/{name}")

    def settle(self, runs: list[journal.Run]) -> None:
        """Does for a run that crashed what it would have done at its end."""
        if self.has("changes"):
            return
        tree = self.read("tree")
        listed = tree["files"] if tree.get("listed") else None
        changed = self.compare(listed, self.read("kept")["files"], tree.get("since", 0))
        self.shrink(changed, max((run.last_write for run in runs if run.start.time <= self.time), default=0))


def records(project: Project, session_id: str, shell: Shell) -> list[Record]:
    """A session's snapshots, oldest first."""
    folder = stored(project, "snapshots", session_id)
    return [Record(project, f"{folder}/{name}", shell) for name in names_in(folder) if name.isdecimal()]


class Snapshot:
    """A running task's side of a record. Trouble with it is worth a notice, never the run."""

    def __init__(
        self,
        project: Project,
        session_id: str,
        shell: Shell,
        events: Events,
        resume: bool = False,
    ) -> None:
        self.needed = False
        self._project = project
        self._session_id = session_id
        self._shell = shell
        self._resume = resume
        self._notice: Callable[[str], None] | None = events.notice
        self._taking = threading.RLock()
        self._writing = threading.Lock()  # held briefly, so that `finish` can stop a take between two files
        self._record: Record | None = None
        self._taken = self._closed = False
        self._since = 0
        self._tree: Files | None = None
        self._kept: Files = {}
        self._room = TOTAL_CAP

    def take(self) -> None:
        with self._taking:
            if self._record:
                return
            folder = f"{project_folder(self._project)}/snapshots/{self._session_id}/{time.time_ns()}"
            self._record = record = Record(self._project, folder, self._shell)
            self._since = time.time_ns()
            self._store(lambda: self._begin(record))
            try:
                self._tree = self._list(record) if self._project.is_git else None
            except GitError as error:
                self._warn(str(error))
            tree = self._tree
            self._store(
                lambda: record.write("tree", since=self._since, listed=tree is not None, files=tree or {})
            )
            self._taken = True

    def _begin(self, record: Record) -> None:
        if self._resume:  # before this run's changes mix with those of the one that crashed
            for earlier in records(self._project, self._session_id, self._shell):
                earlier.settle(journal.runs(self._project, self._session_id))
        # Files are stamped by a coarser clock than ours, so ask that one.
        self._since = os.stat(private(record.folder)).st_ctime_ns

    def _list(self, record: Record) -> Files:
        tree: Files = {}
        to_copy = []
        for name, blob in record.blobs().items():
            if not (entry := copies.glance(record.path(name))):
                continue
            if blob and entry.ctime < self._since:
                tree[name] = Entry(*entry[:5], blob)
            else:
                to_copy.append((entry.size, name))
        for _, name in sorted(to_copy):  # small ones first: they are the likeliest to be someone's work
            if not self._closed:
                tree[name] = self._copy(record, name)
        return tree

    def _copy(self, record: Record, name: str) -> Entry | None:
        entry = copies.look(path := record.path(name))
        if not entry or entry.size > self._room or (data := copies.content(path, entry)) is None:
            return entry
        self._room -= len(data)
        return entry._replace(copy=self._store(lambda: copies.save(record.folder, data, self._shell.secrets)))

    def _store(self, write: Callable[[], Any]) -> Any:
        with self._writing:
            try:
                return None if self._closed else write()
            except OSError as error:
                self._warn(error.strerror or str(error))

    def _warn(self, why: str) -> None:
        notice, self._notice = self._notice, None
        if notice:
            notice(f"the snapshot is incomplete, so /rewind may miss files: {why}")

    def keep(self, real_path: str) -> None:
        """Adds a file that git does not list: an ignored one, or any in a project without git."""
        self.needed = True
        with self._taking:
            self.take()
            name = real_path.removeprefix(self._project.root + "/")
            record = self._record
            if record and name != real_path and name not in self._kept and name not in (self._tree or ()):
                self._room = max(self._room, copies.FILE_CAP)  # this file is certain to change
                self._kept[name] = self._copy(record, name)
                self._store(lambda: record.write("kept", files=self._kept))

    @property
    def folder(self) -> str:
        """Where the snapshot is kept, once it is taken."""
        assert self._record
        return self._record.folder

    def changed_so_far(self) -> list[str]:
        """The files that differ from the snapshot now, by their paths from the project's root."""
        if not (self._record and self._taken):
            return []
        return sorted(self._record.compare(self._tree, self._kept, self._since))

    def original(self, name: str) -> bytes | None:
        """What a file held when the run began, or None if it did not exist. ValueError if that is lost."""
        before = {**(self._tree or {}), **self._kept}.get(name)
        return self._record.content(name, before) if self._record and before else None

    def finish(self) -> list[str]:
        """The files that the run changed."""
        record, changed = self._record, {}
        if record and self.needed and self._taken:
            changed = record.compare(self._tree, self._kept, self._since)
        with self._writing:
            self._closed = True
            try:
                if self._record:
                    self._record.shrink(changed)
            except OSError as error:
                self._warn(error.strerror or str(error))
            self._notice = None  # an unneeded take may yet trip over the end of the run
        return sorted(changed)
