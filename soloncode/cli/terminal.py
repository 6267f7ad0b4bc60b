"""What a person at a terminal sees: a live status line, and the answer as Markdown."""

import itertools
import os
import re
import sys
import threading
import time
from collections import Counter

from soloncode.cli.output import color, err
from soloncode.cli.printers import describe, indented, problem
from soloncode.events import Event, Notice, Request, Result, ToolCall, ToolResult
from soloncode.text import one_line, plain

_GREEN, _RED, _YELLOW, _DIM = "32", "31", "33", "2"
_MOST_MARKDOWN = 100_000  # characters; rich takes about a second for these


def _width(descriptor: int) -> int:
    try:
        return os.get_terminal_size(descriptor).columns or 80
    except OSError:  # the terminal has hung up
        return 80


def _paint(text: str, code: str) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if color(sys.stderr) else text


class Live:
    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._began = time.monotonic()
        self._status = ""
        self._calls: dict[str, ToolCall] = {}
        self._lock = threading.Lock()
        threading.Thread(target=self._spin, daemon=True).start()

    def _spin(self) -> None:
        for frame in itertools.cycle("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"):
            time.sleep(0.1)
            with self._lock:
                if self._status:
                    line = one_line(
                        f"{frame} {time.monotonic() - self._began:.0f}s {self._status}", _width(2) - 1
                    )
                    # Wrapping is off while we write, since wide characters take two cells.
                    err(f"\r\x1b[K\x1b[?7l{_paint(line, _DIM)}\x1b[?7h", end="")

    def _line(self, text: str) -> None:
        err(f"\r\x1b[K{text}")

    def hear(self, event: Event) -> None:
        with self._lock:
            if isinstance(event, Request):
                self._status = f"waiting for the model (turn {event.turn})"
            elif isinstance(event, Notice):
                self._line(_paint(f"! {one_line(event.text)}", _YELLOW))
            elif isinstance(event, ToolCall):
                self._calls[event.id], self._status = event, describe(event)
            elif isinstance(event, ToolResult) and event.id in self._calls:
                mark = _paint("✗", _RED) if event.is_error else _paint("✓", _GREEN)
                why = _paint(f"  {problem(event, 60)}", _DIM) if event.is_error else ""
                self._line(f"{mark} {describe(self._calls.pop(event.id), _width(2) - 12)}{why}")
                if self._verbose and event.output:
                    self._line(_paint(indented(event.diff or event.output), _DIM))
            elif isinstance(event, Result):
                self._status = ""
                if event.session_id:
                    self._line(_closing(event))


def _closing(result: Result) -> str:
    tokens = result.usage["input_tokens"] + result.usage["output_tokens"]
    cost = "cost unknown" if result.total_cost_usd is None else f"${result.total_cost_usd:.4f}"
    facts = (
        f" · {result.duration_ms / 1000:.1f}s · {tokens:,} tokens · {cost} · {one_line(result.model or '')}"
    )
    return _paint(result.status, _RED if result.is_error else _GREEN) + _paint(facts, _DIM)


def markdown(text: str) -> str:
    """The text as it is, if rendering would be slow or would drop some of it, as from a wide table."""
    if len(text) > _MOST_MARKDOWN:
        return text
    from markdown_it import MarkdownIt
    from rich.console import Console
    from rich.markdown import Markdown

    document = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    # rich's own parser reads `List<String>` as HTML, and drops it.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
    document.parsed = parser.parse(text)
    for token in (child for parent in document.parsed for child in parent.children or ()):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.markup.startswith("_"):  # more often `__init__.py` than emphasis
            token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup
    console = Console(width=min(_width(1), 120), color_system="auto" if color(sys.stdout) else None)
    with console.capture() as captured:
        console.print(document)
    shown = "\n".join(line.rstrip() for line in captured.get().splitlines())
    languages = "".join(token.info for token in document.parsed)
    return text if _letters(text) - _letters(plain(shown) + languages) else shown


def _letters(text: str) -> Counter[str]:
    return Counter(re.sub(r"[\W\d_]+", "", text))
