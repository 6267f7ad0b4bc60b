"""Which commands exist: the layers of folders, the walk through them, and who overrides whom."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

from soloncode.commands.builtins import BUILTINS, Builtin
from soloncode.commands.file import CommandFile, broken, examine
from soloncode.commands.index import Index
from soloncode.workspace.project import Project, home

BUNDLED = os.path.join(os.path.dirname(__file__), "bundled")
OWN = ".soloncode/commands"
SKILLS = ".claude/skills"
MAX_DEPTH = 16
NOT_COMMANDS = ("README", "Readme")  # readme.md is one: people have a /readme that writes theirs

Skipped = Callable[[str, str], None]  # told the path of a folder that was left out, and why


class MarkdownCommand:
    """Its file is read only when something in it is asked for."""

    def __init__(self, name: str, source: str, path: str) -> None:
        self.name, self.source, self.path = name, source, path
        self.remember = False

    @cached_property
    def file(self) -> CommandFile:
        return examine(self.path, self.remember)

    @property
    def description(self) -> str:
        return f"Cannot be run: {self.file.error}" if self.file.error else self.file.description

    @property
    def argument_hint(self) -> str | None:
        return self.file.argument_hint

    @property
    def cli_only(self) -> bool:
        return self.file.cli_only


Command = Builtin | MarkdownCommand


def layers(project: Project) -> dict[str, str]:
    """Each folder of commands and its source, weakest first."""
    found = {BUNDLED: "bundled", os.path.expanduser("~/.claude/commands"): "user"}
    found[os.path.join(home(), "commands")] = "user"
    for folder in project.command_folders:
        for place in (".opencode/command", ".opencode/commands", SKILLS, ".claude/commands", OWN):
            found.setdefault(os.path.join(folder, place), "project")  # in ~, they stay the user's
    return found


def files(
    project: Project, wanted: str | None = None, skipped: Skipped | None = None
) -> list[MarkdownCommand]:
    """Every file, or every file of one name, overridden ones included, weakest first."""
    return [
        command
        for folder, source in layers(project).items()
        for command in walk(folder, source, wanted, skipped)
    ]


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
    index = Index("list", *filter(os.path.isdir, layers(project)))
    rows = []
    for command in commands(project, skipped):
        description, argument_hint, cli_only = index.get(command.path or "", partial(_facts, command))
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


def _facts(command: Command) -> tuple[str, str | None, bool]:
    return command.description, command.argument_hint, command.cli_only


def walk(
    top: str, source: str, wanted: str | None = None, skipped: Skipped | None = None
) -> Iterator[MarkdownCommand]:
    """The commands under one folder. With `wanted`, only the folders on the way to that name are opened."""
    skip = skipped or (lambda path, why: None)
    skills = top.endswith(SKILLS)
    followed: set[str] = set()  # each link once, or folders that link to each other would multiply

    def visit(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[MarkdownCommand]:
        if len(above) > MAX_DEPTH + 1:
            why = f"over {MAX_DEPTH} levels of folders, the limit for commands; move it up"
            skip(folder, why)
            if wanted:
                refused = MarkdownCommand(wanted, source, folder)
                refused.file = broken(folder, 1, why)
                yield refused
            return
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            if os.path.lexists(folder):
                skip(folder, f"this folder cannot be read: {error.strerror}")
            return
        rest = wanted and wanted[len(prefix) :]
        for name in sorted(name for name in entries if not rest or skills or name[:1] == rest[:1]):
            entry, stem = entries[name], name[:-3] if name[-3:].lower() == ".md" else None
            if name[0] == "." or (rest and not skills and stem != rest and not rest.startswith(name + ":")):
                continue
            link = entry.is_symlink()
            if not (os.path.isdir(entry.path) if link else entry.is_dir()):
                if skills and prefix and name.lower() == "skill.md":
                    yield MarkdownCommand(prefix[:-1], source, entry.path)
                elif stem and not skills and stem not in NOT_COMMANDS and rest in (None, stem):
                    yield MarkdownCommand(prefix + stem, source, entry.path)
                elif link and not os.path.exists(entry.path):
                    skip(entry.path, "a symlink loop, or a link to nothing; remove it")
                continue
            if (prefix or rest not in (None, name)) if skills else rest == stem is not None:
                continue
            real = place = os.path.join(above[-1], name)
            if link:
                real = os.path.realpath(place)
                if place in followed or any(
                    (path + "/").startswith(real.rstrip("/") + "/") for path in above
                ):
                    skip(entry.path, "a symlink loop, or a link already followed; it is skipped")
                    continue
                followed.add(place)
            yield from visit(entry.path, f"{prefix}{name}:", (*above, real))

    if wanted != "" and os.path.lexists(top):
        yield from visit(top, "", (os.path.realpath(top),))
