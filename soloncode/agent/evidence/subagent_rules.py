"""Holds a subagent that runs a named command to that command's `require-check` and `protect`."""

from soloncode.agent.claim import Claim, Judge, Objection
from soloncode.agent.context import Context
from soloncode.agent.evidence.defining import Originals
from soloncode.agent.evidence.ledger import Ledger
from soloncode.agent.evidence.weighing import Weighing
from soloncode.result import Outcome


class SubagentRules:
    """Only what happens after it is made counts. The context's task is the named command."""

    def __init__(self, judge: Judge, context: Context, ledger: Ledger) -> None:
        self._judge = judge
        self._context = context
        self._ledger = ledger
        self._earlier_checks = len(ledger.checks())
        self._earlier_edits = ledger.edits.now()
        self._was_told = False

    def review(self, claim: Claim) -> Outcome | Objection:
        outcome = self._judge.review(claim)
        if isinstance(outcome, Objection) or not outcome.passed:
            return outcome
        checks = self._ledger.checks()[self._earlier_checks :]
        weighing = Weighing(self._context, self._ledger, checks, verified=None, may_edit=True)
        # The snapshot is of the run's start, so there is nothing to run the check again with.
        changed = {name for name, _ in weighing.standing.edits.items() ^ self._earlier_edits.items()}
        if protected := Originals(self._context, self._ledger.edits, changed).protected_names():
            return Outcome(False, claim.answer, reason=f"{protected[0]} is protected, and was changed")
        missing = weighing.missing()
        if missing and not self._was_told:
            self._was_told = True
            return Objection(f"Not accepted: {missing}. Run the project's whole check, or finish as failed.")
        return Outcome(False, claim.answer, reason=missing) if missing else outcome
