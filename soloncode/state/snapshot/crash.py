"""Does for a run that crashed what it would have done at its end."""

from contextlib import suppress

from soloncode.errors import UsageError
from soloncode.events import ChildResult, ChildStart, Events
from soloncode.state import past_runs
from soloncode.state.snapshot import activity, running
from soloncode.state.snapshot.baseline import MOST_IGNORED_FILES, read_baseline
from soloncode.state.snapshot.conclude import Conclusion
from soloncode.state.snapshot.folder import SnapshotFolder, snapshots_of
from soloncode.state.snapshot.guard import Guard
from soloncode.state.snapshot.overlap import Overlap
from soloncode.state.snapshot.walk import Listing
from soloncode.state.store import stored
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell


def recover(project: Project, shell: Shell, events: Events) -> None:
    for run in running.crashed(project):
        folder = SnapshotFolder(project, stored(project, "snapshots", run.session_id, run.time), shell)
        if run.guarded:
            baseline = read_baseline(folder)
            listing = baseline.list_again() if baseline else Listing(project, MOST_IGNORED_FILES)
            whose = f"the crashed run {run.session_id}, or anything since,"
            Guard.from_json(folder, run.guarded).put_back(listing, events, whose, run.dead_since)
        with suppress(OSError):  # `/rewind` tries again
            settle(folder, events)
    if not running.names(project):
        activity.forget(project)


def settle_session(project: Project, session_id: str, shell: Shell, events: Events) -> None:
    """For a session that no other run is in. A crash that left format 1 is found only this way."""
    for folder in snapshots_of(project, session_id, shell):
        with suppress(OSError):
            settle(folder, events)


def settle(folder: SnapshotFolder, events: Events) -> None:
    """Shrinks the snapshot to what the run changed."""
    if folder.has("changes"):
        return
    if not (baseline := read_baseline(folder)):  # it did not get as far as its first command
        folder.delete()
        return
    until = 0.0
    with suppress(UsageError):  # it has no journal
        runs = past_runs.runs(folder.project, folder.session_id)
        until = max(
            (_last_sign(folder.project, run) for run in runs if run.start.time <= folder.time), default=0
        )
    overlap = Overlap(baseline, 0, lambda actor: actor.snapshot == folder.id)
    conclusion = Conclusion(baseline, baseline.list_again(), overlap, events, kept={}, until=until)
    conclusion.announce()
    conclusion.store()


def _last_sign(project: Project, run: past_runs.Run) -> float:
    """Of life. The items of a batch write journals of their own."""
    ended = {event.number for event in run.events if isinstance(event, ChildResult)}
    times = [run.last_write]
    for event in run.events:
        if isinstance(event, ChildStart) and event.number not in ended:
            with suppress(UsageError):
                times += [item.last_write for item in past_runs.runs(project, event.session_id)]
    return max(times)
