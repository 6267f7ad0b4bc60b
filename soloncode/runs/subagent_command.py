"""Prepares a named command or skill for a subagent. Its restrictions and checks hold, or it is refused."""

import os
import shlex
from collections.abc import Sequence
from functools import partial
from typing import Any

from soloncode.agent.instructions import project_text
from soloncode.agent.permissions import Permissions
from soloncode.agent.run import Brief, Run
from soloncode.agent.subagent import OwnTurns, SubagentJudge, subagent_brief
from soloncode.agent.tools.bash import bash_tool
from soloncode.agent.tools.tool import Output
from soloncode.agent.workbench import Call, Workbench
from soloncode.commands.binding import bound_settings
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.parts import Inline
from soloncode.commands.template import parts
from soloncode.errors import ToolError
from soloncode.runs.prompt import command_text
from soloncode.settings import SPECS, Settings, spelled

_HELD = ("allowed_tools", "disallowed_tools", "read_only", "verify", "verify_retries", "fail_if", "max_turns")
_LEFT_TO_THE_RUN = ("model", "allow_host")  # these restrict nothing
_CHANGING_TOOLS = "Bash, Edit, Write, mcp__*"


def command_brief(command: MarkdownCommand, arguments: str, run: Run, forbidden: tuple[str, ...]) -> Brief:
    context, policy = run.context, run.context.shell.policy
    args = _words(arguments)
    if not os.path.realpath(command.path).lower().endswith(".md"):
        project_text(command.path, policy)  # refuses a symlink to a secret
    header = bound_settings(command, args, context.task.project)
    own = Settings(**{name: value for name, value in header.items() if name in _HELD})
    # The sandbox is the run's, so it cannot hold one agent's shell to read-only.
    lacks_a_shell = own.read_only and not policy.read_only
    if why := _why_refused(command, header, lacks_a_shell, run):
        raise ToolError(f"/{command.name} cannot run as a subagent: {why}. Do that work yourself.")
    if own.verify:
        context.permissions.check_command(own.verify)
    shell = partial(_run_shell, run, command, args)
    task = context.task._replace(args=args)
    text = command_text(
        command, task, forbidden, policy, context.shell.secrets, lambda line: _printed(shell(line))
    )
    brief = subagent_brief(context, f"/{command.name}", text, own, title=arguments)
    return brief._replace(
        allowed_tools=own.allowed_tools,
        disallowed_tools=(*own.disallowed_tools, *([_CHANGING_TOOLS] if lacks_a_shell else [])),
        judge=lambda _: SubagentJudge(own, partial(shell, stops_at_an_error=True)),
        turns=OwnTurns(own.max_turns, run.turns) if "max_turns" in header else None,
    )


def _words(arguments: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(arguments))
    except ValueError:  # an apostrophe in prose
        return tuple(arguments.split())


def _why_refused(
    command: MarkdownCommand, header: dict[str, Any], lacks_a_shell: bool, run: Run
) -> str | None:
    context = run.context
    for_people = command.file.entry("disable_model_invocation")
    if command.cli_only or (for_people and str(for_people.value).lower() == "true"):
        return "its file lets only a person start it"
    for name, value in header.items():
        if name in (*_HELD, *_LEFT_TO_THE_RUN) or name not in SPECS or not value:
            continue
        is_within_the_runs = SPECS[name].limit and value >= getattr(context.task.settings, name)
        if not is_within_the_runs:
            return f"its `{spelled(name)}` holds only for a whole run"
    has_inline_shell = any(isinstance(part, Inline) for _, part in parts(command.file.body, command.syntax))
    is_unconfined = context.shell.policy.read_only and not context.shell.policy.enabled
    if (has_inline_shell or "verify" in header) and (lacks_a_shell or is_unconfined):
        return "its shell commands could not be held to read-only"
    return None


def _run_shell(
    run: Run, command: MarkdownCommand, args: Sequence[str], line: str, stops_at_an_error: bool = False
) -> Output:
    """The model chose the command and its arguments, so its shell gets only the model's own rights."""
    context, project = run.context, run.context.task.project
    context.permissions.check_command(line)
    setup = []
    if "$" in line:
        variables = {"ARGUMENTS": " ".join(args), **command.folder_variables(project)}
        setup += [["export", *(f"{name}={value}" for name, value in variables.items())], ["set", "--", *args]]
    if stops_at_an_error and "\n" in line.strip():
        setup.append(["set", "-e"])
    if setup:
        line = "\n".join([*map(shlex.join, setup), line])
        context = context._replace(permissions=Permissions((), (), project.root))  # the line has passed
    workbench = Workbench(context, [bash_tool(context, run.evidence)])
    ((_, output),) = workbench.carry_out([Call(f"own-{os.urandom(4).hex()}", "bash", {"command": line})])
    return output


def _printed(output: Output) -> str:
    return output.text.removesuffix("[exit code 0]").rstrip("\n")
