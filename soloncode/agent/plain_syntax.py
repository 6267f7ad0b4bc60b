"""Tells shell syntax that the parser reads as bash does from syntax in which a command could hide."""

import re

from tree_sitter import Node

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
_ONE_LINE = ("command", "file_redirect", "herestring_redirect", "redirected_statement")
_HEREDOC_OPENING = rb"""<<(-?) *(['"]?)(\w+)\2((?: [^\n\\'"`$(#<]*)?)\n"""

# Text in which quotes and brackets come in pairs, each within a line.
_PAIRED = r"""(?:(?!\$[{\['"])[^()'"`\\]|\([^()'"`\\\n#$]*\)|(['"`])[^()'"`\\\n#$]*\1)*+"""


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def is_plain(node: Node, source: bytes) -> bool:
    parent = node.parent.type if node.parent else None
    if node.type == "comment":
        return source[node.start_byte - 1 : node.start_byte] in (b"", b" ", b"\t", b"\n")
    if node.type == "heredoc_redirect":
        return _is_plain_heredoc(node, source)
    if parent == "heredoc_body":
        return node.type in ("heredoc_content", "simple_expansion")
    if parent == "string" and re.fullmatch(r" *\$ +\w+", text_of(node)):
        return True  # a lone dollar sign, which the parser takes for a variable
    if parent == "command" and node.type == "variable_assignment":
        return False  # it sets the program's environment
    if node.type == "compound_statement" and node.children[0].type != "{":
        return False  # (( ))
    if node.type in _FORMS:
        return bool(re.fullmatch(_FORMS[node.type], text_of(node))) and _has_plain_gaps(node)
    return node.type in _PLAIN and (node.type == "heredoc_body" or _has_plain_gaps(node))


def skipped_dashes(node: Node) -> list[bytes]:
    """The parser loses the lone dash in `git commit -F - <<EOF`."""
    if node.type != "redirected_statement":
        return []
    return [gap for gap in _gaps(node) if gap == b" - "]


def _gaps(node: Node) -> list[bytes]:
    """The text around a node's children, which the parser skipped."""
    ends = [node.start_byte, *(child.end_byte for child in node.children)]
    starts = [*(child.start_byte for child in node.children), node.end_byte]
    text, base = node.text or b"", node.start_byte
    return [text[end - base : start - base] for end, start in zip(ends, starts, strict=True)]


def _has_plain_gaps(node: Node) -> bool:
    """The parser skips some things that bash takes for part of a word, or for a command's end."""
    if not node.children:
        return True
    gaps = _gaps(node)
    if node.type in ("concatenation", "variable_assignment"):
        return not any(gaps)
    space = rb"[ \t]" if node.type in _ONE_LINE else rb"[ \t\n]"
    blank = rb"(?:%b|(?<=[ \t])\\\n)*" % space
    return all(re.fullmatch(blank, gap) or gap in skipped_dashes(node) for gap in gaps)


def _is_plain_heredoc(node: Node, source: bytes) -> bool:
    """Reads the here-document as bash would, and requires that the parser saw the same."""
    opening = re.compile(_HEREDOC_OPENING).match(source, node.start_byte)
    if not opening:
        return False
    dash, quote, name, _ = opening.groups()
    indent = rb"\t*" if dash else b""
    closing = re.compile(rb"(?m)^" + indent + name + b"$").search(source, opening.end())
    if not closing or closing.end() != node.end_byte:
        return False
    rest_of_the_line = [child for child in node.children if not child.type.startswith("heredoc_")]
    if any(child.end_byte > opening.end() for child in rest_of_the_line):
        return False
    body = source[opening.end() : closing.start()]
    return bool(quote) or not re.search(rb"[`\\]|\$[({\[]", body)


def misleads_old_bash(node: Node) -> bool:
    """Inside `$(...)`, bash 3.2 takes a here-document's quotes and brackets for syntax."""
    if node.type != "heredoc_body" or re.fullmatch(_PAIRED, text_of(node)):
        return False
    outer = node.parent
    while outer and not outer.type.endswith("_substitution"):
        outer = outer.parent
    return outer is not None
