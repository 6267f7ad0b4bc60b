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
from soloncode.review.findings import FINDINGS_PARAMETER, blocking, finding_line, listing, why_ignored
from soloncode.review.judge import FindingsJudge
from soloncode.review.parts import Part
from soloncode.review.readings import Readings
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
        self._readings = Readings(self._locator, cache_for(plan, instructions))

    def carry_out(self) -> Outcome:
        unread = self._plan.share
        if self._settings.cache or self._task.resumed:
            unread = self._readings.recall(unread)
        if known := len(self._readings.recalled):
            self._events.notice(f"{counted(known, 'file')} did not change since an earlier review")
        parts = self._requests.parts(unread)
        try:
            return self._outcome(self._read_and_report(parts))
        except Outage as outage:
            # A hook may let a mere outage pass.
            if failing := blocking(self._readings.findings(), self._settings.fail_on):
                raise ProviderError(f"{outage}\nBefore that, {self._why_failed(failing)}") from None
            if self._readings.has_failed():
                remarks = self._readings.remarks()
                raise ProviderError(
                    f"{outage}\nBefore that, the model failed the review: {remarks}"
                ) from None
            raise

    def _read_and_report(self, parts: list[Part]) -> Outcome | None:
        try:
            return self._have_read(parts)
        finally:
            if self._settings.cache or self._readings.unfinished(parts):  # the latter for `/resume`
                self._readings.keep(parts, self._events.mask)
            change = self._plan.change
            self._events.emit(Reviewed(self._readings.findings(), change.skipped, change.base, change.head))

    def _have_read(self, parts: list[Part]) -> Outcome | None:
        """The main conversation's outcome, if the change is small enough to be read there."""
        prompts = self._requests.prompts(parts)
        if len(parts) == 1 and not (self._readings.recalled or self._task.resumed):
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
            judge.history = conversation.history
            if title is None:
                judge.next_judge = Verdict(conversation, self._run.context, self._run.evidence)
            return judge

        brief = Brief(
            Prompt(prompt, task=True),
            title,
            finish_parameters=FINDINGS_PARAMETER,
            judge=judge_of,
            turns=Turns(self._settings.max_turns),
        )
        if self._run.client.model.route == "local":  # given tools, it looks for made-up files and gives up
            brief = brief._replace(disallowed_tools=("*",))
        try:
            outcome = self._run.work(brief)
        except BaseException:
            self._readings.cut_short.append(judge.reading)
            raise
        self._readings.of_parts[index] = judge.reading
        return outcome

    def _outcome(self, own_outcome: Outcome | None) -> Outcome:
        reported = self._readings.reported()
        findings = [finding for finding in reported if not why_ignored(finding)]
        for finding in filter(why_ignored, reported):
            self._events.notice(f"set aside by soloncode-ignore: {finding_line(finding)}")
        lines = listing(findings, self._plan.change.skipped)
        answer = "\n\n".join(filter(None, [self._readings.remarks(), lines])) or "No findings."
        outcome = own_outcome or self._conclude(answer)
        if self._task.schema is None:
            outcome = outcome._replace(answer=answer)
        else:  # stdout holds the JSON alone
            for line in lines.splitlines():
                self._events.notice(line, loud=True)
        if failing := blocking(findings, self._settings.fail_on):
            return outcome._replace(passed=False, reason=outcome.reason or self._why_failed(failing))
        outcome = outcome._replace(passed=outcome.passed and not self._readings.has_failed())
        if self._run.evidence.has_checks:
            return outcome
        read = counted(len(self._plan.share), "file")
        return outcome._replace(evidence=f"a model's reading of every changed line in {read}")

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
