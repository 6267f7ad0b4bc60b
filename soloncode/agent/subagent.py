"""How a subagent is told its job, counts its turns, and ends."""

from collections.abc import Callable

from soloncode.agent.claim import Claim, Objection
from soloncode.agent.context import Context
from soloncode.agent.limits import Turns
from soloncode.agent.prompt import system_prompt
from soloncode.agent.run import Brief
from soloncode.agent.tools.tool import Output
from soloncode.errors import ToolError
from soloncode.events import Prompt
from soloncode.result import Outcome
from soloncode.settings import Settings
from soloncode.text import block, one_line

_NO_CHECKS = Settings()


def subagent_brief(
    context: Context, name: str, prompt: str, checks: Settings = _NO_CHECKS, title: str | None = None
) -> Brief:
    """The parent's own `verify`, `fail-if` and schema are left out, since they are about the whole task."""
    if not prompt:
        raise ToolError("Not started: prompt is empty.")
    about = prompt if title is None else title
    return Brief(
        Prompt(prompt, task=True),
        title=one_line(": ".join(filter(None, [name, about])), 48),
        system_prompt=system_prompt(context.task.project, checks, context.shell.policy, None),
        judge=lambda _: SubagentJudge(checks),
    )


class SubagentJudge:
    """Takes the subagent's word, but for a named command's checks. The run's verdict weighs all the rest."""

    def __init__(self, checks: Settings, run_shell: Callable[[str], Output] | None = None) -> None:
        self._checks = checks
        self._run_shell = run_shell
        self._retries = checks.verify_retries
        self._was_asked_for_status = False

    def review(self, claim: Claim) -> Outcome | Objection:
        if self._checks.fail_if and not claim.status:
            if self._was_asked_for_status:
                return Outcome(False, claim.answer, reason="it gave no verdict on its fail-if")
            self._was_asked_for_status = True
            return Objection("Call finish, with your answer and a status.")
        if (check := self._checks.verify) and self._run_shell:
            output = self._run_shell(check)
            if output.is_error and self._retries:
                self._retries -= 1
                shown = block("output", output.text)
                return Objection(f"The check `{check}` fails. Fix the cause, then finish again.\n{shown}")
            if output.is_error:
                return Outcome(False, claim.answer, reason=f"the check `{one_line(check, 80)}` fails")
        return Outcome(claim.status != "failed", claim.answer)


class OwnTurns(Turns):
    """A subagent's own limit, within the run's. Reaching it ends the subagent, and not the run."""

    def __init__(self, most: int, runs_turns: Turns) -> None:
        super().__init__(most)
        self._runs_turns = runs_turns

    def take(self) -> None:
        if self.taken >= self._most:
            raise ToolError(f"The subagent failed: it reached its own limit of {self._most} turns.")
        self._runs_turns.take()
        self.taken += 1
