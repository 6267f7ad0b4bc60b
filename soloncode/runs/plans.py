"""What a run is going to do, as plain data. `plan()` makes one; `execute()` carries it out or prints it."""

from typing import TYPE_CHECKING, Any, NamedTuple

from soloncode.agent.task import Task
from soloncode.commands.registry import MarkdownCommand
from soloncode.parallel import is_in_shard
from soloncode.result import Result
from soloncode.runs.invocation import Invocation

if TYPE_CHECKING:
    from soloncode.review.change import Change
    from soloncode.review.subjects import Subject


class TaskPlan(NamedTuple):
    task: Task
    command: MarkdownCommand | None  # None for a plain prompt, and for a task that is resumed
    stdin: str
    forbidden_tools: tuple[str, ...]  # what the user ruled out, which binds a command's own shell too


class ReviewPlan(NamedTuple):
    task_plan: TaskPlan
    change: "Change"
    subjects: list["Subject"]

    @property
    def share(self) -> list["Subject"]:
        """The files that this run reads: all, or those of its shard."""
        shard = self.task_plan.task.settings.shard
        return [subject for subject in self.subjects if is_in_shard(subject.file.path, shard)]


class SkipPlan(NamedTuple):
    """There is nothing to ask a model about."""

    reason: str
    change: "Change"


class BatchPlan(NamedTuple):
    first: TaskPlan  # the first item's; the others differ only in that argument
    invocation: Invocation
    items: list[str]
    finished: dict[int, Result] = {}  # by the item's number, when the batch is resumed
    unfinished: dict[int, str] = {}  # the sessions of items that were cut short
    resume_options: dict[str, Any] = {}  # those given with `/resume`
