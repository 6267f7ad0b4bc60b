"""Decides what an input is: a built-in, a Markdown command, or a prompt for the agent."""

from collections.abc import Callable, Sequence

from soloncode.commands import registry
from soloncode.commands.command import Command, Context
from soloncode.config import is_strict
from soloncode.errors import UsageError
from soloncode.events import Outcome
from soloncode.text import near, one_line
from soloncode.workspace.project import Project


def words_of(text: str) -> list[str]:
    """Splits at spaces. Quotes around a whole word group it; an apostrophe or a backslash is text."""
    import re

    pattern = r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)"""
    return [match[match.lastindex or 0] for match in re.finditer(pattern, text)]


def lookup(
    words: Sequence[str], project: Project, strict: bool, from_web: bool
) -> tuple[Command | None, tuple[str, ...]]:
    """The command and its arguments, or None and the whole input when that is a prompt."""
    if not words or not words[0].startswith("/"):
        return None, tuple(words)
    name, args = words[0][1:], list(words[1:])
    command = registry.find(name, project)
    if command is None and name.split() != [name]:
        first, *rest = words_of(words[0])
        name, args = first[1:], rest + args
        command = registry.find(name, project)
    if command is None:
        _refuse_slips(name, project, strict)
        return None, tuple(words)
    if from_web and command.cli_only:
        raise UsageError(f"/{name} works only on the command line")
    return command, tuple(args)


def _refuse_slips(name: str, project: Project, strict: bool) -> None:
    names = [command.name for command in registry.commands(project)]
    typed = name.lower().replace("/", ":").removesuffix(".md")
    parts = [known for known in names if f":{typed}:" in f":{known.lower()}:"]
    swapped = [known for known in names if sorted(known.lower()) == sorted(typed)]
    guesses = list(dict.fromkeys(parts + swapped + near(typed, names)))[:4]
    if guesses:
        raise UsageError(f"no command /{one_line(name, 80)}; did you mean /{' or /'.join(guesses)}?")
    if strict:
        raise UsageError(
            f"no command /{one_line(name, 80)}; see `soloncode list`, or send it as a prompt with --no-strict"
        )


def dispatch(context: Context, found: Callable[[str], None]) -> Outcome:
    command, args = lookup(context.args, context.project, is_strict(context.options), context.from_web)
    if command:
        found(command.name)
    # A script may pass a stranger's text as arguments. Only a command that asks for it takes a late check.
    invited = not context.input.startswith("/") or "--verify" in ((command and command.argument_hint) or "")
    if "verify" in context.late and not invited:
        raise UsageError("--verify runs a program, so put it before the command's name")
    if command is None:
        from soloncode.commands.execute import run_prompt

        if context.input.startswith("/"):
            name = one_line(context.input.split()[0], 80)
            context.events.notice(f"no command {name}; the whole input goes to the agent")
        return run_prompt(context)
    if command.source == "builtin" and context.options.get("dry_run"):
        return Outcome(True, f"/{command.name} is a built-in, with no prompt: {command.description}")
    return command.execute(context._replace(args=args))
