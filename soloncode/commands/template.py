"""Cuts a command's text into plain text, placeholders, inline shell commands and mentions of files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

ALL = 0  # the position of $ARGUMENTS

_PLACEHOLDER = r"""
    (?P<escape>\\)?\$(?:
        ARGUMENTS(?:\[(?P<index>[0-8])\])?
      | (?P<digit>[1-9])(?![0-9A-Za-z]|[.,][0-9]|/(?:hr|hour|day|week|mo|month|yr|year)(?![\w/]|\.\w))
      | \{(?:ARGUMENTS|(?P<braced>[1-9]))(?::(?P<operator>[-?])(?P<word>(?:[^{}\n]|\{[^{}\n]*+\})*+))?\}
    )"""
_PROSE = r"""
    (?<!\S)!`(?P<command>(?:[^`\n]|\n(?![ \t]*\n))++)`
  | (?<![`\\])(?P<ticks>`{1,8})(?!`).+?(?<!`)(?P=ticks)(?!`)
  | (?<![0-9A-Za-z_.@/\\}+=-])@(?P<path>[\w.~/][\w./~+@()\[\]-]{0,1000}+)(?![$\w])
  | """
_FENCE = r"(?m)^([ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]++)?)(`{3,}+(?!.*`)|~{3,}+)(.*)"


class Placeholder(NamedTuple):
    text: str  # as written
    position: int
    operator: str | None = None  # "-" for a default, "?" for a required one
    word: str = ""  # the default, or the reason


class Inline(NamedTuple):
    text: str
    command: str


class Mention(NamedTuple):
    text: str

    @property
    def path(self) -> str:
        return self.text[1:]


Part = str | Placeholder | Inline | Mention


def parts(body: str) -> list[tuple[int, Part]]:
    """Each part, with its offset in the body."""
    if not any(mark in body for mark in ("$", "!`", "@")):
        return [(0, body)]
    # Most files need only placeholders, and the patterns for the rest take time to compile.
    rich = "!`" in body or "@" in body
    scanned = [
        (fenced, list(_scan(body, start, end, prose=rich and not fenced)))
        for start, end, fenced in regions(body)
    ]
    outside = [part for fenced, found in scanned if not fenced for _, part in found]
    if any(used.position != ALL for part in outside for used in placeholders(part)):
        return [item for _, found in scanned for item in found]
    # With no positional in the prose, a `$1` in a code block belongs to the script there.
    return [
        item
        for (start, end, _), (fenced, found) in zip(regions(body), scanned, strict=True)
        for item in (_scan(body, start, end, positionals=False) if fenced else found)
    ]


def placeholders(part: Part) -> Iterator[Placeholder]:
    """The arguments that a part takes. In inline shell, these are the ones that the shell expands."""
    if isinstance(part, Placeholder):
        yield part
    elif isinstance(part, Inline):
        yield from _expansions(part.command)


def regions(body: str) -> Iterator[tuple[int, int, bool]]:
    """Start, end, and whether it is a fenced code block."""
    start, opening = 0, None
    for fence in re.finditer(_FENCE, body) if "```" in body or "~~~" in body else ():
        if not opening:
            yield start, fence.start(), False
            start, opening = fence.start(), fence
        elif fence[2].startswith(opening[2]) and not fence[3].strip() and len(fence[1]) < len(opening[1]) + 4:
            yield start, fence.end(), True
            start, opening = fence.end(), None
    yield start, len(body), opening is not None


def _scan(
    body: str, start: int, end: int, prose: bool = False, positionals: bool = True
) -> Iterator[tuple[int, Part]]:
    pattern = re.compile((_PROSE if prose else "") + _PLACEHOLDER, re.VERBOSE)
    for match in pattern.finditer(body, start, end):
        if not positionals and (match["digit"] or match["braced"]):
            continue
        yield start, body[start : match.start()]
        at, start = match.span()
        if prose and match["ticks"]:
            yield from _scan(body, at, start)
        elif prose and match["command"]:
            yield at, Inline(match[0], match["command"])
        elif prose and match["path"]:
            text = match[0].rstrip(".)]") if match["path"].strip(".") else match[0]
            start = at + len(text)
            yield at, Mention(text)
        elif match["escape"]:
            yield at, match[0][1:]
        else:
            index = match["index"]  # $ARGUMENTS[0] is the first
            position = int(index) + 1 if index else int(match["digit"] or match["braced"] or ALL)
            yield at, Placeholder(match[0], position, match["operator"], match["word"] or "")
    yield start, body[start:end]


def _expansions(command: str) -> Iterator[Placeholder]:
    """Skips single quotes: the `$1` in `awk '{print $1}'` is awk's."""
    token = r"""\\.|\$\(|["'()]|\$(\{)?([1-9@*]|ARGUMENTS\b)(?(1)(?::([-?])([^{}$]*+)(?=\}))?)"""
    open_ = [""]
    for match in re.finditer(token, command):
        text, inside = match[0], open_[-1]
        if text == {"(": ")"}.get(inside, inside):
            open_.pop()
        elif inside == "'":
            if text == "\\'":  # a backslash escapes nothing here
                open_.pop()
        elif match[2]:
            yield Placeholder(text, int(match[2]) if match[2].isdigit() else ALL, match[3], match[4] or "")
        elif text == "$(" or (text in "\"'(" and inside != '"'):
            open_.append(text[-1])
