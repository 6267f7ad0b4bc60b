"""What a review sends: the command's text, the parts that fit the model, and what that will cost."""

import os
import sys
from collections.abc import Sequence

from soloncode.agent.task import Task
from soloncode.display import counted
from soloncode.errors import LimitError
from soloncode.models.model import Model
from soloncode.review.cache import ReviewCache
from soloncode.review.parts import Part, cut_into_parts, size_of
from soloncode.review.subjects import Subject
from soloncode.review.wording import FIXED_BYTES, Wording
from soloncode.runs.plans import ReviewPlan
from soloncode.runs.prompt import RunInline, command_text
from soloncode.workspace.policy import Policy
from soloncode.workspace.secrets import Secrets

_FIRST_REQUEST = 0.6  # of the window; the rest is for the files that the model reads, and for its reply
_TOOL_BYTES = 3000
_MOST_LIST_BYTES = 16_000


class Requests:
    def __init__(self, plan: ReviewPlan, instructions: str, model: Model | None) -> None:
        window = model.window * model.bytes_per_token if model and model.window else sys.maxsize
        project, list_bytes = plan.task_plan.task.project, min(window // 10, _MOST_LIST_BYTES)
        root_from_cwd = os.path.relpath(project.root, project.cwd)
        self.wording = Wording(instructions, plan.change.all_files, list_bytes, root_from_cwd)
        self._subjects = len(plan.subjects)
        in_every_part = size_of(plan.task_plan.task.system_prompt + instructions) + FIXED_BYTES + _TOOL_BYTES
        self._room = int(window * _FIRST_REQUEST) - in_every_part - self.wording.list_bytes

    def parts(self, subjects: Sequence[Subject]) -> list[Part]:
        return cut_into_parts(subjects, self._room)

    def prompts(self, parts: list[Part]) -> list[str]:
        is_whole = len(parts) == 1 and len(parts[0].subjects) == self._subjects
        return [self.wording.prompt(part, is_whole) for part in parts]


def instructions_of(plan: ReviewPlan, policy: Policy, secrets: Secrets, run_inline: RunInline | None) -> str:
    """The command's own text, which every part is given."""
    own = plan.task_plan
    assert own.command
    return command_text(own.command, own.task, own.forbidden_tools, policy, secrets, run_inline)


def masked(plan: ReviewPlan, secrets: Secrets) -> ReviewPlan:
    secrets.search_project()
    return plan._replace(subjects=[subject.masked(secrets.mask) for subject in plan.subjects])


def first_prompts(plan: ReviewPlan, policy: Policy, secrets: Secrets) -> list[str]:
    """For a dry run: what each part would be sent, were nothing cached."""
    plan = masked(plan, secrets)
    requests = Requests(plan, instructions_of(plan, policy, secrets, None), plan.task_plan.task.model)
    return requests.prompts(requests.parts(plan.share))


def cache_for(plan: ReviewPlan, instructions: str) -> ReviewCache:
    task = plan.task_plan.task
    text = f"{task.system_prompt}\n{instructions}"
    for folder in filter(None, [task.project.commands_root, task.project.cwd, task.project.root]):
        text = text.replace(folder, "")
    models = [(model.target, model.base_url, model.params) for model in (task.model, task.fallback) if model]
    return ReviewCache(plan.subjects, [text, models], task.settings)


def refuse_if_over_budget(prompts: list[str], task: Task, model: Model) -> None:
    """A review that cannot reach its end should not spend the budget to find that out."""
    settings = task.settings
    sizes = [size_of(task.system_prompt + prompt) // model.bytes_per_token for prompt in prompts]
    what = f"this change takes {counted(len(prompts), 'part')} and about {sum(sizes):,} tokens"
    cost = sum(model.input_cost(size) or 0 for size in sizes)
    if cost > settings.max_budget_usd:
        limit = f"which cost ${cost:.2f} to send; raise --max-budget-usd from {settings.max_budget_usd:g}"
    elif not model.priced and sum(sizes) > settings.max_unpriced_tokens:
        limit = f"with no known price; raise --max-unpriced-tokens from {settings.max_unpriced_tokens:,}"
    else:
        return
    raise LimitError(f"{what}, {limit}, or review fewer paths")
