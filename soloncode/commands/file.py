"""One command file: its description, its settings and its text, or what is wrong with it."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from typing import Any, NamedTuple

from soloncode import settings
from soloncode.commands.index import Index
from soloncode.commands.keys import FOREIGN, KEYS, MAY_BE_BLANK, PARSERS, Entry, Unreadable
from soloncode.errors import UsageError
from soloncode.text import near
from soloncode.workspace.steering import is_skill

MAX_BYTES = 1 << 20


class CommandFile(NamedTuple):
    path: str
    description: str
    argument_hint: str | None
    cli_only: bool
    settings: dict[str, Any]  # parsed, by field name
    body: str
    body_line: int = 1
    entries: tuple[Entry, ...] = ()
    problems: tuple[tuple[int, str], ...] = ()  # line and message; a file that has any cannot be run
    argument_names: tuple[str, ...] = ()

    @property
    def error(self) -> str | None:
        return "{}:{}: {}".format(self.path, *self.problems[0]) if self.problems else None

    def entry(self, name: str) -> Entry | None:
        return next((entry for entry in self.entries if settings.field(entry.key) == name), None)

    def line_at(self, offset: int) -> int:
        return self.body_line + self.body.count("\n", 0, offset)

    def schema_path(self, root: str) -> str:
        """Where the file that `json-schema` names is: beside this one, else from the project's root."""
        name = self.settings["json_schema"]
        for folder in (os.path.dirname(self.path), root):
            if os.path.isfile(path := os.path.join(folder, name)):
                return path
        raise UsageError(f"json-schema names {name}, which is not beside {self.path} or in the project")

    def misspelt(self) -> Iterator[tuple[int, str]]:
        for key, line, _ in self.entries:
            name = settings.field(key)
            if name not in KEYS | FOREIGN and (guess := near(name, KEYS)):
                yield line, f"unknown key {key} is ignored; did you mean {settings.spelled(guess[0])}?"


def load(path: str) -> CommandFile:
    file = examine(path)
    if file.error:
        raise UsageError(file.error)
    return file


def broken(path: str, line: int, message: str) -> CommandFile:
    return CommandFile(path, "", None, False, {}, "", problems=((line, message),))


def examine(path: str, remember: bool = False) -> CommandFile:
    """Never raises, since one broken file must not affect a list of them.

    With `remember`, the parsed header is kept for the next run.
    """
    try:
        text = _read(path).rstrip().lstrip("\ufeff\u200b")
        if path.lower().endswith(".toml"):
            from soloncode.commands import toml_file

            entries, body, body_line = toml_file.split(text)
        else:
            entries, body = _split(text, path if remember else None)
            body_line = text.count("\n", 0, len(text) - len(body)) + 1
            _refuse_stray_header(body, body_line)
    except Unreadable as error:
        return broken(path, error.line, str(error))
    values, problems = {}, []
    for key, line, value in entries:
        name = settings.field(key)
        is_left_blank = value in ("", None) and name in MAY_BE_BLANK
        if name in KEYS and not is_left_blank:
            try:
                values[name] = PARSERS[name](value)
            except ValueError as error:
                problems.append((line, f"{key} {error}"))
    if is_skill(path) and not values.get("review"):
        values.pop("paths", None)  # in a skill, this only says when a model may pick it unasked
    comment = re.match(r"\s*<!--(.*?)-->", text, re.DOTALL)
    names = values.pop("arguments", ())
    return CommandFile(
        path,
        description=values.pop("description", None) or _summary(comment[1] if comment else body, body),
        argument_hint=values.pop("argument_hint", " ".join(f"[{name}]" for name in names) or None),
        cli_only=values.pop("cli_only", False),
        settings=values,
        body=body,
        body_line=body_line,
        entries=entries,
        problems=tuple(problems),
        argument_names=names,
    )


def _read(path: str) -> str:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # opening a FIFO would wait for ever
            raise Unreadable(1, "not a regular file (a FIFO, socket or device); remove or rename it")
        if status.st_size > MAX_BYTES:
            raise Unreadable(1, "over 1 MiB, the limit for a command file; move the bulk to another file")
        with open(path, "rb") as file:
            text = file.read(MAX_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(line, "not UTF-8 (UTF-16 or a legacy code page?); save it as UTF-8") from None
    except OSError as error:
        causes = {errno.ELOOP: "a symlink loop; remove the link", errno.ENOENT: "no such file or link target"}
        raise Unreadable(1, causes.get(error.errno or 0, f"cannot be read: {error.strerror}")) from None
    if "\0" in text:
        raise Unreadable(1, "not UTF-8 text (it holds NUL bytes, as UTF-16 does); save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _split(text: str, remember_as: str | None) -> tuple[tuple[Entry, ...], str]:
    """The header's entries and the body. Comments, such as a licence, may come before the header."""
    comments = re.match(r"(?:\s*<!--.*?-->)+", text, re.DOTALL) if "<!--" in text else None
    rest = text[comments.end() if comments else 0 :].lstrip()

    def parse() -> tuple[list[tuple[Any, ...]], int]:
        from soloncode.commands import header

        entries, body = header.parse(rest, first_line=text.count("\n", 0, len(text) - len(rest)) + 1)
        return [tuple(entry) for entry in entries], len(rest) - len(body)

    entries: list[tuple[Any, ...]]
    if not re.match(r"---|[\w-]+:.*(?:\n.+)*?\n---", rest):
        entries, length = [], 0
    elif remember_as:
        index = Index("header", remember_as)
        entries, length = index.get(remember_as, parse)
        index.save()
    else:
        entries, length = parse()
    return tuple(map(Entry._make, entries)), rest[length:] if length else text.lstrip()


def _refuse_stray_header(body: str, line: int) -> None:
    """As text, its restrictions would be dropped. Further down, or in a fence, it is an example."""
    top = body[:4000].partition("```")[0]
    if "\n---" not in top and "\n+++" not in top:
        return
    if stray := re.match(r"((?:.*\n){0,5}?)(?:---|\+\+\+).*\n((?:.+\n)+?)(?:---|\+\+\+)", top):
        for key in re.findall(r"(?m)^([a-z][\w-]*) *[:=]", stray[2]):
            if settings.field(key) in KEYS - {"description", "argument_hint", "arguments"}:
                why = f"{key} would be ignored; put one header at the very top, between two lines of ---"
                raise Unreadable(line + stray[1].count("\n"), why)


def _summary(*texts: str) -> str:
    """The first line that says something, without a heading's marks."""
    for text in texts:
        for line in re.finditer(r".+", re.sub(r"\A\s*<!--(.*?)-->", r"\1\n", text, flags=re.DOTALL)):
            if re.search(r"\w", line[0]):
                return re.sub(r"^#{1,6}\s+|\s+#+$", "", line[0].strip()[:300])
    return ""
