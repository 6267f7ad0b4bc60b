"""One run of a check, and what it is worth."""

import os
import re
from typing import NamedTuple

from soloncode.agent.evidence.likely import text_of_file
from soloncode.agent.evidence.outputs import Printed
from soloncode.agent.evidence.runners import ANY, BUILD, TEST, Runner, as_script, recognise
from soloncode.agent.evidence.scope import Scope, neutering, scope_of
from soloncode.text import one_line

# What became of a check. Each reads on from its command, as in "`pytest` found no tests".
PASSED = "passed"
FAILED = "failed"
UNFINISHED = "did not run to its end"
NOT_STARTED = "could not start"
NO_TESTS = "found no tests"
ONLY_HELP = "only printed its help"
ONLY_CONFIGURED = "only configured the build"
NEUTERED = "was told to skip its work or to ignore errors"
FAKE = "was not the real program"
CHECKS_NOTHING = "checks nothing"
UNSEEN = "ran in a way that hid its exit code"


class Check(NamedTuple):
    """Plain data, since it is kept in the session for `/resume`."""

    command: str
    words: list[str]  # empty for a shell command that counts as a whole
    folder: str
    variables: dict[str, str] = {}  # those that the command set
    exit_code: int | None = None
    ending: str = UNFINISHED
    kind: str = ANY
    output: str = ""  # its end
    edits: dict[str, str | None] = {}  # the files that the task had changed by then, each with a digest
    own_files: dict[str, str | None] = {}  # the same for what it consists of, if the task made it up
    is_improvised: bool = False  # the task made it up; it is not the project's
    is_verify: bool = False

    @property
    def runner(self) -> Runner:
        if not self.words:
            return Runner(self.command, ANY, [])
        return recognise(self.words) or as_script(self.words)

    @property
    def scope(self) -> Scope:
        return scope_of(self.runner, self.folder, self.variables)

    @property
    def script_path(self) -> str | None:
        script = self.runner.script
        return os.path.normpath(os.path.join(self.folder, script)) if script else None

    @property
    def is_failure(self) -> bool:
        return self.ending in (FAILED, UNFINISHED)

    @property
    def quoted(self) -> str:
        return f"`{one_line(self.command, 120)}`"

    def told(self) -> str:
        return f"{self.quoted} {self.ending}"


def ending_of(check: Check, exit_code: int | None, output: str, instructions: str = "") -> str:
    runner, printed = check.runner, Printed(output)
    if exit_code is None:
        return UNFINISHED
    if exit_code and printed.could_not_start(exit_code):
        return NOT_STARTED
    if "--if-present" in runner.arguments and printed.is_empty:
        return NOT_STARTED
    # A runner that broke while it looked for tests also counts none. These codes say that it only found none.
    may_be_empty = exit_code in (0, 5) or (exit_code == 1 and "no tests found" in output.lower())
    if may_be_empty and runner.kind in (TEST, ANY) and printed.found_no_tests and not _packages(runner):
        return NO_TESTS
    if exit_code or (check.words and printed.ends_in_failure):
        return FAILED
    has_only_options = not runner.script and all(word.startswith("-") for word in runner.arguments)
    if check.words and (printed.is_help or (printed.is_a_version and has_only_options)):
        return ONLY_HELP
    if not recognise(check.words) and runner.arguments in (["clean"], ["help"], ["list"], ["version"]):
        return CHECKS_NOTHING
    if neutering(runner, check.variables, instructions):
        return NEUTERED
    if runner.name == "configure" or (runner.name == "cmake" and "--build" not in runner.arguments):
        return ONLY_CONFIGURED
    if runner.name in ("pytest", "unittest") and not printed.reached_the_end:
        return NO_TESTS
    if printed.is_empty and _should_have_printed(check):
        return NO_TESTS
    return PASSED


def _packages(runner: Runner) -> bool:
    """`mvn package` has built something, even if it ran no tests."""
    return any(goal in ("package", "install", "compile", BUILD) for goal in runner.goals)


def _should_have_printed(check: Check) -> bool:
    """These always print a summary; so does a file of Python tests, unless nothing in it runs them."""
    if check.runner.name in ("node --test", "cargo test", "jest", "mocha", "vitest"):
        return True
    path = check.script_path
    text = text_of_file(path) if path and path.endswith(".py") else ""
    return "def test" in text and not re.search(r"(?m)^(?:if |for |assert |[\w.]+\()", text)
