"""Picks the changed files that define a check, or that the user protects, and gives them as they were."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from soloncode.agent.context import Context
from soloncode.agent.evidence.check import Check
from soloncode.agent.evidence.edits import Edits
from soloncode.agent.evidence.file_roles import is_code, is_runner_config, is_test_file, is_test_module
from soloncode.agent.evidence.runners import ANY, TEST
from soloncode.path_patterns import PathPatterns

_RECIPE_FILES = ("Makefile", "makefile", "GNUmakefile", "justfile", "package.json")
_TEST_RECIPE = r'(?m)^(?:test|check)\S*\s*:.*\n((?:[ \t].*\n?)+)|"(?:test|check)[^"]*":\s*"((?:[^"\\]|\\.)*)"'
_SCRIPT_IN_RECIPE = r"\b(?:sh|bash|python3?|node|ruby|perl)\s+(?:-\S+\s+)*([\w./-]+)|(?<![\w.])\./([\w./-]+)"
_RUST_TESTS = rb"#\[cfg\(test\)\]\s*(?:pub )?mod \w+\s*\{|#\[test\]"


class Version(NamedTuple):
    content: bytes
    mode: int


Versions = dict[str, Version | None]  # by path from the root; None for a file that is to be absent


class Originals:
    """Its methods raise ValueError when the snapshot has lost a file."""

    def __init__(self, context: Context, edits: Edits, changed: Iterable[str]) -> None:
        self._snapshot = context.snapshot
        self._patterns = context.task.settings.protect
        self._edits = edits
        self._changed = sorted(changed)

    def protected(self) -> Versions:
        return {name: self._version(name) for name in self.protected_names()}

    def protected_names(self) -> list[str]:
        """Under `*`, a new file counts only if it is code or config: notes and settings may be added."""
        names = list(filter(PathPatterns(self._patterns).matches, self._changed))
        if "*" in self._patterns:
            names = [
                name for name in names if self._edits.existed(name) or is_code(name) or is_runner_config(name)
            ]
        return names

    def defining(self, checks: list[Check]) -> Versions:
        """A new test is not among them, so adding one costs no second run."""
        runs_tests = any(check.kind in (TEST, ANY) for check in checks)
        scripts = {self._edits.name_of(path) for check in checks for path in self._scripts(check)}
        found: Versions = {}
        for name in self._changed:
            if not self._edits.existed(name):
                if is_runner_config(name) and self._had_tests():
                    found[name] = None
            elif is_runner_config(name) or name in scripts or (runs_tests and is_test_file(name)):
                found[name] = self._version(name)
            elif runs_tests and name.endswith(".rs") and (spliced := self._with_old_rust_tests(name)):
                found[name] = spliced
        return found

    def new_tests(self, checks: list[Check]) -> Versions:
        """They may need the changes that a second run undoes, so it leaves them out, unless it names them."""
        named = {
            self._edits.name_of(path) for check in checks for path in (*check.scope.paths, *check.own_files)
        }
        new = (name for name in self._changed if is_test_module(name) and not self._edits.existed(name))
        return dict.fromkeys(name for name in new if name not in named)

    def only_tests_were_added(self) -> bool:
        are_new_tests = (is_test_module(name) and not self._edits.existed(name) for name in self._changed)
        return all(are_new_tests) and self._had_tests()

    def _had_tests(self) -> bool:
        names = (*self._edits.project_files, *self._changed)
        return any(
            (is_test_file(name) or name.endswith(".rs")) and self._edits.existed(name) for name in names
        )

    def _version(self, name: str) -> Version | None:
        content, mode = self._snapshot.original(name), self._snapshot.original_mode(name)
        return None if content is None or mode is None else Version(content, mode)

    def _scripts(self, check: Check) -> list[str]:
        """The script that it runs, any shell script that it names, and those in its recipe for tests."""
        names = [check.runner.script or ""]
        if check.is_verify:
            names += re.findall(r"[\w./-]+\.(?:ba)?sh\b", check.command)
        if check.runner.name.split()[0] in ("make", "just", "npm", "bun"):
            for recipes in _RECIPE_FILES:
                with suppress(OSError), open(f"{check.folder}/{recipes}", errors="replace") as file:
                    recipe = "\n".join(map("".join, re.findall(_TEST_RECIPE, file.read())))
                    names += map("".join, re.findall(_SCRIPT_IN_RECIPE, recipe))
        return [os.path.normpath(os.path.join(check.folder, name)) for name in names if name]

    def _with_old_rust_tests(self, name: str) -> Version | None:
        """Rust keeps tests at the end of the source file. This is the new code with the old tests."""
        old = self._version(name)
        if not old or not (old_tests := re.search(_RUST_TESTS, old.content)):
            return None
        try:
            with open(f"{self._edits.root}/{name}", "rb") as file:
                new = file.read()
        except OSError:
            return old
        new_tests = re.search(_RUST_TESTS, new)
        code = new[: new_tests.start()] if new_tests else new
        code = re.sub(
            rb"(?m)^\s*#!?\[(?:cfg\(.*\)|ignore.*|should_panic.*)\]\s*\Z", b"", code
        )  # on the tests
        spliced = code + old.content[old_tests.start() :]
        return None if spliced == new else Version(spliced, old.mode)
