"""`soloncode run`: reads the command line into an invocation, and prints the run's events."""

from typing import TYPE_CHECKING, Any

import click

from soloncode.cli.options import OPTIONS, CommandLine
from soloncode.cli.printers import Printer
from soloncode.config import load_secrets
from soloncode.errors import as_failure
from soloncode.events import Events
from soloncode.result import Result
from soloncode.runs.invocation import Invocation
from soloncode.runs.tally import ended_by
from soloncode.workspace.project import find_project

if TYPE_CHECKING:
    from soloncode.review.change import Change


class _Run(click.Command):
    """Leaves the words to `perform`, so that a usage error is reported in the format that was asked for."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        line = ctx.meta["line"] = CommandLine(args)
        return super().parse_args(ctx, ["--help"]) if line.wants_help else []

    def invoke(self, ctx: click.Context) -> int:
        return perform(ctx.meta["line"]).exit_code


command = _Run(
    "run",
    params=[*OPTIONS, click.Argument(["input"], nargs=-1, metavar="INPUT...")],
    help="""Run one task: a /command with its arguments, or a plain prompt.

The answer goes to stdout. These options work anywhere before `--`; every other word is the command's.
Those that widen access (--sandbox, --network, --allow-host, --add-dir, --pass-env, --verify,
--mcp-config, --commands-from, --each) come before the name.

\b
Exit codes: 0 passed, 1 failed, 2 usage, 3 provider, 4 limit, 128+n signal.""",
)


def perform(
    line: CommandLine,
    defaults: dict[str, Any] | None = None,
    stdin: str | None = None,
    show_answer: bool = True,
    cwd: str | None = None,
    change: "Change | None" = None,
) -> Result:
    """A hook gives `defaults` for the options, and its input as `stdin`."""
    secrets, values = load_secrets(), {**(defaults or {}), **line.values(leniently=True)}
    events = Events(secrets.mask)
    if "tether" in values:
        from soloncode.cli.tether import Tether

        tether, values["output_format"] = Tether(values["tether"]), "stream-json"
        if values["ask_first"]:
            events.listen(tether.wait_for_leave)
    events.listen(Printer(values, show_answer).show)
    try:
        invocation = Invocation(
            words=tuple(line.input),
            options={**(defaults or {}), **line.settings()},
            project=find_project(cwd),
            literal_words=line.literal_words,
            late_options=frozenset(line.late_options),
            stdin=stdin,
            from_web=values["from_web"],
            batch_snapshot=values.get("batch_snapshot"),
            replay=values.get("replies_from"),
            change=change,
        )
        secrets.add_project(invocation.project)
        from soloncode.runs.execute import run  # Tab completion and --help come through this module too
    except BaseException as error:
        events.emit(result := ended_by(as_failure(error)))
        return result
    return run(invocation, secrets, events)
