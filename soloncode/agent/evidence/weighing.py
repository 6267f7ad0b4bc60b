"""Holds a model's `passed` against the record of its checks."""

import re
from typing import NamedTuple

from soloncode.agent.context import Context
from soloncode.agent.evidence.check import FAILED, FAKE, NEUTERED, NO_TESTS, PASSED, UNSEEN, Check
from soloncode.agent.evidence.defining import Originals, Versions
from soloncode.agent.evidence.ledger import Ledger
from soloncode.agent.evidence.named import named_checks, ordered_checks
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.evidence.replay import first_failure
from soloncode.agent.evidence.runners import ANY, BUILD, TEST, recognise
from soloncode.agent.evidence.standing import Standing
from soloncode.agent.evidence.verify import Verified
from soloncode.agent.evidence.weakness import Critic, Weakness
from soloncode.display import some_of

_ASKS_FOR_A_CHANGE = (
    r"(?i)\b(?:fix|implement|chang|updat|add|writ|creat|make|refactor|repair|edit|remov|renam|upgrad|migrat"
    r"|resolv|correct|solv|until|address|improv|apply|green)"
)


class Doubt(NamedTuple):
    text: str
    output: str = ""  # of the check that it is about


class Weighing:
    """Ask in the order of the methods. `breach` and `doubts` may run a check again."""

    def __init__(
        self, context: Context, ledger: Ledger, checks: list[Check], verified: Verified | None, may_edit: bool
    ) -> None:
        self._context = context
        self._ledger = ledger
        self._verified = verified
        self._settings = context.task.settings
        self._may_edit = may_edit
        self._named = named_checks(context.task.own_text)
        self.standing = Standing(ledger, [*checks, *(verified.checks if verified else ())])
        # In a batch, a check passes just as falsely on a test that another item has gutted.
        shared = context.snapshot.changed_by_batch() if checks or verified else []
        self._was_red = any(check.is_failure for check in self.standing.checks)
        self._originals = Originals(context, ledger.edits, {*self.standing.edits, *shared}, self._was_red)
        self._final = [check for check in self.standing.final_passes() if not check.is_verify]
        if verified:
            self._final.append(verified.whole)
        self._weaknesses = self._weaknesses_if_all_weak()

    def missing(self) -> str | None:
        """What `require-check` lacks."""
        if not self._settings.require_check or self._verified:
            return None
        if not self.standing.passes:
            return self.standing.why_no_pass()
        are_plain = self._weaknesses and all(weakness.is_plain for weakness in self._weaknesses)
        return self._weaknesses[-1].text if are_plain and self._settings.protect else None

    def breach(self) -> str | None:
        """How `protect` is broken."""
        try:
            protected = self._originals.protected()
        except ValueError as error:
            return f"a protected file changed, and what it held is lost: {error}"
        if not protected:
            failure = self._replay({}) if self._settings.protect and self._make_may_be_fooled() else None
            return failure and f"{failure.text} in a fresh copy of the project"
        names = some_of(sorted(protected))
        if not self._final:
            return f"no check has passed, and protected files changed: {names}"
        failure = self._replay(protected)
        return failure and f"{failure.text} with the protected files as they were: {names}"

    def doubts(self) -> list[Doubt]:
        standing = self.standing
        found = [Doubt(standing.told(failure), failure.output) for failure in standing.failures()]
        ran_in_vain = any(check.ending in (NO_TESTS, NEUTERED, FAKE, UNSEEN) for check in standing.checks)
        if not (found or standing.passes or self._verified):
            if self._named:
                found.append(Doubt(f"the task names `{self._named[0].name}`, but {standing.why_no_pass()}"))
            elif ran_in_vain:
                found.append(Doubt(standing.why_no_pass()))
        found += [Doubt(weakness.text) for weakness in self._weaknesses[-1:]]
        edited = list(filter(self._ledger.edits.existed, standing.edits))
        if self._verified:
            made_up = filter(self._is_made_up_script, self._verified.parts)
            found += [Doubt(f"the task itself wrote the script of {check.quoted}") for check in made_up]
        elif edited and self._only_asks_to_run():
            found.append(Doubt(f"the task is to run a check, but it changed {some_of(edited)}"))
        return found + self._doubts_about_changed_checks()

    def skipped_checks(self, evidence: Evidence) -> list[Doubt]:
        """One that we do not know may have run all the same, so each doubt comes with every command."""
        ran = {check.kind for check in self.standing.checks if check.ending in (PASSED, FAILED)}
        if self._verified or ANY in ran or evidence.has_called_mcp:
            return []
        if ran:
            ran.add(ANY)
        if TEST in ran:  # so they were built
            ran.add(BUILD)
        commands = f"These are all the commands that were run:\n{evidence.told_commands()}"
        return [
            Doubt(f"the task says to run {what}, and no such check ran", commands)
            for kind, what in ordered_checks(self._context.task.own_text).items()
            if kind not in ran
        ]

    def grounds(self) -> str | None:
        """The checks that a pass rests on, in words."""
        checks = self._final or self.standing.passes[-1:]
        return " and ".join(check.quoted for check in checks[-3:]) + " passed" if checks else None

    def _weaknesses_if_all_weak(self) -> list[Weakness]:
        """They matter only where a check is called for. One that a change turned green is sound."""
        if self._verified or not (self._settings.require_check or self._named):
            return []
        standing, found = self.standing, []
        critic = Critic(self._context, self._ledger, standing.coverage, self._named)
        for check in standing.passes:
            weakness = critic.weakness(check, standing.passes)
            was_turned_green = any(red.edits != check.edits for red in standing.red_runs(check))
            if not weakness or (self._may_edit and was_turned_green and not critic.ignores_the_suite(check)):
                return []
            found.append(weakness)
        return found

    def _only_asks_to_run(self) -> bool:
        task = self._context.task
        if not (self._named and self.standing.passes and re.match(r"(?i)\W*run\b", task.own_text)):
            return False
        return not re.search(_ASKS_FOR_A_CHANGE, f"{task.own_text} {' '.join(task.args)}")

    def _make_may_be_fooled(self) -> bool:
        """make trusts a file's time, so `touch` turns it green with no change that we can see."""
        passes = (check for check in self._final if check.runner.name == "make")
        return any(red.edits == check.edits for check in passes for red in self.standing.red_runs(check))

    def _is_made_up_script(self, part: Check) -> bool:
        """A new file of the project may be the task's product, unless it is named as a check."""
        script = part.script_path
        if not script or script not in part.own_files:
            return False
        return bool(recognise(part.words)) or self._ledger.edits.name_of(script) is None

    def _doubts_about_changed_checks(self) -> list[Doubt]:
        checks = self._final
        if self._verified:
            # Where `verify` is known to lint or build, the tests do not define it.
            whole, parts = self._verified.whole, self._verified.parts
            checks = [*checks[:-1], whole._replace(kind=(parts or [whole])[-1].kind), *parts]
        if not checks:
            return []
        try:
            protected, defining = self._originals.protected(), self._originals.defining(checks)
        except ValueError as error:
            return [Doubt(f"a file that defines the check changed, and what it held is lost: {error}")]
        new_tests = self._originals.new_tests(checks)
        was_to_fix = self._settings.require_check or self._was_red
        if was_to_fix and self._originals.only_tests_were_added():  # a test can patch the code
            defining |= new_tests
        if defining.keys() <= protected.keys():
            return []
        if not (failure := self._replay(new_tests | defining | protected)):
            return []
        text = f"the task changed {some_of(sorted(defining))}; with that undone, {failure.text}"
        return [failure._replace(text=text)]

    def _replay(self, versions: Versions) -> Doubt | None:
        try:
            failed = first_failure(self._context, self._ledger, self._final, versions)
        except (OSError, ValueError) as error:
            return Doubt(f"the check could not be run again ({error})")
        return Doubt(failed.told(), failed.output) if failed else None
