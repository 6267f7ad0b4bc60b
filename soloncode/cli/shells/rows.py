"""The words that Tab offers and that change over time: commands and models."""

from soloncode.text import one_line, plain
from soloncode.workspace.project import find_project

Row = tuple[str, str]  # a word and its description


def live_rows(kind: str, prefix: str = "") -> list[Row]:
    if kind == "models":
        from soloncode.models.choose import known_names

        rows = [(name, "") for name in known_names(prefix)]
    else:
        from soloncode.commands.registry import listing

        rows = [
            ("/" + row["name"], f"{one_line(row['argument_hint'] or '', 30)} {row['description']}")
            for row in listing(find_project())
        ]
    # A control character in a name would be typed into the terminal as a key.
    return [
        (word, one_line(description, 100))
        for word, description in rows
        if plain(word) == word and "\t" not in word and "\n" not in word
    ]
