"""The options of `run`: made from the settings, and told apart from a command's own arguments."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import click

from soloncode.commands.dispatch import words_of
from soloncode.errors import UsageError
from soloncode.settings import SPECS, Settings, having, spelled

_ALSO = {"allowed_tools": ["--allowedTools"], "disallowed_tools": ["--disallowedTools"]}


def _option(name: str) -> click.Option:
    spec, flag = SPECS[name], f"--{spelled(name)}"
    traits, default = spec.traits.split(), Settings._field_defaults[name]
    if not spec.metavar:
        flag += f"/--no-{spelled(name)}" if "negatable" in traits else ""
        return click.Option([flag, name], is_flag=True, default=None, help=spec.help)
    is_choice = "|" in spec.metavar and spec.metavar.islower()
    return click.Option(
        [flag, *_ALSO.get(name, []), name],
        type=click.Choice(spec.metavar.split("|"), case_sensitive=False) if is_choice else str,
        metavar=spec.metavar,
        multiple="many" in traits,
        help=spec.help + (f" [{default}]" if type(default) is int else ""),
    )


OPTIONS = [*map(_option, SPECS), click.Option(["--from-web"], is_flag=True, hidden=True)]
_BY_FLAG = {flag: option for option in OPTIONS for flag in (*option.opts, *option.secondary_opts)}


class Split(NamedTuple):
    ours: list[str]
    input: list[str]
    late: dict[str, bool]  # the options that followed the input's first word, and whether as one word
    unknown: list[str]  # dashed words before the input, which can belong to nobody
    buried: list[str]  # our options inside "/name a b" as one word
    wants_help: bool = False


def split(argv: Sequence[str]) -> Split:
    parts, words = Split([], [], {}, [], []), iter(argv)
    for word in words:
        flag, joined, _ = word.partition("=")
        if word == "--":
            parts.input.extend(words)
        elif option := _BY_FLAG.get(flag):
            value = None if option.is_flag or joined else next(words, None)
            parts.ours.extend([word] if value is None else [word, value])
            if parts.input:
                parts.late[str(option.name)] = bool(joined) or parts.late.get(str(option.name), False)
        elif word == "--help" or (word == "-h" and not parts.input):
            parts.ours.append("--help")
            parts = parts._replace(wants_help=True)
        elif word.startswith("-") and len(flag.split()) == 1 and not parts.input:
            parts.unknown.append(flag)
        else:
            if word.startswith("/") and not parts.input:
                parts.buried.extend(each for each in words_of(word) if each.partition("=")[0] in _BY_FLAG)
            parts.input.append(word)
    return parts


def parse(values: dict[str, Any]) -> dict[str, Any]:
    """The settings that were given, from what click read."""
    given = {}
    for name, spec in SPECS.items():
        if values[name] not in (None, ()):
            try:
                given[name] = spec.parse(values[name])
            except ValueError as error:
                raise UsageError(f"--{spelled(name)} {error}") from None
    return given


def refuse_misplaced(parts: Split) -> None:
    if parts.unknown:
        from soloncode.text import near

        guess = near(parts.unknown[0], _BY_FLAG)
        fix = f"did you mean {guess[0]}?" if guess else "see `soloncode run --help`"
        raise UsageError(f"unknown option {parts.unknown[0]}; {fix}")
    for flag in ("--verify", "--fail-if"):
        if sum(word.partition("=")[0] == flag for word in parts.ours) > 1:
            raise UsageError(f"{flag} is given twice, and only one would count; join them into one")
    if parts.buried:  # as text, a --verify would be dropped in silence
        raise UsageError(
            f"{parts.buried[0].partition('=')[0]} is quoted together with the command; "
            "give it as an option of its own, or put -- before the command to keep it as text"
        )
    # One quoted variable of a stranger's can be `--sandbox=off`, but never two words. After a name, only
    # `--verify CMD` may stand, if the command asks for it, which `dispatch` judges.
    for name in having("widens"):
        if name in parts.late and (parts.late[name] or (parts.input[0][:1] == "/" and name != "verify")):
            raise UsageError(f"--{spelled(name)} widens access, so put it before the command or prompt")
