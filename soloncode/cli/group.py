"""The subcommands. Each one's module is imported only when it is called."""

from importlib import import_module

import click

from soloncode.errors import UsageError
from soloncode.text import near, one_line

SUBCOMMANDS = {
    "run": "Run one task: a /command, or a plain prompt.",
    "list": "List every command.",
    "show": "Show a command's file, settings and text.",
    "check": "Find mistakes in command files.",
    "new": "Start a new command file.",
    "init": "Copy the bundled commands into this project.",
    "pack": "Install, update or remove other people's commands.",
    "completion": "Print the Tab completion script for a shell.",
    "test": "Run the cases that test your commands.",
    "hook": "Run a command from a git hook.",
    "report": "Merge results, and print or post their findings.",
    "log": "List this project's runs, or show one.",
    "doctor": "Check the model, the sandbox and the set-up.",
    "web": "Run commands from a browser page.",
}


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            guess = near(cmd_name, SUBCOMMANDS)
            fix = f"did you mean {guess[0]}?" if guess else "a prompt needs `soloncode run`, a command its /"
            raise UsageError(f"{cmd_name} is not a subcommand; {fix}")
        command: click.Command = import_module(f"soloncode.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(SUBCOMMANDS.items())


group = _Group(
    "soloncode",
    help="""Turn a Markdown file into a Unix command, carried out by an AI agent.

\b
  soloncode run /ci:test Foo        exit 0 if the tests pass, 1 if not
  git diff | soloncode /review      `run` may be left out before a /name
  soloncode run "explain Makefile"  anything else is a prompt""",
    params=[click.Option(["--version"], is_flag=True, help="Show the version and exit.")],
    context_settings={"help_option_names": ["-h", "--help"]},
)


def invoke(argv: list[str]) -> int:
    """click's own `main` would turn Ctrl-C and a closed pipe into exit 1."""
    try:
        with group.make_context("soloncode", argv) as context:
            return int(group.invoke(context) or 0)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        raise UsageError(one_line(error.format_message())) from None
