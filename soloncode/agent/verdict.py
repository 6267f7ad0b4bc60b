"""Decides whether a task passed. The model's word is needed, and is not always enough."""

import json
import re

from soloncode.agent.claim import STATUS, Claim, Objection, status_in
from soloncode.agent.context import Context
from soloncode.agent.conversation import Conversation, clip
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.history import arguments
from soloncode.agent.own_shell import run_own
from soloncode.agent.prompt import FAILED_MEANS, fail_rule
from soloncode.agent.schema import Schema, parse_json
from soloncode.errors import ProviderError
from soloncode.result import Outcome
from soloncode.text import block, one_line

_VERDICT = {
    "type": "object",
    "properties": {"status": STATUS},
    "required": ["status"],
    "additionalProperties": False,
}
_REPAIRS = 2
# A command that runs tests, a build or a linter, as opposed to a `grep` that found nothing.
_CHECK = (
    r"(?:^|[;&|(\n])\s*"
    r"(?:\w+=\S*\s+|(?:time|npx|timeout \S+|\w+ run|\S*python[\d.]* -m|bundle exec)\s+)*(?:\S*/)?"
    r"(pytest|unittest|tox|nox|mypy|ruff|jest|vitest|mocha|tsc|eslint|node --test"
    r"|ctest|rspec|phpunit|(?:make|mvnw?|gradlew?|rake)(?: [a-z]+)?"
    r"|(?:npm|pnpm|yarn|bun|cargo|go|dotnet|swift|mix|deno)(?: run)? (?:test|build|lint|check|clippy|vet))"
    r"(?![\w.-])"
)
# Several runners exit 0 when they find nothing to run.
_NO_TESTS = r"(?im)^(?:\W{0,3}tests 0$|Ran 0 tests|[=\[\w\]]* ?no tests (?:ran|found|to run|were found))"


class Verdict:
    def __init__(self, conversation: Conversation, context: Context, evidence: Evidence) -> None:
        self._conversation, self._context, self._evidence = conversation, context, evidence
        self._settings = context.task.settings
        self._schema = None if context.task.schema is None else Schema(context.task.schema)
        self._repairs, self._retries, self._questioned = _REPAIRS, self._settings.verify_retries, False

    def review(self, claim: Claim) -> Outcome | Objection:
        verdict, withheld = self._review(claim), self._context.shell.withheld
        if isinstance(verdict, str):
            return Objection(verdict)
        if not verdict.passed and self._evidence.did_work and withheld:
            names = ", ".join(withheld)
            self._context.events.notice(f"withheld from commands: {names}; --pass-env lets one through")
        return verdict

    def _review(self, claim: Claim) -> Outcome | str:
        answer, value = claim.answer, None
        if self._schema:
            try:
                value = self._schema.read(answer)
                answer = json.dumps(value)
            except ValueError as error:
                if not self._repairs:
                    raise ProviderError(
                        f"the answer does not fit the schema: {one_line(str(error))}"
                    ) from None
                self._repairs -= 1
                return f"The answer does not fit the schema: {error}\nCall finish again with corrected JSON."
        if check := self._settings.verify:
            output = run_own(
                self._context,
                self._evidence,
                "verify",
                f"set -e; {check}" if "\n" in check.strip() else check,
            )
            if output.is_error and self._retries:
                self._retries -= 1
                shown = block("output", output.text)
                return f"The check `{check}` fails. Fix the cause, then finish again.\n{shown}"
            if output.is_error:
                last = one_line("\n".join(output.text.splitlines()[-3:]), 300)
                return Outcome(False, answer, value, f"the check `{one_line(check, 80)}` fails: {last}")
        elif claim.status == "passed" and not self._questioned and (doubt := self._doubt()):
            self._questioned = True
            return (
                f"You report passed, but the last check, {doubt}. "
                "Call finish again: failed, unless the task did not need it to pass."
            )
        return Outcome((claim.status or self._ask_status(answer)) == "passed", answer, value)

    def _doubt(self) -> str | None:
        """A check that passed makes up only for earlier runs of the same check."""
        last = {
            check: (command, result)
            for command, result in self._evidence.commands
            for check in re.findall(_CHECK, command[:1000])
        }
        for command, result in last.values():
            if result.is_error or re.search(_NO_TESTS, result.text):
                return f"`{one_line(command, 200)}`, {'failed' if result.is_error else 'ran no tests'}"
        return None

    def _ask_status(self, answer: str) -> str:
        share = self._conversation.room(24_000) // 3
        ran = "\n".join(
            f"$ {one_line(command, 200)}\n-> "
            + ("not run to its end" if r.exit_code is None else f"exit {r.exit_code}")
            for command, r in self._evidence.commands
        )
        question = (
            f"An agent was given this task.\n{block('task', clip(self._conversation.history.task, share))}\n"
            f"These are all the commands that were run.\n{block('commands', clip(ran or 'none', share))}\n"
            f"This is its answer.\n{block('answer', clip(answer, share))}\n"
            f"{FAILED_MEANS}{fail_rule(self._settings)}\n"
            'Otherwise it is passed. Reply only {"status": "passed"} or {"status": "failed"}.'
        )
        message = self._conversation.aside(question, _VERDICT).message
        try:
            calls = message.get("tool_calls")
            status = status_in(arguments(calls[0]) if calls else parse_json(message.get("content") or ""))
        except ValueError:
            status = None
        if not status:
            raise ProviderError("the model answered but gave no verdict; use a model that can call tools")
        return status
