"""Makes text from a model or a pull request inert in Markdown and in a job's log.

A backslash does not stop a mention, a reference or a bare link: both services look for those after they
have rendered the Markdown. They leave code alone, so whatever is not an ordinary word is set as code.
"""

import re

from soloncode.text import one_line, plain

_SPAN_OR_WORD = re.compile(r"(?<!`)(`{1,3})(?!`)(?P<span>.{1,500}?)(?<!`)\1(?!`)|(?P<word>[^ `]+|`+)")
_LETTER = r"[A-Za-z0-9\x80-\U0010ffff]"  # all of Markdown's syntax is ASCII
_ORDINARY = re.compile(rf"{_LETTER}*(?:[-'/,]{_LETTER}+|\.[0-9]+)*|e\.g|i\.e|[-+=/]")
_LINKED = re.compile(r"(?i:GH-[0-9]|www)|[A-Z]{2}-[0-9]")  # ordinary to look at: GH-12, JIRA-34
_OPENING, _CLOSING = "(\"'“‘", ")\"'”’.,:;?!…"


def code(text: str, width: int = 300) -> str:
    """A code span, on one line."""
    line = one_line(text, width) or " "
    ticks = _fence(line, 1)
    if "`" in line:
        line = f" {line} "
    return ticks + line + ticks


def prose(text: str, width: int) -> str:
    """One line that reads as the text does. It must not start a line of the page, where `/` is a command."""
    line = _SPAN_OR_WORD.sub(_inert_piece, one_line(text, width))
    return line.replace("\0\0", " ").replace("\0", "")  # two spans that touch would run together


def _inert_piece(piece: re.Match[str]) -> str:
    """A span is marked at both ends with NUL, which no text from `one_line` holds."""
    if piece["span"]:
        return f"\0{code(piece['span'], len(piece['span']))}\0"
    word = piece["word"]
    core = word.lstrip(_OPENING).rstrip(_CLOSING)
    if _ORDINARY.fullmatch(core) and not _LINKED.search(core):
        return word
    # A bracket belongs to the code that opened it: `run()`, not `run(`).
    before, _, after = word.partition(core)
    while after.startswith(")") and core.count("(") > core.count(")"):
        core, after = core + ")", after[1:]
    return f"{before}\0{code(core, len(core))}\0{after}"


def fenced(text: str, language: str) -> str:
    """A code block that the text cannot close."""
    text = plain(text)
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def quoted(text: str) -> str:
    """A code block inside a quotation, so that no line starts as a quick action or a workflow command."""
    return "> " + fenced(text, "text").replace("\n", "\n> ")


def for_log(text: str, bracket: str = "\N{ZERO WIDTH SPACE}[") -> str:
    """GitHub's runner obeys `##[` anywhere in a line, even in code, as Azure's does `##vso[`."""
    return re.sub(r"(##[A-Za-z]*)\[", lambda opening: opening[1] + bracket, text)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
