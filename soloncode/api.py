"""The Python API. Each call is a child run, so it shares no signals, folder or children with its caller."""

import os
from collections.abc import Generator, Mapping
from contextlib import closing
from typing import Any

from soloncode.errors import UsageError
from soloncode.events import Event
from soloncode.result import Result
from soloncode.runs.child import ChildRun, input_words, option_words
from soloncode.runs.tally import ended_by
from soloncode.settings import SPECS
from soloncode.text import near

Word = str | os.PathLike[str]


def run(
    command: str,
    /,
    *arguments: Word,
    cwd: Word | None = None,
    stdin: str | bytes | None = None,
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> Result:
    """Runs a /command or a prompt to its end. A task that fails, or cannot start, is a result too.

    The keywords are the options of `soloncode run`, as in `max_turns=5`. `env` is laid over the caller's.
    """
    with closing(stream(command, *arguments, cwd=cwd, stdin=stdin, env=env, **options)) as events:
        return next(event for event in events if isinstance(event, Result))


def stream(
    command: str,
    /,
    *arguments: Word,
    cwd: Word | None = None,
    stdin: str | bytes | None = None,
    env: Mapping[str, str] | None = None,
    **options: Any,
) -> Generator[Event, None, None]:
    """As `run`, but yields each event as it happens, and the result last. Closing it stops the run."""
    argv = [*option_words(_given(options)), *_input(command, [os.fspath(word) for word in arguments])]
    if isinstance(stdin, str):
        stdin = stdin.encode(errors="replace")
    return _events(argv, os.fspath(cwd or os.curdir), {**os.environ, **(env or {})}, stdin or b"")


def _input(command: str, arguments: list[str]) -> list[str]:
    """No `--` follows a bare /name, since a review would take every word after it for a path."""
    if command.startswith("/") and command.split() == [command]:
        return ["--", command, *arguments]
    return input_words([command], arguments)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    known = [name for name, spec in SPECS.items() if spec.option]
    for name in options.keys() - known:
        guesses = near(name, known)
        raise TypeError(f"unknown option {name!r}" + (f"; did you mean {guesses[0]!r}?" if guesses else ""))
    for name, value in options.items():
        if not SPECS[name].metavar and not isinstance(value, bool | None):
            raise TypeError(f"{name} must be True or False")
        if isinstance(value, list | tuple | set) and not SPECS[name].repeats:
            raise TypeError(f"{name} takes one value")
        if isinstance(value, bool) and SPECS[name].metavar not in ("", "on|off"):
            raise TypeError(f"{name} takes a value; None leaves it out")
    return {name: value for name, value in options.items() if value is not None}


def _events(argv: list[str], cwd: str, env: dict[str, str], stdin: bytes) -> Generator[Event, None, None]:
    try:
        child = ChildRun(argv, cwd, env, stdin)
    except UsageError as error:
        yield ended_by(error)
        return
    with child:
        yield from child
