"""Scratch repositories: the project's commands, rules and packs, a case's files, and nothing else."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress

from soloncode.cases.case import Case
from soloncode.errors import UsageError
from soloncode.state.store import stored
from soloncode.workspace.git import git
from soloncode.workspace.project import Project, find_project
from soloncode.workspace.secrets import Secrets, is_secret
from soloncode.workspace.steering import STEERING

# With these, a commit has the same hash on every machine and at any time.
SAME_EVERYWHERE = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **dict.fromkeys(("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"), "soloncode test"),
    **dict.fromkeys(("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"), "test@soloncode.invalid"),
    **dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2020-01-01T00:00:00Z"),
}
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
        self._template = os.path.join(self._folder, "template")
        os.mkdir(self._template)
        self._git(self._template, "init", "-q", "--initial-branch=main", "--template=")
        os.mkdir(f"{self._template}/.git/info")
        # Unseen by git, they are part of no diff, and editing one command changes no other's prompt.
        with open(f"{self._template}/.git/info/exclude", "w", encoding="utf-8") as exclude:
            exclude.writelines(f"/{place}\n" for place in self._copy_steering_files())
        self._git(self._template, "commit", "-q", "--allow-empty", "-m", "Start")

    def make(self, case: Case) -> Project:
        root = os.path.join(self._folder, str(next(self._numbers)), "project")
        shutil.copytree(self._template, root, symlinks=True)
        if os.path.isdir(case.start_folder):
            if not os.path.realpath(case.start_folder).startswith(os.path.join(self._project.root, "")):
                raise UsageError(f"{case.start_folder} leads out of the project")
            self._copy_start_files(case.start_folder, root)
            self._git(root, "add", "--all")
            self._git(root, "commit", "-q", "--allow-empty", "--amend", "-m", "Start")
        return find_project(root)

    def discard(self, scratch: Project) -> None:
        for folder in (os.path.dirname(scratch.root), stored(scratch)):
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        """What was not discarded stays, to be looked into."""
        shutil.rmtree(self._template, ignore_errors=True)
        with suppress(OSError):
            os.rmdir(self._folder)

    def _copy_start_files(self, source: str, root: str) -> None:
        """A case's own files replace the project's. None may be written through a link to the real ones."""

        def clear_the_way(folder: str, names: list[str]) -> list[str]:
            for name in names:
                if os.path.islink(target := os.path.join(root, os.path.relpath(folder, source), name)):
                    os.unlink(target)
            return [".git"]

        shutil.copytree(source, root, symlinks=True, ignore=clear_the_way, dirs_exist_ok=True)

    def _copy_steering_files(self) -> Iterator[str]:
        for folder, place in itertools.product(self._project.command_folders, STEERING):
            if os.path.exists(source := os.path.join(folder, place)):
                _copy(source, os.path.join(self._template, place))
                yield place

    def _git(self, folder: str, *args: str) -> None:
        env = {**dict.fromkeys(foreign_variables()), **SAME_EVERYWHERE}
        git("-c", "maintenance.auto=false", *args, cwd=folder, secrets=self._secrets, env=env)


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
