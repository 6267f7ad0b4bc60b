"""Finds what in command files would fail, or surprise, at run time."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from soloncode.agent.permissions import Permissions
from soloncode.agent.schema import Schema
from soloncode.commands import registry
from soloncode.commands.builtins import BUILTINS
from soloncode.commands.file import CommandFile, examine
from soloncode.commands.parts import ALL, Inline, Mention
from soloncode.commands.template import parts, placeholders
from soloncode.errors import UsageError
from soloncode.markup import regions
from soloncode.settings import field
from soloncode.workspace.project import Project

_Remark = tuple[int, str, str]  # line, level, message


class Finding(NamedTuple):
    path: str
    line: int
    level: str  # "error" or "warning"
    message: str


def lint(paths: list[str], project: Project) -> Iterator[Finding]:
    known = registry.files(project)
    winners = {command.name: command for command in known}
    names = {command.path: command.name for command in known if command.source != "bundled"}
    for path in paths:
        name, file = names.get(path), examine(path)
        if name in BUILTINS:
            yield Finding(path, 1, "error", f"/{name} is a built-in, so this file never runs; rename it")
        elif name and winners[name].path != path:
            yield Finding(
                path, 1, "warning", f"/{name} is hidden by {winners[name].path}, which overrides it"
            )
        for remark in (*_header(file, project), *_body(file, project)):
            yield Finding(path, *remark)


def _header(file: CommandFile, project: Project) -> Iterator[_Remark]:
    for line, message in (*file.problems, *file.misspelt()):
        yield line, "error", message
    for key, line, _ in file.entries:
        name = field(key)
        value = file.settings.get(name)
        try:
            if name == "tools":
                yield line, "warning", f"{key} is ignored; allowed-tools is the key that restricts"
            elif value and name in ("allowed_tools", "disallowed_tools"):
                Permissions(value, (), project.root)
            elif value and name == "json_schema":
                Schema(_schema_text(value, file, project) if isinstance(value, str) else value)
        except UsageError as error:
            yield line, "error", str(error)


def _schema_text(value: str, file: CommandFile, project: Project) -> str:
    if value.startswith("{"):
        return value
    from soloncode.agent.instructions import project_text

    return project_text(file.schema_path(project.root))


def _body(file: CommandFile, project: Project) -> Iterator[_Remark]:
    line_ends = [match.start() for match in re.finditer("\n", file.body)]

    def warning(offset: int, message: str) -> _Remark:
        return file.body_line + bisect_left(line_ends, offset), "warning", message

    if not file.body and not file.problems:
        yield file.body_line, "error", "there is no text to send; write the task below the header"
    first_use: dict[int, int] = {}
    missing = set()
    for offset, part in parts(file.body):
        taken = [used.position for used in placeholders(part)]
        for position in taken:
            first_use.setdefault(position, offset)
        if isinstance(part, Inline) and "$ARGUMENTS" in part.command and ALL not in taken:
            yield warning(offset, "the shell does not expand $ARGUMENTS in single quotes; use double quotes")
        elif isinstance(part, Inline) and taken and re.search(r"\beval\b|sh\s+-\w*c\b", part.command):
            yield warning(offset, "eval or sh -c may execute an argument; pass it as a word of its own")
        elif isinstance(part, Mention) and part.path not in missing and (why := _absent(part.path, project)):
            missing.add(part.path)
            yield warning(offset, f"{part.text} {why}, so it stays as written")
    last = max(first_use, default=ALL)
    if gaps := [f"${position}" for position in range(1, last) if position not in first_use]:
        yield warning(first_use[last], f"${last} is used, but not {', '.join(gaps)}; they count from $1")
    for start, end, fenced, _ in regions(file.body):
        if not fenced and (zero := re.search(r"(?<!\\)\$0(?!\w|[.,]\d)", file.body[start:end])):
            yield warning(start + zero.start(), "$0 stays as written; the first argument is $1")


def _absent(path: str, project: Project) -> str | None:
    places = [os.path.realpath(os.path.join(folder, path)) for folder in (project.cwd, project.root)]
    inside = [place for place in places if place.startswith(os.path.join(project.root, ""))]
    if any(map(os.path.isfile, inside)):
        return None
    if any(map(os.path.isdir, inside)):
        return "is a folder"
    if not inside or path.startswith("~"):
        return "is outside the project"
    return "does not exist" if "." in path or "/" in path else None  # otherwise a person, or an annotation
