"""Tells the task's own changes from what its checks wrote, such as a lock file or a build's output."""

import os
from contextlib import suppress
from functools import cached_property

from soloncode.agent.context import Context
from soloncode.agent.evidence.file_roles import (
    CACHE_FOLDERS,
    DEPENDENCY_FOLDERS,
    is_by_product,
    is_code,
    is_lock_file,
    is_runner_config,
    is_test_file,
)
from soloncode.events import Json
from soloncode.state.snapshot.file_state import fingerprint, look
from soloncode.workspace.git import GitError

Stamps = dict[str, str]  # for each changed file, something that any write to it alters
_MOST_FILES_WITHOUT_GIT = 20_000


class Edits:
    def __init__(self, context: Context, began: float, calls: list[Json]) -> None:
        self.by_checks: Stamps = {}  # as the checks left them
        self.outputs: set[str] = set()  # the names of files that a check's output was sent to
        self._context = context
        self._began = began
        self._calls = calls
        self.root = context.shell.policy.root

    def stamps(self) -> Stamps:
        changed = [*self._context.snapshot.changed_so_far(), *self._new_config()]
        return {name: str(look(f"{self.root}/{name}")) for name in changed if self._matters(name)}

    def now(self, stamps: Stamps | None = None) -> dict[str, str | None]:
        """The files that the task itself has changed, each with a digest of its content."""
        stamps = self.stamps() if stamps is None else stamps
        own = [name for name, stamp in stamps.items() if self.by_checks.get(name) != stamp]
        return {name: fingerprint(f"{self.root}/{name}") for name in own}

    def credit(self, before: Stamps, after: Stamps, is_known_runner: bool) -> Stamps:
        """Notes what a check wrote. A file that the task had edited stays the task's."""
        written = {}
        for name, stamp in after.items():
            was_unedited = before.get(name) in (None, self.by_checks.get(name))
            if stamp != before.get(name) and was_unedited and self._may_be_output(name, is_known_runner):
                written[name] = stamp
        self.by_checks.update(written)
        return written

    def existed(self, name: str) -> bool:
        return self._context.snapshot.original_mode(name) is not None

    def is_new(self, path: str) -> bool:
        name = self.name_of(path)
        return self.was_written(path) and not (name and self.existed(name))

    def was_written(self, path: str) -> bool:
        """Whether a file, in the project or not, was made or changed while the task ran."""
        try:
            return (
                os.path.isfile(path) and max(os.lstat(path).st_ctime, os.stat(path).st_ctime) >= self._began
            )
        except OSError:
            return False

    def was_named_in_a_call(self, name: str) -> bool:
        return any(os.path.basename(name) in str(call) for call in self._calls)

    def is_mentioned(self, word: str) -> bool:
        """Whether any of the project's files, other than its prose, may hold this word."""
        search = ("grep", "-qwF", "--untracked", "-e", word, "--", ":!*.md", ":!*.rst", ":!*.log")
        try:
            self._context.shell.git(*search)
        except GitError as error:
            return error.code != 1
        return True

    def name_of(self, path: str) -> str | None:
        """The path from the project's root, or None if it lies outside."""
        name = os.path.relpath(path, self.root)
        return None if name.split("/")[0] == ".." else name

    @cached_property
    def project_files(self) -> list[str]:
        return project_files(self._context)

    def _may_be_output(self, name: str, is_known_runner: bool) -> bool:
        """Else a fixer, or an edit that is timed to run beside a check, would get past `protect`."""
        if is_lock_file(name) or not self.existed(name):
            return True
        return is_known_runner and not (is_code(name) or is_test_file(name) or is_runner_config(name))

    def _matters(self, name: str) -> bool:
        is_output = os.path.basename(name) in self.outputs and not (is_code(name) or is_runner_config(name))
        return not (is_output or is_by_product(name)) or self.existed(name)

    def _new_config(self) -> list[str]:
        """A runner reads its config even if git ignores it."""
        folders = {self.root, os.path.realpath(self._context.task.project.cwd)}
        paths = []
        for folder in folders:
            with suppress(FileNotFoundError, NotADirectoryError):  # the task may have removed it
                paths += [f"{folder}/{name}" for name in os.listdir(folder) if is_runner_config(name)]
        return [os.path.relpath(path, self.root) for path in paths if self.is_new(path)]


def project_files(context: Context) -> list[str]:
    """The files that git does not ignore, by their paths from the project's root."""
    root, found = context.shell.policy.root, list[str]()
    try:
        listed = context.shell.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted(set(os.fsdecode(listed).split("\0")[:-1]))
    except GitError:  # it is no repository
        for folder, folders, files in os.walk(root):
            folders[:] = sorted(set(folders).difference(DEPENDENCY_FOLDERS, CACHE_FOLDERS))
            found += [os.path.relpath(f"{folder}/{name}", root) for name in sorted(files)]
            if len(found) > _MOST_FILES_WITHOUT_GIT:
                break
        return found
