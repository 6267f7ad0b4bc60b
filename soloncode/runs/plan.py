"""Turns an invocation into a plan. Every mistake that can be found without running anything is found here."""

from soloncode.commands.builtins import Builtin
from soloncode.commands.lookup import Found
from soloncode.errors import UsageError
from soloncode.events import Events
from soloncode.runs.builtins import BuiltinPlan
from soloncode.runs.invocation import Invocation
from soloncode.runs.misplaced import refuse_late_verify, refuse_misspelt_options
from soloncode.runs.plans import BatchPlan, ReviewPlan, SkipPlan, TaskPlan
from soloncode.text import one_line

Plan = BuiltinPlan | TaskPlan | ReviewPlan | SkipPlan | BatchPlan


def plan(invocation: Invocation, found: Found, events: Events) -> Plan:
    """Each kind of run is imported when it is asked for, since start-up is most of a run's time."""
    command, args = found
    refuse_late_verify(invocation, command)
    refuse_misspelt_options(invocation, command, args)
    if isinstance(command, Builtin):
        builtin = BuiltinPlan(command.name, args, invocation)
        if "each" in invocation.options and command.name != "loop":
            raise UsageError(f"--each takes a command file or a prompt, and /{command.name} is a built-in")
        if command.name == "resume":
            from soloncode.runs.resume import plan_resume

            return plan_resume(builtin, events)
        return builtin
    if command is None and invocation.text.startswith("/"):
        name = one_line(invocation.text.split()[0], 80)
        events.notice(f"no command {name}; the whole input goes to the agent")
    if "each" in invocation.options:
        from soloncode.runs.batch.plan import plan_batch

        return plan_batch(invocation, found, events)
    if "shard" in invocation.options and not (command and command.file.settings.get("review")):
        raise UsageError("--shard takes a share of a batch or a review; add --each, or leave it out")
    from soloncode.runs.plan_task import plan_task

    planned = plan_task(invocation, command, args, events)
    if planned.task.settings.review:
        from soloncode.runs.plan_review import plan_review

        return plan_review(planned, invocation, events)
    if invocation.change is not None and planned.task.settings.paths:
        from soloncode.runs.plan_review import unless_untouched

        return unless_untouched(planned, invocation.change)
    return planned
