"""/exit: every run ends by itself, so this only succeeds."""

from soloncode.events import Events
from soloncode.result import Outcome
from soloncode.runs.builtins import BuiltinPlan
from soloncode.workspace.secrets import Secrets


def execute(plan: BuiltinPlan, secrets: Secrets, events: Events) -> Outcome:
    return Outcome(True, "")
