"""A run as text, for `soloncode log ID`."""

import json
from collections.abc import Iterator
from itertools import islice

from soloncode.display import counted, duration, moment, money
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
)
from soloncode.result import Result
from soloncode.state import past_runs
from soloncode.text import one_line, plain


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
            subject = (
                event.input.get("command")
                or event.input.get("path")
                or event.input.get("title")
                or json.dumps(event.input)
            )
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


def transcript(run: past_runs.Run, summary: Json) -> str:
    lines = [line for event in run.events for line in _lines(event)]
    spent = f"{duration(summary['duration_ms'] / 1000)}, cost {money(summary['total_cost_usd'])}"
    lines.append(f"\n{summary['status']} after {spent}")
    if run.rewound:
        lines += _part("\nundone by /rewind:", run.rewound.text)
    return plain("\n".join(lines))
