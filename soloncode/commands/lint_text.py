"""Finds what in a command's text does not mean here what its author may think."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator

from soloncode.commands.binding import why_unset
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.inline_shell import references
from soloncode.commands.mentioned import is_in_reach, places
from soloncode.commands.parts import ALL, Inline, Mention, Placed, Syntax
from soloncode.commands.render import filled
from soloncode.commands.template import parts, placeholders
from soloncode.markup import regions
from soloncode.workspace.project import Project

Remark = tuple[int, str]  # a place, and what is wrong there

_IN_PROSE = {
    r"(?<!\\)\$0(?!\w|[.,]\d)": "$0 stays as written; the first argument is $1",
    r"(?<![\w`])@\$(?:[1-9]|ARGUMENTS)": "@ before an argument inserts no file; the model gets the name",
    r"\{\{args\}\}": "{{args}} counts only in a .toml file; write $ARGUMENTS",
}
_IN_CODE = {r"(?<!\S)!`[^`\n]+`": "inline shell is not run inside a code block; move it out, or use ```!"}
_IN_PLAIN = {r"(?<!\S)(?:!`|```!|\$[1-9]\b)": "a Cursor command is plain Markdown, so this stays as written"}
_IN_TOML = {r"\$ARGUMENTS(?![^{}]*\})": "$ARGUMENTS stays as written in a .toml file; write {{args}}"}
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".mp3", ".mp4", ".wav")


def text_warnings(command: MarkdownCommand, project: Project) -> Iterator[Remark]:
    """Each message once, with its first line."""
    file = command.file
    found = parts(file.body, command.syntax)
    first: dict[str, int] = {}
    for offset, message in (
        *_shell(found, command.syntax),
        *_mentions(found, command, project),
        *_gaps(found, command.syntax),
        *_variables(command, project),
        *_foreign_syntax(file.body, command.syntax),
    ):
        first.setdefault(message, offset)
    line_ends = [match.start() for match in re.finditer("\n", file.body)] if first else []
    for message, offset in first.items():
        yield file.body_line + bisect_left(line_ends, offset), message


def _shell(found: list[Placed], syntax: Syntax) -> Iterator[Remark]:
    names = ("args",) if syntax.dialect == "toml" else ("ARGUMENTS", *syntax.argument_names)
    for offset, part in found:
        if not isinstance(part, Inline):
            continue
        for token, quote in references(part.command):
            if quote == "'" and re.split(r"[\[:]", token[0])[0].strip("${}") in names:
                yield offset, f"the shell does not expand {token[0]} in single quotes; use double quotes"
        if any(placeholders(part)) and re.search(r"\beval\b|sh\s+-\w*c\b", part.command):
            yield offset, "eval or sh -c may execute an argument; pass it as a word of its own"


def _mentions(found: list[Placed], command: MarkdownCommand, project: Project) -> Iterator[Remark]:
    for offset, part in found:
        if isinstance(part, Mention) and (why := _why_not_inserted(part, command, project)):
            yield offset, f"{part.text} {why}, so it stays as written"


def _why_not_inserted(mention: Mention, command: MarkdownCommand, project: Project) -> str | None:
    path = filled(mention.path, command.folder_variables(project).get)
    real = [os.path.realpath(place) for place in places(path, command, project) if "\0" not in place]
    in_reach = [place for place in real if is_in_reach(place, command, project)]
    if any(map(os.path.isfile, in_reach)):
        return "is not text" if path.lower().endswith(_NOT_TEXT) else None
    if any(map(os.path.isdir, in_reach)):
        return None if mention.takes_folder else "is a folder"
    if not in_reach or path.startswith("~"):
        return "is outside the project"
    may_be_a_person = "." not in path and "/" not in path and not mention.takes_folder  # or an annotation
    return None if may_be_a_person else "does not exist"


def _gaps(found: list[Placed], syntax: Syntax) -> Iterator[Remark]:
    first_use: dict[int, int] = {}
    for offset, part in found:
        for used in placeholders(part):
            first_use.setdefault(used.position, offset)
    last, unnamed = max(first_use, default=ALL), len(syntax.argument_names) + 1
    if gaps := [f"${position}" for position in range(unnamed, min(last, 10)) if position not in first_use]:
        yield first_use[last], f"${last} is used, but not {', '.join(gaps)}; they count from $1"


def _variables(command: MarkdownCommand, project: Project) -> Iterator[Remark]:
    known = command.folder_variables(project)
    for match in re.finditer(r"(?<!\\)\$\{((?:CLAUDE_|user_config\.)\w+|extensionPath)\}", command.file.body):
        if match[1] not in known:
            yield match.start(), f"it uses {why_unset(match[1])}"


def _foreign_syntax(body: str, syntax: Syntax) -> Iterator[Remark]:
    for start, end, opening, closing in regions(body):
        patterns = {"plain": _IN_PLAIN, "toml": _IN_TOML}.get(syntax.dialect)
        if patterns is None:
            patterns = _IN_CODE if opening else _IN_PROSE
            info = opening["info"].strip() if opening else ""
            if info.startswith("!") and not (info == "!" and closing):
                yield start, "this block is not run; open it with ```! alone on its line, and close it"
        for pattern, message in patterns.items():
            if match := re.compile(pattern).search(body, start, end):
                yield match.start(), message
