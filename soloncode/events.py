"""What happens in a run. The printers, the journal, the history and the web page all read these."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

Json = dict[str, Any]


class Start(NamedTuple):
    session_id: str
    command: str | None  # "ci:test", or None for a plain prompt
    input: str  # as typed
    model: str
    cwd: str
    time: float
    settings: Json  # what `/resume` applies again


class Prompt(NamedTuple):
    text: str
    task: bool = False  # the task itself, as opposed to our feedback on the model's work


class Request(NamedTuple):
    turn: int


class Reply(NamedTuple):
    message: Json  # an assistant message in OpenAI's form, reasoning fields included
    model: str
    stop: str  # "stop", "tool_calls", "length" or "content_filter"
    usage: dict[str, int]  # input_tokens (cached ones included), output_tokens, cached_tokens
    cost: float | None
    cache_key: str | None = None
    aside: bool = False  # a verdict or a summary, which is no part of the conversation


class ToolCall(NamedTuple):
    id: str
    name: str  # a tool, or "inline" or "verify" for the shell commands that we run ourselves
    input: Json


class ToolResult(NamedTuple):
    id: str
    name: str
    output: str
    is_error: bool = False
    exit_code: int | None = None
    diff: str | None = None
    spill: str | None = None


class Compacted(NamedTuple):
    summary: str | None  # None when old tool output was dropped, and nothing more


class Notice(NamedTuple):
    text: str


class Changed(NamedTuple):
    files: list[str]


class Result(NamedTuple):
    status: str
    exit_code: int
    is_error: bool
    result: str | None
    structured_output: Any
    error: str | None
    command: str | None
    model: str | None
    session_id: str | None
    num_turns: int
    duration_ms: int
    usage: dict[str, int]
    total_cost_usd: float | None
    files_changed: list[str]


Event = Start | Prompt | Request | Reply | ToolCall | ToolResult | Compacted | Notice | Changed | Result
_NAMES = {kind: kind.__name__.replace("Tool", "tool_").lower() for kind in get_args(Event)}
_KINDS = {name: kind for kind, name in _NAMES.items()}


def to_json(event: Event) -> Json:
    return {"type": _NAMES[type(event)], **event._asdict()}


def from_json(data: Json) -> Event:
    kind = _KINDS[data["type"]]
    event: Event = kind(**{field: data[field] for field in kind._fields if field in data})
    return event


class Events:
    """One run's stream. Secrets are masked here, so no listener ever sees one."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self.mask = mask
        self._listeners: list[Callable[[Event], None]] = []
        self._lock = threading.RLock()

    def listen(self, listener: Callable[[Event], None]) -> None:
        """Later listeners hear first: the journal has an event before a printer can fail on it."""
        self._listeners = [listener, *self._listeners]

    def emit(self, event: Event) -> None:
        masked = type(event)(*map(self._masked, event))
        with self._lock:
            for listener in self._listeners:
                listener(masked)

    def notice(self, text: str) -> None:
        self.emit(Notice(text))

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        return value


class Outcome(NamedTuple):
    """How a command ended, if no Failure ended it."""

    passed: bool
    answer: str
    structured: Any = None
    reason: str | None = None  # why it failed, when the answer does not say
    totals: Json = {}  # fields of the Result, from a command whose work other runs did
