"""`--dry-run`: shows a plan in place of carrying it out. The prompt is the answer; the rest are notices."""

from soloncode.commands.builtins import BUILTINS
from soloncode.display import counted
from soloncode.events import Events
from soloncode.result import Outcome
from soloncode.runs.builtins import BuiltinPlan
from soloncode.runs.plan import Plan
from soloncode.runs.plan_task import policy_for
from soloncode.runs.plans import BatchPlan, ReviewPlan, SkipPlan, TaskPlan
from soloncode.runs.prompt import task_prompt
from soloncode.settings import SPECS, Settings, spelled
from soloncode.workspace.secrets import Secrets

_ALWAYS_SHOWN = ("model", "sandbox")
_NEVER_SHOWN = ("dry_run", "output_format")


def describe(planned: Plan, secrets: Secrets, events: Events) -> Outcome:
    match planned:
        case TaskPlan():
            return _describe_task(planned, secrets, events)
        case ReviewPlan():
            return _describe_review(planned, secrets, events)
        case SkipPlan(reason):
            return Outcome(True, reason)
        case BatchPlan():
            outcome = _describe_task(planned.first, secrets, events)
            events.notice(f"{counted(len(planned.items), 'item')}; the prompt is that of the first:")
            for item in planned.items:
                events.notice(f"  {item}")
            return outcome
        case BuiltinPlan("rewind"):  # it says what it would restore
            from soloncode.runs.builtins import rewind

            return rewind.execute(planned, secrets, events)
        case BuiltinPlan(name):
            return Outcome(True, f"/{name} is a built-in, with no prompt: {BUILTINS[name].description}")


def _describe_task(planned: TaskPlan, secrets: Secrets, events: Events) -> Outcome:
    task = planned.task
    _describe_settings(task.settings, events)
    return Outcome(True, task_prompt(planned, policy_for(task.project, task.settings), secrets, None).text)


def _describe_review(planned: ReviewPlan, secrets: Secrets, events: Events) -> Outcome:
    from soloncode.review.findings import skipped_line
    from soloncode.runs.review_requests import first_prompts

    task = planned.task_plan.task
    _describe_settings(task.settings, events)
    prompts = first_prompts(planned, policy_for(task.project, task.settings), secrets)
    for file in planned.change.skipped:
        events.notice(skipped_line(file))
    events.notice(f"{counted(len(prompts), 'part')}, each with a prompt of its own")
    return Outcome(True, "\n\n".join(prompts))


def _describe_settings(settings: Settings, events: Events) -> None:
    for name in SPECS:
        if _is_shown(name, settings):
            events.notice(f"{spelled(name)}: {_as_typed(getattr(settings, name))}")


def _is_shown(name: str, settings: Settings) -> bool:
    if name in _NEVER_SHOWN:
        return False
    is_default = getattr(settings, name) == Settings._field_defaults[name]
    return name in _ALWAYS_SHOWN or SPECS[name].limit or not is_default


def _as_typed(value: object) -> str:
    if value is None:
        return "automatic"
    if isinstance(value, tuple):
        return "; ".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
