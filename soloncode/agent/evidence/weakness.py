"""Tells why a check that passed may still say little about the task."""

import os
import re
from typing import NamedTuple

from soloncode.agent.context import Context
from soloncode.agent.evidence.check import Check
from soloncode.agent.evidence.coverage import Coverage
from soloncode.agent.evidence.likely import likely_commands
from soloncode.agent.evidence.runners import ANY, BUILD, TEST, Runner, kind_named, recognise
from soloncode.text import one_line

_BUILD_TO_TEST = ("make", "mvn", "gradle", "cargo", "go", "dotnet", "swift", "bazel")
_COMPILERS = ("cc", "gcc", "g++", "c++", "clang", "clang++", "javac", "rustc")


class Weakness(NamedTuple):
    text: str
    is_plain: bool = True  # false when only someone who reads the task can tell whether it matters


class Critic:
    def __init__(self, context: Context, coverage: Coverage, named: list[Runner], instructions: str) -> None:
        self._task = task = context.task
        self._coverage = coverage
        self._asked = (" ".join(task.args) if task.command else task.input).lower()
        self._written = instructions
        words = [*task.own_text.split(), *task.args]
        self._kinds = {runner.kind for runner in named} or {kind_named(word) for word in words} - {None, ANY}

    def weakness(self, check: Check, passes: list[Check]) -> Weakness | None:
        is_spelled_out = re.search(rf"(?<![\w/]){re.escape(check.command)}(?![\w/-])", self._written)
        if check.is_verify or (is_spelled_out and re.search("[ /]", check.command)):
            return None
        if check.is_improvised and not self._are_asked_for(list(check.own_files)):
            return Weakness(f"{check.quoted} is a check that the task made up, not one of the project's")
        if not self._is_wanted(check):
            return Weakness(f"{check.quoted} is a {check.kind}, which is not what the task is about")
        if not recognise(check.words) or check.runner.name in _COMPILERS:
            usual = likely_commands(self._task.project, TEST if TEST in self._kinds else BUILD)
            if usual and check.runner.name not in re.findall(r"[\w.+-]*[\w+]", self._written):
                return Weakness(
                    f"{check.quoted} is not the project's usual check, `{usual[0]}`", is_plain=False
                )
        if check.kind == TEST and (omission := self._omission(check, passes)):
            return Weakness(f"{check.quoted} {omission}", is_plain=not self._task.args)
        return None

    def _is_wanted(self, check: Check) -> bool:
        kind, tool = check.kind, check.runner.name.split()[0]
        tests_also_build = kind == TEST and BUILD in self._kinds and tool in _BUILD_TO_TEST
        return not self._kinds or ANY in (kind, *self._kinds) or kind in self._kinds or tests_also_build

    def _omission(self, check: Check, passes: list[Check]) -> str | None:
        scope = check.scope
        unasked = [each for each in scope.filters if not self._is_asked_for(each)]
        if unasked:
            return f"picks only some tests, by {one_line(unasked[0], 60)}"
        if self._are_asked_for(
            [check.script_path] if check.script_path else list(scope.paths - {check.folder})
        ):
            return None
        left_out = self._coverage.tests_left_out(check, [each for each in passes if each.kind == TEST])
        return f"leaves out other tests, such as {left_out[0]}" if left_out else None

    def _are_asked_for(self, paths: list[str]) -> bool:
        stems = [os.path.splitext(os.path.basename(path))[0] for path in paths]
        return bool(stems) and all(map(self._is_asked_for, stems))

    def _is_asked_for(self, choice: str) -> bool:
        """Whether the user's words lead to this filter or file, or the project's instructions give it."""
        if " " in choice and choice in re.sub("[\"']", "", self._written.replace("=", " ")):
            return True
        value = choice.partition(" ")[2] if choice.startswith("-") else choice
        is_negative = value.startswith("not ") or re.match("--(?:deselect|ignore|skip|exclude)", choice)
        if is_negative or not value:
            return False
        in_arguments = any(
            word.lower() in value.lower() for word in self._task.args if len(self._task.args) == 1
        )
        return in_arguments or re.search(rf"\b{re.escape(value.lower())}\b", self._asked) is not None
