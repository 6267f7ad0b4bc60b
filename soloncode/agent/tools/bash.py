"""The `bash` tool."""

import re
from functools import partial

from soloncode.agent.context import Context
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.online import may_go_online
from soloncode.agent.steps import run_command
from soloncode.agent.tools.tool import Output, Tool, typed_tool
from soloncode.events import Json

_USUAL_TIMEOUT = 600
_LONGEST_TIMEOUT = 10**8
_DESCRIPTION = (
    f"Run a command in a fresh shell, with no stdin. timeout is in seconds ({_USUAL_TIMEOUT}). "
    "check marks a test, build or lint."
)
_READERS = (
    "cat",
    "ls",
    "head",
    "tail",
    "wc",
    "grep",
    "rg",
    "find",
    "pwd",
    "echo",
    "stat",
    "nl",
    "cut",
    "diff",
)
_GIT_READERS = ("log", "show", "diff", "blame", "grep", "ls-files", "status")
# Options with which one of these writes a file or starts a program.
_ACTING_OPTIONS = ("-exec", "-ok", "-delete", "-fprint", "-fls", "--pre", "--hostname-bin", "--o", "-O")


def bash_tool(context: Context, evidence: Evidence) -> Tool:
    def bash(command: str, timeout: int = _USUAL_TIMEOUT, check: bool = False) -> Output:
        context.permissions.check_command(command)
        if commit_rule := evidence.commit_rule():
            commit_rule.check_command(command)
        seconds = min(timeout, _LONGEST_TIMEOUT) if timeout > 0 else _USUAL_TIMEOUT
        execute = partial(
            run_command, context, args=(), timeout=seconds, online=may_go_online(command, context)
        )
        return evidence.run(command, execute, context.events, is_marked=check)

    tool = typed_tool(bash, _DESCRIPTION, {"command": str}, {"timeout": int, "check": bool}, changes=True)
    return tool._replace(is_harmless=_only_reads)


def _only_reads(arguments: Json) -> bool:
    """Whether the call is plainly a pipe of readers. It takes no parser, and errs on the side of no."""
    command = arguments.get("command")
    if (
        not isinstance(command, str)
        or arguments.get("check")
        or not set(command).isdisjoint(";&<>$`(){}\\\n")
    ):
        return False
    return all(_is_reader(piece.replace('"', "").replace("'", "").split()) for piece in command.split("|"))


def _is_reader(words: list[str]) -> bool:
    if not words or any(word.startswith(_ACTING_OPTIONS) and word != "--oneline" for word in words):
        return False
    if words[0] == "sed":
        return words[1:2] == ["-n"] and len(words) == 4 and re.fullmatch(r"[\d,]+p", words[2]) is not None
    return words[0] in _READERS or (words[0] == "git" and "".join(words[1:2]) in _GIT_READERS)
