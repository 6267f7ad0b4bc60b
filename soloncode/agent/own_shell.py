"""The shell commands that we run ourselves, rather than the model: inline shell and `verify`."""

import os

from soloncode.agent.context import Context
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.tools.bash import run_command
from soloncode.agent.tools.tool import Output
from soloncode.agent.workbench import attempt, result_event
from soloncode.events import ToolCall
from soloncode.workspace.output import uncut


def run_own(context: Context, evidence: Evidence, kind: str, command: str) -> Output:
    """`kind` is "inline" or "verify". Only the run's own time limit applies."""
    task, call_id = context.task, f"{kind}-{os.urandom(4).hex()}"
    context.before_change()
    context.events.emit(ToolCall(call_id, kind, {"command": command}))
    output = attempt(
        lambda: run_command(context, command, task.args, task.settings.timeout, online=True), context.events
    )
    evidence.add(kind, command, output)
    context.events.emit(result_event(call_id, kind, output))
    return output


def run_inline(context: Context, evidence: Evidence, command: str) -> str:
    """The whole output, and the exit code if the command failed."""
    output = run_own(context, evidence, "inline", command)
    shown, _, ending = output.text.rpartition("\n")
    text = uncut(shown, output.spill) or shown
    return "\n".join(filter(None, [text, ending if output.is_error else ""]))
