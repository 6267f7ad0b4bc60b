"""Which commands exist: the layers of folders, the source that reads each, and who overrides whom."""

import os
from collections.abc import Iterator
from typing import Any

from soloncode.commands.builtins import BUILTINS, Builtin
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.index import Index
from soloncode.commands.sources import tree
from soloncode.commands.sources.search import Search, Skipped
from soloncode.workspace import steering
from soloncode.workspace.project import Project
from soloncode.workspace.steering import Folder

__all__ = ["MarkdownCommand"]

BUNDLED = Folder(os.path.join(os.path.dirname(__file__), "bundled"), steering.OWN_COMMANDS, "bundled")

Command = Builtin | MarkdownCommand


def layers(project: Project) -> list[Folder]:
    """The folders of commands that exist, weakest first."""
    folders = [BUNDLED, *steering.folders(project, steering.COMMANDS)]
    return [folder for folder in folders if os.path.lexists(folder.path)]


def walk(folder: Folder, search: Search) -> Iterator[MarkdownCommand]:
    match steering.COMMANDS[folder.place]:
        case "markdown":
            return tree.markdown(folder, search)
        case "plain":
            return tree.plain(folder, search)
        case "toml":
            return tree.toml(folder, search)
        case "skills":
            from soloncode.commands.sources.skills import skills

            return skills(folder, search)
        case "packs":
            from soloncode.commands.sources.packs import packs

            return packs(folder, search)


def files(
    project: Project, wanted: str | None = None, skipped: Skipped | None = None
) -> list[MarkdownCommand]:
    """Every file, or every file of one name, overridden ones included, weakest first."""
    search = Search(wanted, skipped)
    return [command for folder in layers(project) for command in walk(folder, search)]


def find(name: str, project: Project) -> Command | None:
    if name in BUILTINS:
        return BUILTINS[name]
    found = files(project, name)
    if not found:
        return None
    found[-1].remember = True
    return found[-1]


def commands(project: Project, skipped: Skipped | None = None) -> list[Command]:
    winners: dict[str, Command] = {command.name: command for command in files(project, None, skipped)}
    winners.update(BUILTINS)
    return [winners[name] for name in sorted(winners)]


def listing(project: Project, skipped: Skipped | None = None) -> list[dict[str, Any]]:
    """The form of `list --json`. Only the files that changed since the last call are read."""
    index = Index("list", *(folder.path for folder in layers(project)))
    rows = []
    for command in commands(project, skipped):
        description, argument_hint, cli_only = index.get(command.path or "", _summary, command)
        rows.append(
            {
                "name": command.name,
                "description": description,
                "argument_hint": argument_hint,
                "source": command.source,
                "path": command.path,
                "cli_only": cli_only,
            }
        )
    index.save()
    return rows


def _summary(command: Command) -> tuple[str, str | None, bool]:
    return command.description, command.argument_hint, command.cli_only
