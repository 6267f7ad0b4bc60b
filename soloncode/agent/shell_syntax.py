"""Takes a shell command apart into the programs that it runs and the files that it redirects into."""

import re
import shlex
import sys
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from soloncode.agent.plain_syntax import is_plain, misleads_old_bash, skipped_dashes, text_of
from soloncode.errors import Denied

__all__ = ["Command", "Parts", "command_of", "literal", "parse", "parts", "text_of", "walk"]

MAX_BYTES = 128 << 10  # Linux passes no longer argument to the shell
_BASH = Language(tree_sitter_bash.language())
_MAY_BE_OLD_BASH = sys.platform == "darwin"
_NOT_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr")
_BUILT_IN = ("test_command", "declaration_command", "unset_command")
_LITERAL_WORD = r"""(?:[^'"\\$`*?\[{(\s]|\\.|'[^']*'|"(?:[^"\\$`]|\\[^$`\n]|\$(?="))*")+"""


class Command(NamedTuple):
    words: list[str]  # without their quotes, but a word that expands is as it was written
    known: int  # how many words come before the first that expands


class Parts(NamedTuple):
    commands: list[Command]
    writes: list[str]  # the targets of `>` and its kin
    reads: list[str]  # the sources of `<`


def parse(command: str) -> Node | None:
    """The syntax tree, or None for a command that is too long or that the parser cannot read.

    Its offsets count the bytes of `command.encode(errors="replace")`.
    """
    source = command.encode(errors="replace")
    if len(source) > MAX_BYTES:
        return None
    root = Parser(_BASH).parse(source).root_node
    return None if root.has_error else root


def walk(root: Node) -> Iterator[Node]:
    """The named nodes, in the order of the text."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack += reversed(node.named_children)


def literal(word: str) -> str | None:
    """The word without its quotes, or None if only the shell can tell what it becomes."""
    if not re.fullmatch(_LITERAL_WORD, word):
        return None
    return shlex.split(word)[0]


def command_of(node: Node) -> Command:
    """The words of a node of the type "command"."""
    texts = _fields(node, "name") + _fields(node, "argument") + _words_after_redirects(node)
    values = [literal(text) for text in texts]
    words = [text if value is None else value for text, value in zip(texts, values, strict=True)]
    return Command(words, known=[*values, None].index(None))


def parts(command: str, strict: bool) -> Parts:
    """Raises `Denied` for what cannot be read and, with `strict`, for syntax that could hide a command."""
    source = command.encode(errors="replace")
    if len(source) > MAX_BYTES:
        raise Denied(f"the command is over {MAX_BYTES >> 10} KB, too long to check against allowed-tools")
    root = parse(command)
    if root is None:
        raise _unclear(command)
    found = Parts([], [], [])
    for node in walk(root):
        if strict and not is_plain(node, source):
            raise _unclear(text_of(node))
        if strict and _MAY_BE_OLD_BASH and misleads_old_bash(node):
            raise Denied(
                "macOS's bash misreads this here-document inside $(...); give the text on stdin, "
                "as in `--body-file - <<'EOF'`, or in single quotes"
            )
        if node.type == "command":
            simple = command_of(node)
            if not simple.words or (strict and simple.known == 0):
                raise _unclear(text_of(node))
            found.commands.append(simple)
        elif node.type in _BUILT_IN:
            found.commands.append(Command(text_of(node).split(), known=1))
        elif node.type == "file_redirect":
            _add_redirect(node, found)
    outside_the_tree = source[: root.start_byte] + source[root.end_byte :]
    if strict and outside_the_tree.strip(b" \t\n"):
        raise _unclear(command)
    return found


def _unclear(text: str) -> Denied:
    return Denied(
        f"`{text[:80]}` cannot be checked against this task's tool list; use plain commands, "
        "or allow all of Bash and Write in allowed-tools"
    )


def _fields(node: Node, name: str) -> list[str]:
    return [text_of(child) for child in node.children_by_field_name(name)]


def _words_after_redirects(command: Node) -> list[str]:
    """The parser files the words after a redirect under that redirect."""
    outer = command
    while outer.parent and outer.parent.type != "redirected_statement" and not outer.next_sibling:
        outer = outer.parent
    statement = outer.parent
    if not statement or statement.type != "redirected_statement":
        return []
    texts = ["-"] * len(skipped_dashes(statement))
    for outer_redirect in statement.children_by_field_name("redirect"):
        for redirect in (outer_redirect, *outer_redirect.children_by_field_name("redirect")):
            destinations = _fields(redirect, "destination")
            has_target = not any(child.type in (">&-", "<&-") for child in redirect.children)
            if has_target:
                destinations = destinations[1:]
            texts += destinations + _fields(redirect, "argument")
    return texts


def _add_redirect(redirect: Node, found: Parts) -> None:
    operator = next((child.type for child in redirect.children if not child.is_named), "")
    target = redirect.child_by_field_name("destination")
    if operator in (">&-", "<&-") or not target or target.type == "process_substitution":
        return
    name = text_of(target)
    is_descriptor = operator in (">&", "<&") and re.fullmatch(r"[0-9]+|-", name)
    if is_descriptor or literal(name) in _NOT_FILES:
        return
    if ">" in operator:
        found.writes.append(name)
    else:
        found.reads.append(name)
