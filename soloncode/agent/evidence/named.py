"""Finds the checks that a command's own text, or a prompt, names."""

import re

from soloncode.agent.evidence.runners import TEST, Runner, prefix_length, recognise

_LONGEST_COMMAND = 8  # words
# In prose these are English first: "make the tests pass", "go check", "build it".
_ALSO_ENGLISH = "make just task rake ant go mix stack build cc prove pest busted ava jasmine turbo swift"


def named_checks(text: str) -> list[Runner]:
    """Any check in code marks counts. In prose, only words that could be nothing else do."""
    found: list[Runner | None] = []
    for index, piece in enumerate(re.split("`+", text)):
        is_code = index % 2 == 1
        for statement in re.split(r"[\n;|&]", piece):
            words = statement.removeprefix("$ ").split()
            found += [_in_code(words)] if is_code else _in_prose(words)
    return [runner for runner in found if runner]


def _in_code(words: list[str]) -> Runner | None:
    runner = recognise(words)
    # `build` and `tests/test_x.py` are more often a folder and a file than commands.
    is_a_name = len(words) == 1 and not words[0].startswith("./") and ("/" in words[0] or words[0] == "build")
    return None if is_a_name else runner


def _in_prose(words: list[str]) -> list[Runner | None]:
    words = [word.rstrip(".,:!?)\"'").lstrip("(\"'") for word in words]
    found = []
    for index, word in enumerate(words):
        if prefix_length([word]):  # such as "then" and "time"
            continue
        is_english = word in _ALSO_ENGLISH.split()
        runner = recognise(words[index : index + (2 if is_english else _LONGEST_COMMAND)])
        is_a_path = "/" in word and not word.startswith("./")
        if runner and not is_a_path and (not is_english or words[index + 1 : index + 2] == [TEST]):
            found.append(runner)
    return list(found)
