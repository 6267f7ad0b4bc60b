"""Takes the snapshot. Git has the clean tracked files already; of the rest, small ones are copied and
large ones are hard-linked. Nothing is written into the user's repository.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from soloncode.errors import UsageError
from soloncode.state.snapshot import file_state, git_listing
from soloncode.state.snapshot.baseline import MOST_IGNORED_FILES, Baseline
from soloncode.state.snapshot.file_state import Entry, Files, Stamp
from soloncode.state.snapshot.folder import SnapshotFolder
from soloncode.state.snapshot.objects import ObjectStore
from soloncode.state.snapshot.walk import Listing, is_in, our_state
from soloncode.workspace.files import open_privately
from soloncode.workspace.git import GitError, own_folders


class _Allowance(NamedTuple):
    """How much is copied. A link is free, but does not outlast a write in place."""

    each: int
    in_all: int


_FOR_WORK = _Allowance(file_state.FILE_CAP, 256 << 20)
_FOR_IGNORED = _Allowance(8 << 20, 32 << 20)
_FOR_GIT_DATA = _Allowance(1 << 20, 32 << 20)  # git replaces its large files, and never rewrites them
_WHERE_LINKS_FAIL = 256 << 20
_SMALLEST_INDEX_ENTRY = 64  # bytes


def _most_tracked_files(root: str) -> int:
    with suppress(OSError, IndexError):
        return os.path.getsize(f"{own_folders(root)[0]}/index") // _SMALLEST_INDEX_ENTRY
    return 0


class Taker:
    """`trouble` is told why the snapshot is incomplete. Once `stopped` is set, no more is saved."""

    def __init__(
        self, folder: SnapshotFolder, trouble: Callable[[str], None], stopped: threading.Event
    ) -> None:
        self._folder = folder
        self._trouble = trouble
        self._stopped = stopped
        self._spare_room = _WHERE_LINKS_FAIL
        self._links = 0
        self._listed: dict[str, str | None] = {}
        self._repositories: list[str] = []

    def list_files(self) -> Listing:
        """We walk the project while git does."""
        project, secrets, walked = self._folder.project, self._folder.shell.secrets, list[Listing]()
        most_files = 2 * _most_tracked_files(project.root) + MOST_IGNORED_FILES
        walk = threading.Thread(
            target=lambda: walked.append(Listing(project, most_files, (), secrets)), daemon=True
        )
        with suppress(UsageError):  # the first command reports it
            self._folder.shell.wait_until_ready()  # or the walk would hold that up, and so git's start
        walk.start()
        if project.is_git:
            self._ask_git("")
        walk.join()
        (listing,) = walked
        for repository in filter(None, listing.repositories):
            self._ask_git(repository)
        return listing

    def save(self, listing: Listing, since: int, is_alone: bool) -> Baseline:
        folder, listed, files = self._folder, self._listed, listing.files
        beyond_the_walk = self._add_what_the_walk_passed(files)
        blobs = {
            name: blob for name, stamp in files.items() if (blob := listed.get(name)) and stamp.ctime < since
        }
        others = {name: stamp for name, stamp in files.items() if name not in blobs}
        ignored = {
            name for name in others if name not in listed and name.startswith(tuple(self._repositories))
        }
        homes = {each: self._git_home(each) for each in listing.repositories}
        objects = ObjectStore(folder.project)
        objects.update(listing.git_folders, is_alone, self._stopped)
        saved: Files = {}
        try:
            with open(f"{folder.path}/bundle", "wb", opener=open_privately) as bundle:
                saved |= self._save(listing.git_files, _FOR_GIT_DATA, bundle)
                saved |= self._save(
                    {name: others[name] for name in others.keys() - ignored}, _FOR_WORK, bundle
                )
                saved |= self._save({name: others[name] for name in ignored}, _FOR_IGNORED, bundle)
        except OSError as error:
            saved = {name: entry for name, entry in saved.items() if entry and entry.offset is None}
            self._trouble(error.strerror or str(error))
        return Baseline(
            folder,
            since,
            files,
            blobs,
            saved,
            ignored=ignored,
            folders=listing.folders,
            built=listing.built,
            unlisted=listing.unlisted,
            beyond_the_walk=beyond_the_walk,
            repositories=listing.repositories,
            git_files=listing.git_files,
            git_homes={repository: home for repository, home in homes.items() if home},
            objects=objects.times,
            unkept_objects=objects.unkept,
        )

    def _ask_git(self, repository: str) -> None:
        try:
            self._listed |= git_listing.blobs(self._folder, repository)
            self._repositories.append(repository)
        except GitError as error:
            if not repository:  # a nested one that git cannot read is saved as plain files
                self._trouble(str(error))

    def _git_home(self, repository: str) -> list[str]:
        root = self._folder.project.root + "/"
        return [path.removeprefix(root) for path in own_folders(root + repository)]

    def _add_what_the_walk_passed(self, files: dict[str, Stamp]) -> list[str]:
        added, ours = [], {our_state(self._folder.project)}
        for name in self._listed.keys() - files.keys():
            if not is_in(name, ours) and (stamp := file_state.look(self._folder.in_project(name))):
                files[name] = stamp
                added.append(name)
        return added

    def _save(self, stamps: dict[str, Stamp], allowance: _Allowance, bundle: BinaryIO) -> Files:
        saved: Files = {}
        room = allowance.in_all
        # Small ones first: they are the likeliest to be someone's work.
        for name, stamp in sorted(stamps.items(), key=lambda item: item[1].size):
            if self._stopped.is_set():
                break
            path = self._folder.in_project(name)
            if stamp.size <= min(allowance.each, room):
                room -= stamp.size
                saved[name] = self._copy(path, stamp, bundle)
            elif linked := self._link(path, stamp):
                saved[name] = linked
            elif stamp.size <= self._spare_room:
                self._spare_room -= stamp.size
                saved[name] = self._copy(path, stamp, bundle)
        return saved

    def _copy(self, path: str, stamp: Stamp, bundle: BinaryIO) -> Entry:
        if (data := file_state.content(path, stamp)) is None:
            return Entry(stamp)
        stamp = stamp._replace(size=len(data))
        if self._folder.stand_ins.hide(data) != data:
            return Entry(stamp, copy=self._folder.save_copy(data))
        offset = bundle.tell()
        bundle.write(data)
        return Entry(stamp, offset=offset)

    def _link(self, path: str, stamp: Stamp) -> Entry | None:
        self._links += 1
        with suppress(OSError):  # it is on another file system, or another user's
            os.link(path, f"{self._folder.path}/link-{self._links}", follow_symlinks=False)
            return Entry(stamp, link=f"link-{self._links}")
        return None
