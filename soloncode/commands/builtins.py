"""The names of the built-in commands. Their code is in `runs/builtins/`, so that Tab need not load it."""

from typing import NamedTuple


class Builtin(NamedTuple):
    name: str
    description: str
    argument_hint: str | None
    cli_only: bool
    source: str = "builtin"
    path: str | None = None


BUILTINS = {
    builtin.name: builtin
    for builtin in (
        Builtin("help", "List the commands", "[NAME]", cli_only=False),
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
