"""Gives a command's header its arguments, as in `allowed-tools: Edit($1)`, and refuses what cannot run."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from soloncode.commands.command import MarkdownCommand
from soloncode.commands.inline_shell import translated, with_variables
from soloncode.commands.parts import ALL, Inline, Placeholder, Variable
from soloncode.commands.render import argument, check_arguments
from soloncode.commands.template import dollar_parts, parts
from soloncode.errors import UsageError
from soloncode.text import one_line
from soloncode.workspace.project import Project

_PATH_TOOLS = ("read", "edit", "multiedit", "write", "search", "grep")


def bound_settings(command: MarkdownCommand, args: Sequence[str], project: Project) -> dict[str, Any]:
    """The header's settings for a run with these arguments. Raises UsageError if it cannot be run so."""
    file = command.file
    if file.error:
        raise UsageError(file.error)
    if not file.body and not args:
        raise UsageError(f"{file.path}: there is no text to send; write the task below the header")
    check_arguments(file.body, args, command.syntax)
    for line, problem in unset_in_shell(command, project):
        raise UsageError(f"{file.path}:{line}: {problem}")
    settings = dict(file.settings)
    for name in ("allowed_tools", "disallowed_tools"):
        if "$" in "".join(settings.get(name, ())):
            settings[name] = tuple(_tool_list(text, command, args, project) for text in settings[name])
    if "$" in settings.get("verify", ""):
        verify = translated(settings["verify"], command.syntax)
        settings["verify"] = with_variables(verify, command.folder_variables(project).get)
    return settings


def unset_in_shell(command: MarkdownCommand, project: Project) -> Iterator[tuple[int, str]]:
    """With no value for its variable, `${CLAUDE_PLUGIN_ROOT}/scripts/x` would run `/scripts/x`."""
    file = command.file
    if "CLAUDE_" not in file.body:
        return
    known = {*command.folder_variables(project), *os.environ}
    for offset, part in parts(file.body, command.syntax):
        if isinstance(part, Inline):
            for name in re.findall(r"\$\{(CLAUDE_\w+)\}/", part.command):
                if name not in known:
                    yield file.line_at(offset), f"its shell needs {why_unset(name)}"


def why_unset(name: str) -> str:
    if name == "CLAUDE_PLUGIN_ROOT":
        return f"${{{name}}}, which only a pack has; install the plugin with `soloncode pack add`"
    return f"${{{name}}}, which soloncode does not set"


def _tool_list(text: str, command: MarkdownCommand, args: Sequence[str], project: Project) -> str:
    variables, done = command.folder_variables(project), ""
    for _, part in dollar_parts(text, command.syntax):
        if isinstance(part, str):
            done += part
            continue
        values: Sequence[str | None] = [None]
        if isinstance(part, Variable):
            values = [variables.get(part.name)]
        elif isinstance(part, Placeholder):
            values = args if part.position == ALL and args else [argument(part, args)]
        rule = _open_rule(done)
        if rule is None or None in values:
            done += part.text
        else:
            done += _in_pattern([value or "" for value in values], *rule, project)
    return done


def _open_rule(text: str) -> tuple[str, str] | None:
    """The tool, and its last pattern so far, if the text ends inside `Tool(...`."""
    opened: list[re.Match[str]] = []
    for mark in re.finditer(r"(?<!\w)(\w*) ?\(|\)", text):
        if mark[0] != ")":
            opened.append(mark)
        elif opened:
            opened.pop()
    if not opened:
        return None
    return opened[0][1].lower(), text[opened[0].end() :].rpartition(", ")[2].lstrip()


def _in_pattern(values: list[str], tool: str, before: str, project: Project) -> str:
    """Values as literal text in a rule: an argument may be a stranger's, and must not widen the list."""
    for value in values:
        unpaired = re.search(r"[()]", re.sub(r"\([^()]*\)", "", value))
        has_syntax = tool not in _PATH_TOOLS and re.search(r"[*\"']", value)
        if unpaired or has_syntax or re.search(r",(\s|$)", value):
            raise UsageError(
                f"`{one_line(value, 60)}` cannot go into this command's tool list, where its brackets, "
                "commas, quotes or * would change the rules"
            )
    if tool not in _PATH_TOOLS:
        is_quoted = before.count('"') % 2 or before.count("'") % 2
        return " ".join(f'"{value}"' if " " in value and not is_quoted else value for value in values)
    if not before:
        values = [_anchored(value, project) for value in values]
    return ", ".join(re.sub(r"[*?\[]", r"[\g<0>]", value) for value in values)


def _anchored(path: str, project: Project) -> str:
    """A path from the current folder, as a rule that matches it and no namesake elsewhere."""
    if not path:
        raise UsageError("an argument is required: this command's tool list names it as a path")
    whole = os.path.normpath(os.path.join(project.cwd, path))
    inside = os.path.relpath(whole, project.root)
    return f"/{whole}" if inside.split("/")[0] == ".." else f"./{inside}"
