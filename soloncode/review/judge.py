"""Takes the findings out of a model's `finish`, and sends back what cannot be used."""

from typing import NamedTuple

from soloncode.agent.claim import Claim, Judge, Objection
from soloncode.agent.history import History, arguments
from soloncode.errors import ProviderError
from soloncode.result import Finding, Outcome
from soloncode.review.findings import read_findings
from soloncode.review.subjects import Locator, Subject
from soloncode.text import one_line

_REPAIRS = 2


class Reading(NamedTuple):
    """What a model made of some files, now or in an earlier review."""

    subjects: list[Subject]
    findings: list[Finding]
    answer: str = ""
    has_failed: bool = False  # by the model's own word


class FindingsJudge:
    def __init__(self, subjects: list[Subject], locator: Locator) -> None:
        self.reading = Reading(subjects, [])
        self.next_judge: Judge | None = None  # the run's verdict, when this part is the whole review
        self.history = History()  # the conversation's, once that has begun
        self._locator = locator
        self._repairs = _REPAIRS
        self._has_doubted_a_path = False

    def review(self, claim: Claim) -> Outcome | Objection:
        try:
            findings = self._findings_in(claim)
        except ValueError as error:
            if not self._repairs:
                raise ProviderError(
                    f"the model's findings cannot be used: {error}; try another model"
                ) from None
            self._repairs -= 1
            return Objection(f"Not accepted: {error}. Call finish again, with all your findings.")
        meant = {finding["path"]: self._locator.path_meant(finding["path"]) for finding in findings}
        placed = [finding | {"path": meant[finding["path"]] or finding["path"]} for finding in findings]
        self.reading = Reading(self.reading.subjects, placed, claim.answer, claim.status == "failed")
        unknown = [path for path, found in meant.items() if not found]
        if unknown and not self._has_doubted_a_path:  # if it insists, the finding counts
            self._has_doubted_a_path = True
            return Objection(
                f"There is no file {one_line(', '.join(unknown), 200)}. "
                "Call finish again, with all your findings, and paths as the diff gives them."
            )
        if self.next_judge:
            return self.next_judge.review(claim)
        return Outcome(not self.reading.has_failed, claim.answer)

    def _findings_in(self, claim: Claim) -> list[Finding]:
        if claim.status is None:  # a defect that is told in prose would fail nothing
            raise ValueError("a review ends with a call of finish")
        given = claim.arguments.get("findings")
        if given is None:  # a call that was sent back must not cost its findings
            given = _last_given(self.history)
        return self.reading.findings if given is None else read_findings(given)


def _last_given(history: History) -> object:
    """The findings in this task's latest call of `finish` that gave a list, even if that call was refused."""
    for message in reversed(history.messages(model="")):
        if message["role"] == "user" and message["content"].startswith(history.task):
            break
        for call in reversed(message.get("tool_calls", [])):
            given = (arguments(call) or {}).get("findings")
            if call["function"]["name"] == "finish" and given is not None:
                return given
    return None
