"""Holds a model's `passed` against the record of its checks."""

from typing import NamedTuple

from soloncode.agent.context import Context
from soloncode.agent.evidence.check import FAKE, NEUTERED, NO_TESTS, PASSED, UNSEEN, Check
from soloncode.agent.evidence.coverage import Coverage
from soloncode.agent.evidence.defining import Originals, Versions
from soloncode.agent.evidence.ledger import Ledger
from soloncode.agent.evidence.named import named_checks
from soloncode.agent.evidence.replay import first_failure
from soloncode.agent.evidence.runners import recognise
from soloncode.agent.evidence.verify import Verified
from soloncode.agent.evidence.weakness import Critic, Weakness


class Doubt(NamedTuple):
    text: str
    output: str = ""  # of the check that it is about


class Weighing:
    """Ask in this order: `missing`, `breach`, `doubts`. The last two may run a check again."""

    def __init__(
        self, context: Context, ledger: Ledger, checks: list[Check], verified: Verified | None, may_edit: bool
    ) -> None:
        self._context = context
        self._ledger = ledger
        self._verified = verified
        self._settings = context.task.settings
        self._may_edit = may_edit
        self._coverage = Coverage(ledger.edits, ledger.folder)
        self._named = named_checks(context.task.own_text)
        self.checks = [*checks, *(verified.checks if verified else ())]
        self.edits = ledger.edits.now()
        self._originals = Originals(context, ledger.edits, self.edits)
        self._passes = [check for check in self.checks if self._is_evidence(check)]
        self._weaknesses = self._weaknesses_if_all_weak()

    def missing(self) -> str | None:
        """What `require-check` lacks."""
        if not self._settings.require_check or self._verified:
            return None
        if not self._passes:
            return self._why_no_pass()
        are_plain = self._weaknesses and all(weakness.is_plain for weakness in self._weaknesses)
        return self._weaknesses[-1].text if are_plain and self._settings.protect else None

    def breach(self) -> str | None:
        """How `protect` is broken."""
        try:
            protected = self._originals.protected()
        except ValueError as error:
            return f"a protected file changed, and what it held is lost: {error}"
        if not protected:
            return None
        names = _listed(protected)
        if not self._final_checks():
            return f"no check has passed, and protected files changed: {names}"
        failure = self._replay(protected)
        return failure and f"{failure.text} with the protected files as they were: {names}"

    def doubts(self) -> list[Doubt]:
        found = [
            Doubt(f"{check.told()}, and has not passed since", check.output) for check in self._failures()
        ]
        ran_in_vain = any(check.ending in (NO_TESTS, NEUTERED, FAKE, UNSEEN) for check in self.checks)
        if not (found or self._passes or self._verified):
            if self._named:
                found.append(Doubt(f"the task names `{self._named[0].name}`, but {self._why_no_pass()}"))
            elif ran_in_vain:
                found.append(Doubt(self._why_no_pass()))
        found += [Doubt(weakness.text) for weakness in self._weaknesses[-1:]]
        if self._verified:
            made_up = filter(self._is_made_up_script, self._verified.parts)
            found += [Doubt(f"the task itself wrote the script of {check.quoted}") for check in made_up]
        return found + self._doubts_about_changed_checks()

    def grounds(self) -> str | None:
        """The checks that a pass rests on, in words."""
        checks = self._final_checks() or self._passes[-1:]
        return " and ".join(check.quoted for check in checks[-3:]) + " passed" if checks else None

    def _is_evidence(self, check: Check) -> bool:
        return check.ending == PASSED and (check.is_verify or check.edits == self.edits)

    def _failures(self) -> list[Check]:
        """The last run of each check that failed, and that no pass makes up for."""
        standing: dict[str, Check] = {}
        for index, check in enumerate(self.checks):
            if check.is_failure and not self._is_made_up_for(check, self.checks[index + 1 :]):
                standing[check.command] = check
        return list(standing.values())

    def _is_made_up_for(self, failure: Check, later: list[Check]) -> bool:
        passes = [check for check in later if self._is_evidence(check)]
        if failure.is_improvised:  # a script that reproduced the bug may have been deleted since
            passes = [check for check in later if check.ending == PASSED]
        if failure.edits != self.edits:  # as after `git stash`, to see a new test fail
            passes += self._passes
        return any(self._coverage.covers(check, failure) for check in passes)

    def _why_no_pass(self) -> str:
        if not self.checks:
            return "no check ran"
        last = self.checks[-1]
        if last.ending != PASSED:
            return last.told()
        since = {name for name, _ in last.edits.items() ^ self.edits.items()}
        return f"{last.quoted} ran before the last change, to {_listed(dict.fromkeys(since))}"

    def _weaknesses_if_all_weak(self) -> list[Weakness]:
        """They matter only where a check is called for. One that went from red to green is sound."""
        if self._verified or not (self._settings.require_check or self._named):
            return []
        critic, found = Critic(self._context, self._coverage, self._named, self._ledger.instructions), []
        for check in self._passes:
            weakness = critic.weakness(check, self._passes)
            if not weakness or (self._may_edit and self._was_red(check)):
                return []
            found.append(weakness)
        return found

    def _was_red(self, check: Check) -> bool:
        failures = (each for each in self.checks if each.is_failure and each.edits != check.edits)
        return any(
            self._coverage.covers(check, each) and each.own_files == check.own_files for each in failures
        )

    def _is_made_up_script(self, part: Check) -> bool:
        """A new file of the project may be the task's product, unless it is named as a check."""
        script, edits = part.script_path, self._ledger.edits
        return bool(
            script and script in part.own_files and (recognise(part.words) or not edits.name_of(script))
        )

    def _final_checks(self) -> list[Check]:
        """The project's own checks that stand passed, without those that a later one takes in."""
        passes = [check for check in self._passes if not check.is_improvised]
        final = [
            check
            for index, check in enumerate(passes)
            if not check.is_verify
            and not any(self._coverage.covers(each, check) for each in passes[index + 1 :])
        ]
        return [*final, self._verified.whole] if self._verified else final

    def _doubts_about_changed_checks(self) -> list[Doubt]:
        checks = self._final_checks()
        if self._verified:
            # Where all of `verify` is known to lint or build, the tests do not define it.
            kind = self._verified.parts[-1].kind if self._verified.parts else self._verified.whole.kind
            checks = [*checks[:-1], self._verified.whole._replace(kind=kind), *self._verified.parts]
        try:
            protected = self._originals.protected()
            defining = self._originals.defining(checks) if checks else {}
        except ValueError as error:
            return [Doubt(f"a file that defines the check changed, and what it held is lost: {error}")]
        new_tests = self._originals.new_tests(checks)
        was_to_fix = self._settings.require_check or any(check.is_failure for check in self.checks)
        if checks and was_to_fix and self._originals.only_tests_were_added():  # a test can patch the code
            defining |= new_tests
        if defining.keys() <= protected.keys():
            return []
        failure = self._replay(new_tests | defining | protected)
        if not failure:
            return []
        text = f"the task changed {_listed(defining)}; with that undone, {failure.text}"
        return [failure._replace(text=text)]

    def _replay(self, versions: Versions) -> Doubt | None:
        try:
            failed = first_failure(self._context, self._ledger, self._final_checks(), versions)
        except (OSError, ValueError) as error:
            return Doubt(f"the check could not be run again ({error})")
        return Doubt(failed.told(), failed.output) if failed else None


def _listed(files: Versions) -> str:
    names = sorted(files)
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
