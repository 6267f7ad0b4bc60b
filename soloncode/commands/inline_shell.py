"""Arguments and variables in a command's own shell. An argument is never pasted: the shell expands it."""

import re
from collections.abc import Callable, Iterator

from soloncode.commands.parts import ALL, Placeholder, Syntax

VARIABLE = r"\$\{(?P<variable>[A-Z][A-Z0-9_]*)\}"

_TOKEN = r"""
    (?P<reference>\{\{args\}\} | \$\{\w+(?::[-?][^{}$]*+(?=\}))?\}? | \$ARGUMENTS\[\d{1,3}\]
      | \$(?:[A-Za-z_]\w*|\{?[1-9@*]))
  | (?<!<)<<-?[ \t]*(?P<literal>["'\\])?(?P<terminator>[A-Za-z_]\w*)["']?
  | (?<![^\s;])\# | \\. | \$\( | ["'()\n]
"""
_ARGUMENT = r"\$\{?(?P<which>[1-9]\d*|[@*]|ARGUMENTS)(?::(?P<operator>[-?])(?P<word>.*))?\}?"
_EVALUATES = (
    r"\(\(|\$\[|\w\[|=\(|\$\{!|\$\{[\w@*]+:[^-=?+]|\[\[.*\s-(eq|ne|[lg][te])\s"
    r"|(\[|test|printf|[&|!]|-[ao])\s+-v\s"
    r"|\b(let|declare|typeset|local|export|readonly|read|unset|wait)\b"
)


def translated(command: str, syntax: Syntax) -> str:
    """Spells `$ARGUMENTS[0]`, `$name` and `{{args}}` as the shell knows them."""

    def spelling(text: str, quote: str) -> str:
        if quote == "'":
            return text
        if syntax.dialect == "toml":
            all_arguments = "${ARGUMENTS}" if quote else '"${ARGUMENTS}"'
            return all_arguments if text == "{{args}}" else text
        if indexed := re.fullmatch(r"\$ARGUMENTS\[(\d+)\]", text):
            return f"${{{int(indexed[1]) + 1}}}"
        named = re.match(r"\$(\{?)(\w+)(.*)", text, re.DOTALL)
        if not named or named[2] not in syntax.argument_names:
            return text
        position = syntax.argument_names.index(named[2]) + 1
        return f"${{{position}{named[3]}" if named[1] else f"${{{position}}}"

    return _replaced(command, spelling)


def with_variables(command: str, value_of: Callable[[str], str | None]) -> str:
    """Puts in each `${NAME}` that has a value, quoted as its place needs."""

    def filled(text: str, quote: str) -> str:
        variable = re.fullmatch(VARIABLE, text)
        value = value_of(variable["variable"]) if variable else None
        if value is None:
            return text
        from shlex import quote as quoted

        return value if quoted(value) == value else f"{quote}{quoted(value)}{quote}"

    return _replaced(command, filled)


def arguments_used(command: str) -> Iterator[Placeholder]:
    """Those that the shell expands: the `$1` in `awk '{print $1}'` is awk's."""
    for token, quote in references(command):
        if quote != "'" and (used := re.fullmatch(_ARGUMENT, token[0].removesuffix("}"))):
            position = int(used["which"]) if used["which"].isdigit() else ALL
            yield Placeholder(token[0], position, used["operator"], used["word"] or "")


def would_execute(command: str, arguments: str) -> bool:
    """Where bash takes a value for a number or a variable's name, it runs the `cmd` in `a[$(cmd)]`."""
    holds_code = re.search(r"[$`]|[<>]\(", arguments.partition("[")[2])
    if not holds_code or not re.search(r"ARG[UV]|\$\{?!?[1-9@*]|\b(for|getopts)\b", command):
        return False
    brings_its_own_option = "-v" in arguments  # to `test $1` or `printf "$1"`
    return brings_its_own_option or bool(re.search(_EVALUATES, command))


def references(command: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each reference to an argument or a variable, with the quote that it stands in, if any."""
    opened = [""]
    here_document = None  # one that starts on the next line
    text_end, text_quote = 0, ""  # in a comment or a here-document, quotes are only text
    for token in re.finditer(_TOKEN, command, re.VERBOSE):
        text, inside = token[0], opened[-1]
        is_text = token.start() < text_end
        if token["reference"]:
            yield token, text_quote if is_text else inside.strip("(")
        elif is_text:
            continue
        elif inside == "'":
            if "'" in text:  # a backslash escapes nothing here
                opened.pop()
        elif (inside, text) in (('"', '"'), ("(", ")")):
            opened.pop()
        elif text == "$(" or (text in ('"', "'", "(") and inside != '"'):
            opened.append(text[-1])
        elif inside == '"':
            continue
        elif text == "#":
            text_end, text_quote = _find(r"$", command, token.end()), "'"
        elif token["terminator"]:
            here_document = token
        elif text == "\n" and here_document:
            text_end = _find(rf"^\t*{here_document['terminator']}$", command, token.end())
            text_quote = "'" if here_document["literal"] else '"'
            here_document = None


def _find(pattern: str, command: str, start: int) -> int:
    match = re.compile(pattern, re.MULTILINE).search(command, start)
    return match.start() if match else len(command)


def _replaced(command: str, replacement: Callable[[str, str], str]) -> str:
    pieces, start = [], 0
    for token, quote in references(command):
        pieces += [command[start : token.start()], replacement(token[0], quote)]
        start = token.end()
    return "".join([*pieces, command[start:]])
