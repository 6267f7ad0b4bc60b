"""Turns a command file, or a plain prompt, into an agent task."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from soloncode.agent import files
from soloncode.agent.mcp_config import servers
from soloncode.agent.permissions import Permissions
from soloncode.agent.prompt import project_text
from soloncode.agent.schema import Schema
from soloncode.agent.task import Inline, Task, run_task
from soloncode.commands.command import Context
from soloncode.commands.file import CommandFile
from soloncode.commands.render import check_arguments, render
from soloncode.commands.stdin import check_size, read_stdin
from soloncode.config import resolve, user_config
from soloncode.errors import Denied, ToolError, UsageError
from soloncode.events import Outcome, Prompt
from soloncode.settings import SPECS, Settings, spelled
from soloncode.state.store import stored
from soloncode.text import block
from soloncode.workspace.policy import Policy

_SIDE_BY_SIDE = 8


def run_prompt(context: Context) -> Outcome:
    return _run(None, _settings(context), lambda inline: context.input, context)


def run_markdown(name: str, source: str, file: CommandFile, context: Context) -> Outcome:
    check_arguments(file.body, context.args)
    settings = _settings(context, file)
    policy = cache(lambda: _policy(context, settings))
    if source == "project" and not os.path.realpath(file.path).lower().endswith(".md"):
        project_text(file.path, policy())  # refuses a symlink to a secret
    # The file's own tool lists bind the model. What the user forbade binds the file too.
    forbidden = Permissions(
        (), (*user_config().get("disallowed_tools", ()), *context.options.get("disallowed_tools", ()))
    )

    def refusal(command: str) -> str | None:
        try:
            forbidden.check_command(command)
        except Denied as denial:
            return str(denial)
        return None

    if settings.verify and "verify" not in context.options and (why := refusal(settings.verify)):
        raise UsageError(f"{file.path}: its verify command may not run: {why}")

    def include(path: str) -> str | None:
        root = context.project.root
        for place in filter(os.path.isfile, (os.path.join(at, path) for at in (context.project.cwd, root))):
            with suppress(ToolError, OSError, ValueError):
                real, rules = policy().check_read(place), Permissions((), settings.disallowed_tools)
                if real.startswith(os.path.join(root, "")) and rules.offers("read"):
                    rules.check_path("read", os.path.relpath(real, root))
                    return block("file", files.page(real, 1, files.MAX_LINES, 30_000), path=path)
        return None

    def text(inline: Inline | None) -> str:
        def one(command: str) -> str:
            return f"[not run: {why}]" if (why := refusal(command)) else inline(command) if inline else ""

        return render(file.body, context.args, (lambda all: _together(one, all)) if inline else None, include)

    return _run(name, settings, text, context)


def _policy(context: Context, settings: Settings) -> Policy:
    return Policy(context.project, settings, stored(context.project, "spill"))


def _settings(context: Context, file: CommandFile | None = None) -> Settings:
    settings = resolve(context.options, file.settings if file else {}, context.project, context.events.notice)
    schema = settings.json_schema
    if not isinstance(schema, str) or schema.startswith("{"):
        return settings
    if not file or "json_schema" in context.options:  # the user's own file, or a pipe: no rule applies
        return settings._replace(json_schema=project_text(schema))
    path = file.schema_path(context.project.root)
    return settings._replace(json_schema=project_text(path, _policy(context, settings)))


def _together(run: Callable[[str], str], commands: list[str]) -> list[str]:
    results: dict[int, str | BaseException] = {}
    waiting = iter(list(enumerate(commands)))

    def work() -> None:
        for index, command in waiting:
            try:
                results[index] = run(command)
            except BaseException as error:
                results[index] = error

    threads = [threading.Thread(target=work, daemon=True) for _ in commands[:_SIDE_BY_SIDE]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for result in results.values():
        if isinstance(result, BaseException):
            raise result
    return [str(results[index]) for index in range(len(commands))]


def _run(
    name: str | None, settings: Settings, text: Callable[[Inline | None], str], context: Context
) -> Outcome:
    def stdin() -> str:
        given = context.stdin
        if given is None and not settings.no_stdin:
            given = read_stdin(context.events.notice)
        elif given:
            check_size(len(given.encode(errors="replace")))
        if name is None and not (context.input.strip() or (given or "").strip()):
            raise UsageError(
                "nothing to run; give a /command or a prompt (`soloncode list` shows the commands)"
            )
        return given if given and not given.isspace() else ""

    def prompt(inline: Inline | None, piped: str) -> Prompt:
        body = text(inline)
        return Prompt(f"{body}\n\n{block('stdin', piped)}" if body and piped else body or piped, task=True)

    if not settings.dry_run:
        return run_task(
            Task(name, context.input, context.args, settings, stdin, prompt), context.project, context.events
        )
    Permissions(settings.allowed_tools, settings.disallowed_tools)  # these are errors here too
    servers(settings.mcp_config)
    if settings.json_schema is not None:
        Schema(settings.json_schema)
    for key in SPECS:
        value = getattr(settings, key)
        if key not in ("dry_run", "output_format") and (value or key in ("model", "sandbox")):
            shown = "; ".join(value) if isinstance(value, tuple) else "automatic" if value is None else value
            context.events.notice(
                f"{spelled(key)}: {str(shown).lower() if isinstance(shown, bool) else shown}"
            )
    return Outcome(True, prompt(None, stdin()).text)
