"""Shows a run's events: progress on stderr, and the answer or JSON on stdout."""

import json
import os
from collections.abc import Callable
from typing import Any

from soloncode.cli.boundary import complain
from soloncode.cli.output import err, out
from soloncode.events import Event, Notice, Result, ToolCall, ToolResult, to_json
from soloncode.text import one_line, plain, without_escapes


def printer(options: dict[str, Any], show_answer: bool) -> Callable[[Event], None]:
    form, verbose = options.get("output_format") or "text", bool(options.get("verbose"))
    progress: Callable[[Event], None] | None = None if options.get("quiet") else _Lines(verbose).hear
    if progress and os.isatty(2) and os.environ.get("TERM") != "dumb":
        from soloncode.cli.terminal import Live

        progress = Live(verbose).hear

    torn = False  # a signal or the time limit struck in the middle of a line

    def hear(event: Event) -> None:
        nonlocal torn
        if progress:
            progress(event)
        is_last = isinstance(event, Result)
        if form == "stream-json" or (form == "json" and is_last):
            line = "\n" * torn + json.dumps(to_json(event))
            torn = True
            out(line)
            torn = False
        elif isinstance(event, Result) and event.result and show_answer:
            _answer(event, bool(options.get("dry_run")))
        if isinstance(event, Result) and event.error:
            complain(event.error, event.exit_code)

    return hear


def _answer(result: Result, is_prompt: bool) -> None:
    text = result.result or ""
    if not os.isatty(1):
        text = text if is_prompt else without_escapes(text)  # the pipe may well end at a terminal
    elif result.num_turns and result.structured_output is None:
        from soloncode.cli.terminal import markdown

        text = markdown(plain(text))
    else:
        text = plain(text)
    out(text, end="" if text.endswith("\n") else "\n")


def describe(call: ToolCall, width: int = 200) -> str:
    subject = next((call.input[key] for key in ("command", "pattern", "path") if key in call.input), "")
    # Inline shell is the file's own text, and often long: its start is enough to know it by.
    return one_line(f"{call.name} {str(subject)[:2000]}", min(width, 70) if call.name == "inline" else width)


def problem(result: ToolResult, width: int = 200) -> str:
    return f"exit {result.exit_code}" if result.exit_code else one_line(result.output[-2000:], width)


def indented(output: str) -> str:
    """Behind a bar, so that a CI runner never takes a tool's line for a command to itself."""
    return "\n".join(f"  | {line}" for line in plain(output).splitlines())


class _Lines:
    """One plain line a step, for logs."""

    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose

    def hear(self, event: Event) -> None:
        if isinstance(event, Notice):
            err(f"soloncode: {one_line(event.text)}")
        elif isinstance(event, ToolCall):
            err(f"> {describe(event)}")
        elif isinstance(event, ToolResult):
            if self._verbose and event.output:
                err(indented(event.diff or event.output))
            elif event.is_error:
                err(f"  {event.name}: {problem(event)}")
