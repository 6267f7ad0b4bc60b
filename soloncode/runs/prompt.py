"""Makes the task's prompt from a command's text, its arguments, its inline shell and stdin."""

import os
from collections.abc import Callable
from contextlib import suppress

from soloncode.agent.permissions import Permissions
from soloncode.agent.tools import text_files
from soloncode.commands.render import render
from soloncode.errors import ToolError
from soloncode.events import Prompt
from soloncode.parallel import side_by_side
from soloncode.runs.plans import TaskPlan
from soloncode.text import block
from soloncode.workspace.policy import Policy
from soloncode.workspace.secrets import Secrets

_MOST_FILE_BYTES = 30_000
_CARRY_ON = "The run was interrupted. Carry on with the task; do not repeat steps that are done."


def task_prompt(
    plan: TaskPlan, policy: Policy, secrets: Secrets, run_inline: Callable[[str], str] | None
) -> Prompt:
    """Without `run_inline`, as in a dry run, inline shell stays as it is written."""
    if plan.task.resumed:
        return Prompt(_CARRY_ON)
    body = _command_text(plan, policy, secrets, run_inline) if plan.command else plan.task.input
    if body and plan.stdin:
        return Prompt(f"{body}\n\n{block('stdin', plan.stdin)}", task=True)
    return Prompt(body or plan.stdin, task=True)


def _command_text(
    plan: TaskPlan, policy: Policy, secrets: Secrets, run_inline: Callable[[str], str] | None
) -> str:
    assert plan.command
    # The file's own tool lists bind the model. What the user forbade binds the file too.
    users_rules = Permissions((), plan.forbidden_tools, plan.task.project.root)

    def output(command: str) -> str:
        assert run_inline
        if why := users_rules.why_refused(command):
            return f"[not run: {why}]"
        return run_inline(command)

    return render(
        plan.command.file.body,
        plan.task.args,
        (lambda commands: side_by_side(output, commands)) if run_inline else None,
        lambda path: _mentioned_file(path, plan, policy, secrets),
    )


def _mentioned_file(path: str, plan: TaskPlan, policy: Policy, secrets: Secrets) -> str | None:
    project = plan.task.project
    rules = Permissions((), plan.task.settings.disallowed_tools, project.root)
    for place in (os.path.join(folder, path) for folder in (project.cwd, project.root)):
        if not os.path.isfile(place):
            continue
        with suppress(ToolError, OSError, ValueError):
            real = policy.check_read(place)
            if real.startswith(os.path.join(project.root, "")) and rules.offers("read"):
                rules.check_path("read", os.path.relpath(real, project.root))
                text = text_files.page(real, 1, text_files.MAX_LINES, _MOST_FILE_BYTES, secrets)
                return block("file", text, path=path)
    return None
