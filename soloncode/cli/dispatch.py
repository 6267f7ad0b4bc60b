"""Decides what the command line is: a run, or one of the other subcommands."""

from soloncode import __version__
from soloncode.cli.output import out
from soloncode.errors import UsageError


def dispatch(argv: list[str]) -> int:
    first = argv[0] if argv else "--help"
    if first == "--version":
        out(f"soloncode {__version__}")
        return 0
    implies_run = first.startswith(("/", "--")) and first != "--help"
    if first != "run" and not implies_run:
        return _subcommand(argv or ["--help"])
    from soloncode.cli.command_line import CommandLine

    line = CommandLine(argv if implies_run else argv[1:])
    if line.wants_help:
        return _subcommand(["run", "--help"])
    if first.startswith("--") and line.input:
        _refuse_subcommand(line.input[0])
    from soloncode.cli.perform import perform

    return perform(line).exit_code


def _subcommand(argv: list[str]) -> int:
    from soloncode.cli.group import invoke

    return invoke(argv)


def _refuse_subcommand(word: str) -> None:
    """Or `soloncode --quiet list` would go to a model as a prompt."""
    if not word.startswith("/"):
        from soloncode.cli.group import SUBCOMMANDS

        if word in SUBCOMMANDS:
            raise UsageError(f"options go after the subcommand: soloncode {word} [OPTIONS]")
