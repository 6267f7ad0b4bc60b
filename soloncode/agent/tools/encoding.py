"""Opens a text file in the encoding that its BOM states, or else as UTF-8. Nothing is guessed."""

import codecs
import os
import re
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from soloncode.errors import ToolError
from soloncode.text import near

_BOMS = {  # UTF-32's come first, since one of them starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
STRAY_BYTE = "[\udc80-\udcff]"  # how a byte that is not UTF-8 is kept in a string
# In Shift-JIS, GBK or Big5, a byte that looks like ASCII can be the second half of a character.
# ISO-2022-JP has only such bytes, after an escape.
_FOREIGN_TEXT = rb"(?:[\x80-\xff][0-9@-~]?)+|\x1b\$[@B(][^\x1b\n]*(?:\x1b\([BJ])?"
_ISO_2022 = r"\x1b\$[@B(]"
_DECLARATION = r"""(?:.*\n)?[ \t]*(?:#.*?coding[:=][ \t]*|<\?xml [^>]*encoding=["'])([\w-]+)"""


class Encoding(NamedTuple):
    name: str = "utf-8"
    bom: bytes = b""

    @property
    def errors(self) -> str:
        """The handler with which decoding and encoding again gives the same bytes."""
        return "surrogateescape" if self.name == "utf-8" else "surrogatepass"


def open_regular(path: str) -> BinaryIO:
    if os.path.isdir(path):
        raise ToolError(f"{path} is a folder. It holds: {', '.join(sorted(os.listdir(path))[:200])}")
    if not os.path.exists(path):
        raise ToolError(f"No such file: {path}.{_similar_names(path)}")
    if not os.path.isfile(path):
        raise ToolError(f"{path} is not a regular file.")
    return open(path, "rb")


def _similar_names(path: str) -> str:
    folder, name = os.path.split(path)
    if not os.path.isdir(folder):
        return " Its folder does not exist either."
    names = near(name, os.listdir(folder))
    return f" Its folder has {', '.join(names)}." if names else ""


def read_encoding(file: BinaryIO) -> Encoding:
    """Refuses a file that is not text, and leaves any other at the start of its text."""
    head = file.read(8192)
    encoding = next((Encoding(name, bom) for bom, name in _BOMS.items() if head.startswith(bom)), Encoding())
    if "\0" in head.decode(encoding.name, errors="replace"):
        raise ToolError(
            f"{file.name} is a binary file, or UTF-16 with no BOM to state that encoding. "
            "Only a shell command can read or change it."
        )
    file.seek(len(encoding.bom))
    return encoding


def check_encoding_is_kept(path: str, encoding: Encoding, before: str, after: str) -> None:
    """In a file of unknown encoding, ASCII may change, and other text may only move or go."""
    if encoding.bom:
        return
    if before.isascii() and not after.isascii() and (declared := _other_declared_encoding(after)):
        raise ToolError(
            f"Not written: {path} declares the encoding {declared}, and non-ASCII text would be saved as "
            "UTF-8. Write it with escapes, or change the declaration."
        )
    if not (re.search(STRAY_BYTE, before) or (before.isascii() and re.search(_ISO_2022, before))):
        return
    old, new = (re.findall(_FOREIGN_TEXT, text.encode(errors=encoding.errors)) for text in (before, after))
    if not set(new) <= set(old):
        raise ToolError(
            f"Not written: {path} is not UTF-8, and no BOM states its encoding, so adding or cutting into "
            "non-ASCII text could corrupt it. Use edit on its ASCII parts alone, or, if you know the "
            "encoding, a shell command such as iconv."
        )


def _other_declared_encoding(text: str) -> str | None:
    """What the top of a Python, Ruby or XML file names, unless that is UTF-8."""
    declaration = re.match(_DECLARATION, text[:1000])
    with suppress(LookupError):
        if declaration and not codecs.lookup(declaration[1]).name.startswith("utf-8"):
            return declaration[1]
    return None
