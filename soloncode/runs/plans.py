"""What a run is going to do, as plain data. `plan()` makes one; `execute()` carries it out or prints it."""

from typing import Any, NamedTuple

from soloncode.agent.task import Task
from soloncode.commands.registry import MarkdownCommand
from soloncode.result import Result
from soloncode.runs.invocation import Invocation


class TaskPlan(NamedTuple):
    task: Task
    command: MarkdownCommand | None  # None for a plain prompt, and for a task that is resumed
    stdin: str
    forbidden_tools: tuple[str, ...]  # what the user ruled out, which binds a command's own shell too


class BatchPlan(NamedTuple):
    first: TaskPlan  # the first item's; the others differ only in that argument
    invocation: Invocation
    items: list[str]
    finished: dict[int, Result] = {}  # by the item's number, when the batch is resumed
    unfinished: dict[int, str] = {}  # the sessions of items that were cut short
    resume_options: dict[str, Any] = {}  # those given with `/resume`
