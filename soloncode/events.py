"""What happens in a run. The printers, the journal, the history and the web page all read these."""

import re
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict, get_args

from soloncode.result import Finding, Result, Skipped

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
    input_cost: float | None = None  # our estimate, in dollars


class Retry(NamedTuple):
    """A request failed, and is sent again after a wait."""

    status: int  # HTTP's, or 0
    seconds: float


class Reply(NamedTuple):
    message: Json  # an assistant message in OpenAI's form, reasoning fields included
    model: str
    stop: str  # "stop", "tool_calls", "length", "content_filter", "malformed" or "commentary"
    usage: dict[str, int]  # input_tokens (cached ones included), output_tokens, cached_tokens
    cost: float | None
    cache_key: str | None = None
    aside: bool = False  # a verdict or a summary, which is no part of the conversation
    is_summary: bool = False


class ToolCall(NamedTuple):
    id: str
    name: str  # a tool, or "inline" or "verify" for the shell commands that we run ourselves
    input: Json


class DiffStat(TypedDict):
    """The counts of a whole change, even where its diff is cut."""

    added: int
    removed: int
    is_cut: bool


class ToolResult(NamedTuple):
    id: str
    name: str
    output: str
    is_error: bool = False
    exit_code: int | None = None
    diff: str | None = None
    spill: str | None = None  # the file that holds more of a long output
    image: Json | None = None  # media_type, and data in base64
    diff_stat: DiffStat | None = None


class Checked(NamedTuple):
    """A command that tests, builds or lints has run."""

    command: str
    exit_code: int | None  # the check's own, whatever shell was around it; None if it could not be seen
    facts: Json = {}  # what a resumed run needs to weigh it again


class Compacted(NamedTuple):
    summary: str | None  # None when old tool output was dropped, and nothing more


class Notice(NamedTuple):
    text: str
    loud: bool = False  # shown even with --quiet


class Changed(NamedTuple):
    files: list[str]


class Rewound(NamedTuple):
    """`/rewind` undid a task of this session. It is appended to the journal after that task's result."""

    started: float  # the `time` of the undone task's first `Start`
    files: list[str]  # what was restored or removed
    text: str  # what /rewind printed
    is_complete: bool  # False if something could not be brought back


class Reviewed(NamedTuple):
    """What a review found. It also comes from a review that a limit or an error cut short."""

    findings: list[Finding]
    skipped: list[Skipped]
    base: str | None = None
    head: str | None = None


class Nested(NamedTuple):
    """An event of one of the run's other agents: a subagent, or a part of a review."""

    agent: int  # counted from 1
    title: str
    event: "Event"


class Batch(NamedTuple):
    """The run gives its task to one child run for each of these items."""

    items: list[str]
    words: list[str]  # these four are what `/resume` starts the children with
    literal_words: int
    options: Json
    stdin: str


class ChildStart(NamedTuple):
    number: int  # a batch's item or a loop's round, counted from 0
    session_id: str


class ChildResult(NamedTuple):
    number: int
    result: Result
    earlier: bool = False  # from before `/resume`, so it costs this run nothing


Event = (
    Start
    | Prompt
    | Request
    | Retry
    | Reply
    | ToolCall
    | ToolResult
    | Checked
    | Compacted
    | Notice
    | Changed
    | Rewound
    | Reviewed
    | Nested
    | Batch
    | ChildStart
    | ChildResult
    | Result
)
_TYPE_NAMES = {kind: re.sub("(?<=.)(?=[A-Z])", "_", kind.__name__).lower() for kind in get_args(Event)}
_TYPES = {name: kind for kind, name in _TYPE_NAMES.items()}


def to_json(event: Event) -> Json:
    data = {"type": _TYPE_NAMES[type(event)], **event._asdict()}
    if isinstance(event, Nested):
        data["event"] = to_json(event.event)
    elif isinstance(event, ChildResult):
        data["result"] = to_json(event.result)
    elif isinstance(event, Result):
        data["items"] = [to_json(item) for item in event.items]
    return data


def from_json(data: Json) -> Event:
    """Raises KeyError or TypeError for what is no event of this release."""
    kind = _TYPES[data["type"]]
    fields = {name: data[name] for name in kind._fields if name in data}
    if kind is Nested:
        fields["event"] = from_json(data["event"])
    elif kind is ChildResult:
        fields["result"] = from_json(data["result"])
    elif kind is Result:
        fields["items"] = [from_json(item) for item in data.get("items", ())]
    event: Event = kind(**fields)
    return event


def unnested(event: Event) -> Event:
    """The event itself, whichever of the run's agents it comes from."""
    return event.event if isinstance(event, Nested) else event


class Events:
    """One run's stream. Secrets are masked here, so no listener ever sees one."""

    def __init__(self, mask: Callable[[str], str]) -> None:
        self.mask = mask
        self._listeners: list[Callable[[Event], None]] = []
        self._lock = threading.RLock()
        self._has_ended = False

    def listen(self, listener: Callable[[Event], None]) -> None:
        """Later listeners are told first: the journal has an event before a printer can fail on it."""
        self._listeners = [listener, *self._listeners]

    def emit(self, event: Event) -> None:
        masked = self._masked(event)
        with self._lock:
            if self._has_ended:  # an agent's thread may still be winding down
                return
            self._has_ended = isinstance(event, Result)
            for listener in self._listeners:
                listener(masked)

    def notice(self, text: str, loud: bool = False) -> None:
        self.emit(Notice(text, loud))

    def nested(self, agent: int, title: str) -> "Events":
        """A stream for another agent of this run. Its events arrive here wrapped in `Nested`."""
        stream = Events(self.mask)
        stream.listen(lambda event: self.emit(Nested(agent, title, event)))
        return stream

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.mask(value)
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if type(value) in _TYPE_NAMES:
            masked = type(value)(*map(self._masked, value))
            is_unchanged_result = isinstance(value, Result) and masked == value  # a batch keeps them all
            return value if is_unchanged_result else masked
        if isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        return value
