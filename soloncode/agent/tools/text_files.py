"""Reading, editing and writing one file, once the rules have allowed it."""

import os
import re
from itertools import islice
from typing import BinaryIO

from soloncode.errors import ToolError
from soloncode.workspace.files import write_atomic
from soloncode.workspace.secrets import Secrets

MAX_LINES = 2000
MAX_EDIT_BYTES = 64 << 20
_MAX_DIFF_BYTES = 30_000
_PIECE = 1 << 16


def _open(path: str) -> BinaryIO:
    if os.path.isdir(path):
        raise ToolError(f"{path} is a folder. It holds: {', '.join(sorted(os.listdir(path))[:200])}")
    if os.path.exists(path) and not os.path.isfile(path):
        raise ToolError(f"{path} is not a regular file.")
    return open(path, "rb")


def _line(file: BinaryIO) -> bytes:
    """The next line, or the first piece of a huge one: memory stays flat."""
    first = piece = file.readline(_PIECE)
    while len(piece) == _PIECE and not piece.endswith(b"\n"):
        piece = file.readline(_PIECE)
    return first


def page(path: str, offset: int, limit: int, max_bytes: int, secrets: Secrets) -> str:
    start, limit = max(offset, 1), min(limit, MAX_LINES) if limit > 0 else MAX_LINES
    with _open(path) as file:
        if b"\0" in file.read(8192):
            raise ToolError(f"{path} is a binary file, or is not UTF-8.")
        file.seek(0)
        lines: list[str] = []
        for raw in islice(iter(lambda: _line(file), b""), start - 1, None):
            if len(lines) == limit or (lines and len(raw) > max_bytes):
                return f"{''.join(lines)}[more follows: read again with offset={start + len(lines)}]"
            # Masked before it is cut, or half a secret would get through.
            line = secrets.mask(raw.decode("utf-8-sig", errors="replace")).replace("\r\n", "\n")
            lines.append(
                line if len(raw) <= max_bytes else f"{line[: max_bytes // 2]}[rest of this line cut]\n"
            )
            max_bytes -= len(raw)
    if not lines and start > 1:
        raise ToolError(f"{path} has fewer than {start} lines.")
    return "".join(lines)


def _load(path: str) -> str:
    with _open(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_EDIT_BYTES:
            raise ToolError(f"{path} is over the limit of 64 MiB for edit and write.")
        return file.read().decode(errors="surrogateescape")


def _is_crlf(text: str) -> bool:
    return text.count("\r\n") * 2 > text.count("\n")


def _with_ends(text: str, crlf: bool) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if crlf else text


def edit(path: str, old: str, new: str, every: bool, secrets: Secrets) -> str:
    """Returns the diff."""
    if not old or old == new:
        raise ToolError("old must not be empty, and new must differ from it.")
    before = _load(path)
    # `read` shows every line end as \n, and a byte that is not UTF-8 as U+FFFD.
    loose = {"\n": r"\r?\n", "\ufffd": "(?:\ufffd|[\udc80-\udcff]+)"}
    pattern = re.compile("".join(loose.get(char) or re.escape(char) for char in old.replace("\r\n", "\n")))
    found = list(pattern.finditer(before))
    if not found:
        raise ToolError(
            f"old was not found in {path}. It must match exactly, spaces too.{_nearest(before, old, secrets)}"
        )
    if len(found) > 1 and not every:
        lines = ", ".join(str(before.count("\n", 0, match.start()) + 1) for match in found[:10])
        raise ToolError(f"old matches {len(found)} times (lines {lines}). Add lines around it, or set all.")
    crlf = _is_crlf(before)

    def replacement(match: re.Match[str]) -> str:
        text = _with_ends(new, _is_crlf(match[0]) if "\n" in match[0] else crlf)
        if not (stray := re.findall("[\udc80-\udcff]", match[0])):
            return text
        if text.count("\ufffd") not in (0, len(stray)):
            raise ToolError("This part holds bytes that are not UTF-8. Edit around them.")
        return re.sub("\ufffd", lambda _: stray.pop(0), text)

    return _save(path, before, pattern.sub(replacement, before), secrets)


def _nearest(text: str, old: str, secrets: Secrets) -> str:
    from difflib import get_close_matches

    lines = text.splitlines()[:20_000]
    stripped = [line.strip()[:200] for line in lines]
    for guess in get_close_matches(old.strip().split("\n")[0][:200], stripped, n=1):
        at = stripped.index(guess)
        excerpt = secrets.mask("\n".join(lines[at : at + min(old.count("\n") + 1, 20)]))
        return f" The nearest is at line {at + 1}:\n{excerpt[:2000]}"
    return ""


def write(path: str, content: str, secrets: Secrets) -> str:
    """Returns the diff."""
    before = _load(path) if os.path.exists(path) else ""
    if "\ufffd" in content and re.search("[\udc80-\udcff]", before):  # `read` showed them so
        raise ToolError(f"Not written: {path} holds bytes that are not UTF-8. Use edit, which keeps them.")
    mark = "\ufeff" if before.startswith("\ufeff") and not content.startswith("\ufeff") else ""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return _save(path, before, mark + _with_ends(content, _is_crlf(before)), secrets)


def _save(path: str, before: str, after: str, secrets: Secrets) -> str:
    if os.path.exists(path) and not os.access(path, os.W_OK):  # a rename would not notice
        raise ToolError(f"{path} is not writable.")
    write_atomic(path, after.encode(errors="surrogateescape"))
    return _diff(before, after, secrets)


def _diff(before: str, after: str, secrets: Secrets) -> str:
    """For people to look at. difflib is quadratic, so it sees only the stretch that differs."""
    from difflib import unified_diff

    old, new = (secrets.mask(text).splitlines() for text in (before, after))
    head = max(len(os.path.commonprefix([old, new])) - 3, 0)
    tail = max(len(os.path.commonprefix([old[head:][::-1], new[head:][::-1]])) - 3, 0)
    old, new = (lines[head : len(lines) - tail][:MAX_LINES] for lines in (old, new))
    rows = (
        re.sub(r"(?<=[-+])\d+", lambda start: str(int(start[0]) + head), row) if row.startswith("@@") else row
        for row in islice(unified_diff(old, new, lineterm=""), 2, None)
    )
    return "\n".join(rows)[:_MAX_DIFF_BYTES].encode(errors="replace").decode()
