"""Runs the inline shell of a command's text."""

import re
from functools import partial

from soloncode.agent.context import Context
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.steps import as_step, run_command
from soloncode.workspace.output import read_whole

_CLOSING_COMMENT = r"\s# +(\w[\w ,.-]*)\Z"


def run_inline(context: Context, evidence: Evidence, command: str) -> str:
    """The whole output, and the exit code if the command failed. Only the run's own time limit applies."""
    task, step = context.task, {"command": command}
    if comment := re.search(_CLOSING_COMMENT, command):
        step["title"] = comment[1]
    context.before_change()
    execute = partial(run_command, context, args=task.args, timeout=task.settings.timeout, online=True)
    output = as_step(context, "inline", step, lambda: evidence.run(command, execute, context.events))
    shown, _, ending = output.text.rpartition("\n")
    text = read_whole(output.spill) if output.was_cut else shown
    return "\n".join(filter(None, [text, ending if output.is_error else ""]))
