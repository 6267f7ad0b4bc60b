"""Reads what was typed into the page as the words of `soloncode run`.

Only options that leave access as it is count as options. The others stay text, and a notice says so.
"""

import re
from typing import NamedTuple

from soloncode.commands import registry
from soloncode.commands.builtins import BUILTINS
from soloncode.commands.lookup import words_of
from soloncode.errors import UsageError
from soloncode.runs.child import input_words
from soloncode.runs.schedule.records import LOOP_FLAGS
from soloncode.settings import SPECS, spelled
from soloncode.text import near
from soloncode.workspace.project import Project

_CHECKS = ("verify", "verify_retries", "require_check", "protect", "fail_if", "fail_on")
_LIMITS = ("max_turns", "timeout", "max_budget_usd", "max_unpriced_tokens", "retry_time", "stall_time")
_OTHERS = ("model", "fallback_model", "read_only", "disallowed_tools", "dry_run")
PAGE_OPTIONS = {f"--{spelled(name)}": SPECS[name] for name in (*_CHECKS, *_LIMITS, *_OTHERS)}
TERMINAL_OPTIONS = {
    f"--{spelled(name)}": spec
    for name, spec in SPECS.items()
    if spec.option and f"--{spelled(name)}" not in PAGE_OPTIONS
}

_WORD = re.compile(r"""(?:--[\w-]+=)?(?:"[^"\n]*"|'[^'\n]*')(?!\S)|\S+""")


class Typed(NamedTuple):
    options: list[str]  # each as one word: `--flag` or `--flag=value`
    words: list[str]  # the input, with a `--` before whatever must not be read as an option
    builtin: str | None = None
    has_arguments: bool = False
    notices: list[str] = []


def read(text: str, project: Project) -> Typed:
    """Options come first, or anywhere on a command's first line. After `--`, everything is text."""
    options: list[str] = []
    while option := _leading_option(text):
        options.append(option[0])
        text = option[1].lstrip()
    is_literal = text.split(maxsplit=1)[:1] == ["--"]
    if is_literal:
        text = text[2:].lstrip()
    if not is_literal and _names_a_command(text, project):
        return _command(text, options)
    if not text:
        raise UsageError("Add a /command or a task after the options.")
    # An unknown /name may be a path, and its words must not be taken for options.
    words = ["--", text] if text.startswith("/") else input_words([text])
    if is_literal:
        return Typed(options, words)
    if any(map(_looks_like_verify, text.split())):
        raise UsageError(
            'To set the check, put it first: --verify "CMD" and then the task. '
            "To keep it as text, start with -- and a space."
        )
    return Typed(options, words, notices=_left_as_text(text.partition("\n")[0].split()))


def _names_a_command(text: str, project: Project) -> bool:
    return text.startswith("/") and registry.find(text.split(maxsplit=1)[0][1:], project) is not None


def _looks_like_verify(word: str) -> bool:
    """Misspelt too, or with the dash that a phone makes of two hyphens: as text, it would drop the check."""
    option = re.match(r"(?:--|[–—])(v[a-z]{3,7})(?:=|$)", word, re.IGNORECASE)
    return bool(option and near(option[1], ["verify"], 0.8))


def _command(text: str, options: list[str]) -> Typed:
    """The first line is split into arguments. What is pasted below it stays whole, as the last."""
    line, _, pasted = text.partition("\n")
    own: list[str] = []
    literal: list[str] | None = None
    while word := _WORD.search(line):
        if option := _leading_option(line[word.start() :]):
            options.append(option[0])
            line = option[1]
        elif word[0] == "--":
            literal = words_of(line[word.end() :])
            break
        else:
            own += words_of(word[0])
            line = line[word.end() :]
    line_openings = re.findall(r"(?m)^[ \t]*(\S+)", pasted) if literal is None else []
    if any(map(_looks_like_verify, [*own, *line_openings])):
        raise UsageError(
            'To set the check, write --verify "CMD" on the first line. To keep it as text, put -- before it.'
        )
    name, *arguments = own
    builtin = name[1:] if name[1:] in BUILTINS else None
    after_dashes = [*(literal or ()), *filter(None, [pasted])]
    could_be_an_option = any(word.startswith("--") and word not in LOOP_FLAGS for word in own)
    words = ["--", *own, *after_dashes] if could_be_an_option else [*own, "--", *after_dashes]
    return Typed(options, words, builtin, bool(arguments or after_dashes), _left_as_text(arguments))


def _leading_option(text: str) -> tuple[str, str] | None:
    """The page's option that the text begins with, as one word, and the rest of the text."""
    if not (word := _WORD.match(text)):
        return None
    flag, equals, value = word[0].partition("=")
    if flag not in PAGE_OPTIONS:
        return None
    rest = text[word.end() :]
    if not PAGE_OPTIONS[flag].metavar:
        return word[0], rest
    if not equals:
        rest = rest.lstrip(" \t")
        following = _WORD.match(rest)
        value, rest = (following[0], rest[following.end() :]) if following else ("", rest)
    is_half_quoted = value[:1] in "\"'“‘" and words_of(value) == [value]
    if not value or is_half_quoted:
        raise UsageError(f'{flag} needs a value, in straight quotes if it has spaces: {flag} "..."')
    return f"{flag}={words_of(value)[0]}", rest


def _left_as_text(words: list[str]) -> list[str]:
    flags = dict.fromkeys(word.partition("=")[0] for word in words)
    notices = [f"{flag} was passed on as text" for flag in flags if flag in TERMINAL_OPTIONS]
    return notices + [
        f"{flag} was passed on as text; as an option, it comes before the task"
        for flag in flags
        if flag in PAGE_OPTIONS
    ]
