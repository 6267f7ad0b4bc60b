"""Plans one agent task: its settings, its model, its system prompt and its input."""

import os
import time

from soloncode.agent.instructions import project_text
from soloncode.agent.limits import time_limit
from soloncode.agent.permissions import Permissions
from soloncode.agent.prompt import system_prompt
from soloncode.agent.schema import Schema
from soloncode.agent.task import Task
from soloncode.commands.binding import bound_settings
from soloncode.commands.registry import MarkdownCommand
from soloncode.config import Layer, resolve, user_config
from soloncode.errors import NoModel, UsageError
from soloncode.events import Events
from soloncode.models.choose import choose
from soloncode.models.model import Model
from soloncode.runs.invocation import Invocation
from soloncode.runs.plans import TaskPlan
from soloncode.runs.stdin import check_size, read_stdin
from soloncode.settings import Settings
from soloncode.state import journal
from soloncode.state.store import stored
from soloncode.text import one_line
from soloncode.workspace.network import Network
from soloncode.workspace.policy import Policy
from soloncode.workspace.project import Project


def plan_task(
    invocation: Invocation, command: MarkdownCommand | None, args: tuple[str, ...], events: Events
) -> TaskPlan:
    project, options = invocation.project, invocation.options
    header = _header(command, args, project, events) if command else {}
    settings = resolve(options, header, project, events.notice)
    policy = policy_for(project, settings)
    forbidden = (*user_config().get("disallowed_tools", ()), *options.get("disallowed_tools", ()))
    if command:
        _check_its_reach(command, settings, options, Permissions((), forbidden, project.root), policy)
    settings = _with_schema_text(settings, command, options, policy, project.command_folders[0])
    is_a_prompts_item = command is None and invocation.batch_snapshot is not None
    task = new_task(project, settings, policy, events, invocation.replay)._replace(
        command=command.name if command else None,
        input=invocation.text,
        args=args[-1:] if is_a_prompts_item else args,  # a check sees the item as $1
        own_text=command.file.body if command else " ".join(invocation.before_dashes(args)),
        batch_snapshot=invocation.batch_snapshot,
        record={"allow_host": header.get("allow_host", ())},  # those of the command's own file
    )
    stdin = _stdin(invocation, task, events)
    if not (command or invocation.text.strip() or stdin):
        raise UsageError("nothing to run; give a /command or a prompt (`soloncode list` shows the commands)")
    return TaskPlan(task._replace(has_stdin=bool(stdin)), command, stdin, forbidden)


def policy_for(project: Project, settings: Settings) -> Policy:
    return Policy(project, settings, stored(project, "spill"))


def new_task(
    project: Project, settings: Settings, policy: Policy, events: Events, replies: str | None = None
) -> Task:
    """A task with no input yet, once its settings have proved usable."""
    began = time.monotonic()
    Permissions(settings.allowed_tools, settings.disallowed_tools, project.root)  # refuses a broken list
    Network(settings)  # refuses a bad host, and a rule that it could not hold
    if settings.session_id:
        journal.check_name(settings.session_id)
    if settings.mcp_config or user_config().get("mcp_servers"):
        from soloncode.agent.mcp.config import servers

        servers(settings.mcp_config)
    schema = None if settings.json_schema is None else Schema(settings.json_schema).json
    model = fallback = replay = None
    if replies:
        from soloncode.agent.replay import Replay

        replay = Replay(replies)
        model = replay.model
    else:
        model = _model(settings.model, settings, events, settings.model_from_file)
        if settings.fallback_model:
            fallback = _model(settings.fallback_model, settings, events)
    return Task(
        project=project,
        settings=settings,
        model=model,
        fallback=fallback,
        replay=replay,
        schema=schema,
        system_prompt=system_prompt(project, settings, policy, schema),
        began=began,
    )


def _model(name: str | None, settings: Settings, events: Events, from_file: bool = False) -> Model | None:
    if settings.dry_run and name is None:  # finding one may mean asking a server
        return None
    try:
        model = choose(name, from_file)
    except UsageError as error:
        # The real run may be on another machine, which has the key or an alias of this name.
        may_be_an_alias = "/" not in (name or "") and name not in user_config().get("models", ())
        if not (settings.dry_run and (isinstance(error, NoModel) or may_be_an_alias)):
            raise
        events.notice(f"a real run would stop here: {one_line(str(error))}", loud=may_be_an_alias)
        return None
    if "max_budget_usd" in settings.given and not model.priced:
        raise UsageError(
            f"{model.name} has no known price, so a budget cannot be kept; "
            "give it input-price and output-price in an alias, or drop max-budget-usd"
        )
    return model


def _header(command: MarkdownCommand, args: tuple[str, ...], project: Project, events: Events) -> Layer:
    header = bound_settings(command, args, project)
    for line, message in command.file.misspelt():  # it may be a restriction
        events.notice(f"{command.path}:{line}: {message}")
    return header


def _check_its_reach(
    command: MarkdownCommand,
    settings: Settings,
    options: Layer,
    users_rules: Permissions,
    policy: Policy,
) -> None:
    """A project's file may not be a symlink to a secret, nor run what the user has ruled out."""
    if command.source == "project" and not os.path.realpath(command.path).lower().endswith(".md"):
        project_text(command.path, policy)
    if settings.verify and "verify" not in options and (why := users_rules.why_refused(settings.verify)):
        raise UsageError(f"{command.path}: its verify command may not run: {why}")


def _with_schema_text(
    settings: Settings, command: MarkdownCommand | None, options: Layer, policy: Policy, root: str
) -> Settings:
    named = settings.json_schema
    if not isinstance(named, str) or named.startswith("{"):
        return settings
    if command and "json_schema" not in options:
        return settings._replace(json_schema=project_text(command.file.schema_path(root), policy))
    return settings._replace(json_schema=project_text(named))  # the user's own file or pipe: no rule applies


def _stdin(invocation: Invocation, task: Task, events: Events) -> str:
    text, settings = invocation.stdin or "", task.settings
    if invocation.stdin is not None:
        check_size(len(text.encode(errors="replace")))
    elif not settings.no_stdin:
        with time_limit(settings.chosen_timeout, task.began):
            text = read_stdin(events.notice)
    return "" if text.isspace() else text
