"""Finds in a text the secrets whose values we know."""

import re
from collections.abc import Iterator, Mapping

from soloncode.workspace.secret_shapes import Found

SHORTEST = 8  # masking a shorter value everywhere would mangle ordinary text
SHORTEST_BESIDE_ITS_NAME = 4


def anywhere(text: str, labels: Mapping[str, str]) -> Iterator[Found]:
    """`labels` is by value."""
    was_shortened = "…" in text
    for value, label in labels.items():
        start = text.find(value)
        while start >= 0:
            yield Found(start, start + len(value), label)
            start = text.find(value, start + len(value))
        if was_shortened:
            yield from _cut_short(text, value, label)


def beside_their_names(text: str, labels: Mapping[tuple[str, str], str]) -> Iterator[Found]:
    """`labels` is by what leads up to a value, such as `DB_PASSWORD=`, and that value."""
    for (lead, value), label in labels.items():
        if lead + value in text:
            for match in re.finditer(rf"{re.escape(lead)}({re.escape(value)})(?![\w-])", text):
                yield Found(*match.span(1), label)


def _cut_short(text: str, value: str, label: str) -> Iterator[Found]:
    """The start of a value, where a message was shortened in the middle of it."""
    start = text.find(value[:SHORTEST])
    while start >= 0:
        end = text.find("…", start, start + len(value))
        if end >= 0 and value.startswith(text[start:end]):
            yield Found(start, end, label)
        start = text.find(value[:SHORTEST], start + 1)
