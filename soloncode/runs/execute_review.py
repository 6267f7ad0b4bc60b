"""Carries out a review: has each part of the change read, and fails on what is found."""

from soloncode.agent.claim import Judge
from soloncode.agent.conversation import Conversation
from soloncode.agent.limits import Turns
from soloncode.agent.own_shell import run_inline
from soloncode.agent.run import Brief, Run, open_run
from soloncode.agent.verdict import Verdict
from soloncode.display import counted
from soloncode.errors import Outage, ProviderError
from soloncode.events import Events, Prompt, Reviewed
from soloncode.parallel import side_by_side
from soloncode.result import Finding, Outcome
from soloncode.review.findings import FINDINGS_PARAMETER, blocking, finding_line, listing, merged, why_ignored
from soloncode.review.judge import FindingsJudge, Reading
from soloncode.review.parts import Part
from soloncode.review.subjects import Locator
from soloncode.review.wording import closing
from soloncode.runs.plans import ReviewPlan, SkipPlan
from soloncode.runs.review_requests import Requests, cache_for, instructions_of, masked, refuse_if_over_budget
from soloncode.workspace.secrets import Secrets


def execute_skip(plan: SkipPlan, events: Events) -> Outcome:
    change = plan.change
    events.emit(Reviewed([], change.skipped, change.base, change.head))
    return Outcome(True, "\n".join(filter(None, [plan.reason, listing([], change.skipped)])))


def execute_review(plan: ReviewPlan, secrets: Secrets, events: Events) -> Outcome:
    with open_run(plan.task_plan.task, secrets, events) as run:
        context = run.context
        instructions = instructions_of(
            plan, context.shell.policy, secrets, lambda command: run_inline(context, run.evidence, command)
        )
        return _Review(masked(plan, secrets), run, instructions).carry_out()


class _Review:
    def __init__(self, plan: ReviewPlan, run: Run, instructions: str) -> None:
        self._plan, self._run = plan, run
        self._task, self._events = run.context.task, run.context.events
        self._settings = self._task.settings
        self._requests = Requests(plan, instructions, run.client.model)
        self._locator = Locator(plan.subjects, run.context.shell.policy)
        self._cache = cache_for(plan, instructions)
        self._recalled: list[Reading] = []
        self._read: dict[int, Reading] = {}  # by the part's index

    def carry_out(self) -> Outcome:
        if self._settings.cache or self._task.resumed:
            self._recalled = list(filter(None, map(self._cache.recall, self._plan.share)))
        known = {reading.subjects[0].number for reading in self._recalled}
        if known:
            self._events.notice(f"{counted(len(known), 'file')} did not change since an earlier review")
        parts = self._requests.parts([subject for subject in self._plan.share if subject.number not in known])
        try:
            own_outcome = self._have_read(parts)
        except Outage as outage:
            if failing := blocking(
                self._findings(), self._settings.fail_on
            ):  # a hook lets a mere outage pass
                raise ProviderError(f"{outage}\nBefore that, {self._why_failed(failing)}") from None
            raise
        finally:
            self._keep(parts)
            change = self._plan.change
            self._events.emit(Reviewed(self._findings(), change.skipped, change.base, change.head))
        return self._outcome(own_outcome)

    def _have_read(self, parts: list[Part]) -> Outcome | None:
        """The main conversation's outcome, if the change is small enough to be read there."""
        prompts = self._requests.prompts(parts)
        if len(parts) == 1 and not (self._recalled or self._task.resumed):
            return self._read_part(0, parts[0], prompts[0], title=None)
        self._events.emit(Prompt(self._requests.wording.overview(), task=True))
        refuse_if_over_budget(prompts, self._task, self._run.client.model)

        def read(index: int) -> Outcome:
            return self._read_part(index, parts[index], prompts[index], f"part {index + 1} of {len(parts)}")

        side_by_side(read, range(len(parts)), self._jobs())
        return None

    def _jobs(self) -> int:
        """A model on this machine answers one request at a time, and the others would seem to stall."""
        model = self._run.client.model
        is_on_this_machine = model.route == "local" or (
            model.is_ollama and "jobs" not in self._settings.given
        )
        return 1 if is_on_this_machine else self._settings.jobs

    def _read_part(self, index: int, part: Part, prompt: str, title: str | None) -> Outcome:
        judge = FindingsJudge(part.subjects, self._locator)

        def judge_of(conversation: Conversation) -> Judge:
            if title is None:
                judge.next_judge = Verdict(conversation, self._run.context, self._run.evidence)
            return judge

        task = Prompt(prompt, task=True)
        outcome = self._run.work(
            Brief(
                task,
                title,
                finish_parameters=FINDINGS_PARAMETER,
                judge=judge_of,
                turns=Turns(self._settings.max_turns),
            )
        )
        self._read[index] = judge.reading
        return outcome

    def _keep(self, parts: list[Part]) -> None:
        """A review that is cut short keeps its work without `--cache` too, for `/resume`."""
        read = dict(self._read)  # other threads may still be at work
        unfinished = {
            subject.number
            for index, part in enumerate(parts)
            if index not in read
            for subject in part.subjects
        }
        if read and (self._settings.cache or unfinished):
            self._cache.keep(list(read.values()), unfinished, self._locator, self._events.mask)

    def _readings(self) -> list[Reading]:
        return [*self._recalled, *(reading for _, reading in sorted(self._read.copy().items()))]

    def _all_findings(self) -> list[Finding]:
        return merged(
            self._locator.located(finding) for reading in self._readings() for finding in reading.findings
        )

    def _findings(self) -> list[Finding]:
        return [finding for finding in self._all_findings() if not why_ignored(finding)]

    def _outcome(self, own_outcome: Outcome | None) -> Outcome:
        findings, readings = self._findings(), self._readings()
        for finding in filter(why_ignored, self._all_findings()):
            self._events.notice(f"set aside by soloncode-ignore: {finding_line(finding)}")
        remarks = "\n".join(dict.fromkeys(filter(None, (reading.answer.strip() for reading in readings))))
        lines = listing(findings, self._plan.change.skipped)
        answer = "\n\n".join(filter(None, [remarks, lines])) or "No findings."
        outcome = own_outcome or self._conclude(answer)
        if self._task.schema is None:
            outcome = outcome._replace(answer=answer)
        else:  # stdout holds the JSON alone
            for line in lines.splitlines():
                self._events.notice(line, loud=True)
        if failing := blocking(findings, self._settings.fail_on):
            return outcome._replace(passed=False, reason=outcome.reason or self._why_failed(failing))
        return outcome._replace(passed=outcome.passed and not any(reading.has_failed for reading in readings))

    def _conclude(self, answer: str) -> Outcome:
        """Brings the parts' findings into the session. Only a schema or a check needs one more request."""
        settings = self._settings
        needs_a_verdict = self._task.schema is not None or bool(settings.verify) or settings.require_check
        prompt = Prompt(closing(answer, needs_a_verdict))
        if needs_a_verdict:
            return self._run.work(Brief(prompt))
        self._events.emit(prompt)
        return Outcome(True, answer)

    def _why_failed(self, failing: list[Finding]) -> str:
        return f"the review has {counted(len(failing), 'finding')} at or above {self._settings.fail_on}"
