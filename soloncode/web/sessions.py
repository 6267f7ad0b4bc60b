"""One session as the page reads it: its journal, in stretches, and the diffs of its runs."""

import math
import time
from collections.abc import Sequence
from contextlib import closing

from soloncode.agent.tools.diff import diff
from soloncode.config import load_secrets, resolve
from soloncode.events import Json, Start
from soloncode.state import journal, past_runs
from soloncode.state.snapshot.diffs import versions_of
from soloncode.state.store import spill_folder
from soloncode.text import plain
from soloncode.web.history import History
from soloncode.web.run import Run
from soloncode.web.view import present
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell

_STRETCH = 1 << 20  # bytes of a journal in one reply


def news(project: Project, history: History, session_id: str, offset: int) -> Json:
    """What the journal has gained since `offset`. It is asked first whether the last run still lasts."""
    if not journal.exists(project, session_id):
        return {"exists": False, "events": [], "offset": 0, "more": False}
    summary = history.summaries.of(session_id)
    stretch = past_runs.read_from(project, session_id, offset, _STRETCH)
    return {
        "exists": True,
        "events": [shown | {"at": at} for event, at in stretch.events if (shown := present(event))],
        "offset": stretch.end,
        "more": stretch.end - offset > _STRETCH,
        "status": summary.status,
        "time": summary.time,
        "now": time.time(),
    }


def transcript(project: Project, session_id: str, ours: Sequence[Run]) -> list[Json]:
    """A session's runs, oldest first, with what this server ran there that was no task."""
    by_time: dict[float, Json] = {
        run.time: {"id": run.id, "input": run.input, "events": list(run.events)} for run in ours
    }
    if not by_time or journal.exists(project, session_id):
        for run in past_runs.runs(project, session_id):
            events = [*run.events, run.rewound] if run.rewound else run.events
            shown = by_time.setdefault(run.start.time, {"input": run.start.input})
            shown["events"] = [*filter(None, map(present, events))]
    return [by_time[began] for began in sorted(by_time)]


def diffs(project: Project, session_id: str, started: float) -> list[Json]:
    """What the run that started then did to each file, as far as its snapshot tells."""
    marks = past_runs.read_from(project, session_id, 0, types=["start"]).events
    later = [event.time for event, _ in marks if isinstance(event, Start) and event.time > started]
    settings = resolve({}, {}, project, lambda notice: None)
    with closing(Shell(project, settings, spill_folder(project), load_secrets(project))) as shell:
        found = versions_of(project, session_id, started, min(later, default=math.inf), shell)
    changes = {path: diff(*versions) for path, versions in found.items()}
    return [
        {"path": path, "diff": plain(text), "diff_stat": stat}
        for path, (text, stat) in changes.items()
        if text
    ]
