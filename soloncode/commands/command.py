"""The one kind of command that every source yields."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from soloncode.workspace.project import Project
from soloncode.workspace.steering import Folder, is_skill

if TYPE_CHECKING:  # Tab and `list` seldom read a file, so they do not load what reads one
    from soloncode.commands.file import CommandFile
    from soloncode.commands.parts import Dialect, Syntax


class MarkdownCommand:
    """A command that a file defines. The file is read only when something in it is asked for."""

    remember = False  # keep the parsed header for the next run

    def __init__(self, name: str, path: str, folder: Folder, dialect: "Dialect" = "markdown") -> None:
        self.name = name
        self.path = path
        self.source = folder.source
        self.pack = folder.pack  # the pack's folder
        self._dialect = dialect

    @cached_property
    def file(self) -> "CommandFile":
        from soloncode.commands.file import examine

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

    @property
    def syntax(self) -> "Syntax":
        from soloncode.commands.parts import Syntax

        return Syntax(self._dialect, self.file.argument_names)

    @property
    def skill_folder(self) -> str | None:
        return os.path.dirname(self.path) if is_skill(self.path) else None

    def folder_variables(self, project: Project) -> dict[str, str]:
        """The variables that tell a command where it lives."""
        variables = {"CLAUDE_PROJECT_DIR": project.root, "CLAUDE_SKILL_DIR": os.path.dirname(self.path)}
        if self.pack:
            variables["CLAUDE_PLUGIN_ROOT"] = self.pack
        return variables
