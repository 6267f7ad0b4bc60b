"""The project as it was when the task began, which for a resumed task was before this run."""

from contextlib import suppress
from typing import NamedTuple

from soloncode.errors import UsageError
from soloncode.state import past_runs
from soloncode.state.snapshot.changes import earlier_content, read_changes
from soloncode.state.snapshot.file_state import Entry
from soloncode.state.snapshot.folder import SnapshotFolder, snapshots_of
from soloncode.state.snapshot.watch import Watch
from soloncode.workspace.git import GitError


class _Version(NamedTuple):
    folder: SnapshotFolder
    entry: Entry | None


class Before:
    def __init__(self, watch: Watch, resumed: bool, batch_is_resumed: bool) -> None:
        self._watch = watch
        self._resumed = resumed
        self._earlier = _changed_earlier(watch.folder) if resumed or batch_is_resumed else {}

    def changed(self) -> list[str]:
        watch = self._watch
        names = set(watch.changed())
        if self._resumed:  # an item that starts afresh had no part in the batch's earlier runs
            names.update(self._earlier)
        names -= watch.baseline.ignored - watch.kept.keys()
        undone = {name for name, first in self._earlier.items() if first.folder.matches(name, first.entry)}
        return sorted(names - undone)

    def changed_by_batch(self) -> list[str]:
        return sorted({*self._watch.changed_by_batch(), *self._earlier} - self._watch.origin.ignored)

    def content(self, name: str) -> bytes | None:
        folder, entry = self._first(name)
        try:
            return earlier_content(folder, name, entry, self._watch.origin.repositories) if entry else None
        except (GitError, OSError) as error:
            raise ValueError(str(error)) from None

    def mode(self, name: str) -> int | None:
        entry = self._first(name).entry
        return entry.stamp.mode if entry else None

    def _first(self, name: str) -> _Version:
        watch = self._watch
        if name in self._earlier:
            return self._earlier[name]
        if watch.origin.covers(name):
            return _Version(watch.folder, watch.origin.entry(name))
        return _Version(watch.folder, watch.kept.get(name))


def _changed_earlier(current: SnapshotFolder) -> dict[str, _Version]:
    """What the task's earlier runs changed, each file as the first of them found it."""
    earlier: dict[str, _Version] = {}
    with suppress(UsageError, IndexError, OSError):  # the session has no journal
        began = past_runs.tasks(past_runs.runs(current.project, current.session_id))[-1][0].start.time
        for folder in reversed(snapshots_of(current.project, current.session_id, current.shell)):
            if began <= folder.time < current.time and not folder.has("rewound"):
                changes = read_changes(folder)
                names = changes.files.keys() - changes.by_products
                earlier |= {name: _Version(folder, changes.files[name]) for name in names}
    return earlier
