"""The options of `run`: made from the settings, and told apart from a command's own arguments."""

from collections.abc import Sequence
from typing import Any

import click

from soloncode.commands.lookup import words_of
from soloncode.errors import UsageError
from soloncode.settings import SPECS, Settings, spelled
from soloncode.text import near, one_line

_OTHER_SPELLINGS = {"allowed_tools": ["--allowedTools"], "disallowed_tools": ["--disallowedTools"]}
_ONLY_ONCE = ("--verify", "--fail-if")


def _option(name: str) -> click.Option:
    spec, flag, default = SPECS[name], f"--{spelled(name)}", Settings._field_defaults[name]
    if not spec.metavar:
        flags = f"{flag}/--no-{spelled(name)}" if spec.negatable else flag
        return click.Option([flags, name], is_flag=True, default=None, help=spec.help)
    is_choice = "|" in spec.metavar and spec.metavar.islower()
    return click.Option(
        [flag, *_OTHER_SPELLINGS.get(name, []), name],
        type=click.Choice(spec.metavar.split("|"), case_sensitive=False) if is_choice else str,
        metavar=spec.metavar,
        multiple=spec.repeats,
        help=f"{spec.help} [{default}]" if type(default) is int else spec.help,
    )


OPTIONS = [
    *(_option(name) for name, spec in SPECS.items() if spec.option),
    # What one run tells another that it starts. None of them may follow the input's first word.
    click.Option(["--from-web"], is_flag=True, hidden=True),
    click.Option(["--tether"], type=int, hidden=True),
    click.Option(["--ask-first"], is_flag=True, hidden=True),
    click.Option(["--batch-snapshot"], hidden=True),
    click.Option(["--replies-from"], hidden=True),
]
_BY_FLAG = {flag: option for option in OPTIONS for flag in (*option.opts, *option.secondary_opts)}


class CommandLine:
    """The words of `soloncode run`, sorted into our options and the input."""

    def __init__(self, argv: Sequence[str]) -> None:
        self.option_words: list[str] = []
        self.input: list[str] = []
        self.literal_words = 0  # how many followed `--`
        self.late_options: set[str] = set()  # those that followed the input's first word
        self.wants_help = False
        self._late_as_one_word: set[str] = set()
        self._unknown: list[str] = []  # dashed words before the input, which can belong to nobody
        words = iter(argv)
        for word in words:
            flag, equals, _ = word.partition("=")
            option = _BY_FLAG.get(flag)
            if word == "--":
                literal = list(words)
                self.input += literal
                self.literal_words = len(literal)
            elif option and not (option.hidden and self.input):
                value = None if option.is_flag or equals else next(words, None)
                self.option_words += [word] if value is None else [word, value]
                if self.input:
                    self._note_late(str(option.name), as_one_word=bool(equals))
            elif word == "--help" or (word == "-h" and not self.input):
                self.wants_help = True
            elif word.startswith("-") and len(flag.split()) == 1 and not self.input:
                self._unknown.append(flag)
            else:
                self.input.append(word)

    def _note_late(self, name: str, as_one_word: bool) -> None:
        self.late_options.add(name)
        if as_one_word:
            self._late_as_one_word.add(name)

    def values(self, leniently: bool = False) -> dict[str, Any]:
        """What click reads from the options that were given."""
        reader = click.Command("run", params=[*OPTIONS], add_help_option=False)
        try:
            values = reader.make_context("run", list(self.option_words), resilient_parsing=leniently).params
        except click.ClickException as error:
            raise UsageError(one_line(error.format_message())) from None
        return {name: value for name, value in values.items() if value not in (None, ())}

    def settings(self) -> dict[str, Any]:
        """The settings that were given, parsed, if every option is known and in its place."""
        values = self.values()
        self._refuse_unknown()
        self._refuse_dropped()
        self._refuse_late_widening()
        return {name: parse_setting(name, value) for name, value in values.items() if name in SPECS}

    def _refuse_unknown(self) -> None:
        if self._unknown:
            guess = near(self._unknown[0], [flag for flag, option in _BY_FLAG.items() if not option.hidden])
            fix = f"did you mean {guess[0]}?" if guess else "see `soloncode run --help`"
            raise UsageError(f"unknown option {self._unknown[0]}; {fix}")

    def _refuse_dropped(self) -> None:
        """A check must never be lost in silence."""
        flags = [word.partition("=")[0] for word in self.option_words]
        for flag in _ONLY_ONCE:
            if flags.count(flag) > 1:
                raise UsageError(f"{flag} is given twice, and only one would count; join them into one")
        if len(self.input) > self.literal_words and self.input[0].startswith("/"):
            for word in words_of(self.input[0]):
                if (flag := word.partition("=")[0]) in _BY_FLAG:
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
