"""Finds what in command files would fail, or surprise, at run time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from soloncode.agent.instructions import Instructions, project_text
from soloncode.agent.permissions import Permissions
from soloncode.agent.schema import Schema
from soloncode.commands import registry
from soloncode.commands.binding import unset_in_shell
from soloncode.commands.builtins import BUILTINS
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.file import CommandFile
from soloncode.commands.keys import Entry
from soloncode.commands.lint_text import text_warnings
from soloncode.commands.lint_tools import tool_warnings
from soloncode.commands.subagents import subagents
from soloncode.errors import UsageError
from soloncode.settings import SPECS, Settings, field
from soloncode.state.store import stored
from soloncode.workspace.network import Network
from soloncode.workspace.policy import Policy
from soloncode.workspace.project import Project

# Other programs' keys that change what a command does there.
_IGNORED_KEYS = {
    "tools": "allowed-tools is the key that restricts",
    "hooks": "no hook is run",
    "agent": "the main agent does the task, with the tools of this header",
    "permission": "allowed-tools and disallowed-tools are the keys that restrict",
    "shell": "inline shell runs in bash",
}


class Finding(NamedTuple):
    path: str
    line: int
    level: str  # "error" or "warning"
    message: str


def lint(commands: Sequence[MarkdownCommand], project: Project) -> Iterator[Finding]:
    winners = {command.name: command.path for command in registry.files(project)}
    for command in commands:
        path, name, file = command.path, command.name, command.file
        if name in BUILTINS:
            yield Finding(path, 1, "error", f"/{name} is a built-in, so this file never runs; rename it")
        elif command.source != "bundled" and winners.get(name, path) != path:
            yield Finding(path, 1, "warning", f"/{name} is hidden by {winners[name]}, which overrides it")
        for line, message in _errors(command, project):
            yield Finding(path, line, "error", message)
        for line, message in (*_key_warnings(file), *tool_warnings(file), *text_warnings(command, project)):
            yield Finding(path, line, "warning", message)


def lint_surroundings(project: Project) -> Iterator[Finding]:
    """Subagents that cannot be started, and imports in instruction files that bring nothing in."""
    for subagent in subagents(project).values():
        for line, message in subagent.problems:
            yield Finding(subagent.path, line, "warning", f"this subagent cannot be started: {message}")
    instructions = Instructions(project, Policy(project, Settings(), stored(project, "spill")))
    try:
        list(instructions.blocks(with_rules=True))
    except UsageError as error:
        yield Finding(project.root, 1, "error", f"no run can start: {error}")
    for path, line, why in instructions.left_out:
        yield Finding(path, line, "warning", f"nothing is imported by {why}")


def _errors(command: MarkdownCommand, project: Project) -> Iterator[tuple[int, str]]:
    file = command.file
    yield from (*file.problems, *file.misspelt(), *unset_in_shell(command, project))
    if not file.body and not file.problems:
        yield file.body_line, "there is no text to send; write the task below the header"
    for key, line, _ in file.entries:
        name = field(key)
        value = file.settings.get(name)
        try:
            if value and name in ("allowed_tools", "disallowed_tools"):
                Permissions(value, (), project.root)
            elif value and name == "allow_host":
                Network(Settings(allow_host=value))
            elif value and name == "json_schema":
                names_a_file = isinstance(value, str) and not value.startswith("{")
                Schema(project_text(file.schema_path(project.root)) if names_a_file else value)
        except UsageError as error:
            yield line, str(error)


def _key_warnings(file: CommandFile) -> Iterator[tuple[int, str]]:
    for entry in file.entries:
        if why := _why_ignored(entry, file):
            yield entry.line, f"{entry.key} is ignored; {why}"


def _why_ignored(entry: Entry, file: CommandFile) -> str | None:
    name = field(entry.key)
    if name == "arguments" and entry.value and not file.argument_names:
        return "it takes names, as in [base, area]"
    if name == "shell" and entry.value == "bash":
        return None
    if name in SPECS and not SPECS[name].header:
        return "a command's file cannot set this; give it as an option"
    return _IGNORED_KEYS.get(name)
