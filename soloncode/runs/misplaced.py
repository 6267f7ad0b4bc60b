"""Refuses options that would otherwise reach the model as text, or come from a stranger's argument."""

from soloncode.commands.registry import Command, MarkdownCommand
from soloncode.errors import UsageError
from soloncode.runs.invocation import Invocation
from soloncode.settings import SPECS, spelled
from soloncode.text import near, one_line

_DASHES = "-–—"  # an editor or a chat turns two hyphens into a dash
_NEAR = 0.8


def refuse_misspelt_options(invocation: Invocation, command: Command | None, args: tuple[str, ...]) -> None:
    """As an argument, `--verfy CMD` would drop the check in silence."""
    ours = [spelled(name) for name, spec in SPECS.items() if spec.option]
    for word in invocation.before_dashes(args):
        flag = word.partition("=")[0]
        name = flag.lstrip(_DASHES)
        if name == flag or flag.split() != [flag] or _mentions(command, flag):
            continue
        guesses = near(name, ours, _NEAR)
        is_java_style = flag == f"-{name}"  # such as -Dverify, or -cached
        if guesses and (name in ours or not is_java_style):
            raise UsageError(
                f"unknown option {one_line(flag, 40)}; did you mean --{guesses[0]}? "
                "To pass it on as an argument, put -- before it"
            )


def _mentions(command: Command | None, flag: str) -> bool:
    if not isinstance(command, MarkdownCommand):
        return False
    import re

    text = "\n".join([command.description, command.argument_hint or "", command.file.body])
    return bool(re.search(rf"(?<![\w-]){re.escape(flag)}(?![\w-])", text))


def refuse_late_verify(invocation: Invocation, command: Command | None) -> None:
    """A script may pass a stranger's text as arguments, so only a command that asks takes a late check."""
    is_prompt = not invocation.text.startswith("/")
    asks_for_it = command is not None and "--verify" in (command.argument_hint or "")
    if "verify" in invocation.late_options and not (is_prompt or asks_for_it):
        raise UsageError("--verify runs a program, so put it before the command's name")
