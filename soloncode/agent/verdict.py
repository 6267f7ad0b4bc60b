"""Decides whether a task passed. The model's word is needed, and the record must bear it out."""

import json
from typing import TYPE_CHECKING

from soloncode.agent.claim import Claim, Objection
from soloncode.agent.context import Context
from soloncode.agent.conversation import Conversation
from soloncode.agent.evidence.named import named_checks, ordered_checks
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.schema import Schema
from soloncode.errors import ProviderError
from soloncode.result import Outcome
from soloncode.text import block, one_line

if TYPE_CHECKING:
    from soloncode.agent.evidence.verify import Verified
    from soloncode.agent.evidence.weighing import Weighing

_REPAIRS = 2
_MODELS_WORD = "the model's word: no check passed"
_RUN_THE_CHECK = (
    "Run the project's whole check now, with check set to true, and finish again. "
    "If it cannot pass, finish with status failed."
)


class Verdict:
    def __init__(self, conversation: Conversation, context: Context, evidence: Evidence) -> None:
        self._conversation = conversation
        self._context = context
        self._evidence = evidence
        self._settings = context.task.settings
        self._schema = None if context.task.schema is None else Schema(context.task.schema)
        self._repairs = _REPAIRS
        self._retries = self._settings.verify_retries
        self._was_told = False

    def review(self, claim: Claim) -> Outcome | Objection:
        verdict = self._review(claim)
        if isinstance(verdict, Outcome) and not verdict.passed:
            self._point_at_withheld()
        return verdict

    def _review(self, claim: Claim) -> Outcome | Objection:
        failed = self._read_answer(claim.answer)  # the outcome, until something shows that it passed
        if isinstance(failed, Objection):
            return failed
        verified = None
        if self._settings.verify:
            from soloncode.agent.evidence.verify import verify_answer

            verified = verify_answer(self._context, self._evidence, failed.answer)
            if verified.problem:
                return self._retry(verified, claim) or failed._replace(reason=verified.problem)
        if (claim.status or self._ask_status(failed.answer)) != "passed":
            return failed
        commit_rule = self._evidence.commit_rule()
        if commit_rule and (missing := commit_rule.missing()):
            return self._tell_once(failed, missing, "Put that right, or finish with status failed.")
        passed = self._weigh(failed, verified)
        if commit_rule and isinstance(passed, Outcome) and passed.evidence == _MODELS_WORD:
            return passed._replace(evidence="a new commit exists")
        return passed

    def _read_answer(self, answer: str) -> Outcome | Objection:
        if not self._schema:
            return Outcome(False, answer)
        try:
            value = self._schema.read(answer)
        except ValueError as error:
            if not self._repairs:
                raise ProviderError(f"the answer does not fit the schema: {one_line(str(error))}") from None
            self._repairs -= 1
            return Objection(
                f"The answer does not fit the schema: {error}\nCall finish again with corrected JSON."
            )
        return Outcome(False, json.dumps(value), value)

    def _retry(self, verified: "Verified", claim: Claim) -> Objection | None:
        """Without edits, another try can only help a `verify` that does not look at the code."""
        may_help = claim.status != "failed" and (
            not verified.checks or "SOLONCODE_ANSWER" in verified.whole.command
        )
        if not self._retries or not (self._context.may_edit or may_help):
            return None
        self._retries -= 1
        advice = "Fix the cause, then finish again."
        if not self._context.may_edit:
            advice = "Change no file. Do what is still missing or correct your answer, then finish again."
        shown = block("output", verified.output.text)
        return Objection(f"The check `{self._settings.verify}` {verified.how_it_fails}. {advice}\n{shown}")

    def _ask_status(self, answer: str) -> str:
        from soloncode.agent.evidence.opinion import status_of_answer

        status = status_of_answer(self._conversation, self._settings, self._evidence, answer)
        if not status:
            raise ProviderError("the model answered but gave no verdict; use a model that can call tools")
        return status

    def _weigh(self, failed: Outcome, verified: "Verified | None") -> Outcome | Objection:
        has_rules = self._settings.require_check or self._settings.protect
        text = self._context.task.own_text
        if not (has_rules or self._evidence.has_checks or named_checks(text) or ordered_checks(text)):
            return failed._replace(passed=True, evidence=_MODELS_WORD)
        from soloncode.agent.evidence.weighing import Weighing

        ledger = self._evidence.ledger()
        ledger.give_up_waiting()
        weighing = Weighing(self._context, ledger, ledger.checks(), verified, self._context.may_edit)
        if missing := weighing.missing():
            return self._tell_once(failed, f"a passing check is required, but {missing}", _RUN_THE_CHECK)
        if breach := weighing.breach():
            return failed._replace(reason=breach)
        return self._settle_doubts(failed, weighing)

    def _settle_doubts(self, failed: Outcome, weighing: "Weighing") -> Outcome:
        doubts = weighing.doubts() or weighing.skipped_checks(self._evidence)
        if not doubts:
            return failed._replace(passed=True, evidence=weighing.grounds() or _MODELS_WORD)
        from soloncode.agent.evidence.opinion import second_opinion

        doubt = doubts[0].text
        self._context.events.notice(f"asking for a second opinion: {doubt}")
        try:
            status = second_opinion(self._conversation, self._settings, weighing, doubts)
        except ProviderError as error:
            return failed._replace(
                reason=f"{doubt}; no second opinion could be had: {one_line(str(error), 200)}"
            )
        if status == "passed":
            return failed._replace(passed=True, evidence=f"a second opinion, although {doubt}")
        opinion = "a second opinion says failed" if status else "the second opinion gave no verdict"
        return failed._replace(reason=f"{doubt}; {opinion}")

    def _tell_once(self, failed: Outcome, missing: str, advice: str) -> Outcome | Objection:
        if self._was_told or not self._context.permissions.offers("bash"):
            return failed._replace(reason=missing)
        self._was_told = True
        rule = "" if self._context.may_edit else " Change no file."
        return Objection(f"Not accepted: {missing}.{rule} {advice}")

    def _point_at_withheld(self) -> None:
        from soloncode.agent.evidence.withheld import likely_causes

        if names := likely_causes(self._context.shell.withheld, self._evidence.commands):
            self._context.events.notice(
                f"withheld from commands: {', '.join(names)}; --pass-env lets one through"
            )
