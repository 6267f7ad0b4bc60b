"""Runs the user's `verify` command, so that no pipe hides a failure and an empty suite does not pass."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from soloncode.agent.context import Context
from soloncode.agent.evidence.check import FAILED, FAKE, NO_TESTS, PASSED, Check
from soloncode.agent.evidence.ledger import Ledger
from soloncode.agent.evidence.outputs import Printed
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.evidence.rewriting import strict
from soloncode.agent.evidence.runners import ANY, TEST, may_hold_check, recognise
from soloncode.agent.evidence.watcher import OnEnd, Started
from soloncode.agent.steps import as_step, run_command
from soloncode.agent.tools.tool import Output
from soloncode.events import Checked, Events
from soloncode.text import one_line
from soloncode.workspace.files import write_atomic


class Verified(NamedTuple):
    whole: Check
    parts: list[Check]  # the programs in it, but for helpers such as `grep`
    output: Output

    @property
    def checks(self) -> list[Check]:
        """The parts that we know for checks."""
        return [part for part in self.parts if recognise(part.words)]

    @property
    def how_it_fails(self) -> str:
        return "fails" if self.whole.ending == FAILED else self.whole.ending

    @property
    def problem(self) -> str | None:
        if self.whole.ending == PASSED:
            return None
        last_lines = one_line("\n".join(self.output.text.splitlines()[-3:]), 300)
        return f"the check `{one_line(self.whole.command, 80)}` {self.how_it_fails}: {last_lines}"


def verify_answer(context: Context, evidence: Evidence, answer: str) -> Verified:
    task, shell, ledger = context.task, context.shell, evidence.ledger()
    command = task.settings.verify
    assert command
    context.before_change()
    shell.env["SOLONCODE_ANSWER"] = path = f"{shell.policy.scratch}/answer-{os.urandom(4).hex()}"
    with suppress(OSError):  # on a full disk, a command that needs the file fails
        shell.confined(lambda: write_atomic(path, context.events.mask(answer).encode(errors="replace")))

    def execute(text: str) -> Output:
        return as_step(
            context,
            "verify",
            {"command": command},
            lambda: run_command(context, text, task.args, task.settings.timeout, online=True),
        )

    before = ledger.edits.stamps()
    verified = run_verify(ledger, command, execute, context.events)
    ledger.edits.credit(before, ledger.edits.stamps(), is_known_runner=False)
    evidence.commands.append((command, verified.output))
    context.events.emit(Checked(command, verified.output.exit_code))
    return verified


def run_verify(
    ledger: Ledger, command: str, execute: Callable[[str], Output], events: Events, is_in_copy: bool = False
) -> Verified:
    """In a copy of the project every file is new, so its parts are not looked at one by one."""
    parts: list[Check] = []

    def on_start(started: Started) -> OnEnd:
        return ledger.follow(started, command, events, parts)

    observer = ledger.watcher.observer(None if is_in_copy else on_start)
    output = execute(strict(command, observer))

    whole = Check(command, [], ledger.folder, exit_code=output.exit_code, output=output.text, is_verify=True)
    parts = [part._replace(is_verify=True) for part in parts]
    return Verified(whole._replace(ending=_ending(command, output, parts)), parts, output)


def _ending(command: str, output: Output, parts: list[Check]) -> str:
    if output.is_error:
        return FAILED
    if any(part.ending == FAKE for part in parts):
        return FAKE
    tests = [part for part in parts if part.kind in (TEST, ANY)]
    ran_tests = any(
        Printed(part.output).shows_tests or (part.kind, part.ending) == (TEST, PASSED) for part in tests
    )
    is_unseen = not parts and may_hold_check(command)
    found_none = any(part.ending == NO_TESTS for part in tests)
    found_none = found_none or (is_unseen and Printed(output.text).found_no_tests)
    return NO_TESTS if found_none and not ran_tests else PASSED
