"""Prepares a named command or skill for a subagent. Its restrictions and checks hold, or it is refused."""

import os
import shlex
from collections.abc import Sequence
from functools import partial
from typing import Any

from soloncode.agent.claim import Judge
from soloncode.agent.instructions import project_text
from soloncode.agent.permissions import Permissions
from soloncode.agent.run import Brief, Run
from soloncode.agent.subagent import SubagentJudge, check_can_hold, restricted, subagent_brief
from soloncode.agent.tools.bash import bash_tool
from soloncode.agent.tools.tool import Output
from soloncode.agent.workbench import Call, Workbench
from soloncode.commands.binding import bound_settings
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.parts import Inline
from soloncode.commands.template import parts
from soloncode.errors import ToolError
from soloncode.runs.prompt import command_text
from soloncode.runs.variables import variables_for
from soloncode.settings import Settings

_CHECKS = ("verify", "verify_retries", "fail_if", "require_check", "protect")


def command_brief(command: MarkdownCommand, arguments: str, run: Run, forbidden: tuple[str, ...]) -> Brief:
    context, policy = run.context, run.context.shell.policy
    args = _words(arguments)
    if not os.path.realpath(command.path).lower().endswith(".md"):
        project_text(command.path, policy)  # refuses a symlink to a secret
    header = bound_settings(command, args, context.task.project)
    _check_may_start(command, header, run)
    shell = partial(_run_shell, run, command, args)
    task, secrets = context.task._replace(args=args), context.shell.secrets
    checks = Settings(**{name: header[name] for name in _CHECKS if name in header})
    judge: Judge = SubagentJudge(checks, partial(shell, stops_at_an_error=True))
    if checks.require_check or checks.protect:
        from soloncode.agent.evidence.subagent_rules import SubagentRules

        context.before_change()
        # A `verify` that passes is the check.
        rules = checks._replace(require_check=checks.require_check and not checks.verify)
        own_task = task._replace(settings=rules, command=command.name, own_text=command.file.body)
        judge = SubagentRules(judge, context._replace(task=own_task), run.evidence.ledger())
    variables = variables_for(context._replace(task=task), stdin="")
    text = command_text(
        command, task, forbidden, policy, secrets, lambda line: _printed(shell(line)), variables
    )
    brief = subagent_brief(context, f"/{command.name}", text, checks, title=arguments)
    return restricted(brief._replace(judge=lambda _: judge), header, run)


def _words(arguments: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(arguments))
    except ValueError:  # an apostrophe in prose
        return tuple(arguments.split())


def _check_may_start(command: MarkdownCommand, header: dict[str, Any], run: Run) -> None:
    policy = run.context.shell.policy
    for_people = command.file.entry("disable_model_invocation")
    if command.cli_only or (for_people and str(for_people.value).lower() == "true"):
        raise ToolError(f"Not started: only a person may start /{command.name}.")
    check_can_hold(header, _CHECKS, run)
    has_inline_shell = any(isinstance(part, Inline) for _, part in parts(command.file.body, command.syntax))
    must_not_write = header.get("read_only") or policy.read_only
    cannot_write = policy.read_only and policy.enabled
    if (has_inline_shell or "verify" in header) and must_not_write and not cannot_write:
        raise ToolError(f"Not started: the shell commands of /{command.name} could not be held to read-only.")
    if "verify" in header:
        run.context.permissions.check_command(header["verify"])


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
    is_compound = stops_at_an_error and ("\n" in line.strip() or "|" in line)
    if is_compound:
        from soloncode.agent.evidence.rewriting import strict

        line = strict(line)
    if setup or is_compound:
        line = "\n".join([*map(shlex.join, setup), line])
        context = context._replace(permissions=Permissions((), (), project.root))  # the line has passed
    workbench = Workbench(context, [bash_tool(context, run.evidence)])
    ((_, output),) = workbench.carry_out([Call(f"own-{os.urandom(4).hex()}", "bash", {"command": line})])
    return output


def _printed(output: Output) -> str:
    return output.text.removesuffix("[exit code 0]").rstrip("\n")
