"""The built-in commands: one module each, with an `execute(plan, secrets, events)`."""

from typing import NamedTuple

from soloncode.errors import UsageError
from soloncode.runs.invocation import Invocation


class BuiltinPlan(NamedTuple):
    name: str
    args: tuple[str, ...]
    invocation: Invocation

    def session_argument(self) -> str | None:
        """The session that `/name [ID]` is aimed at. `--session-id` must never be taken to mean them all."""
        named = {*self.args, self.invocation.options.get("session_id")} - {None}
        if len(named) > 1:
            raise UsageError(f"/{self.name} takes one session at most: /{self.name} [ID]")
        return next(iter(named), None)
