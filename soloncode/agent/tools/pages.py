"""Shows a stretch of a text file, in flat memory, and says how to read on."""

import io
from collections.abc import Iterator
from typing import TextIO

from soloncode.agent.tools.encoding import open_regular, read_encoding
from soloncode.errors import ToolError
from soloncode.workspace.output import MaskedStream
from soloncode.workspace.secrets import Secrets

MAX_LINES = 2000
_PIECE = 1 << 16  # characters
_LINES_OF_CONTEXT = 500  # those before a page may show that it opens inside a private key


def page(
    path: str,
    offset: int,
    limit: int,
    max_bytes: int,
    secrets: Secrets,
    column: int = 1,
    numbered: bool = False,
) -> str:
    """`offset` and `column` count from 1. A line that is too long for a page gets pages of its own."""
    first, column = max(offset, 1), max(column, 1)
    if not 0 < limit <= MAX_LINES:
        limit = MAX_LINES
    with open_regular(path) as raw:
        file = io.TextIOWrapper(raw, read_encoding(raw).name, errors="replace", newline="\n")
        skipped = _skip_lines(_pieces(file), first - 1 - _LINES_OF_CONTEXT)
        pieces = _masked_pieces(file, secrets)
        skipped += _skip_lines(pieces, first - 1 - skipped)
        lines: list[str] = []
        room = max_bytes
        while (line := _line_from(pieces, column, max_bytes + 1)) is not None:
            number = first + len(lines)
            label = f"{number}\t" if numbered else ""
            size = len(line.encode())
            if not lines and size > max_bytes:
                return label + _cut(line, number, column, max_bytes // 2)
            room -= len(label) + size
            if lines and (len(lines) == limit or room < 0):
                return f"{''.join(lines)}[more follows: read again with offset={number}]"
            lines.append(label + line)
            column = 1
    if not lines and first > 1:
        raise ToolError(f"{path} has fewer than {first} lines: it ends at line {skipped}.")
    return "".join(lines)


def _cut(line: str, number: int, column: int, size: int) -> str:
    shown = line.encode()[:size].decode(errors="ignore")
    return (
        f"{shown}\n[line {number} is cut here: read on with offset={number}, column={column + len(shown)}, "
        f"or skip the rest with offset={number + 1}]"
    )


def _pieces(file: TextIO) -> Iterator[str]:
    """The lines, and a very long one in several pieces."""
    return iter(lambda: file.readline(_PIECE), "")


def _masked_pieces(file: TextIO, secrets: Secrets) -> Iterator[str]:
    """The text is masked before it is split, since a secret may span lines, or the place of a cut."""
    stream = MaskedStream(secrets)
    while chunk := file.read(_PIECE):
        yield from io.StringIO(stream.feed(chunk.encode()), newline="\n")
    yield from io.StringIO(stream.finish(), newline="\n")


def _skip_lines(pieces: Iterator[str], count: int) -> int:
    """Gives the number of lines that there were to skip."""
    skipped, is_inside_a_line = 0, False
    while skipped < count and (piece := next(pieces, None)):
        is_inside_a_line = not piece.endswith("\n")
        skipped += not is_inside_a_line
    return skipped + is_inside_a_line


def _line_from(pieces: Iterator[str], column: int, enough: int) -> str | None:
    """The next line from this column on, or at least `enough` of it. None at the end of the file."""
    line, to_skip = None, column - 1
    for piece in pieces:
        line = (line or "") + piece[to_skip:]
        to_skip = max(to_skip - len(piece), 0)
        if piece.endswith("\n") or len(line) > enough:
            break
    return line and line.replace("\r\n", "\n")
