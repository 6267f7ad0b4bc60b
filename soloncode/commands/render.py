"""A command's text and its arguments become the prompt, in one pass: nothing inserted is scanned again."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from soloncode.commands.inline_shell import VARIABLE, with_variables, would_execute
from soloncode.commands.parts import ALL, USUAL, Inline, Mention, Part, Placeholder, Syntax, Variable
from soloncode.commands.template import parts, placeholders
from soloncode.errors import UsageError

Variables = Mapping[str, Callable[[], str]]  # each is worked out only if the text names it, and only once


def check_arguments(body: str, args: Sequence[str], syntax: Syntax = USUAL) -> None:
    _check([part for _, part in parts(body, syntax)], args)


def render(
    body: str,
    args: Sequence[str],
    shell: Callable[[list[str]], list[str]] | None,
    include: Callable[[Mention], str | None],
    syntax: Syntax = USUAL,
    variables: Variables | None = None,
) -> str:
    """`shell` gets all inline commands at once; without it they stay in the text."""
    found = [part for _, part in parts(body, syntax)]
    _check(found, args)

    @cache
    def value_of(name: str) -> str | None:
        return variables[name]() if variables and name in variables else None

    def in_shell(name: str) -> str | None:
        return value_of(name) if name.startswith("CLAUDE_") else None  # any other is the shell's own

    commands = [with_variables(part.command, in_shell) for part in found if isinstance(part, Inline)]
    outputs = iter(shell(commands) if shell and commands else ())
    mentioned: set[str] = set()

    def fill(part: Part) -> str:
        match part:
            case Inline():
                return next(outputs) if shell else filled(part.text, in_shell)
            case Mention():
                path = filled(part.path, value_of)
                block = None if path in mentioned else include(part._replace(path=path))
                mentioned.add(path)
                return block or filled(part.text, value_of)
            case Variable():
                return filled(part.text, value_of)
            case Placeholder():
                value = argument(part, args)
                return part.text if value is None else value
            case _:
                return part

    prompt = "".join(map(fill, found))
    taken = {used.position for part in found for used in placeholders(part)}
    left = [arg for position, arg in enumerate(args, 1) if position not in taken]
    if left and ALL not in taken:
        return f"{prompt}\n\nArguments: {' '.join(left)}"
    return prompt


def filled(text: str, value_of: Callable[[str], str | None]) -> str:
    """Puts in each `${NAME}` that has a value. A backslash before one keeps it as text."""

    def replacement(match: re.Match[str]) -> str:
        value = value_of(match["variable"])
        if value is None:
            return match[0]
        return match[0][1:] if match["escape"] else value

    return re.sub(rf"(?P<escape>\\)?{VARIABLE}", replacement, text) if "${" in text else text


def argument(placeholder: Placeholder, args: Sequence[str]) -> str | None:
    """What a placeholder stands for, or None if that argument was not given and has no default."""
    value = None
    if placeholder.position == ALL:
        value = " ".join(args)
    elif placeholder.position <= len(args):
        value = args[placeholder.position - 1]
    if placeholder.operator == "-":
        return value or placeholder.word
    return value


def _check(found: list[Part], args: Sequence[str]) -> None:
    for part in found:
        for used in placeholders(part):
            if used.operator == "?" and not argument(used, args):
                which = "an argument" if used.position == ALL else f"argument {used.position}"
                raise UsageError(f"{which} is required: {used.word.strip() or 'add it after the name'}")
        if isinstance(part, Inline) and would_execute(part.command, " ".join(args)):
            raise UsageError(
                "an argument of the form a[$(...)] would be executed by bash in this command's inline "
                "shell; pass that text on stdin instead"
            )
