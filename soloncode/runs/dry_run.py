"""`--dry-run`: shows a plan in place of carrying it out. The prompt is the answer; the rest are notices."""

from soloncode.commands.builtins import BUILTINS
from soloncode.display import counted
from soloncode.events import Events
from soloncode.result import Outcome
from soloncode.runs.builtins import BuiltinPlan
from soloncode.runs.plan import Plan
from soloncode.runs.plan_task import policy_for
from soloncode.runs.plans import BatchPlan, TaskPlan
from soloncode.runs.prompt import task_prompt
from soloncode.settings import SPECS, Settings, spelled
from soloncode.workspace.secrets import Secrets

_ALWAYS_SHOWN = ("model", "sandbox")
_NEVER_SHOWN = ("dry_run", "output_format")


def describe(planned: Plan, secrets: Secrets, events: Events) -> Outcome:
    match planned:
        case TaskPlan():
            return _describe_task(planned, secrets, events)
        case BatchPlan():
            outcome = _describe_task(planned.first, secrets, events)
            events.notice(f"{counted(len(planned.items), 'item')}; the prompt is that of the first:")
            for item in planned.items:
                events.notice(f"  {item}")
            return outcome
        case BuiltinPlan(name):
            return Outcome(True, f"/{name} is a built-in, with no prompt: {BUILTINS[name].description}")


def _describe_task(planned: TaskPlan, secrets: Secrets, events: Events) -> Outcome:
    task = planned.task
    for name in SPECS:
        if _is_shown(name, task.settings):
            events.notice(f"{spelled(name)}: {_as_typed(getattr(task.settings, name))}")
    return Outcome(True, task_prompt(planned, policy_for(task.project, task.settings), secrets, None).text)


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
