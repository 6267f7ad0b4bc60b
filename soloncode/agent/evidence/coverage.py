"""Compares how much checks took in: with each other, and with the tests that the project has."""

import os

from soloncode.agent.evidence.check import Check
from soloncode.agent.evidence.edits import Edits
from soloncode.agent.evidence.file_roles import is_by_product, is_test_module
from soloncode.agent.evidence.runners import TEST
from soloncode.workspace.policy import within


class Coverage:
    def __init__(self, edits: Edits, folder: str) -> None:
        self._edits = edits
        self._folder = folder

    def covers(self, wide: Check, narrow: Check) -> bool:
        """Whether the first is the same check as the second, or takes in all of it."""
        if wide.runner.name != narrow.runner.name:
            return False
        if wide.is_improvised and not narrow.is_improvised:
            return False
        if wide.folder != narrow.folder and wide.runner.name != "pytest":  # which is told apart by its paths
            return False
        ours, theirs = wide.scope, narrow.scope
        if ours.settings != theirs.settings or ours.filters not in (set(), theirs.filters):
            return False
        if not ours.goals >= theirs.goals or bool(ours.goals) != bool(theirs.goals):
            return False
        if all(within(path, ours.paths) for path in theirs.paths):
            return True
        return wide.kind == TEST and not self._left_out(wide, ours.paths, among=theirs.paths)

    def tests_left_out(self, check: Check, others: list[Check]) -> list[str]:
        """The test files under the task's folder that neither this check nor the others looked at."""
        paths = {path for each in (check, *others) if not each.scope.filters for path in _paths(each)}
        paths |= _paths(check)
        return [] if within(self._folder, paths) else self._left_out(check, paths, among={self._folder})

    def _left_out(self, check: Check, paths: set[str], among: set[str]) -> list[str]:
        if paths & {f"{self._folder}/tests", f"{self._folder}/test"}:  # what lies outside is often an example
            paths = {self._folder}
        names = [
            name for name in self._edits.project_files if is_test_module(name) and not is_by_product(name)
        ]
        tests = [path for name in names if os.path.exists(path := f"{self._edits.root}/{name}")]
        languages = {os.path.splitext(path)[1] for path in tests if within(path, paths)}
        return [
            os.path.relpath(path, self._folder)
            for path in tests
            if within(path, among)
            and not within(path, paths)
            and (not languages or path.endswith(tuple(languages)))
        ]


def _paths(check: Check) -> set[str]:
    script = check.script_path
    return {script} if script and is_test_module(script) else check.scope.paths
