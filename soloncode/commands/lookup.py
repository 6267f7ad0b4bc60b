"""Decides what an input is: a built-in, a Markdown command, or a prompt for the agent."""

from collections.abc import Sequence
from typing import NamedTuple

from soloncode.commands import registry
from soloncode.commands.registry import Command
from soloncode.errors import UsageError
from soloncode.text import near, one_line
from soloncode.workspace.project import Project


class Found(NamedTuple):
    command: Command | None  # None when the input is a prompt
    args: tuple[str, ...]  # the command's arguments, or all of the prompt's words


def words_of(text: str) -> list[str]:
    """Splits at spaces. Quotes around a whole word group it; an apostrophe or a backslash is text."""
    import re

    pattern = r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)"""
    return [match[match.lastindex or 0] for match in re.finditer(pattern, text)]


def lookup(words: Sequence[str], project: Project, strict: bool, from_web: bool) -> Found:
    if not words or not words[0].startswith("/"):
        return Found(None, tuple(words))
    name, args = words[0][1:], list(words[1:])
    command = registry.find(name, project)
    if command is None and name.split() != [name]:
        first, *rest = words_of(words[0])
        name, args = first[1:], rest + args
        command = registry.find(name, project)
    if command is None:
        _refuse_slips(name, project, strict)
        return Found(None, tuple(words))
    if from_web and command.cli_only:
        raise UsageError(f"/{name} works only on the command line")
    return Found(command, tuple(args))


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
