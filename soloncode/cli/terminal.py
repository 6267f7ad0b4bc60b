"""What a person at a terminal sees of a run: its steps, a live status line, and a closing line."""

import itertools
import sys
import threading
import time

from soloncode.cli.output import color, err, terminal_width
from soloncode.cli.progress import describe, indented, problem, speaker
from soloncode.display import counted, duration, money, some_of
from soloncode.events import Batch, ChildResult, Event, Notice, Request, Retry, ToolCall, ToolResult, unnested
from soloncode.result import Result
from soloncode.text import one_line

_GREEN, _RED, _YELLOW, _DIM = "32", "31", "33", "2"
_CLEAR_LINE = "\r\x1b[K"
_BAR_CELLS = 20


def _paint(text: str, code: str) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if color(sys.stderr) else text


class Bar:
    """How far a batch is: counts, cost and the time that is left."""

    def __init__(self, items: int) -> None:
        self._items = items
        self._began = time.monotonic()
        self._done = self._done_earlier = self._not_passed = 0
        self._cost: float | None = None

    def add(self, child: ChildResult) -> None:
        self._done += 1
        self._not_passed += child.result.is_error
        if child.earlier:
            self._done_earlier += 1
        elif child.result.total_cost_usd is not None:
            self._cost = (self._cost or 0) + child.result.total_cost_usd

    def __str__(self) -> str:
        filled = _BAR_CELLS * self._done // max(self._items, 1)
        facts = [f"{'█' * filled}{'░' * (_BAR_CELLS - filled)} {self._done}/{self._items}"]
        if self._not_passed:
            facts.append(f"{self._not_passed} not passed")
        if self._cost is not None:
            facts.append(money(self._cost))
        if done_now := self._done - self._done_earlier:
            seconds_each = (time.monotonic() - self._began) / done_now
            facts.append(f"{duration(round(seconds_each * (self._items - self._done)))} left")
        return " · ".join(facts)


class Live:
    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._began = time.monotonic()
        self._status: str | Bar = ""
        self._calls: dict[tuple[str, str], ToolCall] = {}
        self.lock = threading.RLock()  # whoever prints holds it, so that the status line stays out of the way
        threading.Thread(target=self._spin, daemon=True).start()

    def show(self, event: Event) -> None:
        prefix = speaker(event)
        with self.lock:
            match unnested(event):
                case Request(turn):
                    self._status = f"{prefix.lstrip()}waiting for the model (turn {turn})"
                case Retry():
                    self._status = f"{prefix.lstrip()}waiting to try the model again"
                case Notice(text):
                    self._line(_paint(f"{prefix}! {one_line(text)}", _YELLOW))
                case ToolCall() as call:
                    self._calls[prefix, call.id] = call
                    self._status = prefix.lstrip() + describe(call)
                case ToolResult() as result if (prefix, result.id) in self._calls:
                    self._step(prefix, self._calls.pop((prefix, result.id)), result)
                case Batch(items):
                    self._status = Bar(len(items))
                case ChildResult() as child if isinstance(self._status, Bar):
                    self._status.add(child)
                    err(_CLEAR_LINE, end="")  # its answer comes next
                case Result() as ending:
                    self._status = ""
                    err(_CLEAR_LINE, end="")
                    if ending.session_id:
                        self._line(_closing(ending))

    def _step(self, prefix: str, call: ToolCall, result: ToolResult) -> None:
        step = describe(call, terminal_width(2) - 12 - len(prefix))
        if result.is_error:
            self._line(f"{prefix}{_paint('✗', _RED)} {step}  {_paint(problem(result, 60), _DIM)}")
        else:
            self._line(f"{prefix}{_paint('✓', _GREEN)} {step}")
        if self._verbose and result.output:
            self._line(_paint(indented(result.diff or result.output), _DIM))

    def _line(self, text: str) -> None:
        err(_CLEAR_LINE + text)

    def _spin(self) -> None:
        for frame in itertools.cycle("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"):
            time.sleep(0.1)
            with self.lock:
                if self._status:
                    line = f"{frame} {time.monotonic() - self._began:.0f}s {self._status}"
                    line = _paint(one_line(line, terminal_width(2) - 1), _DIM)
                    # Wrapping is off while we write, since wide characters take two cells.
                    err(f"{_CLEAR_LINE}\x1b[?7l{line}\x1b[?7h", end="")


def _closing(result: Result) -> str:
    facts = [
        f"{result.duration_ms / 1000:.1f}s",
        f"{result.usage['input_tokens'] + result.usage['output_tokens']:,} tokens",
        "cost unknown" if result.total_cost_usd is None else money(result.total_cost_usd),
        one_line(result.model or ""),
    ]
    if result.items:
        facts.insert(0, counted(len(result.items), "item"))
    lines = [f" · {' · '.join(facts)}"]
    if result.evidence:
        lines.append(f"  {one_line(result.evidence)}")
    if result.files_changed:
        lines.append(f"  changed: {one_line(some_of(result.files_changed))}")
    return _paint(result.status, _RED if result.is_error else _GREEN) + _paint("\n".join(lines), _DIM)
