"""/help: lists the commands, or those whose names start with a word."""

from soloncode.commands.registry import listing
from soloncode.commands.table import table
from soloncode.errors import UsageError
from soloncode.events import Events
from soloncode.result import Outcome
from soloncode.runs.builtins import BuiltinPlan
from soloncode.workspace.secrets import Secrets


def execute(plan: BuiltinPlan, secrets: Secrets, events: Events) -> Outcome:
    starts = tuple(word.removeprefix("/") for word in plan.args) or ("",)
    rows = [row for row in listing(plan.invocation.project) if row["name"].startswith(starts)]
    if plan.invocation.from_web:
        rows = [row for row in rows if not row["cli_only"]]
    if not rows:
        raise UsageError(f"no command starts with /{starts[0]}; /help alone lists them all")
    return Outcome(True, table(rows))
