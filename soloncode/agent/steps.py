"""Runs a shell command for the model or for ourselves, and shows our own work as steps of the run."""

import os
from collections.abc import Callable, Mapping, Sequence

from soloncode.agent.context import Context
from soloncode.agent.tools.tool import Output
from soloncode.agent.workbench import attempt, result_event
from soloncode.events import Json, ToolCall


def run_command(
    context: Context,
    command: str,
    args: Sequence[str],
    timeout: float,
    online: bool,
    env: Mapping[str, str] | None = None,
) -> Output:
    """The last line of the text tells how the command ended."""
    ran = context.shell.run(command, args, timeout, online=online, env=env)
    ending = f"timed out after {timeout:g} s" if ran.exit_code is None else f"exit code {ran.exit_code}"
    if ran.hint:
        context.events.notice(ran.hint)
    text = "\n".join(filter(None, [ran.output.rstrip("\n"), ran.hint, f"[{ending}]"]))
    return Output(text, ran.exit_code != 0, ran.exit_code, spill=ran.spill, was_cut=ran.was_cut)


def as_step(context: Context, kind: str, shown: Json, work: Callable[[], Output]) -> Output:
    """`kind` is "inline" or "verify". A `title` in `shown` stands for the command in the progress."""
    call_id = f"{kind}-{os.urandom(4).hex()}"
    context.events.emit(ToolCall(call_id, kind, shown))
    output = attempt(work, context.events)
    context.events.emit(result_event(call_id, kind, output))
    return output
