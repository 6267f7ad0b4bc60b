"""A run's progress as plain lines, for logs. `terminal.py` shows the same to a person."""

from soloncode.cli.output import err
from soloncode.display import counted
from soloncode.events import Batch, ChildResult, Event, Nested, Notice, Prompt, ToolCall, ToolResult
from soloncode.text import one_line, plain

_SUBJECTS = ("command", "pattern", "path", "url", "prompt")
_INLINE_WIDTH = 70  # inline shell is the file's own text, and its start is enough to know it by


def describe(call: ToolCall, width: int = 200) -> str:
    if "title" in call.input and call.name in ("inline", "verify"):
        return one_line(call.input["title"], width)
    subject = next((call.input[key] for key in _SUBJECTS if key in call.input), "")
    if call.name == "inline":
        width = min(width, _INLINE_WIDTH)
    return one_line(f"{call.name} {str(subject)[:2000]}", width)


def problem(result: ToolResult, width: int = 200) -> str:
    return f"exit {result.exit_code}" if result.exit_code else one_line(result.output[-2000:], width)


def indented(output: str) -> str:
    """Behind a bar, so that a CI runner never takes a tool's line for a command to itself."""
    return "\n".join(f"  | {line}" for line in plain(output).splitlines())


def speaker(event: Event) -> str:
    """What goes before a line of one of the run's other agents."""
    return f"  [{one_line(event.title, 30)}] " if isinstance(event, Nested) else ""


class Lines:
    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self._items = 0
        self._items_done = 0

    def show(self, event: Event) -> None:
        prefix = speaker(event)
        match event.event if isinstance(event, Nested) else event:
            case Notice(text):
                err(f"soloncode: {prefix.lstrip()}{one_line(text)}")
            case Prompt(task=True) if prefix:
                err(f"{prefix}started")
            case ToolCall() as call:
                err(f"{prefix}> {describe(call)}")
            case ToolResult() as result if self._verbose and result.output:
                err(indented(result.diff or result.output))
            case ToolResult(is_error=True) as result:
                err(f"{prefix}  {result.name}: {problem(result)}")
            case Batch(items):
                self._items = len(items)
                err(f"soloncode: {counted(len(items), 'item')}")
            case ChildResult(result=item) if item.item is not None and item.was_started:
                self._items_done += 1
                err(f"[{self._items_done}/{self._items}] {item.status}: {one_line(item.item, 200)}")
