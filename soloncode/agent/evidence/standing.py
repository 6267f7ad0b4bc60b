"""Which of a task's checks still count, now that its files are as they are."""

import os
from functools import cache

from soloncode.agent.evidence.check import PASSED, Check
from soloncode.agent.evidence.coverage import Coverage
from soloncode.agent.evidence.file_roles import is_report, is_runner_config
from soloncode.agent.evidence.ledger import Ledger
from soloncode.display import some_of


class Standing:
    def __init__(self, ledger: Ledger, checks: list[Check]) -> None:
        self._ledger = ledger
        self._is_mentioned = cache(ledger.edits.is_mentioned)  # each answer takes a `git grep`
        self.checks = checks
        self.coverage = Coverage(ledger.edits, ledger.folder)
        self.edits = ledger.edits.now()
        self.passes = [check for check in checks if check.ending == PASSED and not self._changes_since(check)]

    def failures(self) -> list[Check]:
        """The last run of each check that failed, and that no pass makes up for."""
        found: dict[str, Check] = {}
        for index, check in enumerate(self.checks):
            if check.is_failure and not self._is_made_up_for(check, self.checks[index + 1 :]):
                found[check.command] = check
        return list(found.values())

    def final_passes(self) -> list[Check]:
        """The project's own checks that stand passed, without those that another takes in."""
        passes = [check for check in self.passes if not check.is_improvised]
        final: list[Check] = []
        for check in passes:
            final = [each for each in final if not self.coverage.covers(check, each)]
            if not any(self.coverage.covers(each, check) for each in final):
                final.append(check)
        return final

    def told(self, failure: Check) -> str:
        later = self.checks[self.checks.index(failure) :]
        if stale := [each for each in later if each.ending == PASSED and self.coverage.covers(each, failure)]:
            changes = some_of(self._changes_since(stale[-1]))
            return f"{failure.told()}, and passed only before a change to {changes}"
        return f"{failure.told()}, and has not passed since"

    def red_runs(self, check: Check) -> list[Check]:
        """The failures that this pass has turned green."""
        failures = (each for each in self.checks if each.is_failure and each.own_files == check.own_files)
        return [each for each in failures if self.coverage.covers(check, each)]

    def why_no_pass(self) -> str:
        if not self.checks:
            return "no check ran"
        last = self.checks[-1]
        if last.ending != PASSED:
            return last.told()
        return f"{last.quoted} ran before the last change, to {some_of(self._changes_since(last))}"

    def _is_made_up_for(self, failure: Check, later: list[Check]) -> bool:
        passes = [check for check in later if check in self.passes]
        if failure.is_improvised:  # a script that reproduced the bug may have been deleted since
            passes = [check for check in later if check.ending == PASSED]
        if failure.edits != self.edits:  # as after `git stash`, to see a new test fail
            passes += self.passes
            if any(self.coverage.implies(check, failure) for check in self.passes):
                return True
        return any(self.coverage.covers(check, failure) for check in passes)

    def _changes_since(self, check: Check) -> list[str]:
        if check.is_verify:
            return []
        names = {name for name, _ in check.edits.items() ^ self.edits.items()}
        return sorted(
            name for name in names if not self._was_scratch(name, check) and not self._is_new_report(name)
        )

    def _is_new_report(self, name: str) -> bool:
        return is_report(name) and not self._ledger.edits.existed(name)

    def _was_scratch(self, name: str, check: Check) -> bool:
        """Whether the task made this file and has removed it, and nothing that is left has a use for it."""
        edits, stem = self._ledger.edits, os.path.basename(name).partition(".")[0]
        if name in self.edits or edits.existed(name) or is_runner_config(name) or stem in check.command:
            return False
        return stem not in ("__init__", "index", "mod") and not self._is_mentioned(stem)
