"""Follows what changes in a project from one moment on. For an item of a batch, no more is needed."""

import os
import time
from contextlib import suppress

from soloncode.state.snapshot import file_state, running
from soloncode.state.snapshot.activity import Activity, Actor
from soloncode.state.snapshot.baseline import Baseline, add_kept, read_baseline
from soloncode.state.snapshot.file_state import Entry, Files
from soloncode.state.snapshot.folder import SnapshotFolder
from soloncode.state.snapshot.guard import Guard
from soloncode.state.snapshot.walk import Listing
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell


class Watch:
    folder: SnapshotFolder
    baseline: Baseline  # the project when this run began
    origin: Baseline  # the same, but for an item of a batch: when the batch began
    guard: Guard | None = None

    def __init__(self, folder: SnapshotFolder, session_id: str, log: Activity) -> None:
        self.folder = folder
        self.kept: Files = {}  # the files that the file tools touched
        self._actor = Actor(folder.id, session_id)
        self._log = log
        log.start(self._actor)

    def keep(self, name: str) -> None:
        if name in self.kept:
            return
        self.kept[name] = self.baseline.entry(name)
        with suppress(OSError):  # the run's end tells that the file is lost
            if not self.baseline.covers(name) and (
                stamp := file_state.look(path := self.folder.in_project(name))
            ):
                self.kept[name] = Entry(stamp)
                if (data := file_state.content(path, stamp)) is not None:
                    self.kept[name] = Entry(stamp, copy=self.folder.save_copy(data))
            if name not in self.baseline.files:
                add_kept(self.folder, name, self.kept[name])

    def changed(self) -> list[str]:
        """Without what is plainly the work of another run, or of another item of the batch."""
        if self.is_untouched(now := self.baseline.list_again()):
            return []
        from soloncode.state.snapshot.compare import compare
        from soloncode.state.snapshot.overlap import Overlap

        overlap = Overlap(self.baseline, self._log.offset, self._actor.__eq__)
        names = compare(self.baseline, now, self.kept).files
        return [name for name in names if overlap.others_behind(name) is not None]

    def changed_by_batch(self) -> list[str]:
        """What any item has changed since the batch began. Empty for a run of its own."""
        if self.origin is self.baseline:
            return []
        from soloncode.state.snapshot.compare import compare

        return list(compare(self.origin, self.origin.list_again(), self.kept).files)

    def finish(self, needed: bool) -> list[str]:
        """The files that the run changed. It is not `needed` if no call ran that could change one."""
        return sorted(self.changed()) if needed else []

    def is_untouched(self, now: Listing) -> bool:
        """The usual case, told without a look into any file."""
        baseline = self.baseline
        is_same = now.files == baseline.files and now.built <= baseline.built and not self.kept
        is_sure = not baseline.beyond_the_walk and all(
            each.ctime < baseline.since for each in now.files.values()
        )
        return is_same and is_sure and now.folders.keys() >= baseline.folders.keys()


class ItemWatch(Watch):
    """Saves nothing and puts nothing back: the batch does both. It only notes how the files are now."""

    def __init__(
        self, project: Project, session_id: str, shell: Shell, log: Activity, batch_folder: str
    ) -> None:
        super().__init__(folder := SnapshotFolder(project, batch_folder, shell), session_id, log)
        since = time.time_ns()
        with suppress(OSError):
            os.utime(folder.path)
            since = os.stat(folder.path).st_mtime_ns
        self.origin = read_baseline(folder) or Baseline(folder, since, {}, {}, {})
        self.baseline = self.origin.as_of_now(since)
        for other in running.live(project):
            if other.guarded and f"{other.session_id}/{other.time}" == folder.id:
                self.guard = Guard.from_json(folder, other.guarded)
