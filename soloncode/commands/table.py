"""The list of commands as people read it, grouped by namespace."""

from typing import Any

from soloncode.text import one_line

_USAGE_WIDTH = 38
_SOURCE_AND_GAPS = 14


def table(rows: list[dict[str, Any]], columns: int | None = None, color: bool = False) -> str:
    """With `columns`, each command is cut to one line of that width."""
    bold, dim, reset = ("\x1b[1m", "\x1b[2m", "\x1b[0m") if color else ("", "", "")
    usages = [(one_line("/" + row["name"]), one_line(row["argument_hint"] or "")) for row in rows]
    width = min(max(_cells(name + hint) + 1 for name, hint in usages), _USAGE_WIDTH)
    if columns:
        width = min(width, columns // 3)
    groups: dict[str, list[str]] = {"Built-in": [], "Commands": []}
    for row, (name, hint) in zip(rows, usages, strict=True):
        description = one_line(row["description"])
        if columns:
            hint = _cut(hint, width - _cells(name) - 1)
            description = _cut(description, columns - max(width, _cells(name) + 1) - _SOURCE_AND_GAPS)
        padding = " " * (width - _cells(name + hint) - 1)
        line = f"  {bold}{name}{reset} {hint}{padding}  {dim}{row['source']:7}{reset}  {description}"
        groups.setdefault(_group(name, row["source"]), []).append(line.rstrip())
    return "\n\n".join("\n".join([title, *lines]) for title, lines in groups.items() if lines)


def _group(name: str, source: str) -> str:
    if source == "builtin":
        return "Built-in"
    namespace, colon, _ = name[1:].partition(":")
    return f"{namespace}:" if colon else "Commands"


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
