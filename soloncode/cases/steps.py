"""A case's own shell, `setup` and `check`, which run in the sandbox of its scratch repository."""

import json
import os
from typing import NamedTuple

from tree_sitter import Node

from soloncode.agent.evidence.rewriting import strict
from soloncode.agent.shell_syntax import parse, walk
from soloncode.cases.case import Case
from soloncode.cases.scratch import SAME_EVERYWHERE, foreign_variables
from soloncode.errors import ToolError
from soloncode.events import to_json
from soloncode.result import Result
from soloncode.settings import Settings
from soloncode.state.store import spill_folder
from soloncode.workspace.files import write_atomic
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets
from soloncode.workspace.shell import Shell


class Miss(NamedTuple):
    """Why a case did not pass."""

    expected: str
    got: str


class Steps:
    """What `setup` starts in the background lives until `close`, so the run and `check` can use it."""

    def __init__(self, case: Case, scratch: Project, settings: Settings, secrets: Secrets) -> None:
        self._case = case
        self.scratch = scratch
        self._timeout = settings.timeout
        self._shell = Shell(scratch, settings, spill_folder(scratch), secrets)
        self.policy = self._shell.policy
        for name in foreign_variables():
            self._shell.env.pop(name, None)

    def set_up(self) -> Miss | None:
        return self._run("setup", self._case.setup, {}) if self._case.setup else None

    def check(self, result: Result) -> Miss | None:
        if not self._case.check:
            return None
        files = {
            "SOLONCODE_ANSWER": write_beside(self.scratch, "answer.txt", result.result or ""),
            "SOLONCODE_RESULT": write_beside(self.scratch, "result.json", json.dumps(to_json(result))),
        }
        miss = self._run("check", self._case.check, files)
        return miss and miss._replace(got=f"{miss.got}\nThe answer was: {result.result}")

    def close(self, is_alone: bool = True) -> None:
        """A daemon that has left its group may be another case's, so only the last to close ends those."""
        self._shell.close(orphans=is_alone)

    def _run(self, key: str, script: str, env: dict[str, str]) -> Miss | None:
        expected = f"{key} to pass: {script}"
        command = strict(_every_line_counts(script) if key == "check" else script)
        command = f"set -e; {command}"  # on one line too, as in `false; true`
        try:
            ran = self._shell.run(command, (), self._timeout, online=True, env=SAME_EVERYWHERE | env)
        except ToolError as error:
            return Miss(expected, str(error))
        if ran.exit_code == 0:
            return None
        ending = "timed out" if ran.exit_code is None else f"exit {ran.exit_code}"
        return Miss(expected, "\n".join(filter(None, [ending, ran.output.strip(), ran.hint])))


def _every_line_counts(script: str) -> str:
    """`set -e` lets `! COMMAND` and the left of `&&` fail unnoticed, and checks are written that way."""
    root, text = parse(script), script.encode()
    for statement in reversed(root.named_children if root else []):
        has_here_document = any(node.type == "heredoc_redirect" for node in walk(statement))
        if _escapes_set_e(statement) and not has_here_document:
            text = text[: statement.end_byte] + b" || exit" + text[statement.end_byte :]
    return text.decode()


def _escapes_set_e(statement: Node) -> bool:
    if statement.type in ("redirected_statement", "pipeline"):  # the grammar puts these outermost
        return _escapes_set_e(statement.children[0])
    return statement.type in ("list", "negated_command")


def write_beside(scratch: Project, name: str, text: str) -> str:
    """Writes a file next to the repository, and gives its path."""
    path = os.path.join(os.path.dirname(scratch.root), name)
    write_atomic(path, text.encode(errors="replace"))
    return path
