"""Puts an observer in front of each check in a shell command, and leaves the rest as it was written."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from soloncode.agent.evidence.runners import as_script, prefix_length, program_name, recognise
from soloncode.agent.shell_syntax import command_of, literal, parse, text_of, walk

_SHELLS = ("sh", "bash", "dash", "zsh")
_NO_OPS = "true : echo printf exit return pwd sleep cd wait"
_ASSERTIONS = "test [ diff cmp"
# What stands around a check, and is never the check itself.
_HELPERS = (
    f"{_NO_OPS} {_ASSERTIONS} false . source set shopt trap read eval alias type command hash which pushd "
    "popd umask ulimit shift break continue let kill jobs ls cat head tail tee grep egrep rg sed awk cut tr "
    "sort uniq wc find xargs jq mkdir mktemp rm cp mv ln touch chmod date env printenv stat file basename "
    "dirname realpath git patch seq yes id whoami uname"
)
_PIPEFAIL = '[ -z "$BASH_VERSION" ] || set -o pipefail; '
# A producer that dies of SIGPIPE was cut short by its reader.
_UNLESS_CUT_SHORT = " || (exit $(($? == 141 ? 0 : $?))); }"


class Rewritten(NamedTuple):
    text: str
    observed: int  # how many commands got an observer
    shadowed: list[str]  # a check whose program the command replaces with a function
    does_nothing: bool  # all its commands are like `true` and `echo`
    ends_in_assertion: bool  # its last command is like `diff` or `grep -q`


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def rewrite(command: str, observer: str, is_marked: bool, is_verify: bool = False) -> Rewritten | None:
    """None if the command cannot be parsed. In a marked one, programs that we do not know are checks too."""
    root = parse(command)
    if root is None:
        return None
    nodes = list(walk(root))
    commands = [(node, command_of(node).words) for node in nodes if node.type == "command"]
    # An observer would start the real program. The checks in the function's body get their own.
    functions = {text_of(node.named_children[0]) for node in nodes if node.type == "function_definition"}
    knows_one = any(recognise(words) for _, words in commands)
    edits = list(_producers_guarded(nodes)) if is_verify else []
    if is_verify and "\n" in command.strip():
        edits += _lines_guarded(root)
    observed = 0
    for node, words in commands:
        skipped = prefix_length(words)
        word_nodes = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        words, word_nodes = words[skipped:], word_nodes[skipped:]
        if not word_nodes or words[0] in functions:
            continue
        if script := _script_for_a_shell(node, words, word_nodes):
            if inner := _rewrite_quoted(script, observer, is_marked or is_verify):
                edits.append(_Edit(script.start_byte, script.end_byte, inner.text))
                observed += inner.observed
        elif observer and (mode := _mode(words, is_marked, is_verify, knows_one)):
            edits.append(_Edit(word_nodes[0].start_byte, word_nodes[0].start_byte, f"{observer} {mode} "))
            observed += 1
    simple = [node for node in nodes if node.type in ("command", "test_command")]
    return Rewritten(
        text=_edited(command, edits),
        observed=observed,
        shadowed=next((words for _, words in commands if recognise(words) and words[0] in functions), []),
        does_nothing=all(text_of(node).split()[0] in _NO_OPS.split() for node in simple if node.text),
        ends_in_assertion=bool(simple) and _is_assertion(max(simple, key=lambda node: node.end_byte)),
    )


def strict(command: str, observer: str = "") -> str:
    """The command under `pipefail`, and `set -e` if it has several lines."""
    rewritten = rewrite(command, observer, is_marked=False, is_verify=True)
    stop_at_failure = "set -e; " if "\n" in command.strip() else ""
    return _PIPEFAIL + stop_at_failure + (rewritten.text if rewritten else command)


def _mode(words: list[str], is_marked: bool, is_verify: bool, knows_one: bool) -> str | None:
    """The observer's mode for this command, or None if it needs no observer."""
    if recognise(words):
        return "whole"
    if program_name(words[0]) in _HELPERS.split() or "install" in words[:4]:
        return None
    if is_verify:
        return "piped"
    is_the_marked_one = is_marked and (not knows_one or as_script(words).script is not None)
    return "whole" if is_the_marked_one else None


def _script_for_a_shell(command: Node, words: list[str], word_nodes: list[Node]) -> Node | None:
    """The text that `eval`, `sh -c` or `sh <<EOF` is given."""
    if words[0] == "eval" and len(word_nodes) == 2:
        return word_nodes[1]
    if program_name(words[0]) not in _SHELLS:
        return None
    for option, following in zip(words[1:], word_nodes[2:], strict=False):
        if option.startswith("-") and not option.startswith("--") and option.endswith("c"):
            return following
    if command.parent and command.parent.type == "redirected_statement" and not as_script(words).script:
        return next((node for node in walk(command.parent) if node.type == "heredoc_body"), None)
    return None


def _rewrite_quoted(node: Node, observer: str, is_marked: bool) -> Rewritten | None:
    text = text_of(node)
    if node.type == "heredoc_body":
        return rewrite(text, observer, is_marked)
    if (value := literal(text)) is not None:
        inner = rewrite(value, observer, is_marked)
        return inner and inner._replace(text=shlex.quote(inner.text))
    if node.type == "string":  # the outer shell expands parts of it
        inner = rewrite(text[1:-1], observer, is_marked)
        return inner and inner._replace(text=f'"{inner.text}"')
    return None


def _is_assertion(node: Node) -> bool:
    if node.type == "test_command":
        return True
    program, *arguments = command_of(node).words or [""]
    is_quiet = any(word.startswith("-") and "q" in word for word in arguments)
    return program in _ASSERTIONS.split() or (program == "grep" and is_quiet)


def _producers_guarded(nodes: list[Node]) -> Iterator[_Edit]:
    for pipeline in (node for node in nodes if node.type == "pipeline"):
        for producer in pipeline.named_children[:-1]:
            if producer.type == "comment" or any(node.type == "heredoc_redirect" for node in walk(producer)):
                continue
            # The parser reads `a && b 2>&1 | c` as if all before the bar were the producer.
            last = producer
            while last.type in ("redirected_statement", "list", "pipeline", "negated_command"):
                last = last.named_children[0 if last.type == "redirected_statement" else -1]
            yield _Edit(last.start_byte, last.start_byte, "{ ")
            yield _Edit(producer.end_byte, producer.end_byte, _UNLESS_CUT_SHORT)


def _lines_guarded(root: Node) -> Iterator[_Edit]:
    """`set -e` lets `! COMMAND` and the left of `&&` fail unnoticed, and checks are written that way."""
    for statement in root.named_children:
        inner = statement
        while inner.type in ("redirected_statement", "pipeline"):  # the grammar puts these outermost
            inner = inner.children[0]
        has_here_document = any(node.type == "heredoc_redirect" for node in walk(statement))
        if inner.type in ("list", "negated_command") and not has_here_document:
            yield _Edit(statement.end_byte, statement.end_byte, " || exit")


def _edited(command: str, edits: list[_Edit]) -> str:
    source, pieces, done = command.encode(errors="replace"), [], 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        if edit.start >= done:  # else it lies inside a quoted script, which was rewritten whole
            pieces += [source[done : edit.start].decode(), edit.text]
            done = edit.end
    return "".join(pieces) + source[done:].decode()
