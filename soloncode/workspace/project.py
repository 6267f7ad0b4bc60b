"""Where a run takes place, and where soloncode keeps its own files."""

import os
from typing import NamedTuple

from soloncode.errors import UsageError


def home() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("SOLONCODE_HOME") or "~/.soloncode"))


class Project(NamedTuple):
    root: str  # the git top level, else the current folder
    cwd: str
    is_git: bool
    folders: tuple[str, ...]  # from the root down to the current one
    commands_root: str | None = None  # a copy of another commit's commands, rules and config

    @property
    def command_folders(self) -> tuple[str, ...]:
        """Where commands, instructions and the project's config are read: `folders`, or their copies."""
        if self.commands_root is None:
            return self.folders
        return tuple(self.commands_root + folder.removeprefix(self.root) for folder in self.folders)


def find_project(cwd: str | None = None) -> Project:
    """Starts no process: Tab completion comes through here."""
    try:
        folders = [cwd or os.getcwd()]
    except FileNotFoundError:
        raise UsageError("the current folder has been deleted; cd to one that exists") from None
    while not os.path.exists(os.path.join(folders[0], ".git")):
        if folders[0] == "/":
            return Project(folders[-1], folders[-1], False, (folders[-1],))
        folders.insert(0, os.path.dirname(folders[0]))
    return Project(folders[0], folders[-1], True, tuple(folders))
