"""The `bash` tool."""

from collections.abc import Sequence

from soloncode.agent.context import Context
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.online import may_go_online
from soloncode.agent.tools.tool import Output, Tool, typed_tool

_USUAL_TIMEOUT = 600
_LONGEST_TIMEOUT = 10**8


def bash_tool(context: Context, evidence: Evidence) -> Tool:
    def bash(command: str, timeout: int = _USUAL_TIMEOUT) -> Output:
        context.permissions.check_command(command)
        seconds = min(timeout, _LONGEST_TIMEOUT) if timeout > 0 else _USUAL_TIMEOUT
        output = run_command(context, command, (), seconds, online=may_go_online(command, context))
        evidence.add("bash", command, output)
        return output

    description = f"Run a command in a fresh shell, with no stdin. timeout is in seconds ({_USUAL_TIMEOUT})."
    return typed_tool(bash, description, required={"command": str}, optional={"timeout": int}, changes=True)


def run_command(context: Context, command: str, args: Sequence[str], timeout: float, online: bool) -> Output:
    ran = context.shell.run(command, args, timeout, online=online)
    ending = f"timed out after {timeout:g} s" if ran.exit_code is None else f"exit code {ran.exit_code}"
    if ran.hint:
        context.events.notice(ran.hint)
    text = "\n".join(filter(None, [ran.output.rstrip("\n"), ran.hint, f"[{ending}]"]))
    return Output(text, ran.exit_code != 0, ran.exit_code, spill=ran.spill)
