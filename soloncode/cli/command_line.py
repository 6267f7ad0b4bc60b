"""Reads the words of `soloncode run`, where our options may stand among a command's own arguments.

click cannot tell those apart, so a run is read here, once. `options.py` gives click the same options, for
`--help`, Tab and the other subcommands.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from soloncode.commands.lookup import words_of
from soloncode.errors import UsageError
from soloncode.settings import SPECS, spelled
from soloncode.text import near

OTHER_SPELLINGS = {"allowed_tools": "--allowedTools", "disallowed_tools": "--disallowedTools"}
_ONLY_ONCE = ("verify", "fail_if")


class _Flag(NamedTuple):
    name: str
    switches_to: bool | None = None  # None for one that takes a value


_USERS_FLAGS = {
    **{
        f"--{spelled(name)}": _Flag(name, None if spec.metavar else True)
        for name, spec in SPECS.items()
        if spec.option
    },
    **{f"--no-{spelled(name)}": _Flag(name, False) for name, spec in SPECS.items() if spec.negatable},
    **{flag: _Flag(name) for name, flag in OTHER_SPELLINGS.items()},
}
# What one run tells another that it starts. After the input's first word, they are only text.
_PARENTS_FLAGS = {
    "--from-web": _Flag("from_web", True),
    "--tether": _Flag("tether"),
    "--ask-first": _Flag("ask_first", True),
    "--batch-snapshot": _Flag("batch_snapshot"),
    "--replies-from": _Flag("replies_from"),
}


class CommandLine:
    """The words, sorted into our options and the input. A mistake in them is raised by `settings`."""

    def __init__(self, argv: Sequence[str]) -> None:
        self.values: dict[str, Any] = {}  # as typed, by field name
        self.input: list[str] = []
        self.literal_words = 0  # how many followed `--`
        self.late_options: set[str] = set()  # those that followed the input's first word
        self.wants_help = False
        self._late_as_one_word: set[str] = set()
        self._mistakes: list[str] = []
        words = iter(argv)
        for word in words:
            typed, equals, attached = word.partition("=")
            flag = _USERS_FLAGS.get(typed) or (None if self.input else _PARENTS_FLAGS.get(typed))
            if word == "--":
                literal = list(words)
                self.input += literal
                self.literal_words = len(literal)
            elif flag and equals:
                self._add(typed, flag, attached, as_one_word=True)
            elif flag:
                self._add(typed, flag, next(words, None) if flag.switches_to is None else flag.switches_to)
            elif word == "--help" or (word == "-h" and not self.input):
                self.wants_help = True
            elif word.startswith("-") and len(typed.split()) == 1 and not self.input:
                self._add_unknown(typed)
            else:
                self.input.append(word)

    def _add(self, typed: str, flag: _Flag, value: str | bool | None, as_one_word: bool = False) -> None:
        name = flag.name
        if value is None:
            self._mistakes.append(f"{typed} needs a value")
        elif flag.switches_to is not None and as_one_word:
            self._mistakes.append(f"{typed} takes no value")
        elif name in _ONLY_ONCE and name in self.values:
            self._mistakes.append(f"{typed} is given twice, and only one would count; join them into one")
        elif name in SPECS and SPECS[name].repeats:
            self.values[name] = (*self.values.get(name, ()), value)
        else:
            self.values[name] = value
        if self.input:
            self.late_options.add(name)
            if as_one_word:
                self._late_as_one_word.add(name)

    def _add_unknown(self, typed: str) -> None:
        """A dashed word before the input can belong to nobody."""
        guesses = near(typed, _USERS_FLAGS)
        fix = f"did you mean {guesses[0]}?" if guesses else "see `soloncode run --help`"
        self._mistakes.append(f"unknown option {typed}; {fix}")

    def settings(self) -> dict[str, Any]:
        """The settings that were given, parsed, if every option is known and in its place."""
        if self._mistakes:
            raise UsageError(self._mistakes[0])
        self._refuse_quoted_options()
        self._refuse_late_widening()
        return {name: parse_setting(name, value) for name, value in self.values.items() if name in SPECS}

    def _refuse_quoted_options(self) -> None:
        """As text inside "/name a b", a check would be lost in silence."""
        if len(self.input) > self.literal_words and self.input[0].startswith("/"):
            for word in words_of(self.input[0]):
                if (flag := word.partition("=")[0]) in _USERS_FLAGS:
                    raise UsageError(
                        f"{flag} is quoted together with the command; "
                        "give it as an option of its own, or put -- before the command to keep it as text"
                    )

    def _refuse_late_widening(self) -> None:
        """A stranger's text in one quoted variable can be `--sandbox=off`, but never two words."""
        for name in sorted(self.late_options):
            # Whether a command takes a late `--verify CMD` is known once the command has been found.
            follows_a_name = self.input[0].startswith("/") and name != "verify"
            if SPECS[name].widens and (name in self._late_as_one_word or follows_a_name):
                raise UsageError(f"--{spelled(name)} widens access, so put it before the command or prompt")


def parse_setting(name: str, value: Any) -> Any:
    try:
        return SPECS[name].parse(value)
    except ValueError as error:
        raise UsageError(f"--{spelled(name)} {error}") from None
