"""A command's text and its arguments become the prompt, in one pass: nothing inserted is scanned again."""

import re
from collections.abc import Callable, Sequence

from soloncode.commands.template import ALL, Inline, Mention, Part, Placeholder, parts, placeholders
from soloncode.errors import UsageError

_EVALUATES = (
    r"\(\(|\$\[|\w\[|=\(|\$\{!|\$\{[\w@*]+:[^-=?+]|\[\[.*\s-(eq|ne|[lg][te])\s"
    r"|(\[|test|printf|[&|!]|-[ao])\s+-v\s"
    r"|\b(let|declare|typeset|local|export|readonly|read|unset|wait)\b"
)


def check_arguments(body: str, args: Sequence[str]) -> None:
    _check([part for _, part in parts(body)], args)


def render(
    body: str,
    args: Sequence[str],
    shell: Callable[[list[str]], list[str]] | None,
    include: Callable[[str], str | None],
) -> str:
    """`shell` gets all inline commands at once; without it they stay as written."""
    found = [part for _, part in parts(body)]
    _check(found, args)
    commands = [part.command for part in found if isinstance(part, Inline)]
    outputs = iter(shell(commands) if shell and commands else ())
    mentioned: set[str] = set()

    def fill(part: Part) -> str:
        if isinstance(part, str):
            return part
        if isinstance(part, Inline):
            return next(outputs) if shell else part.text
        if isinstance(part, Mention):
            block = None if part.path in mentioned else include(part.path)
            mentioned.add(part.path)
            return block or part.text
        value = _value(part, args)
        if part.operator == "-":
            return value or part.word
        return part.text if value is None else value

    prompt = "".join(map(fill, found))
    taken = {used.position for part in found for used in placeholders(part)}
    left = [] if ALL in taken else [arg for position, arg in enumerate(args, 1) if position not in taken]
    return f"{prompt}\n\nArguments: {' '.join(left)}" if left else prompt


def _value(placeholder: Placeholder, args: Sequence[str]) -> str | None:
    if placeholder.position == ALL:
        return " ".join(args)
    return args[placeholder.position - 1] if placeholder.position <= len(args) else None


def _check(found: list[Part], args: Sequence[str]) -> None:
    for part in found:
        for used in placeholders(part):
            if used.operator == "?" and not _value(used, args):
                which = "an argument" if used.position == ALL else f"argument {used.position}"
                raise UsageError(f"{which} is required: {used.word.strip() or 'add it after the name'}")
        if isinstance(part, Inline) and _would_execute(part.command, " ".join(args)):
            raise UsageError(
                "an argument of the form a[$(...)] would be executed by bash in this command's inline "
                "shell; pass that text on stdin instead"
            )


def _would_execute(command: str, arguments: str) -> bool:
    """Where bash takes a value for a number or a variable's name, it runs the `cmd` in `a[$(cmd)]`."""
    return bool(
        re.search(r"[$`]|[<>]\(", arguments.partition("[")[2])
        and re.search(r"ARG[UV]|\$\{?!?[1-9@*]|\b(for|getopts)\b", command)
        # An argument can bring its own -v to `test $1` or `printf "$1"`.
        and (re.search(_EVALUATES, command) or "-v" in arguments)
    )
