"""Cuts a change into parts that each fit one request, and keeps related files together."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from soloncode.errors import LimitError
from soloncode.review.rules import Rule
from soloncode.review.subjects import Subject

# A model reads a short diff more closely than a long one, and short parts are read side by side.
MOST_FILES = 8
MOST_BYTES = 48_000
_LEAST_BYTES = 1500
_TAG_BYTES = 120  # around one file's lines, besides its paths
_TEST_AFFIX = re.compile(r"^test_|[._-](test|spec)s?$|(?<=[a-z])Tests?$")
_COMMON_STEMS = {"__init__", "index", "main", "mod", "lib", "README", ""}


class Excerpt(NamedTuple):
    subject: Subject
    text: str  # numbered lines
    number: int = 1  # a long file has several
    total: int = 1


class Part(NamedTuple):
    excerpts: list[Excerpt]

    @property
    def subjects(self) -> list[Subject]:
        return list({excerpt.subject.number: excerpt.subject for excerpt in self.excerpts}.values())

    @property
    def rules(self) -> list[Rule]:
        return list({rule.name: rule for subject in self.subjects for rule in subject.rules}.values())

    def fits(self, room: int) -> bool:
        lines = sum(size_of(excerpt.text) + _frame_size(excerpt.subject) for excerpt in self.excerpts)
        is_small = len(self.excerpts) <= MOST_FILES and lines <= MOST_BYTES
        return is_small and lines + _rules_size(self.rules) <= room


def size_of(text: str) -> int:
    """As it is sent, which is how a conversation measures itself."""
    return len(json.dumps(text, ensure_ascii=False).encode(errors="replace"))


def cut_into_parts(subjects: Sequence[Subject], room: int) -> list[Part]:
    """`room` is how many bytes of diff and rules the model's window has room for."""
    parts: list[Part] = []
    for family in _families(subjects):
        excerpts = [excerpt for subject in family for excerpt in _excerpts(subject, room)]
        groups = [excerpts] if Part(excerpts).fits(room) else [[excerpt] for excerpt in excerpts]
        for group in groups:
            if parts and Part(parts[-1].excerpts + group).fits(room):
                parts[-1].excerpts.extend(group)
            else:
                parts.append(Part(group))
    return parts


def _families(subjects: Sequence[Subject]) -> list[list[Subject]]:
    """Folder by folder. A file is joined by its test and its header, wherever those lie."""
    by_stem: dict[str, list[Subject]] = {}
    for subject in sorted(subjects, key=_order):
        folder, stem = _folder_and_stem(subject)
        stem = _TEST_AFFIX.sub("", stem)
        by_stem.setdefault(f"{folder}/{stem}" if stem in _COMMON_STEMS else stem, []).append(subject)
    return list(by_stem.values())


def _order(subject: Subject) -> tuple[bool, bool, str, str]:
    """Commit messages come first. Tests come last, so that a family stands where its source does."""
    folder, stem = _folder_and_stem(subject)
    return not subject.is_text, bool(_TEST_AFFIX.search(stem)), folder, stem


def _folder_and_stem(subject: Subject) -> tuple[str, str]:
    return os.path.split(os.path.splitext(subject.file.path)[0])


def _excerpts(subject: Subject, room: int) -> list[Excerpt]:
    most = min(room - _rules_size(subject.rules), MOST_BYTES) - _frame_size(subject)
    if most < _LEAST_BYTES:
        raise LimitError(
            f"the instructions and rules for {subject.file.path} leave no room for its diff; "
            "shorten them, or use a model with a larger context"
        )
    pages: list[list[str]] = [[]]
    used = 0
    for line in _numbered_lines(subject, most):
        size = size_of(line)
        if used + size > most:
            pages.append([])
            used = 0
        pages[-1].append(line)
        used += size
    return [Excerpt(subject, "\n".join(page), number, len(pages)) for number, page in enumerate(pages, 1)]


def _numbered_lines(subject: Subject, most: int) -> Iterator[str]:
    """A line too long for a part goes on under the same number."""
    width = most // 8  # a character takes up to six bytes in JSON
    for hunk in subject.file.hunks:
        if hunk.heading:
            yield hunk.heading[:width]
        for line in hunk.numbered():
            number = str(line.new or "").rjust(len(str(hunk.new_start + len(hunk.lines))))
            yield f"{number} {line.text[:width]}"
            for start in range(width, len(line.text), width):
                yield f"{number} {line.text[0]}[the line goes on]{line.text[start : start + width]}"


def _frame_size(subject: Subject) -> int:
    return _TAG_BYTES + size_of(subject.file.path + subject.file.old_path)


def _rules_size(rules: list[Rule]) -> int:
    return sum(_TAG_BYTES + size_of(rule.name + rule.text) for rule in rules)
