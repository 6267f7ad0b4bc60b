"""A run's side of its snapshot: taken before the first change, and concluded when the run ends.

Trouble with it is worth a notice, never the run. Much is imported only when it is needed, since many runs
take no snapshot, and most that take one change nothing.
"""

import os
import threading
from functools import cached_property
from typing import TYPE_CHECKING

from soloncode.events import Events
from soloncode.state.snapshot.activity import Activity
from soloncode.state.store import stored
from soloncode.workspace.files import names_in
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell

if TYPE_CHECKING:
    from soloncode.state.snapshot.before import Before
    from soloncode.state.snapshot.watch import Watch


class Snapshot:
    """An item of a batch gives `batch_folder`, and uses that snapshot in place of one of its own."""

    def __init__(
        self,
        project: Project,
        session_id: str,
        shell: Shell,
        events: Events,
        resumed: bool = False,
        batch_folder: str | None = None,
    ) -> None:
        self.needed = False
        self._project, self._session_id, self._shell, self._events = project, session_id, shell, events
        self._resumed = resumed
        self._batch_folder = batch_folder
        self._lock = threading.RLock()
        self._stopped = threading.Event()
        self._watch: Watch | None = None
        self._activity = Activity(project)
        events.listen(self._activity.follow)
        if batch_folder is None and (resumed or names_in(stored(project, "running"))):
            from soloncode.state.snapshot import crash

            crash.recover(project, shell, events)
            if resumed:  # before this run's changes mix with those of the one that crashed
                crash.settle_session(project, session_id, shell, events)

    def take(self) -> None:
        """Comes before each call that may change a file. Only the first one takes long."""
        with self._lock:
            if self._watch is None and not self._stopped.is_set() and self._batch_folder != "":
                self._watch = self._start()
            self._activity.begin_calls()

    def keep(self, real_path: str) -> None:
        """Comes before a file tool changes this file, which may be one that the snapshot passed over."""
        self.needed = True
        with self._lock:
            self.take()
            name = real_path.removeprefix(self._project.root + "/")
            if self._watch and name != real_path:
                self._activity.begin_edit(name)
                self._watch.keep(name)

    @property
    def folder(self) -> str:
        """Where the snapshot is kept, once it is taken."""
        assert self._watch
        return self._watch.folder.path

    def changed_so_far(self) -> list[str]:
        """The files that the task has changed, by their paths from the root.

        What git ignores counts only if a file tool wrote it, so a build's output does not.
        """
        with self._lock:
            return self._before.changed() if self._is_known() else []

    def changed_by_batch(self) -> list[str]:
        """For an item of a batch, what all the items have changed so far. Their checks share those files."""
        with self._lock:
            return self._before.changed_by_batch() if self._batch_folder and self._is_known() else []

    def original(self, name: str) -> bytes | None:
        """What a file held when the task began, or None if it did not exist. ValueError if that is lost."""
        with self._lock:
            return self._before.content(name) if self._is_known() else None

    def original_mode(self, name: str) -> int | None:
        """Its `st_mode` when the task began, or None if it did not exist."""
        with self._lock:
            return self._before.mode(name) if self._is_known() else None

    def git_setup_changed(self) -> bool:
        """Whether git's hooks, the programs that its config names, or its remotes differ from the start."""
        with self._lock:
            return bool(self._watch and self._watch.guard and self._watch.guard.has_changed())

    def finish(self) -> list[str]:
        """The files that the run changed."""
        self._stopped.set()
        with self._lock:
            watch, self._watch = self._watch, None
            return watch.finish(self.needed) if watch else []

    def _start(self) -> "Watch":
        from soloncode.state.snapshot.recording import Recording
        from soloncode.state.snapshot.watch import ItemWatch

        self._shell.warm()
        if self._batch_folder:
            folder = self._batch_folder
            return ItemWatch(self._project, self._session_id, self._shell, self._activity, folder)
        return Recording(
            self._project, self._session_id, self._shell, self._activity, self._events, self._stopped
        )

    def _is_known(self) -> bool:
        if self._resumed and not self._shell.policy.read_only:
            self.take()
        return self._watch is not None

    @cached_property
    def _before(self) -> "Before":
        from soloncode.state.snapshot.before import Before

        assert self._watch
        # A batch that is resumed has one snapshot for each of its runs.
        batch_is_resumed = self._batch_folder and len(names_in(os.path.dirname(self._batch_folder))) > 1
        return Before(self._watch, self._resumed, bool(batch_is_resumed))
