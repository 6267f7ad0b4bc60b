"""Where a run takes place, and where soloncode keeps its own files."""

import os
from typing import NamedTuple

from soloncode.errors import UsageError

NO_HOME = "/nonexistent"


def user_home() -> str:
    """`$HOME`, else the account's folder. A container's user may have neither, which leaves `~` as it is."""
    if folder := os.environ.get("HOME"):
        return folder
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_dir or NO_HOME
    except KeyError:
        return NO_HOME


def expand_home(path: str) -> str:
    if path == "~" or path.startswith("~/"):
        return os.path.join(user_home(), path[2:].lstrip("/"))
    return os.path.expanduser(path)


def home() -> str:
    """soloncode's own folder."""
    return os.path.abspath(expand_home(os.environ.get("SOLONCODE_HOME") or "~/.soloncode"))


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
