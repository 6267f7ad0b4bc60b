"""A snapshot from its taking to the end of its run: a run's own, or the batch's as one item sees it."""

import os
import threading
import time
from contextlib import suppress

from soloncode.events import Events
from soloncode.state.snapshot import activity, file_state, running
from soloncode.state.snapshot.activity import Activity, Actor
from soloncode.state.snapshot.baseline import Baseline, add_kept, read_baseline
from soloncode.state.snapshot.file_state import Entry, Files
from soloncode.state.snapshot.folder import SnapshotFolder
from soloncode.state.snapshot.guard import Guard
from soloncode.state.snapshot.take import Taker
from soloncode.state.snapshot.walk import Listing
from soloncode.state.store import private, project_folder, stored
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell


class _Watching:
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

    def is_untouched(self, now: Listing) -> bool:
        """The usual case, told without a look into any file."""
        baseline = self.baseline
        is_same = now.files == baseline.files and now.built <= baseline.built and not self.kept
        is_sure = not baseline.beyond_the_walk and all(
            each.ctime < baseline.since for each in now.files.values()
        )
        return is_same and is_sure and now.folders.keys() >= baseline.folders.keys()


class Recording(_Watching):
    def __init__(
        self,
        project: Project,
        session_id: str,
        shell: Shell,
        log: Activity,
        events: Events,
        stopped: threading.Event,
    ) -> None:
        path = f"{project_folder(project)}/snapshots/{session_id}/{time.time_ns()}"
        super().__init__(SnapshotFolder(project, path, shell), session_id, log)
        self._events = events
        self._stopped = stopped
        self._has_warned = False
        self._marker: running.Marker | None = None
        self._is_recorded = project_folder(project) == stored(project)
        self._take()

    def finish(self, needed: bool) -> list[str]:
        try:
            if needed:
                return self._conclude()
            with suppress(OSError):
                self.folder.delete()
            return []
        finally:
            with suppress(OSError):
                if self._marker:
                    self._marker.remove()
            if not running.names(self.folder.project):
                activity.forget(self.folder.project)

    def _take(self) -> None:
        folder, since = self.folder, time.time_ns()
        with suppress(OSError):  # files are stamped by a coarser clock than ours, so ask that one
            since = os.stat(private(folder.path)).st_ctime_ns
        taker = Taker(folder, self._warn, self._stopped)
        listing = taker.list_files()
        self.guard = Guard.start(folder, listing)
        with suppress(OSError):
            self._marker = running.Marker(folder.project, folder.path, self.guard.to_json())
        self.baseline = self.origin = taker.save(
            listing, since, is_alone=len(running.names(folder.project)) <= 1
        )
        try:
            if not self._stopped.is_set():
                self.baseline.write()
        except OSError as error:
            self._fail(error)

    def _conclude(self) -> list[str]:
        assert self.guard
        baseline, folder = self.baseline, self.folder
        now = baseline.list_again()
        if self.guard.put_back(now, self._events):
            now = baseline.list_again()
        if self.is_untouched(now) and now.git_files == baseline.git_files and baseline.has_its_objects():
            with suppress(OSError):
                folder.delete()
            return []
        from soloncode.state.snapshot import retention
        from soloncode.state.snapshot.conclude import Conclusion
        from soloncode.state.snapshot.overlap import Overlap

        overlap = Overlap(baseline, self._log.offset, lambda actor: actor.snapshot == folder.id)
        conclusion = Conclusion(baseline, now, overlap, self._events, kept=self.kept)
        conclusion.announce()
        try:
            if not conclusion.store():
                return []
            if self._is_recorded:
                retention.after_keeping(folder.project, folder.path)
            else:
                retention.note_unrecorded(folder.project)
        except OSError as error:
            self._fail(error)
            self._events.notice("this run's changes are not recorded, so /rewind cannot undo them", loud=True)
            with suppress(OSError):
                folder.delete()
        return conclusion.names

    def _fail(self, error: OSError) -> None:
        from soloncode.state.snapshot import retention

        retention.note_unrecorded(self.folder.project)
        self._warn(error.strerror or str(error))

    def _warn(self, why: str) -> None:
        is_of_no_use = self._stopped.is_set()
        if not self._has_warned and not is_of_no_use:
            self._has_warned = True
            self._events.notice(f"the snapshot is incomplete, so /rewind may miss files: {why}")


class ItemRecording(_Watching):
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

    def finish(self, needed: bool) -> list[str]:
        return sorted(self.changed()) if needed else []
