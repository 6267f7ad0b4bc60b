"""Finds the checks that a command's own text, or a prompt, names."""

import re
from collections.abc import Iterator

from soloncode.agent.evidence.runners import ANY, TEST, Runner, prefix_length, recognise

_LONGEST_COMMAND = 8  # words
# In prose these are English first: "make the tests pass", "go check", "build it".
_ALSO_ENGLISH = "make just task rake ant go mix stack build cc prove pest busted ava jasmine turbo swift"


def named_checks(text: str) -> list[Runner]:
    """Any check in code marks counts. In prose, only words that could be nothing else do."""
    found: list[Runner] = []
    for index, piece in enumerate(re.split("`+", text)):
        scan = _in_code if index % 2 else _in_prose
        for statement in re.split(r"[\n;|&]", piece):
            found += scan(statement.removeprefix("$ ").split())
    return [runner for runner in found if not _is_a_step_of_another_kind(runner)]


def _in_code(words: list[str]) -> Iterator[Runner]:
    """`build` and `tests/test_x.py` are more often a folder and a file, and `/ci:test` is no shell."""
    if runner := recognise(words):
        is_a_name = len(words) == 1 and (_is_a_path(words[0]) or words[0] in ("build", "cc"))
        if not is_a_name and not words[0].startswith("/"):
            yield runner


def _in_prose(words: list[str]) -> Iterator[Runner]:
    words = [word.rstrip(".,:!?)\"'").lstrip("(\"'") for word in words]
    for index, word in enumerate(words):
        runner = recognise(words[index : index + _LONGEST_COMMAND])
        if not runner or _is_a_path(word) or prefix_length([word]):  # the last, for "then" and "time"
            continue
        if word not in _ALSO_ENGLISH.split() or words[index + 1 : index + 2] == [TEST]:
            yield runner


def _is_a_path(word: str) -> bool:
    return "/" in word and not word.startswith("./")


def _is_a_step_of_another_kind(runner: Runner) -> bool:
    """As `check-prerequisites.sh` is."""
    return bool(runner.script) and runner.kind == ANY and not runner.name.partition(".")[0].isalpha()
