"""Cuts a command's text into plain text, placeholders, variables, inline shell and mentions of files."""

import re
from collections.abc import Iterator

from soloncode.commands import inline_shell
from soloncode.commands.parts import ALL, USUAL, Inline, Mention, Part, Placed, Placeholder, Syntax, Variable
from soloncode.markup import CODE_SPAN, MENTION, Region, mentioned_path, regions

_DOLLAR = r"""
    (?P<escape>\\)?(?:
        \$ARGUMENTS(?:\[(?P<index>\d{1,3})\])?
      | \$(?P<digit>[1-9])(?![0-9A-Za-z]|[.,][0-9]|/(?:hr|hour|day|week|mo|month|yr|year)(?![\w/]|\.\w))
      | \$(?P<name>@NAMES@)(?![0-9A-Za-z_])
      | \$\{(?:ARGUMENTS|(?P<braced_digit>[1-9])|(?P<braced_name>@NAMES@))
            (?::(?P<operator>[-?])(?P<word>(?:[^{}\n]|\{[^{}\n]*+\})*+))?\}
      | @VARIABLE@
    )""".replace("@VARIABLE@", inline_shell.VARIABLE)
_INLINE = r"(?<!\S)!`(?P<command>(?:[^`\n]|\n(?![ \t]*\n))++)`"
_NOTHING = "(?!)"


def parts(body: str, syntax: Syntax = USUAL) -> list[Placed]:
    if syntax.dialect == "toml":
        from soloncode.commands.toml_file import prompt_parts

        return list(prompt_parts(body))
    if not any(mark in body for mark in ("$", "`!", "!`", "@")):
        return [(0, body)]
    is_plain = syntax.dialect == "plain"
    scanner = _Scanner(body, syntax)
    scanned = {region: list(scanner.scan_region(region, not is_plain)) for region in regions(body)}
    prose = [part for region, found in scanned.items() if not region.opening for _, part in found]
    if not any(_is_positional(used) for part in prose for used in placeholders(part)):
        # With no positional in the prose, a `$1` in a code block belongs to the script there.
        for region in scanned:
            if region.opening:
                scanned[region] = list(scanner.scan_region(region, positionals=False))
    return [placed for found in scanned.values() for placed in found]


def placeholders(part: Part) -> Iterator[Placeholder]:
    """The arguments that a part takes."""
    if isinstance(part, Placeholder):
        yield part
    elif isinstance(part, Inline):
        yield from inline_shell.arguments_used(part.command)


def dollar_parts(text: str, syntax: Syntax) -> list[Placed]:
    """The parts of a header's value, in which only placeholders and variables count."""
    return list(_Scanner(text, syntax).scan(0, len(text), is_prose=False, positionals=True))


def _is_positional(used: Placeholder) -> bool:
    return used.position != ALL and not used.is_named


class _Scanner:
    def __init__(self, body: str, syntax: Syntax) -> None:
        self._body, self._syntax = body, syntax
        self._has_shell = syntax.dialect != "plain"
        names = sorted(map(re.escape, syntax.argument_names), key=len, reverse=True)
        self._in_code = _DOLLAR.replace("@NAMES@", "|".join(names) or _NOTHING)
        self._in_prose = self._in_code
        if "!`" in body or "@" in body:  # most files have neither, and patterns take time to compile
            self._in_prose = f"{_INLINE} | {CODE_SPAN} | {MENTION} | {self._in_code}"

    def scan_region(self, region: Region, positionals: bool) -> Iterator[Placed]:
        start, end, opening, closing = region
        if opening and closing and opening["info"].strip() == "!" and self._has_shell:
            margin = len(opening["margin"])
            lines = self._body[opening.end() + 1 : closing.start()].removesuffix("\n").split("\n")
            script = "\n".join(line[:margin].lstrip(" \t>") + line[margin:] for line in lines)
            yield start, opening["margin"]
            yield start, self._inline(self._body[start + margin : end], script)
        else:
            yield from self.scan(start, end, not opening, positionals)

    def scan(self, start: int, end: int, is_prose: bool, positionals: bool) -> Iterator[Placed]:
        pattern = re.compile(self._in_prose if is_prose else self._in_code, re.VERBOSE)
        for match in pattern.finditer(self._body, start, end):
            found = match.groupdict()
            if not positionals and (found["digit"] or found["braced_digit"]):
                continue
            yield start, self._body[start : match.start()]
            at, start = match.span()
            if found.get("command") and self._has_shell:
                yield at, self._inline(match[0], match["command"])
            elif found.get("command") or found.get("ticks"):
                yield from self.scan(at, start, False, positionals)
            elif found.get("path"):
                path = mentioned_path(match)
                start = at + len(path) + 1
                yield at, Mention(f"@{path}", path)
            else:
                yield at, self._dollar(match)
        yield start, self._body[start:end]

    def _inline(self, text: str, command: str) -> Inline:
        return Inline(text, inline_shell.translated(command, self._syntax))

    def _dollar(self, match: re.Match[str]) -> Part:
        text, operator, word = match[0], match["operator"], match["word"] or ""
        if match["variable"]:
            return Variable(text, match["variable"])
        if match["escape"]:
            return text[1:]
        if name := match["name"] or match["braced_name"]:  # one that was not given is empty
            position = self._syntax.argument_names.index(name) + 1
            return Placeholder(text, position, operator or "-", word, is_named=True)
        if match["index"]:  # $ARGUMENTS[0] is the first
            return Placeholder(text, int(match["index"]) + 1)
        return Placeholder(text, int(match["digit"] or match["braced_digit"] or ALL), operator, word)
