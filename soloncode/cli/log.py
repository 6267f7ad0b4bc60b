"""`soloncode log`: the project's runs as a table, or one session as a transcript."""

import json
from collections.abc import Iterator
from itertools import islice

import click

from soloncode.cli.output import out
from soloncode.display import counted, duration, moment, money, table
from soloncode.events import (
    Changed,
    Checked,
    ChildResult,
    Compacted,
    Event,
    Json,
    Nested,
    Notice,
    Prompt,
    Reply,
    Start,
    ToolCall,
    ToolResult,
    to_json,
)
from soloncode.result import Result
from soloncode.runs.tally import Tally
from soloncode.state import journal
from soloncode.text import one_line, plain
from soloncode.workspace.project import Project, find_project


def _summary(run: journal.Run, is_running: bool) -> Json:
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


def _runs(project: Project, session_id: str) -> list[tuple[journal.Run, Json]]:
    is_running = journal.is_running(project, session_id)  # asked first, so that a run that ends is no crash
    runs = journal.runs(project, session_id)
    return [(run, _summary(run, is_running and run is runs[-1])) for run in runs]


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
    return table([("ID", "STARTED", "STATUS", "TIME", "COST", "INPUT"), *cells])


def _part(title: str, text: str | None = None) -> Iterator[str]:
    yield title
    yield from (f"  | {line}".rstrip() for line in (text or "").splitlines())


def _lines(event: Event) -> Iterator[str]:
    match event:
        case Start():
            yield f"{moment(event.time)}  {one_line(event.input[:1000], 200)}"
            yield f"{event.model} in {event.cwd}"
        case Prompt():
            yield from _part("\ntask:" if event.task else "\nto the model:", event.text)
        case Reply() if event.message.get("content") and not event.aside:
            yield from _part("\nmodel:", event.message["content"])
        case ToolCall() if event.name != "finish":
            subject = event.input.get("command") or event.input.get("path") or json.dumps(event.input)
            first, _, rest = str(event.input.get("pattern") or subject).partition("\n")
            yield from _part(f"\n> {event.name} {first}", rest and f"{rest}\n--")
        case ToolResult() if event.name != "finish" or event.is_error:
            yield from islice(_part("", event.diff or event.output), 1, None)
        case Checked():
            ending = "its exit code was not seen" if event.exit_code is None else f"exit {event.exit_code}"
            yield f"  check: {one_line(event.command, 200)} ({ending})"
        case Nested():
            text = "\n".join(_lines(event.event))
            yield from (f"    [{one_line(event.title, 30)}] {line}" for line in text.split("\n") if line)
        case ChildResult(result=item) if item.was_started:
            title = f"\n{one_line(item.item or '')}: {item.status} (soloncode log {item.session_id})"
            yield from _part(title, "\n".join(filter(None, [item.result, item.error])))
        case Compacted():
            yield from _part("\nhistory was shortened", event.summary)
        case Notice():
            yield f"\nnotice: {event.text}"
        case Changed() if event.files:
            yield from _part(f"\nchanged {counted(len(event.files), 'file')}:", "\n".join(event.files))
        case Result():
            yield from _part("\nanswer:", event.result) if event.result else ()
            yield from _part("\nerror:", event.error) if event.error else ()
            yield from _part("\nevidence:", event.evidence) if event.evidence else ()


def _transcript(run: journal.Run, summary: Json) -> str:
    lines = [line for event in run.events for line in _lines(event)]
    spent = f"{duration(summary['duration_ms'] / 1000)}, cost {money(summary['total_cost_usd'])}"
    lines.append(f"\n{summary['status']} after {spent}")
    if run.rewound:
        lines += _part("\nundone by /rewind:", run.rewound.text)
    return plain("\n".join(lines))


@click.command("log")
@click.argument("session_id", metavar="[ID]", required=False)
@click.option("-n", "--limit", type=click.IntRange(1), default=20, metavar="N", help="How many runs. [20]")
@click.option("--json", "as_json", is_flag=True, help="Print an array of runs, or of the session's events.")
def command(session_id: str | None, limit: int, as_json: bool) -> None:
    """List this project's runs, newest first, or show one session's transcript."""
    project = find_project()
    if session_id is None:
        # Each session holds a run or more, so the latest runs are all within as many sessions.
        rows = [row for name in islice(journal.recent(project), limit) for _, row in _runs(project, name)]
        rows = sorted(rows, key=lambda row: -row["time"])[:limit]
        out(json.dumps(rows) if as_json else _table(rows) if rows else "This project has no runs yet.")
    elif as_json:
        out(json.dumps([to_json(event) for event in journal.read(project, session_id)]))
    else:
        out(f"\n\n{'-' * 40}\n\n".join(_transcript(*pair) for pair in _runs(project, session_id)))
