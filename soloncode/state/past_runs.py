"""Reads a session's journal back as its runs and tasks, or stretch by stretch while it grows."""

from collections.abc import Sequence
from typing import NamedTuple

from soloncode.events import Batch, Event, Prompt, Rewound, Start
from soloncode.result import Result
from soloncode.state.journal import open_for_reading, parse
from soloncode.workspace.project import Project


class Run(NamedTuple):
    start: Start
    events: list[Event]  # from `start` on
    result: Result | None  # None while it runs, and after a crash
    last_write: float
    rewound: Rewound | None = None  # the latest undoing of the task that this run began

    @property
    def has_task(self) -> bool:
        """False for a run that only continues the task before it."""
        return not self.start.settings.get("resumed") and any(map(_sets_a_task, self.events))

    @property
    def has_verdict(self) -> bool:
        return self.result is not None and self.result.has_verdict


def _sets_a_task(event: Event) -> bool:
    return isinstance(event, Batch) or (isinstance(event, Prompt) and event.task)


def tasks(runs: list[Run]) -> list[list[Run]]:
    """Groups each run with those that resumed it."""
    groups: list[list[Run]] = []
    for run in runs:
        if run.has_task or not groups or groups[-1][-1].has_verdict:
            groups.append([])
        groups[-1].append(run)
    return groups


def unfinished(runs: list[Run]) -> Start | None:
    """The start of the last task, if it has no verdict yet."""
    if not runs or runs[-1].has_verdict:
        return None
    first = tasks(runs)[-1][0]
    return first.start if first.has_task else None


def runs(project: Project, session_id: str) -> list[Run]:
    """A session's runs, oldest first."""
    found: list[Run] = []
    with open_for_reading(project, session_id) as file:
        for event, at in parse(file, file.name):
            if isinstance(event, Start):
                found.append(Run(event, [event], None, at))
            elif isinstance(event, Rewound):
                found = [
                    run._replace(rewound=event) if run.start.time == event.started else run for run in found
                ]
            elif found and not found[-1].result:
                found[-1].events.append(event)
                result = event if isinstance(event, Result) else None
                found[-1] = found[-1]._replace(result=result, last_write=at)
    return found


class Stretch(NamedTuple):
    """A part of a journal, for a reader that follows it."""

    events: list[tuple[Event, float]]  # each with the time of writing
    end: int  # the offset at which the next stretch begins


def read_from(
    project: Project, session_id: str, offset: int, most_bytes: int = -1, types: Sequence[str] = ()
) -> Stretch:
    """The whole lines from `offset` on. With `types`, the other events are passed over unparsed."""
    openings = tuple(f'{{"type": "{name}"'.encode() for name in ("journal", *types))
    lines, end = [], offset
    with open_for_reading(project, session_id) as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n") or 0 <= most_bytes < end - offset:
                break
            end += len(line)
            if not types or line.startswith(openings):
                lines.append(line)
        return Stretch(list(parse(lines, file.name)), end)
