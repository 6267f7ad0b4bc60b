"""Checks a case's `run`. A case is a project's file, so it may open nothing up and change nothing of ours."""

from collections.abc import Iterator

from soloncode.commands.builtins import BUILTINS
from soloncode.commands.lookup import words_of
from soloncode.settings import SPECS, field, spelled

_MAY_WIDEN = ("verify",)  # it runs in the sandbox, as `check` does
_USERS_CHOICE = ("model", "fallback_model", "output_format", "session_id", "continue_", "cache", "dry_run")


def check_words(words: tuple[str, ...]) -> None:
    """Raises a ValueError. A word that may be an option's value is checked as if it were not."""
    input_has_begun = False
    for position, word in enumerate(words[: _end_of_options(words)]):
        if word.startswith("--") and word != "--":
            _check_flag(word.partition("=")[0], input_has_begun)
        elif not input_has_begun:
            _refuse_builtin(word)
            input_has_begun = not (word.startswith("-") or _is_a_value(words, position))
    after_dashes = words[_end_of_options(words) + 1 :]
    if after_dashes and not input_has_begun:
        _refuse_builtin(after_dashes[0])
    for name, value in given_options(words):
        if name == "json_schema" and not value.startswith("{"):  # the run would read any file of the user's
            raise ValueError("must give --json-schema the JSON itself; a command's header may name a file")


def given_options(words: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """The options that have a value, by field name."""
    for position, word in enumerate(words[: _end_of_options(words)]):
        flag, equals, value = word.partition("=")
        if equals and _takes_a_value(flag):
            yield _field_of(flag), value
        elif _is_a_value(words, position):
            yield _field_of(words[position - 1]), word


def _check_flag(flag: str, input_has_begun: bool) -> None:
    name = _field_of(flag)
    if name in SPECS:
        widens = SPECS[name].widens and name not in _MAY_WIDEN
        if widens or name in _USERS_CHOICE:
            raise ValueError(f"cannot hold --{spelled(name)}, which only the user may give")
    elif flag == "--help" or not input_has_begun:
        raise ValueError(f"holds {flag}, which is no option of ours; put -- before it to pass it as text")


def _refuse_builtin(word: str) -> None:
    """One such as /model or /loop would reach beyond the scratch repository."""
    name = next(iter(words_of(word)), "")
    if name.startswith("/") and name[1:] in BUILTINS:
        raise ValueError(f"cannot be the built-in {name}; a case runs a command file or a prompt")


def _end_of_options(words: tuple[str, ...]) -> int:
    for position, word in enumerate(words):
        if word == "--" and not _is_a_value(words, position):
            return position
    return len(words)


def _is_a_value(words: tuple[str, ...], position: int) -> bool:
    return position > 0 and _takes_a_value(words[position - 1])


def _takes_a_value(word: str) -> bool:
    spec = SPECS.get(_field_of(word))
    return word.startswith("--") and spec is not None and bool(spec.metavar)


def _field_of(flag: str) -> str:
    return "continue_" if flag == "--continue" else field(flag.removeprefix("--"))
