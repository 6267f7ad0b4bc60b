"""`soloncode run`: one task, from the command line to the exit code."""

import signal
from collections.abc import Sequence
from typing import Any

import click

from soloncode.cli.boundary import as_failure
from soloncode.cli.options import OPTIONS, parse, refuse_misplaced, split
from soloncode.cli.printers import printer
from soloncode.cli.tally import Tally
from soloncode.commands.command import Context
from soloncode.commands.dispatch import dispatch
from soloncode.errors import Failure
from soloncode.events import Events, Outcome, Result
from soloncode.workspace.project import find_project
from soloncode.workspace.secrets import secrets


class _Run(click.Command):
    """Leaves the words to `perform`, so that a usage error is reported in the format that was asked for."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if split(args).wants_help:
            return super().parse_args(ctx, ["--help"])
        ctx.meta["argv"] = args
        return []

    def invoke(self, ctx: click.Context) -> int:
        return perform(ctx.meta["argv"]).exit_code


command = _Run(
    "run",
    params=[*OPTIONS, click.Argument(["input"], nargs=-1, metavar="INPUT...")],
    help="""Run one task: a /command with its arguments, or a plain prompt.

The answer goes to stdout. These options work anywhere before `--`; every other word is the command's.
Those that widen access (--sandbox, --add-dir, --pass-env, --verify, --mcp-config) come before the name.

\b
Exit codes: 0 passed, 1 failed, 2 usage, 3 provider, 4 limit, 128+n signal.""",
)


def _read(words: list[str], leniently: bool = False) -> dict[str, Any]:
    reader = click.Command("run", params=[*OPTIONS], add_help_option=False)
    return reader.make_context("run", list(words), resilient_parsing=leniently).params


def perform(
    argv: Sequence[str], defaults: dict[str, Any] | None = None, stdin: str | None = None, show: bool = True
) -> Result:
    parts, events, tally = split(argv), Events(lambda text: secrets().mask(text)), Tally()
    events.listen(tally.hear)
    ending: Outcome | Failure | None = None
    try:
        values = _read(parts.ours)
    except click.ClickException as error:
        values, ending = _read(parts.ours, leniently=True), as_failure(error)
    shown = {**(defaults or {}), **{name: value for name, value in values.items() if value}}
    events.listen(printer(shown, show))
    try:
        if ending is None:
            refuse_misplaced(parts)
            context = Context(
                args=tuple(parts.input),
                input=" ".join(parts.input),
                options={**(defaults or {}), **parse(values)},
                option_words=tuple(parts.ours),
                late=frozenset(parts.late),
                project=find_project(),
                events=events,
                from_web=values["from_web"],
                stdin=stdin,
            )
            ending = dispatch(context, tally.name)
    except BaseException as error:
        ending = as_failure(error)
    signal.setitimer(signal.ITIMER_REAL, 0)
    result = tally.result(ending)
    events.emit(result)
    return result
