"""The project's sessions as the page sees them: the journal, joined with the runs that this server began.

The journal has no run that is only a built-in or that failed before it began, and is behind on live ones.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from soloncode.commands.builtins import BUILTINS
from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.state import journal
from soloncode.text import one_line
from soloncode.web.run import Run
from soloncode.web.view import present
from soloncode.workspace.project import Project

LISTED = 50


def _is_recorded(project: Project, session_id: str) -> bool:
    return os.path.exists(journal.path_of(project, session_id))


def run_options(project: Project, session_id: str, text: str) -> list[str]:
    """A task joins its session. A bare `/resume` or `/rewind` is aimed at it; a loop keeps its own."""
    is_recorded = _is_recorded(project, session_id)
    first, *arguments = text.split(maxsplit=1)
    if first.startswith("/") and first[1:] in BUILTINS and (arguments or not is_recorded):
        return []
    return ["--session-id", session_id]


def transcript(project: Project, session_id: str, ours: Sequence[Run]) -> list[Json]:
    """A session's runs, oldest first. One with an `id` can be followed and stopped."""
    by_time: dict[float, Json] = {
        run.time: {"id": run.id, "input": run.input, "events": list(run.events)}
        for run in ours
        if run.session_id == session_id
    }
    if not by_time or _is_recorded(project, session_id):
        for start, events, *_ in journal.runs(project, session_id):
            if start.time not in by_time:
                by_time[start.time] = {"input": start.input, "events": [*filter(None, map(present, events))]}
    return [by_time[time] for time in sorted(by_time)]


def _without_result(project: Project, session_id: str) -> str:
    return "running" if journal.is_running(project, session_id) else "unfinished"


def summaries(project: Project, ours: Sequence[Run]) -> list[Json]:
    """The latest sessions, newest first: how each began, and how its last run stands."""
    rows = [
        (run.time, run.session_id, run.input, run.result.status if run.result else "running") for run in ours
    ]
    for session_id in islice(journal.recent(project), LISTED):
        with suppress(UsageError):  # cleared a moment ago, or written by a later release
            for start, _, result, *_ in journal.runs(project, session_id):
                status = result.status if result else _without_result(project, session_id)
                rows.append((start.time, session_id, start.input, status))
    found: dict[str, Json] = {}
    for time, session_id, text, status in sorted(rows):
        first = found.pop(session_id, {"id": session_id, "input": one_line(text[:1000], 120)})
        found[session_id] = first | {"status": status, "time": time}
    return list(reversed(found.values()))[:LISTED]
