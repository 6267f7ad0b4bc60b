"""Finds the checks that a command's own text, or a prompt, names, and those that it says to run."""

import re
from collections.abc import Iterator

from soloncode.agent.evidence.runners import ANY, LINT, TEST, Runner, prefix_length, recognise
from soloncode.markup import regions

_LONGEST_COMMAND = 8  # words
# In prose these are English first: "make the tests pass", "go check", "build it".
_ALSO_ENGLISH = "make just task rake ant go mix stack build cc prove pest busted ava jasmine turbo swift"
_ORDER = r"(?i)\W*(?:\d+\W+)?(?:(?:please|first|then|next|now|finally)\W+)*run "
_HEDGE = r"(?i)\b(?:if|or|unless|when|where|e\.g|such as|like|optional\w*|each|not|don.t|never|without)\b"
_IN_A_LIST = r"\s|[-*+] |\d+[.)] "
_WHICH = "(?: (?:all|the|our|this|project's|whole|full|existing|unit|integration))"
_THE = rf"(?i)\b(?:run{_WHICH}*|(?:and|then){_WHICH}+) "
_IN_WORDS = {TEST: rf"{_THE}(tests|test suite|specs)\b", LINT: rf"{_THE}(linters?)\b"}


def named_checks(text: str) -> list[Runner]:
    """Any check in code marks counts. In prose, only words that could be nothing else do."""
    found: list[Runner] = []
    for index, piece in enumerate(re.split("`+", text)):
        scan = _in_code if index % 2 else _in_prose
        for statement in re.split(r"[\n;|&]", piece):
            found += scan(statement.removeprefix("$ ").split())
    return [runner for runner in found if not _is_a_step_of_another_kind(runner)]


def ordered_checks(text: str) -> dict[str, str]:
    """What the text plainly says to run, such as "the tests" or "`ruff`", by the kind of check."""
    if "run" not in text.lower():  # the patterns take time to compile
        return {}
    found: dict[str, str] = {}
    for sentence in _orders(text):
        for kind, words in _IN_WORDS.items():
            if match := re.search(words, sentence):
                found[kind] = f"the {match[1]}"
        found |= {runner.kind: f"`{runner.name}`" for runner in named_checks(sentence)}
    return found


def _orders(text: str) -> Iterator[str]:
    """The sentences that say to run something, on no condition: neither their own, nor their list's."""
    prose = "\n".join(text[start:end] for start, end, fence, _ in regions(text) if not fence)
    is_under_a_hedge = False
    for line in filter(str.strip, prose.split("\n")):
        is_under_a_hedge = is_under_a_hedge and bool(re.match(_IN_A_LIST, line))
        for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z])", line):
            if re.match(_ORDER, sentence) and not (is_under_a_hedge or re.search(_HEDGE, sentence)):
                yield sentence
        opens_a_list = line.rstrip("* ").endswith(":") or line.startswith("#")
        is_under_a_hedge |= opens_a_list and bool(re.search(_HEDGE, line))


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
