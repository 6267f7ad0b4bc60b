"""The built-in commands. Tab completion loads this table, so each one's code is imported only to run it."""

from importlib import import_module
from typing import NamedTuple

from soloncode.commands.command import Command, Context
from soloncode.errors import UsageError
from soloncode.events import Outcome


class Builtin(NamedTuple):
    name: str
    description: str
    argument_hint: str | None
    cli_only: bool
    source: str = "builtin"
    path: str | None = None

    def execute(self, context: Context) -> Outcome:
        outcome: Outcome = import_module(f"{__name__}.{self.name}").execute(context)
        return outcome


BUILTINS: dict[str, Command] = {
    builtin.name: builtin
    for builtin in (
        Builtin("model", "Show, list or switch the model", "[ls | help | NAME]", cli_only=True),
        Builtin("clear", "Delete this project's sessions, or one of them", "[ID]", cli_only=True),
        Builtin("exit", "Exit with code 0", None, cli_only=True),
        Builtin("resume", "Continue the last unfinished task", "[ID]", cli_only=False),
        Builtin("rewind", "Restore the files that the last run changed", "[ID]", cli_only=False),
        Builtin(
            "loop",
            "Repeat a prompt or a command in the background",
            "[INTERVAL] INPUT | ls | stop ID | stop-all",
            cli_only=False,
        ),
    )
}


def session_argument(context: Context, name: str) -> str | None:
    """The session that `/name [ID]` is aimed at. `--session-id` must never be taken to mean all of them."""
    named = {*context.args, context.options.get("session_id")} - {None}
    if len(named) > 1:
        raise UsageError(f"/{name} takes one session at most: /{name} [ID]")
    return next(iter(named), None)
