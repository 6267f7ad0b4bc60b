"""A run's own snapshot, from its taking to the end of the run."""

import os
import threading
import time
from contextlib import suppress

from soloncode.events import Events
from soloncode.state.snapshot import activity, running
from soloncode.state.snapshot.activity import Activity
from soloncode.state.snapshot.folder import SnapshotFolder
from soloncode.state.snapshot.guard import Guard
from soloncode.state.snapshot.take import Taker
from soloncode.state.snapshot.watch import Watch
from soloncode.state.store import private, project_folder, stored
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell


class Recording(Watch):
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
                retention.note_unrecorded(folder.project, folder.id)
        except OSError as error:
            self._fail(error)
            self._events.notice("this run's changes are not recorded, so /rewind cannot undo them", loud=True)
            with suppress(OSError):
                folder.delete()
        return conclusion.names

    def _fail(self, error: OSError) -> None:
        from soloncode.state.snapshot import retention

        retention.note_unrecorded(self.folder.project, self.folder.id)
        self._warn(error.strerror or str(error))

    def _warn(self, why: str) -> None:
        is_of_no_use = self._stopped.is_set()
        if not self._has_warned and not is_of_no_use:
            self._has_warned = True
            self._events.notice(f"the snapshot is incomplete, so /rewind may miss files: {why}")
