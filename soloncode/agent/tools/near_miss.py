"""Explains why the text that `edit` was to replace is not in the file."""

import re
import unicodedata
from difflib import get_close_matches

from soloncode.workspace.secrets import Secrets

_COMPARED = 200  # characters of a line
_LINES_COMPARED = 20_000
_SHOWN = 2000  # characters
_SEARCHED = 4 << 20  # characters; looking through more would take seconds


def explain(text: str, old: str, secrets: Secrets) -> str:
    if secrets.marked(old):
        return "A [masked:...] marker stands for a secret, and is not in the file. Edit around it."
    if len(text) > _SEARCHED:
        return "Find the place with a search, and read it again."
    lines = secrets.mask(text).replace("\r\n", "\n").split("\n")
    wanted = old.replace("\r\n", "\n").strip("\n").split("\n")
    missed = next((index for index, line in enumerate(wanted) if line not in text), 0)
    found = _find(wanted[missed].strip()[:_COMPARED], lines)
    if found is None:
        return "Nothing like it is there: read the file again."
    number, column = found
    if len(lines[number]) > _SHOWN:
        start, excerpt = number, lines[number][max(column - _COMPARED, 0) :]
    else:
        start = max(number - min(missed, 10), 0)
        excerpt = "\n".join(lines[start : start + min(len(wanted), 20)])
    excerpt = excerpt[:_SHOWN]
    return f"{_reason(excerpt, old)}The nearest is at line {start + 1}:\n{excerpt}"


def _find(wanted: str, lines: list[str]) -> tuple[int, int] | None:
    """The line and column of what is most like the wanted text, both counted from 0."""
    if letters := _letters(wanted):
        for number, line in enumerate(lines):
            if letters in _letters(line):
                return number, _column(letters, line)
    if len(wanted) >= 4:  # a letter of another alphabet may stand for a Latin one
        pattern = re.compile("".join(rf"(?:{re.escape(char)}|[^\0-\x7f])" for char in wanted))
        for number, line in enumerate(lines[:_LINES_COMPARED]):
            for match in pattern.finditer(line):
                if sum(map(str.__eq__, match[0], wanted)) * 2 > len(wanted):
                    return number, match.start()
    starts = [line.strip()[:_COMPARED] for line in lines[:_LINES_COMPARED]]
    return next(((starts.index(close), 0) for close in get_close_matches(wanted, starts, n=1)), None)


def _letters(text: str) -> str:
    """The text without its accents, spaces, punctuation and invisible characters."""
    return re.sub(r"\W+", "", unicodedata.normalize("NFKD", text))


def _column(letters: str, line: str) -> int:
    """Roughly where the letters are in a very long line."""
    columns = range(0, len(line), _COMPARED)
    return next((at for at in columns if letters in _letters(line[at : at + 3 * _COMPARED])), 0)


def _reason(excerpt: str, old: str) -> str:
    reason = ""
    if names := _hard_to_see(excerpt, old):
        reason += f"The file has {names} there, and old does not. "
    if names := _hard_to_see(old, excerpt):
        reason += f"old has {names}, and the file does not. "
    if not reason and "".join(old.split()) in "".join(excerpt.split()):
        return "Only spaces or line breaks differ. "
    return reason


def _hard_to_see(text: str, other: str) -> str:
    """Names the characters that only this text has, if they could pass for others or for nothing."""
    names = [
        f"U+{ord(char):04X} {unicodedata.name(char, repr(char))}"
        for char in dict.fromkeys(text)
        if char not in other and _is_hard_to_see(char)
    ]
    return ", ".join(names[:5])


def _is_hard_to_see(char: str) -> bool:
    if char.isascii():
        return not char.isprintable() and char != "\n"
    is_ideograph = unicodedata.category(char) == "Lo"
    return not is_ideograph and unicodedata.category(char) != "Cs"
