"""Tells why a check that passed may still say little about the task."""

import os
import re
from typing import NamedTuple

from soloncode.agent.context import Context
from soloncode.agent.evidence.check import Check
from soloncode.agent.evidence.coverage import Coverage
from soloncode.agent.evidence.ledger import Ledger
from soloncode.agent.evidence.likely import likely_commands
from soloncode.agent.evidence.runners import ANY, BUILD, COMPILERS, TEST, Runner, kind_named, recognise
from soloncode.text import one_line

# A filter that nobody gives by accident. Others, such as `--filter`, may only pick the right package.
_SURE_FILTER = r"(?:-[kmgt]|--deselect|--ignore|--lf|--grep|--test-name-pattern|-Dtest|-run)\b|[^-]"


class Weakness(NamedTuple):
    text: str
    is_plain: bool = True  # false when only someone who reads the task can tell whether it matters


class Critic:
    def __init__(self, context: Context, ledger: Ledger, coverage: Coverage, named: list[Runner]) -> None:
        self._task = task = context.task
        self._coverage = coverage
        self._asked = (" ".join(task.args) if task.command else task.input).lower()
        self._written = ledger.instructions
        self._folder = ledger.folder
        self._failed_scripts = ledger.failed_scripts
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
        if rival := self._rival(check, passes) or self._fuller_command(check):
            return Weakness(f"{check.quoted} may not be the project's check, `{rival}`", is_plain=False)
        return self._omission(check, passes) if check.kind == TEST else None

    def ignores_the_suite(self, check: Check) -> bool:
        """Whether it is only code on the command line, in a project that has tests to run."""
        return check.is_improvised and not check.own_files and bool(likely_commands(self._task.project, TEST))

    def _fuller_command(self, check: Check) -> str | None:
        """The project's usual test command, when this is a variant of it that nobody asked for."""
        if self._task.args or TEST not in self._kinds or check.runner.kind == BUILD:
            return None
        commands = likely_commands(self._task.project, TEST)
        usual = [runner for command in commands if (runner := recognise(command.split("&&")[-1].split()))]
        same_tool = [runner for runner in usual if runner.tool == check.runner.tool]
        if not same_tool:
            is_in_a_subfolder = check.folder.startswith(f"{self._folder}/")
            return commands[0] if usual and is_in_a_subfolder else None
        scope, arguments = check.scope, check.runner.arguments
        is_same = any(each.name == check.runner.name and set(each.goals) <= scope.goals for each in same_tool)
        has_operands = any(word in scope.settings for word in arguments if not word.startswith("-"))
        return commands[0] if has_operands or not is_same else None

    def _rival(self, check: Check, passes: list[Check]) -> str | None:
        """A likelier check than a marked program, a bare compiler, or a build when tests are wanted."""
        is_known = recognise(check.words) and check.runner.name not in COMPILERS
        wants_tests = TEST in self._kinds
        if is_known and not (check.kind == BUILD and wants_tests and "build" not in self._asked):
            return None
        if not is_known and check.runner.name in re.findall(r"[\w.+-]*[\w+]", self._written):
            return None
        if not is_known and check.runner.tool in ("docker", "podman", "nix") and "test" in check.command:
            return None
        usual = likely_commands(self._task.project, TEST if wants_tests else BUILD)
        failed = sorted(self._failed_scripts - {each.runner.script for each in passes})
        return next(iter([*usual, *failed]), None)

    def _is_wanted(self, check: Check) -> bool:
        kind = check.kind
        tests_also_build = kind == TEST and BUILD in self._kinds and check.runner.builds_to_test
        return not self._kinds or ANY in (kind, *self._kinds) or kind in self._kinds or tests_also_build

    def _omission(self, check: Check, passes: list[Check]) -> Weakness | None:
        scope, has_no_arguments = check.scope, not self._task.args
        for choice in sorted(scope.filters):
            option, _, value = choice.partition(" ")
            ignored = os.path.normpath(os.path.join(check.folder, value))
            ignores_no_test = option == "--ignore" and not self._coverage.tests_within({ignored})
            if not ignores_no_test and not self._is_asked_for(choice):
                is_plain = has_no_arguments and re.match(_SURE_FILTER, choice) is not None
                return Weakness(f"{check.quoted} picks only some tests, by {one_line(choice, 60)}", is_plain)
        paths = [check.script_path] if check.script_path else list(scope.paths - {check.folder})
        if self._are_asked_for(paths):
            return None
        left_out = self._coverage.tests_left_out(check, [each for each in passes if each.kind == TEST])
        if not left_out:
            return None
        is_plain = has_no_arguments and not any(map(os.path.isdir, paths))
        return Weakness(f"{check.quoted} leaves out other tests, such as {left_out[0]}", is_plain)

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
        in_arguments = len(self._task.args) == 1 and self._asked in value.lower()
        return in_arguments or re.search(rf"\b{re.escape(value.lower())}\b", self._asked) is not None
