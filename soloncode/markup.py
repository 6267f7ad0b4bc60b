"""Finds code and `@path` mentions in Markdown, for commands and instruction files alike."""

import re
from collections.abc import Iterator
from typing import NamedTuple

CODE_SPAN = r"(?<![`\\])(?P<ticks>`{1,8})(?!`).+?(?<!`)(?P=ticks)(?!`)"
MENTION = (
    r"(?<![0-9A-Za-z_.@/\\}+=-])@(?P<path>(?:[\w.~/]|\$\{CLAUDE_\w+\}/)[\w./~+@()\[\]-]{0,1000}+)(?![$\w])"
)
_FENCE = r"(?m)^(?P<margin>[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]++)?)(?P<mark>`{3,}+(?!.*`)|~{3,}+)(?P<info>.*)"


class Region(NamedTuple):
    start: int
    end: int
    opening: re.Match[str] | None = None  # the first line, if this is a fenced code block
    closing: re.Match[str] | None = None


def regions(text: str) -> Iterator[Region]:
    """Cuts a text into prose and fenced code blocks."""
    start, opening = 0, None
    has_fences = "```" in text or "~~~" in text  # the pattern takes time to compile
    for fence in re.finditer(_FENCE, text) if has_fences else ():
        if not opening:
            yield Region(start, fence.start())
            start, opening = fence.start(), fence
        elif _closes(fence, opening):
            yield Region(start, fence.end(), opening, fence)
            start, opening = fence.end(), None
    yield Region(start, len(text), opening)


def _closes(fence: re.Match[str], opening: re.Match[str]) -> bool:
    is_indented_code = len(fence["margin"]) >= len(opening["margin"]) + 4
    return fence["mark"].startswith(opening["mark"]) and not fence["info"].strip() and not is_indented_code


def mentioned_path(mention: re.Match[str]) -> str:
    """The path, without the punctuation of the sentence around it."""
    path = mention["path"]
    return path.rstrip(".)]") if path.strip(".") else path


def mentions(text: str) -> Iterator[tuple[int, str]]:
    """The offset and path of each `@path` outside code."""
    if "@" not in text:
        return
    pattern = re.compile(f"{CODE_SPAN}|{MENTION}")
    for region in regions(text):
        if not region.opening:
            for match in pattern.finditer(text, region.start, region.end):
                if match["path"]:
                    yield match.start(), mentioned_path(match)
