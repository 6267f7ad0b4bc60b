"""`soloncode list`: every command, grouped by namespace."""

import os
import sys
from typing import Any

import click

from soloncode.cli.output import color, err, out
from soloncode.commands.registry import listing
from soloncode.text import one_line
from soloncode.workspace.project import find_project

_USAGE_WIDTH = 38


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def command(as_json: bool) -> None:
    """List every command, with its arguments and where it comes from."""
    rows = listing(find_project(), lambda path, why: err(one_line(f"soloncode: {path}: {why}")))
    if as_json:
        import json

        out(json.dumps(rows))
    else:
        out(_table(rows))


def _table(rows: list[dict[str, Any]]) -> str:
    bold, dim, reset = ("\x1b[1m", "\x1b[2m", "\x1b[0m") if color(sys.stdout) else ("", "", "")
    columns = os.get_terminal_size().columns if sys.stdout.isatty() else 0
    usages = [(one_line("/" + row["name"]), one_line(row["argument_hint"] or "")) for row in rows]
    width = min(max(_cells(name + hint) + 1 for name, hint in usages), _USAGE_WIDTH, columns // 3 or 99)
    groups: dict[str, list[str]] = {"Built-in": [], "Commands": []}
    for row, (name, hint) in zip(rows, usages, strict=True):
        description = one_line(row["description"])
        if columns:  # a pipe gets everything, a terminal one line a command
            hint = _cut(hint, width - _cells(name) - 1)
            description = _cut(description, columns - max(width, _cells(name) + 1) - 14)
        usage = f"{bold}{name}{reset} {hint}" + " " * (width - _cells(name + hint) - 1)
        namespace, colon, _ = name.partition(":")
        title = "Built-in" if row["source"] == "builtin" else namespace[1:] + colon if colon else "Commands"
        groups.setdefault(title, []).append(
            f"  {usage}  {dim}{row['source']:7}{reset}  {description}".rstrip()
        )
    return "\n\n".join("\n".join([title, *lines]) for title, lines in groups.items() if lines)


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import east_asian_width

    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def _cut(text: str, cells: int) -> str:
    if _cells(text) <= cells:
        return text
    text = text[: max(cells - 1, 0)]
    while text and _cells(text) >= cells:
        text = text[:-1]
    return text and text + "…"
