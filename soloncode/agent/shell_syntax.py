"""Takes a shell command apart into the programs that it runs and the files that it redirects into."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from soloncode.errors import Denied

MAX_BYTES = 128 << 10  # Linux passes no longer argument to the shell
_BASH = Language(tree_sitter_bash.language())
_HARMLESS = ("/dev/null", "/dev/stdout", "/dev/stderr")
_BUILT_IN = ("test_command", "declaration_command", "unset_command")
# Syntax that runs nothing but the commands that show in the tree. Arithmetic, for one, can run others.
_PLAIN = {
    *("program", "list", "pipeline", "subshell", "compound_statement", "negated_command", "command"),
    *("if_statement", "elif_clause", "else_clause", "while_statement", "do_group", "redirected_statement"),
    *("file_redirect", "file_descriptor", "herestring_redirect", "heredoc_start", "heredoc_end"),
    *("command_name", "concatenation", "string", "number", "process_substitution", "test_operator"),
    *("variable_name", "special_variable_name", "unary_expression", "binary_expression", "heredoc_body"),
}
# Syntax that is plain in these forms only. In others, the parser and bash may disagree on what runs.
_FORMS = {
    "word": r"""(?:[^\s`$\\'"();&|<>]|\\[^\n]|\$\Z)+""",
    "string_content": r"""(?:[^`$\\"]|\\[^\n]|\$(?![({\[\\]))*""",
    "raw_string": r"'[^']*'",
    "ansi_c_string": r"\$'(?:[^'\\]|\\[^'\\c])*'",
    "simple_expansion": r" *\$(?:\w+|[@*#?])",
    "expansion": r" *\$\{\w+(?:(?::?-|##?|%%?)[\w./*-]*)?\}",
    "command_substitution": r"""(?s) *(?:\$\((?!\().*\)|`[^`\\'"#<\n]*`)""",
    "test_command": r"\[ [^<>|&;()\[\]\n]* \]",
    "variable_assignment": r"(?s)[a-z][a-z0-9_]*=.*",  # upper-case names, such as PATH, change what runs
    "for_statement": r"(?s)for [a-z][a-z0-9_]* in .*",
}


class Parts(NamedTuple):
    commands: list[tuple[list[str], int]]  # the words, and how many come before the first that expands
    writes: list[str]


def parts(command: str, strict: bool) -> Parts:
    """With `strict`, refuses all syntax in which a command could hide."""
    source = command.encode(errors="replace")
    if len(source) > MAX_BYTES:
        raise Denied(f"the command is over {MAX_BYTES >> 10} KB, too long to check against allowed-tools")
    root = Parser(_BASH).parse(source).root_node
    if root.has_error:
        raise _unclear(command)
    found = Parts([], [])
    for node in _walk(root):
        if strict and not _is_plain(node, source):
            raise _unclear(_text(node))
        if node.type == "command":
            found.commands.append(_words(node, strict))
        elif node.type in _BUILT_IN:
            found.commands.append((_text(node).split(), 1))
        elif node.type == "file_redirect":
            found.writes.extend(_written(node))
    if strict and not re.fullmatch(rb"[ \t\n]*", source[: root.start_byte] + source[root.end_byte :]):
        raise _unclear(command)
    return found


def _unclear(text: str) -> Denied:
    return Denied(
        f"`{text[:80]}` cannot be checked against this task's tool list; use plain commands, "
        "or allow all of Bash and Write in allowed-tools"
    )


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _fields(node: Node, name: str) -> list[str]:
    return [_text(child) for child in node.children_by_field_name(name)]


def _gaps(node: Node) -> list[bytes]:
    """The text around a node's children, which the parser skipped."""
    ends = [node.start_byte, *(child.end_byte for child in node.children)]
    starts = [*(child.start_byte for child in node.children), node.end_byte]
    text, base = node.text or b"", node.start_byte
    return [text[end - base : start - base] for end, start in zip(ends, starts, strict=True)]


def _skipped_dash(node: Node) -> list[bytes]:
    """The parser loses the lone dash in `git commit -F - <<EOF`."""
    return [gap for gap in _gaps(node) if gap == b" - " and node.type == "redirected_statement"]


def _walk(root: Node) -> Iterator[Node]:
    stack = [root]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.named_children)


def _words(command: Node, strict: bool) -> tuple[list[str], int]:
    texts = _fields(command, "name") + _fields(command, "argument")
    # The parser files the words after a redirect under that redirect.
    outer = command
    while outer.parent and outer.parent.type != "redirected_statement" and not outer.next_sibling:
        outer = outer.parent
    if outer.parent and outer.parent.type == "redirected_statement":
        texts += ["-"] * len(_skipped_dash(outer.parent))
        for redirect in outer.parent.children_by_field_name("redirect"):
            for each in (redirect, *redirect.children_by_field_name("redirect")):
                closes = any(child.type in (">&-", "<&-") for child in each.children)
                texts += _fields(each, "destination")[0 if closes else 1 :] + _fields(each, "argument")
    values = [_value(text) for text in texts]
    if not texts or (strict and values[0] is None):
        raise _unclear(_text(command))
    words = [text if value is None else value for text, value in zip(texts, values, strict=True)]
    return words, [*values, None].index(None)


def _value(word: str) -> str | None:
    """The word without its quotes, or None if only the shell can tell what it becomes."""
    if not re.fullmatch(r"""(?:[^'"\\$`*?\[{(\s]|\\.|'[^']*'|"[^"\\$`]*")+""", word):
        return None
    return shlex.split(word)[0]


def _written(redirect: Node) -> list[str]:
    operator = next((child.type for child in redirect.children if not child.is_named), "")
    target = redirect.child_by_field_name("destination")
    if ">" not in operator or operator == ">&-" or not target or target.type == "process_substitution":
        return []
    descriptor = operator == ">&" and re.fullmatch(r"[0-9]+|-", _text(target))
    return [] if descriptor or _value(_text(target)) in _HARMLESS else [_text(target)]


def _is_plain(node: Node, source: bytes) -> bool:
    if node.type == "comment":
        return source[node.start_byte - 1 : node.start_byte] in (b"", b" ", b"\t", b"\n")
    if node.type == "heredoc_redirect":
        return _is_plain_heredoc(node, source)
    if node.parent and node.parent.type == "heredoc_body":
        return node.type in ("heredoc_content", "simple_expansion")
    if node.parent and node.parent.type == "string" and re.fullmatch(r" *\$ +\w+", _text(node)):
        return True  # a lone dollar sign, which the parser takes for a variable
    if node.type == "variable_assignment" and node.parent and node.parent.type == "command":
        return False  # it sets the program's environment
    if node.type == "compound_statement" and node.children[0].type != "{":
        return False  # (( ))
    known = re.fullmatch(_FORMS[node.type], _text(node)) if node.type in _FORMS else node.type in _PLAIN
    return bool(known) and (node.type == "heredoc_body" or _has_plain_gaps(node))


def _has_plain_gaps(node: Node) -> bool:
    """The parser skips some things that bash takes for part of a word, or for a command's end."""
    one_line = node.type in ("command", "file_redirect", "herestring_redirect", "redirected_statement")
    blank = rb"(?:[ \t]|(?<=[ \t])\\\n)*" if one_line else rb"(?:[ \t\n]|(?<=[ \t])\\\n)*"
    gaps = _gaps(node) if node.children else []
    if node.type in ("concatenation", "variable_assignment"):
        return not any(gaps)
    return all(re.fullmatch(blank, gap) or gap in _skipped_dash(node) for gap in gaps)


def _is_plain_heredoc(node: Node, source: bytes) -> bool:
    """Reads the here-document as bash would, and requires that the parser saw the same."""
    pattern = rb"""<<(-?) *(['"]?)(\w+)\2((?: [^\n\\'"`$(#<]*)?)\n"""
    if not (opening := re.compile(pattern).match(source, node.start_byte)):
        return False
    dash, quote, name, _ = opening.groups()
    closing = re.compile(rb"(?m)^" + (rb"\t*" if dash else b"") + name + b"$").search(source, opening.end())
    if not closing or closing.end() != node.end_byte:
        return False
    if any(
        child.end_byte > opening.end() for child in node.children if not child.type.startswith("heredoc_")
    ):
        return False
    return bool(quote) or not re.search(rb"[`\\]|\$[({\[]", source[opening.end() : closing.start()])
