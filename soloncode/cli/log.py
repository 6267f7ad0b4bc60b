"""`soloncode log`: the project's runs as a table, or one session as a transcript."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import islice

import click

from soloncode.cli.output import out
from soloncode.cli.transcript import transcript
from soloncode.display import counted, duration, moment, money, table
from soloncode.events import (
    Json,
    to_json,
)
from soloncode.runs.schedule import records
from soloncode.runs.tally import Tally
from soloncode.state import journal, past_runs
from soloncode.state.store import stored
from soloncode.text import one_line
from soloncode.workspace.project import Project, find_project


def _summary(run: past_runs.Run, is_running: bool) -> Json:
    start, result = run.start, run.result
    tally = Tally()
    for event in run.events:
        tally.add(event)
    return {
        "session_id": start.session_id,
        "time": start.time,
        "status": result.status if result else "running" if is_running else "crashed",
        "exit_code": result and result.exit_code,
        "duration_ms": result.duration_ms if result else round((run.last_write - start.time) * 1000),
        "total_cost_usd": tally.cost,
        "command": start.command,
        "input": start.input,
        "model": (result and result.model) or start.model,
    }


def _runs(project: Project, session_id: str) -> list[tuple[past_runs.Run, Json]]:
    is_running = journal.is_running(project, session_id)  # asked first, so that a run that ends is no crash
    runs = past_runs.runs(project, session_id)
    return [(run, _summary(run, is_running and run is runs[-1])) for run in runs]


def _latest(project: Project, session_ids: Iterable[str], limit: int) -> list[Json]:
    """Each session holds a run or more, so the latest runs are all within as many sessions."""
    rows = [row for name in islice(session_ids, limit) for _, row in _runs(project, name)]
    return sorted(rows, key=lambda row: -row["time"])[:limit]


def _rounds(project: Project, sessions: list[str], limit: int) -> list[Json]:
    kept = (name for name in dict.fromkeys(reversed(sessions)) if journal.exists(project, name))
    return _latest(project, kept, limit)


def _with_loops_folded(project: Project, limit: int) -> list[Json]:
    """A loop takes one row, with its last run's status, so that it pushes nothing else out of sight."""
    folder, rounds = stored(project, "loops"), Counter[str]()
    rows: list[Json] = []
    for loop in records.every(folder):
        sessions = records.sessions_of(folder, loop)
        rounds.update(sessions)
        for last in _rounds(project, sessions, 1):
            title = f"({counted(len(sessions), 'run')}) {loop.title}"
            rows.append(last | {"session_id": loop.id, "input": title, "total_cost_usd": loop.cost})
    rows += _latest(project, journal.recent(project, rounds), limit)
    return sorted(rows, key=lambda row: -row["time"])[:limit]


def _table(rows: list[Json]) -> str:
    cells = [
        (
            row["session_id"],
            moment(row["time"]),
            row["status"],
            duration(row["duration_ms"] / 1000),
            money(row["total_cost_usd"]),
            one_line(row["input"][:1000], 50),
        )
        for row in rows
    ]
    return table([("ID", "STARTED", "STATUS", "TIME", "COST", "INPUT"), *cells]) if rows else ""


@click.command("log")
@click.argument("session_id", metavar="[ID]", required=False)
@click.option("-n", "--limit", type=click.IntRange(1), default=20, metavar="N", help="How many runs. [20]")
@click.option("--json", "as_json", is_flag=True, help="Print an array of runs, or of the session's events.")
def command(session_id: str | None, limit: int, as_json: bool) -> None:
    """List this project's runs, newest first, or show one session's transcript or one loop's runs."""
    project = find_project()
    if session_id is None and as_json:
        out(json.dumps(_latest(project, journal.recent(project), limit)))
    elif session_id is None:
        out(_table(_with_loops_folded(project, limit)) or "This project has no runs yet.")
    elif loop := records.find(stored(project, "loops"), session_id):
        rows = _rounds(project, records.sessions_of(stored(project, "loops"), loop), limit)
        out(json.dumps(rows) if as_json else _table(rows) or "This loop has no runs on record.")
    elif as_json:
        out(json.dumps([to_json(event) for event in journal.read(project, session_id)]))
    else:
        out(f"\n\n{'-' * 40}\n\n".join(transcript(*pair) for pair in _runs(project, session_id)))
