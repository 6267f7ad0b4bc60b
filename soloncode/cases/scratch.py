"""Scratch repositories: the project's commands, rules and packs, a case's files, and nothing else."""

import itertools
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress

from soloncode.agent.instructions import Instructions
from soloncode.cases.case import Case
from soloncode.errors import Failure, UsageError
from soloncode.settings import Settings
from soloncode.state.store import stored
from soloncode.workspace.files import remove, write_atomic
from soloncode.workspace.git import git
from soloncode.workspace.policy import Policy, within
from soloncode.workspace.project import Project, find_project
from soloncode.workspace.secrets import Secrets, is_secret
from soloncode.workspace.steering import STEERING, steers

NEUTRAL_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "soloncode test"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "test@soloncode.invalid"),
}
# With these, a commit has the same hash on every machine and at any time.
SAME_EVERYWHERE = NEUTRAL_GIT | dict.fromkeys(
    ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2020-01-01T00:00:00Z"
)
# git looks for these two in ~/.config even when it reads no config of the user's.
_NO_USERS_FILES = f"[core]\n\texcludesFile = {os.devnull}\n\tattributesFile = {os.devnull}\n"
_ABOUT_THE_REAL_REPOSITORY = ("GIT_", "GITHUB_", "CI_", "PRE_COMMIT_")


def foreign_variables() -> list[str]:
    """Those by which a hook or a CI job would tie a scratch repository to the real one."""
    return [
        name for name in os.environ if name.startswith(_ABOUT_THE_REAL_REPOSITORY) and not is_secret(name)
    ]


class Scratches:
    """Makes the repositories of one `soloncode test`, in one temp folder."""

    def __init__(self, project: Project, secrets: Secrets) -> None:
        self._project = project
        self._secrets = secrets
        self._numbers = itertools.count(1)  # a case's name in the path would give its verdict away
        self._folder = os.path.realpath(tempfile.mkdtemp(prefix="soloncode-test-"))
        self._templates: dict[str, str] = {}  # by the folder that holds the cases
        self._to_remove: set[Project] = set()
        self._is_closed = False
        self._lock = threading.Lock()

    def make(self, case: Case) -> Project:
        with self._lock:
            if self._is_closed:
                raise Failure("the cases were stopped")
            return self._make(case)

    def keep(self, scratch: Project) -> None:
        """It stays after `close`, to be looked into."""
        with self._lock:
            self._to_remove.discard(scratch)

    def discard(self, scratch: Project) -> None:
        for folder in (os.path.dirname(scratch.root), stored(scratch)):
            _remove(folder)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for scratch in self._to_remove:
                self.discard(scratch)
        for template in self._templates.values():
            _remove(template)
        with suppress(OSError):
            os.rmdir(self._folder)

    def _make(self, case: Case) -> Project:
        root = os.path.join(self._folder, str(next(self._numbers)), "project")
        self._to_remove.add(scratch := Project(root, root, is_git=True, folders=(root,)))
        shutil.copytree(self._template_for(case.owner), root, symlinks=True)
        if os.path.isdir(case.start_folder):
            if not within(os.path.realpath(case.start_folder), [self._project.root]):
                raise UsageError(f"{case.start_folder} leads out of the project")
            self._copy_start_files(case.start_folder, root)
            self._git(root, "add", "--all")
            self._git(root, "commit", "-q", "--allow-empty", "--amend", "-m", "Start")
        return scratch

    def _template_for(self, owner: str) -> str:
        if owner in self._templates:
            return self._templates[owner]
        template = self._templates[owner] = tempfile.mkdtemp(prefix="template-", dir=self._folder)
        self._git(template, "init", "-q", "--initial-branch=main", "--template=")
        with open(f"{template}/.git/config", "a", encoding="utf-8") as config:
            config.write(_NO_USERS_FILES)
        # Unseen by git, they are part of no diff, and editing one command changes no other's prompt.
        copied = "".join(f"/{place}\n" for place in _copy_steering_files(find_project(owner), template))
        write_atomic(f"{template}/.git/info/exclude", os.fsencode(copied))
        self._git(template, "commit", "-q", "--allow-empty", "-m", "Start")
        return template

    def _copy_start_files(self, source: str, root: str) -> None:
        """A case's own files replace the project's. None may be written through a link to the real ones."""

        def clear_the_way(folder: str, names: list[str]) -> list[str]:
            for name in names:
                if os.path.islink(target := os.path.join(root, os.path.relpath(folder, source), name)):
                    os.unlink(target)
            return [".git"]

        shutil.copytree(source, root, symlinks=True, ignore=clear_the_way, dirs_exist_ok=True)

    def _git(self, folder: str, *args: str) -> None:
        env = {**dict.fromkeys(foreign_variables()), **SAME_EVERYWHERE}
        git("-c", "maintenance.auto=false", *args, cwd=folder, secrets=self._secrets, env=env)


def _copy_steering_files(project: Project, template: str) -> Iterator[str]:
    """Those that hold where the cases are, wherever `soloncode test` was started. Gives their new paths."""
    for folder, place in itertools.product(project.folders, STEERING):
        if os.path.exists(source := os.path.join(folder, place)):
            _copy(source, os.path.join(template, place))
            yield place
    instructions = Instructions(project, Policy(project, Settings(), stored(project, "spill")))
    with suppress(UsageError):  # the run reports it
        list(instructions.blocks(with_rules=True))
    for source in instructions.imported:
        nearest = next(folder for folder in reversed(project.folders) if within(source, [folder]))
        place = os.path.relpath(source, nearest)
        if not steers(place):
            _copy(source, os.path.join(template, place))
            yield place


def _remove(folder: str) -> None:
    with suppress(OSError, RecursionError):  # a command can leave what we cannot delete
        remove(folder)


def _copy(source: str, target: str) -> None:
    """A link stays a link to the same file, so that the sandbox's rules for that file still hold."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.islink(target) or os.path.isfile(target):
        os.unlink(target)
    if os.path.islink(source):
        shutil.rmtree(target, ignore_errors=True)
        os.symlink(os.path.realpath(source), target)
    elif os.path.isdir(source):
        for name in os.listdir(source):
            _copy(os.path.join(source, name), os.path.join(target, name))
    elif os.path.isfile(source):
        shutil.copy(source, target)
