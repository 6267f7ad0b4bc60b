"""Compares how much checks took in: with each other, and with the tests that the project has."""

import os
import re
from functools import cached_property

from soloncode.agent.evidence.check import Check
from soloncode.agent.evidence.edits import Edits
from soloncode.agent.evidence.file_roles import is_borrowed, is_by_product, is_test_module
from soloncode.agent.evidence.runners import ANY, BUILD, TEST
from soloncode.workspace.policy import within

_STRICTER = "strict|fail-under|error|warn|workspace|all|features|race|ignored|slow|integration|-P|-c "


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
        return wide.kind == TEST and not self._left_out(ours.paths, among=theirs.paths)

    def implies(self, passed: Check, failure: Check) -> bool:
        """Whether a whole run of the tests speaks for another check, which failed before the fix."""
        scope = passed.scope
        if passed.kind not in (TEST, ANY) or passed.is_improvised or scope.filters or scope.settings:
            return False
        if self.tests_left_out(passed, []):
            return False
        if failure.is_improvised:
            return True
        if passed.runner.tool != failure.runner.tool or passed.folder != failure.folder:
            return False
        if failure.kind == BUILD:
            return passed.runner.builds_to_test
        was_stricter = re.search(_STRICTER, " ".join(failure.scope.settings))
        is_same = passed.runner.name == failure.runner.name and scope.goals == failure.scope.goals
        return is_same and failure.kind == TEST and not was_stricter  # it had options for debugging

    def tests_left_out(self, check: Check, others: list[Check]) -> list[str]:
        """The test files under the task's folder that neither this check nor the others looked at."""
        paths = {path for each in (check, *others) if not each.scope.filters for path in _paths(each)}
        paths |= _paths(check)
        return [] if within(self._folder, paths) else self._left_out(paths, among={self._folder})

    def tests_within(self, folders: set[str]) -> list[str]:
        return [path for path in self._own_tests if within(path, folders) and os.path.exists(path)]

    @cached_property
    def _own_tests(self) -> list[str]:
        names = filter(is_test_module, self._edits.project_files)
        return [
            f"{self._edits.root}/{name}" for name in names if not (is_by_product(name) or is_borrowed(name))
        ]

    def _left_out(self, paths: set[str], among: set[str]) -> list[str]:
        tests = self.tests_within(among | paths)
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
