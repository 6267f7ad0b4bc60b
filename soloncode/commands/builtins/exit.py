"""/exit: every run ends by itself, so this only succeeds."""

from soloncode.commands.command import Context
from soloncode.events import Outcome


def execute(context: Context) -> Outcome:
    return Outcome(True, "")
