"""Keeps text from users, models and tools as text, on a terminal and inside a prompt."""

import re
from collections.abc import Iterable

# CSI sequences, terminated strings (titles, links, clipboard), then any other escape.
_ESCAPES = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b(?:[ -/]*[0-~])?"
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def without_escapes(text: str) -> str:
    return re.sub(_ESCAPES, "", text) if "\x1b" in text or "\x9b" in text else text


def plain(text: str) -> str:
    """Without escape sequences and control characters, other than newline and tab."""
    return text if text.isprintable() else re.sub(_CONTROLS, "", without_escapes(text))


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(plain(text).split())
    return line if width is None or len(line) <= width else line[: max(width - 1, 0)] + "…"


def block(tag: str, text: str, **attributes: str) -> str:
    """Delimits text with a tag that the text itself cannot close."""
    if f"</{tag}" in text:
        taken = set(re.findall(rf"</{re.escape(tag)}-(\d+)", text))
        tag += next(f"-{n}" for n in range(len(taken) + 1) if str(n) not in taken)
    escape = {ord('"'): "&quot;", ord(">"): "&gt;", ord("\n"): " "}
    labels = "".join(f' {key}="{value.translate(escape)}"' for key, value in attributes.items())
    ending = "" if text.endswith("\n") else "\n"
    return f"<{tag}{labels}>\n{text}{ending}</{tag}>"


def near(word: str, names: Iterable[str], likeness: float = 0.75) -> list[str]:
    """The names that `word` is probably a slip for, the best first."""
    from difflib import get_close_matches

    by_lower = {name.lower(): name for name in names}
    return [by_lower[match] for match in get_close_matches(word.lower(), by_lower, cutoff=likeness)]


def alternatives(glob: str) -> list[str]:
    """The patterns that `*.{js,ts}` stands for, since neither git nor Python reads braces."""
    head, _, rest = glob.partition("{")
    choices, closed, tail = rest.partition("}")
    if not closed:
        return [glob]
    return [head + choice + ending for choice in choices.split(",") for ending in alternatives(tail)]
