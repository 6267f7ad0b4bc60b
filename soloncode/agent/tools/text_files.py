"""Edits and writes one text file, once the rules have allowed it. Its encoding and line ends are kept."""

import os
import re
from typing import NamedTuple

from soloncode.agent.tools.diff import diff
from soloncode.agent.tools.encoding import (
    STRAY_BYTE,
    Encoding,
    check_encoding_is_kept,
    open_regular,
    read_encoding,
)
from soloncode.errors import ToolError
from soloncode.events import DiffStat
from soloncode.workspace.files import write_atomic
from soloncode.workspace.secrets import Secrets

MAX_EDIT_BYTES = 64 << 20
_REPLACEMENT = "\ufffd"
# `read` shows every line end as \n, and a byte that is not UTF-8 as U+FFFD.
_SHOWN_FOR = {"\n": r"\r?\n", _REPLACEMENT: f"(?:{_REPLACEMENT}|{STRAY_BYTE}+)"}


class _File(NamedTuple):
    path: str
    text: str = ""
    encoding: Encoding = Encoding()


def edit(path: str, old: str, new: str, every: bool, secrets: Secrets) -> tuple[str, DiffStat]:
    """Returns the diff."""
    if not old or old == new:
        raise ToolError("old must not be empty, and new must differ from it.")
    file = _load(path)
    old = old.replace("\r\n", "\n")
    pattern = re.compile("".join(_SHOWN_FOR.get(char) or re.escape(char) for char in old))
    starts = [match.start() for match in pattern.finditer(file.text)]
    if not starts:
        from soloncode.agent.tools.near_miss import explain

        why = explain(re.sub(STRAY_BYTE, _REPLACEMENT, file.text), old, secrets)
        why = why.encode(errors="replace").decode()
        if not old.isascii() and re.search(STRAY_BYTE, file.text):
            why = f"The file is not UTF-8, and no BOM states its encoding: edit only its ASCII. {why}"
        raise ToolError(f"old was not found in {path}. It must match exactly, spaces too. {why}")
    if len(starts) > 1 and not every:
        lines = ", ".join(str(file.text.count("\n", 0, start) + 1) for start in starts[:10])
        raise ToolError(f"old matches {len(starts)} times (lines {lines}). Add lines around it, or set all.")
    file_is_crlf = _is_crlf(file.text)

    def replacement(match: re.Match[str]) -> str:
        crlf = _is_crlf(match[0]) if "\n" in match[0] else file_is_crlf
        return _with_stray_bytes(_with_line_ends(new, crlf), match[0])

    return _save(file, pattern.sub(replacement, file.text), secrets)


def write(path: str, content: str, secrets: Secrets) -> tuple[str, DiffStat]:
    """Returns the diff."""
    file = _load(path) if os.path.exists(path) else _File(path)
    if _REPLACEMENT in content and re.search(STRAY_BYTE, file.text):
        raise ToolError(f"Not written: {path} holds bytes that are not UTF-8. Use edit, which keeps them.")
    if file.encoding.bom:
        content = content.removeprefix("\ufeff")
    return _save(file, _with_line_ends(content, _is_crlf(file.text)), secrets)


def _load(path: str) -> _File:
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_EDIT_BYTES:
            raise ToolError(f"{path} is over the limit of 64 MiB for edit and write. Use a shell command.")
        encoding = read_encoding(file)
        try:
            return _File(path, file.read().decode(encoding.name, encoding.errors), encoding)
        except UnicodeError:
            raise ToolError(
                f"Not written: the BOM of {path} states {encoding.name}, but it is not in that encoding."
            ) from None


def _save(file: _File, text: str, secrets: Secrets) -> tuple[str, DiffStat]:
    path, encoding = file.path, file.encoding
    if os.path.exists(path) and not os.access(path, os.W_OK):  # a rename would not notice
        raise ToolError(f"{path} is not writable.")
    check_encoding_is_kept(path, encoding, file.text, text)
    write_atomic(path, encoding.bom + text.encode(encoding.name, encoding.errors))
    return diff(secrets.mask(file.text), secrets.mask(text))


def _is_crlf(text: str) -> bool:
    return text.count("\r\n") * 2 > text.count("\n")


def _with_line_ends(text: str, crlf: bool) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if crlf else text


def _with_stray_bytes(new: str, replaced: str) -> str:
    """Puts the bytes that are not UTF-8 back where the model has copied their U+FFFD."""
    stray = re.findall(STRAY_BYTE, replaced)
    if not stray:
        return new
    if new.count(_REPLACEMENT) not in (0, len(stray)):
        raise ToolError("This part holds bytes that are not UTF-8. Edit around them.")
    return re.sub(_REPLACEMENT, lambda _: stray.pop(0), new)
