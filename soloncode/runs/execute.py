"""The stages of a run, in order."""

from importlib import import_module

from soloncode.commands.lookup import lookup
from soloncode.config import is_strict
from soloncode.errors import Failure, as_failure
from soloncode.events import Events
from soloncode.result import Outcome, Result
from soloncode.runs.builtins import BuiltinPlan
from soloncode.runs.invocation import Invocation
from soloncode.runs.plan import Plan, plan
from soloncode.runs.plans import BatchPlan, ReviewPlan, SkipPlan, TaskPlan
from soloncode.runs.tally import Tally
from soloncode.workspace.secrets import Secrets


def run(invocation: Invocation, secrets: Secrets, events: Events) -> Result:
    """However the run ends, its last event is the result."""
    tally = Tally()
    tally.shard = invocation.options.get("shard")  # one with nothing to read has no Start event
    events.listen(tally.add)
    ending: Outcome | Failure
    try:
        if ref := invocation.options.get("commands_from"):
            from soloncode.review.commands_from import with_commands_from

            project = with_commands_from(invocation.project, ref, secrets, events.notice)
            invocation = invocation._replace(project=project)
        found = lookup(
            invocation.words, invocation.project, is_strict(invocation.options), invocation.from_web
        )
        tally.command = found.command.name if found.command else None
        planned = plan(invocation, found, events)
        if invocation.options.get("dry_run"):
            from soloncode.runs.dry_run import describe

            ending = describe(planned, secrets, events)
        else:
            ending = execute(planned, secrets, events)
    except BaseException as error:
        ending = as_failure(error)
    result = tally.result(ending)
    events.emit(result)
    return result


def execute(planned: Plan, secrets: Secrets, events: Events) -> Outcome:
    match planned:
        case TaskPlan():
            from soloncode.runs.execute_task import execute_task

            return execute_task(planned, secrets, events)
        case ReviewPlan():
            from soloncode.runs.execute_review import execute_review

            return execute_review(planned, secrets, events)
        case SkipPlan():
            from soloncode.runs.execute_review import execute_skip

            return execute_skip(planned, events)
        case BatchPlan():
            from soloncode.runs.batch.execute import execute_batch

            return execute_batch(planned, secrets, events)
        case BuiltinPlan():
            builtin = import_module(f"soloncode.runs.builtins.{planned.name}")
            outcome: Outcome = builtin.execute(planned, secrets, events)
            return outcome
