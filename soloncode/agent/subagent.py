"""How a subagent is told its job, counts its turns, and ends."""

from collections.abc import Callable, Sequence
from typing import Any

from soloncode.agent.claim import Claim, Objection
from soloncode.agent.context import Context
from soloncode.agent.limits import Turns
from soloncode.agent.prompt import system_prompt
from soloncode.agent.run import Brief, Run
from soloncode.agent.tools.tool import Output
from soloncode.errors import ToolError
from soloncode.events import Prompt
from soloncode.result import Outcome
from soloncode.settings import SPECS, Settings, spelled
from soloncode.text import block, one_line

_NO_CHECKS = Settings()
_RESTRICTIONS = ("allowed_tools", "disallowed_tools", "read_only", "max_turns")
_LEFT_TO_THE_RUN = ("model", "allow_host")  # these restrict nothing
_CHANGING_TOOLS = "Bash, Edit, Write, mcp__*"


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


def check_can_hold(header: dict[str, Any], checks: Sequence[str], run: Run) -> None:
    """Refuses a file with a setting that we would drop. The caller sees to those in `checks`."""
    for name, value in header.items():
        if name in (*_RESTRICTIONS, *checks, *_LEFT_TO_THE_RUN) or name not in SPECS or not value:
            continue
        runs_limit_is_tighter = SPECS[name].limit and value >= getattr(run.context.task.settings, name)
        if not runs_limit_is_tighter:
            raise ToolError(f"Not started: its `{spelled(name)}` holds only for a whole run, not a subagent.")


def restricted(brief: Brief, header: dict[str, Any], run: Run) -> Brief:
    """The brief with a file's tool lists, `read-only` and `max-turns`."""
    disallowed = header.get("disallowed_tools", ())
    if header.get("read_only") and not run.context.shell.policy.read_only:
        disallowed += (_CHANGING_TOOLS,)  # the sandbox is the run's, and cannot hold one agent to read-only
    if "max_turns" in header:
        brief = brief._replace(turns=OwnTurns(header["max_turns"], run.turns))
    return brief._replace(allowed_tools=header.get("allowed_tools", ()), disallowed_tools=disallowed)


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
