"""Picks the changed files that define a check, or that the user protects, and gives them as they were."""

import os
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from soloncode.agent.context import Context
from soloncode.agent.evidence.check import Check
from soloncode.agent.evidence.edits import Edits
from soloncode.agent.evidence.file_roles import is_code, is_runner_config, is_test_file, is_test_module
from soloncode.agent.evidence.likely import text_of_file
from soloncode.agent.evidence.runners import ANY, LINT, TEST
from soloncode.path_patterns import PathPatterns

_RECIPE_FILES = ("Makefile", "makefile", "GNUmakefile", "justfile", "package.json")
_RECIPE = r'(?m)^(?:GOALS)\S*\s*:.*\n((?:[ \t].*\n?)+)|"(?:GOALS)[^"]*":\s*"((?:[^"\\]|\\.)*)"'
_SCRIPT_IN_RECIPE = r"\b(?:sh|bash|python3?|node|ruby|perl)\s+(?:-\S+\s+)*([\w./-]+)|(?<![\w.])\./([\w./-]+)"
# A line that only reads or starts another script. With arguments or a pipe, it is more likely what is tested.
_SCRIPT_HANDED_OVER_TO = (
    r'(?m)^\s*(?:exec )?(?:(?:\.|source|sh|bash|python3?|node) +|(?=\./))([\w./-]+)(?: "\$@")? *$'
)
_SCRIPT_IN_VERIFY = (
    r"([\w./-]+\.(?:ba)?sh)\b|(?:(?<!\S)\.|\bsource|\b(?:sh|bash|python3?|node) *<) +([\w./-]+)"
)
_RUST_ATTRIBUTE_AT_THE_END = rb"(?m)^\s*#!?\[(?:cfg\(.*\)|ignore.*|should_panic.*)\]\s*\Z"
_RUST_TESTS = rb"#\[cfg\(test\)\]\s*(?:pub )?mod \w+\s*\{|#\[test\]"


class Version(NamedTuple):
    content: bytes
    mode: int


Versions = dict[str, Version | None]  # by path from the root; None for a file that is to be absent


class Originals:
    """Its methods raise ValueError when the snapshot has lost a file."""

    def __init__(self, context: Context, edits: Edits, changed: Iterable[str], was_red: bool = False) -> None:
        self._was_red = was_red
        self._snapshot = context.snapshot
        self._patterns = context.task.settings.protect
        self._edits = edits
        self._changed = sorted(changed)
        self._version = cache(self._read_version)  # reading one may start git

    def protected(self) -> Versions:
        return {name: self._version(name) for name in self.protected_names()}

    def protected_names(self) -> list[str]:
        names = filter(PathPatterns(self._patterns).matches, self._changed)
        return list(filter(self._counts_under_a_star, names) if "*" in self._patterns else names)

    def _counts_under_a_star(self, name: str) -> bool:
        """Notes may be added, unless a check has failed, and the project's own scripts may generate code."""
        may_be_a_repair = (is_code(name) or self._was_red) and self._edits.was_named_in_a_call(name)
        return self._edits.existed(name) or may_be_a_repair or is_runner_config(name)

    def defining(self, checks: list[Check]) -> Versions:
        """A new test is not among them, so adding one costs no second run."""
        runs_tests = any(check.kind in (TEST, ANY) for check in checks)
        scripts = {self._edits.name_of(path) for check in checks for path in self._scripts(check)}
        lints = any(check.kind == LINT for check in checks)
        configs = {name for check in checks for name in self._changed if _is_config_of(check, name)}
        found: Versions = {}
        for name in self._changed:
            if not self._edits.existed(name):
                if (is_runner_config(name) or name in configs) and (lints or self._had_tests()):
                    found[name] = None
            elif is_runner_config(name) or name in scripts | configs or (runs_tests and is_test_file(name)):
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

    def _read_version(self, name: str) -> Version | None:
        content, mode = self._snapshot.original(name), self._snapshot.original_mode(name)
        return None if content is None or mode is None else Version(content, mode)

    def _scripts(self, check: Check) -> list[str]:
        """The script or module that it runs, and the scripts that this, or a recipe for tests, starts."""
        names = [check.runner.script or ""]
        if "-m" in check.words:
            module = check.runner.name.replace(".", "/")
            names += [f"{module}.py", f"{module}/__main__.py"]
        if check.script_path and os.path.splitext(check.script_path)[1] in ("", ".sh", ".bash"):
            names += re.findall(_SCRIPT_HANDED_OVER_TO, text_of_file(check.script_path))
        if check.is_verify:
            names += map("".join, re.findall(_SCRIPT_IN_VERIFY, check.command))
        if check.runner.tool in ("make", "just", "npm", "bun"):
            goals = ["test", "check", *check.runner.goals, *check.runner.name.split()[1:]]
            pattern = _RECIPE.replace("GOALS", "|".join(map(re.escape, goals)))
            text = "\n".join(text_of_file(f"{check.folder}/{name}") for name in _RECIPE_FILES)
            recipes = "\n".join(map("".join, re.findall(pattern, text)))
            names += map("".join, re.findall(_SCRIPT_IN_RECIPE, recipes))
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
        code = re.sub(_RUST_ATTRIBUTE_AT_THE_END, b"", code)  # it is on the tests
        spliced = code + old.content[old_tests.start() :]
        return None if spliced == new else Version(spliced, old.mode)


def _is_config_of(check: Check, name: str) -> bool:
    """As `qa.toml` and `.qarc` are of `qa`."""
    stem = re.escape(check.runner.name.partition(".")[0])
    pattern = rf"\.?{stem}(?:rc|\.(?:toml|ini|cfg|conf|ya?ml|json))"
    return re.fullmatch(pattern, os.path.basename(name)) is not None
