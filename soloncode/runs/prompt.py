"""Makes the task's prompt from a command's text, its arguments, its inline shell and stdin."""

from collections.abc import Callable
from functools import partial

from soloncode.agent.permissions import Permissions
from soloncode.agent.task import Task
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.parts import Mention
from soloncode.commands.render import Variables, render
from soloncode.events import Prompt
from soloncode.parallel import side_by_side
from soloncode.runs.plans import TaskPlan
from soloncode.text import block
from soloncode.workspace.policy import Policy
from soloncode.workspace.secrets import Secrets

_CARRY_ON = "The run was interrupted. Carry on with the task; do not repeat steps that are done."

RunInline = Callable[[str], str]


def task_prompt(
    plan: TaskPlan,
    policy: Policy,
    secrets: Secrets,
    run_inline: RunInline | None,
    variables: Variables | None = None,
) -> Prompt:
    """Without `run_inline`, as in a dry run, inline shell stays as it is written."""
    if plan.task.resumed:
        return Prompt(_CARRY_ON)
    body = plan.task.input
    if plan.command:
        body = command_text(
            plan.command, plan.task, plan.forbidden_tools, policy, secrets, run_inline, variables
        )
    if body and plan.stdin:
        return Prompt(f"{body}\n\n{block('stdin', plan.stdin)}", task=True)
    return Prompt(body or plan.stdin, task=True)


def command_text(
    command: MarkdownCommand,
    task: Task,
    forbidden_tools: tuple[str, ...],
    policy: Policy,
    secrets: Secrets,
    run_inline: RunInline | None,
    variables: Variables | None = None,
) -> str:
    """A command or skill, rendered with the task's arguments. `variables` join those of its folders."""
    # The file's own tool lists bind the model. What the user forbade binds the file too.
    users_rules = Permissions((), forbidden_tools, task.project.root)

    def output(shell_command: str) -> str:
        assert run_inline
        if why := users_rules.why_refused(shell_command):
            return f"[not run: {why}]"
        return run_inline(shell_command)

    def mentioned_text(mention: Mention) -> str | None:
        from soloncode.commands.mentioned import MentionedFiles

        return MentionedFiles(command, task, policy, secrets).text_of(mention)

    text = render(
        command.file.body,
        task.args,
        partial(side_by_side, output) if run_inline else None,
        mentioned_text,
        command.syntax,
        {**_folder_variables(command, task), **(variables or {})},
    )
    if folder := command.skill_folder:
        return (
            f"{text}\n\nThis skill lives in {folder}. The paths of its own files, such as scripts/ and "
            "references/, start there; you may read and run them."
        )
    return text


def _folder_variables(command: MarkdownCommand, task: Task) -> Variables:
    return {name: partial(str, path) for name, path in command.folder_variables(task.project).items()}
