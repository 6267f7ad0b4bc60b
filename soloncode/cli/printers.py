"""Shows a run's events: progress on stderr, and the answer or JSON on stdout."""

import json
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from soloncode.cli.boundary import complain
from soloncode.cli.output import err, is_terminal, out
from soloncode.cli.progress import Lines
from soloncode.events import ChildResult, Event, Notice, to_json, unnested
from soloncode.result import Result
from soloncode.text import one_line, plain, without_escapes


class Printer:
    def __init__(self, options: dict[str, Any], show_answer: bool) -> None:
        self._format = options.get("output_format", "text").strip().lower()
        self._is_dry_run = bool(options.get("dry_run"))
        self._show_answer = show_answer
        self._is_mid_line = False  # a signal or the time limit can strike in the middle of one
        self._held_items: dict[int, Result] = {}  # answers of a batch that wait for earlier ones
        self._next_item = 0
        self._screen: AbstractContextManager[object] = nullcontext()
        self._progress: Callable[[Event], None]
        verbose = bool(options.get("verbose"))
        if options.get("quiet"):
            self._progress = _only_loud_notices
        elif is_terminal(2):
            from soloncode.cli.terminal import Live

            live = Live(verbose)
            self._progress, self._screen = live.show, live.lock
        else:
            self._progress = Lines(verbose).show

    def show(self, event: Event) -> None:
        with self._screen:
            self._progress(event)
            if self._format == "stream-json" or (self._format == "json" and isinstance(event, Result)):
                self._print_json(event)
            elif self._format == "text" and self._show_answer:
                self._print_text(event)
            if isinstance(event, Result) and event.error:
                complain(event.error, event.exit_code)

    def _print_json(self, event: Event) -> None:
        line = "\n" * self._is_mid_line + json.dumps(to_json(event))
        self._is_mid_line = True
        out(line)
        self._is_mid_line = False

    def _print_text(self, event: Event) -> None:
        if isinstance(event, ChildResult) and event.result.item is not None:
            self._held_items[event.number] = event.result
            while self._next_item in self._held_items:
                _print_item(self._held_items.pop(self._next_item))
                self._next_item += 1
        elif isinstance(event, Result) and event.items:
            for number in sorted(self._held_items):  # the batch was cut short
                _print_item(self._held_items[number])
        elif isinstance(event, Result) and (event.result or event.findings):
            _print_answer(event, self._is_dry_run)


def _only_loud_notices(event: Event) -> None:
    if isinstance(notice := unnested(event), Notice) and notice.loud:
        err(f"soloncode: {one_line(notice.text)}")


def _print_item(result: Result) -> None:
    if result.was_started:
        name = one_line(result.item or "")
        out(f"==> {name} ({result.status})")
        if result.result:
            _print_answer(result)
        if result.error:
            complain(f"{name}: {result.error}", result.exit_code)


def _print_answer(result: Result, is_prompt: bool = False) -> None:
    text = result.result or ""
    is_prose = result.num_turns and result.structured_output is None
    if (result.findings or result.skipped) and result.structured_output is None:
        from soloncode.cli.findings import review_text

        text = review_text(result, os.isatty(1))
    elif os.isatty(1) and is_prose:
        from soloncode.cli.markdown import markdown

        text = markdown(plain(text))
    elif os.isatty(1):
        text = plain(text)
    elif not is_prompt:
        text = without_escapes(text)  # the pipe may well end at a terminal
    out(text, end="" if text.endswith("\n") else "\n")
