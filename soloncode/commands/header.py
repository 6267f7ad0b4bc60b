"""Frontmatter as people type it, which is rarely strict YAML.

The header is cut into its top-level entries, and each is read alone. Keys that are not ours are never
parsed, and free text is taken as typed. Whatever might hide a restriction is an error with its line.
"""

import json
import re
from typing import Any, NamedTuple

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

from soloncode.commands.keys import FOREIGN, KEYS, LOOSE, Entry, Unreadable
from soloncode.settings import field

MAX_VALUE = 64 * 1024
_FREE_TEXT = {"description", "argument_hint", "fail_if", "verify"}
_PATTERNS = {"paths", "globs", "protect"}
_RULE_KEYS = {"paths", "globs", "severity", "severity_default"}
_KEY = re.compile(r"""\s*["']?(\w[\w.-]*)["']?\s*[:：]\s*(.*)""")
_BLOCK_SCALAR = r"[|>][-+\d]{0,2}(\s+#.*)?"


class _Lines(NamedTuple):
    """One entry before it is read. A line that belongs to no key has none."""

    key: str
    number: int
    first: str  # what follows the colon
    more: list[str]


class _TextLoader(yaml.BaseLoader):
    """Every scalar is a string, so `no` and `4.10` stay as typed."""

    def construct_scalar(self, node: Any) -> Any:
        # YAML leaves an escaped emoji, "\ud83d\ude00", as two halves that cannot be printed.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class _SchemaLoader(_TextLoader):
    """A schema needs numbers and booleans: JSON's, and no others."""

    def construct_scalar(self, node: Any) -> Any:
        text = super().construct_scalar(node)
        literal = not node.style and re.fullmatch(r"true|false|null|-?\d+(\.\d+)?(e[-+]?\d+)?", text.lower())
        return json.loads(text.lower()) if literal else text


class _Handler(YAMLHandler):
    def __init__(self, first_line: int) -> None:
        super().__init__()
        self.line = first_line  # of the header's first line, once it is split off

    def split(self, text: str) -> tuple[str, str]:
        """ValueError tells frontmatter that the whole text is the body."""
        lines = text.split("\n")
        opened = _is_rule(lines[0])
        lines = lines[opened:]
        margin = _margin(lines)
        end = next((i for i, line in enumerate(lines) if _is_rule(line) and _indent(line) <= margin), None)
        self.line += opened
        header = "\n".join(lines[:end])
        if end is None:
            paragraph = re.split(r"\n\s*\n", header.strip("\n"), maxsplit=1)[0]
            if opened and any(field(entry.key) in KEYS for entry in self._entries(paragraph)):
                raise Unreadable(self.line - 1, "this header is never closed; end it with a line of ---")
            raise ValueError
        if not _is_header(header, self._entries(header), opened):
            raise ValueError
        return header, "\n".join(lines[end + 1 :])

    def load(self, fm: str, **kwargs: object) -> dict[str, Entry]:
        anchors = set(re.findall(r"(?<![\w>&])&([\w-]+)", fm))
        for alias in re.finditer(r"\*([\w-]+)", fm):
            if alias[1] in anchors:
                line = self.line + fm.count("\n", 0, alias.start())
                raise Unreadable(line, f"YAML aliases ({alias[0]}) are not supported; write the value out")
        found: dict[str, Entry] = {}
        for entry in self._entries(fm):
            name = field(entry.key)
            if not name:
                raise Unreadable(
                    entry.number, "expected `key: value` in the header; indent a continued value, or add ---"
                )
            if name in KEYS and name in found:
                raise Unreadable(entry.number, f"{entry.key} is set on line {found[name].line} too; keep one")
            _refuse_buried_keys(entry)
            is_read = name in KEYS or name in LOOSE or name in _RULE_KEYS
            found[name] = Entry(entry.key, entry.number, self._value(entry) if is_read else entry.first)
        return found

    def _entries(self, header: str) -> list[_Lines]:
        lines = header.replace("\xa0", " ").split("\n")  # as pasted from a web page
        margin = _margin(lines)
        entries: list[_Lines] = []
        in_example = False  # a subagent's description often holds dialogues, with no indent
        for number, line in enumerate(lines, self.line):
            depth, text = max(_indent(line) - margin, 0), line.strip()
            continues_a_value = depth or not _speaks(text) or re.match(r"-\s|[\]}]", text)
            in_example = in_example or text.startswith("<example>")
            if entries and (continues_a_value or in_example):
                entries[-1].more.append(" " * depth + text)
            elif match := _KEY.match(text):
                entries.append(_Lines(match[1], number, match[2], []))
            elif _speaks(text):
                entries.append(_Lines("", number, text, []))
            in_example = in_example and "</example>" not in text
        return entries

    def _value(self, entry: _Lines) -> Any:
        name = field(entry.key)
        # To the shell, a comment before the check would swallow it, and pass.
        first = "" if name == "verify" and entry.first.startswith("#") else entry.first
        lines = [first, *(line.strip() for line in entry.more if _speaks(line))]
        typed = " ".join(lines).strip()
        quoted = typed.startswith(("'", '"'))
        block = re.fullmatch(_BLOCK_SCALAR, entry.first)
        listed = not first and typed.startswith("- ")
        is_meant_as_yaml = quoted or block or (listed and name == "verify")
        if name in _FREE_TEXT and not is_meant_as_yaml:
            if name == "verify" and any(" #" in line for line in lines[:-1]):
                raise Unreadable(entry.number, "a # comment would hide the rest of verify; write `verify: |`")
            return typed
        if len(typed) > MAX_VALUE:
            raise Unreadable(entry.number, f"{entry.key} is over 64 KiB; shorten it, or move it to a file")
        if name in _PATTERNS and not block:
            return _patterns(lines, entry)
        source = "\n".join([entry.first, *entry.more])
        loader = _SchemaLoader if name == "json_schema" else _TextLoader
        forms = [source]
        if quoted and name.endswith("tools"):  # `"Read", "Write"` is a list without its brackets
            forms.append(f"[{source}\n]")
        for form in forms:
            try:
                return super().load(f"key: {form}", Loader=loader)["key"]
            except (yaml.YAMLError, RecursionError, ValueError) as error:
                problem = getattr(error, "problem", None) or "not valid YAML"
        plain = not (block or listed or quoted or name == "json_schema" or typed.startswith(("[", "{")))
        if plain or name in LOOSE or (quoted and name in _FREE_TEXT):
            return typed
        raise Unreadable(entry.number, f"{entry.key} cannot be read ({problem}); check quotes and brackets")


def parse(text: str, first_line: int) -> tuple[tuple[Entry, ...], str]:
    """The header's entries and the body. Without a header, the body is the whole text."""
    found, body = frontmatter.parse(text, handler=_Handler(first_line))
    return tuple(entry for entry in found.values() if isinstance(entry, Entry)), body


def parse_rule(text: str) -> tuple[dict[str, Any], str]:
    """A review rule's `paths`, `globs`, `severity` and `severity_default`, and its text."""
    entries, body = parse(text.lstrip(), first_line=1)
    return {field(key): value for key, _, value in entries if field(key) in _RULE_KEYS}, body


def _patterns(lines: list[str], entry: _Lines) -> list[str]:
    """Patterns in a list or between commas. YAML would take `*.py` for an alias, and `{a,b}/*` for a map."""
    text = ", ".join(re.sub(r"^-\s|(?<!\S)#.*", "", line).strip() for line in lines).strip(", ")
    if text.count("[") != text.count("]"):
        raise Unreadable(entry.number, f"{entry.key} cannot be read; check its brackets")
    if entry.first.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    items = re.findall(r"""\s*("[^"]*"|'[^']*'|(?:\{[^{}]*\}|[^,])+)""", text)
    return [pattern for item in items if (pattern := item.strip().strip("\"'"))]


def _is_header(header: str, entries: list[_Lines], opened: bool) -> bool:
    """Otherwise the dashes are Markdown's rules, and what lies between them is part of the prompt."""
    keys = [entry.key for entry in entries]
    ours = any(field(key) in KEYS for key in keys)
    if not opened:
        return ours and all(keys)
    if not keys:
        return not header.strip()
    if keys[0] and ours:
        return True
    if all(keys):
        return any(key[0].islower() or field(key) in FOREIGN for key in keys)
    # Prose, unless one of our keys is set in it: `read-only = true` must be refused, not sent as text.
    settings = r"""(?m)(?:^|[{,])[ \t]*["']?([a-z]+[_-][a-z_-]+|[a-z]+(?=["']?[ \t]*[:=]))"""
    return any(field(word) in KEYS for word in re.findall(settings, header))


def _refuse_buried_keys(entry: _Lines) -> None:
    name = field(entry.key)
    may_hold_keys = name not in KEYS or name == "arguments"
    nests = may_hold_keys and entry.first[:1] in "[{#"
    if nests or name == "json_schema" or re.fullmatch(_BLOCK_SCALAR, entry.first):
        return
    for number, line in enumerate(entry.more, entry.number + 1):
        if (match := _KEY.match(line)) and field(match[1]) in KEYS:
            raise Unreadable(number, f"{match[1]} is indented under {entry.key}; line it up with the others")


def _is_rule(line: str) -> bool:
    return len(line.strip()) >= 3 and not line.strip().strip("-")


def _speaks(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _margin(lines: list[str]) -> int:
    return next((_indent(line) for line in lines if _speaks(line)), 0)


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
