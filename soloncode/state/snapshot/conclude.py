"""Ends a snapshot: works out what the run changed, says what must be said, and keeps only that."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from soloncode.display import some_of
from soloncode.events import Events
from soloncode.state.snapshot import diffs, file_state
from soloncode.state.snapshot.baseline import Baseline, read_kept
from soloncode.state.snapshot.changes import Changes, earlier_content
from soloncode.state.snapshot.compare import compare, differing
from soloncode.state.snapshot.file_state import Entry, Files
from soloncode.state.snapshot.folder import SnapshotFolder
from soloncode.state.snapshot.marks import mend_marks
from soloncode.state.snapshot.objects import ObjectStore
from soloncode.state.snapshot.overlap import Overlap
from soloncode.state.snapshot.walk import Listing, is_in
from soloncode.text import one_line
from soloncode.workspace.steering import steers


class Conclusion:
    """A file touched after `until`, the last sign of life of a run that crashed, counts as the user's."""

    def __init__(
        self,
        baseline: Baseline,
        now: Listing,
        overlap: Overlap,
        events: Events,
        kept: Files,
        until: float = float("inf"),
    ) -> None:
        self._baseline, self._folder, self._now = baseline, baseline.folder, now
        self._overlap = overlap
        self._events = events
        self._kept = kept
        self._until = until
        self._objects = ObjectStore(self._folder.project)
        self.changes = self._with_git(self._in_the_work_tree())

    @property
    def names(self) -> list[str]:
        """For the result's `files_changed`."""
        changes = self.changes
        names = {*changes.files.keys() - changes.by_products, *changes.lost, *changes.destroyed}
        return sorted(name for name in names if not is_in(name.rpartition("/")[0], changes.destroyed))

    def announce(self) -> None:
        changes, folder = self.changes, self._folder
        if steering := [one_line(name) for name in sorted(changes.files) if steers(name)]:
            self._events.notice(f"changed files that steer later runs: {some_of(steering, 20)}", loud=True)
        lost = [name for name, entry in changes.files.items() if entry and not _can_come_back(folder, entry)]
        if lost := [one_line(name) for name in sorted([*lost, *changes.lost])]:
            self._events.notice(f"/rewind cannot bring back what these held: {some_of(lost, 20)}", loud=True)
        gone = list(changes.destroyed)
        for git in changes.git.values():
            gone += [ref for ref, move in git["refs"].items() if not move["after"]]
            gone += ["a stash"] if git["stashes"] else []
        if gone:
            self._events.notice(f"the run deleted {one_line(some_of(gone))}; /rewind brings that back")

    def store(self) -> bool:
        """False if the run changed nothing, and its snapshot is deleted."""
        changes, folder = self.changes, self._folder
        if not (self.names or changes.git or self._has_only_lost_objects()):
            folder.delete()
            return False
        files, git_files = self._unbundled(changes.files), self._unbundled(changes.git_files)
        after = {
            name: file_state.fingerprint(folder.in_project(name)) for name in filter(self._is_in_time, files)
        }
        self._objects.hand_over(changes.objects, f"{folder.path}/objects")
        diffs.store_results(folder, [name for name in self.names if name not in self._baseline.ignored])
        changes._replace(files=files, after=after, git_files=git_files).write(folder)
        saved = [entry.copy or entry.link for entry in (*files.values(), *git_files.values()) if entry]
        folder.keep_only(["changes.json", "results.json", "objects", *filter(None, saved)])
        return True

    def _is_in_time(self, name: str) -> bool:
        stamp = self._now.files.get(name) or self._now.git_files.get(name)
        return not stamp or stamp.ctime <= self._until * 1e9

    def _in_the_work_tree(self) -> Changes:
        baseline, folder = self._baseline, self._folder
        difference = compare(baseline, self._now, read_kept(folder) | self._kept)
        found = dict.fromkeys(difference.by_products) | difference.files
        sharers = {name: self._overlap.others_behind(name) for name in found}
        files = {name: before for name, before in found.items() if sharers[name] is not None}
        for name, before in difference.files.items():
            if name in files and self._is_in_time(name):
                earlier: Callable[[], bytes] = bytes
                if before:
                    earlier = partial(earlier_content, folder, name, before, baseline.repositories)
                mend_marks(name, folder.in_project(name), earlier, folder.shell.secrets, self._events)
        gone = [
            name for name in baseline.folders.keys() - self._now.folders.keys() if not self._is_folder(name)
        ]
        gone = [name for name in gone if self._overlap.others_behind(name) is not None]
        return Changes(
            files,
            by_products=[name for name in difference.by_products if name in files and not steers(name)],
            shared={name: others for name, others in sharers.items() if others},
            folders={name: baseline.folders[name] for name in gone},
            lost=sorted(baseline.unlisted.intersection(gone)),
            repositories=baseline.repositories,
        )

    def _is_folder(self, name: str) -> bool:
        return os.path.isdir(path := self._folder.in_project(name)) and not os.path.islink(path)

    def _with_git(self, changes: Changes) -> Changes:
        baseline, now = self._baseline, self._now
        objects = self._objects.vanished(baseline.objects)
        changed = differing(baseline, baseline.git_files, now.git_files).keys() | (
            now.git_files.keys() - baseline.git_files.keys()
        )
        if not (changed or objects) or self._overlap.only_others_ran_git():
            return changes
        from soloncode.state.snapshot.git_state import Repository

        destroyed: set[str] = set()
        git: dict[str, dict[str, Any]] = {}
        operation: list[str] = []
        for prefix, homes in sorted(baseline.git_homes.items()):
            if any(is_in(home, destroyed) for home in homes):
                continue
            repository = Repository(baseline, now, prefix)
            if folders := repository.destroyed_folders(has_lost_objects=bool(objects)):
                destroyed.update(folders)
                continue
            found = repository.changes(lambda name: name in changed and self._is_in_time(name))
            if not found.is_empty:
                git[prefix] = found.to_json()
                operation += repository.operation_files(found, changed)
        git_files = {name: baseline.entry(name) for name in changed if is_in(name, destroyed)}
        unkept = [name for name in baseline.unkept_objects if is_in(name, destroyed)]
        lost = [name for name in unkept if not os.path.exists(self._folder.in_project(name))]
        return changes._replace(
            files=changes.files | {name: baseline.entry(name) for name in operation},
            by_products=changes.by_products + operation,
            git=git,
            destroyed=sorted(destroyed),
            git_files=git_files,
            objects=objects,
            lost=changes.lost + lost,
        )

    def _has_only_lost_objects(self) -> bool:
        """`git gc` removes objects too, but leaves a new pack."""
        packs = [name for name in self._baseline.objects if name.endswith("/objects/pack")]
        for folder in filter(self._is_folder, packs):
            with os.scandir(self._folder.in_project(folder)) as entries:
                if any(entry.stat().st_mtime_ns >= self._baseline.since for entry in entries):
                    return False
        return bool(self.changes.objects) and self._until == float("inf")

    def _unbundled(self, files: Files) -> Files:
        folder = self._folder
        return files | {
            name: Entry(entry.stamp, copy=folder.save_copy(folder.saved_content(entry)))
            for name, entry in files.items()
            if entry and entry.offset is not None
        }


def _can_come_back(folder: SnapshotFolder, entry: Entry) -> bool:
    return folder.is_link_intact(entry) if entry.link else entry.has_content
