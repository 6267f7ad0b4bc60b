"""The words that Tab offers and that change over time. Each kind imports only what it needs."""

import os

from soloncode.text import one_line, plain
from soloncode.workspace.project import find_project

Row = tuple[str, str]  # a word and its description


def live_rows(kind: str, prefix: str = "") -> list[Row]:
    return [(word, one_line(text, 100)) for word, text in LIVE_ROWS[kind](prefix) if _can_be_typed(word)]


def _can_be_typed(word: str) -> bool:
    """A control character in a name would be typed into the terminal as a key."""
    return word.isprintable() or (plain(word) == word and "\t" not in word and "\n" not in word)


def _commands(prefix: str) -> list[Row]:
    from soloncode.commands.registry import listing

    return [
        ("/" + row["name"], f"{one_line(row['argument_hint'] or '', 30)} {row['description']}")
        for row in listing(find_project())
    ]


def _models(prefix: str) -> list[Row]:
    from soloncode.models.choose import known_names

    return [(name, "") for name in known_names(prefix)]


def _packs(prefix: str) -> list[Row]:
    from soloncode.workspace.steering import packs

    return list({os.path.basename(pack.path): pack.source for pack in packs(find_project())}.items())


def _cases(prefix: str) -> list[Row]:
    from soloncode.cases.find import case_files

    return [(name, "") for name in case_files(find_project())]


LIVE_ROWS = {"commands": _commands, "models": _models, "packs": _packs, "cases": _cases}
