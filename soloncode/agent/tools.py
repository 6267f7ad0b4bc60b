"""The built-in tools as the model sees them, and the rules that each call must pass."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from soloncode.agent import files
from soloncode.agent.permissions import Permissions
from soloncode.agent.search import search
from soloncode.agent.tool import Output, Tool
from soloncode.errors import ToolError
from soloncode.events import Events, Json
from soloncode.settings import flag
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import secrets
from soloncode.workspace.shell import Shell

_TYPES = {str: "string", int: "integer", bool: "boolean"}


def _tool(run: Callable[..., Output], description: str, required: int, changes: bool, **kinds: type) -> Tool:
    """The first `required` parameters must be given."""
    needed = list(kinds)[:required]

    def checked(given: Json) -> Output:
        values = {
            name: _typed(name, given[name], kinds[name]) for name in kinds if given.get(name) is not None
        }
        if missing := [name for name in needed if name not in values]:
            raise ToolError(
                f"Not run: {', '.join(missing)} is missing. The parameters are {', '.join(kinds)}."
            )
        return run(**values)

    properties = {name: {"type": _TYPES[kind]} for name, kind in kinds.items()}
    parameters = {"type": "object", "properties": properties, "required": needed}
    return Tool(run.__name__, description, parameters, checked, changes)


def _typed(name: str, value: Any, kind: type) -> Any:
    """Small models send numbers and booleans as strings."""
    try:
        if kind is str and not isinstance(value, str):
            raise TypeError
        return flag(value) if kind is bool else kind(value)
    except (TypeError, ValueError, OverflowError):
        raise ToolError(f"Not run: {name} must be of type {_TYPES[kind]}.") from None


class Tools:
    def __init__(
        self,
        project: Project,
        shell: Shell,
        permissions: Permissions,
        events: Events,
        keep: Callable[[str], None],
    ) -> None:
        self._project, self._shell, self._permissions = project, shell, permissions
        self._events, self._keep = events, keep

    def offered(self, with_bash: bool) -> list[Tool]:
        offers, writable = self._permissions.offers, not self._shell.policy.read_only
        has_bash = with_bash and offers("bash")
        bash = "Run a command in a fresh shell, with no stdin. timeout is in seconds (600)."
        read = "Read a text file. offset (from 1) and limit count lines."
        edit = "Replace the one exact match of old with new, or every match if all is true."
        find = "Find lines by regular expression. glob picks files, as in *.py."
        wanted = {
            "bash": has_bash,
            "edit": writable,
            "write": writable,
            "search": not has_bash or self._permissions.restricts_bash,
        }
        tools = [
            _tool(self.bash, bash, 1, True, command=str, timeout=int),
            _tool(self.read, read, 1, False, path=str, offset=int, limit=int),
            _tool(self.edit, edit, 3, True, path=str, old=str, new=str, all=bool),
            _tool(self.write, "Create or replace a file.", 2, True, path=str, content=str),
            _tool(self.search, find, 1, False, pattern=str, glob=str, path=str),
        ]
        return [tool for tool in tools if wanted.get(tool.name, True) and offers(tool.name)]

    def shell(self, command: str, args: Sequence[str] = (), timeout: float = 600) -> Output:
        ran = self._shell.run(command, args, timeout)
        ending = f"timed out after {timeout:g} s" if ran.exit_code is None else f"exit code {ran.exit_code}"
        if ran.hint:
            self._events.notice(ran.hint)
        text = "\n".join(filter(None, [ran.output.rstrip("\n"), ran.hint, f"[{ending}]"]))
        return Output(text, ran.exit_code != 0, ran.exit_code, spill=ran.spill)

    def bash(self, command: str, timeout: int = 600) -> Output:
        self._permissions.check_command(command)
        return self.shell(command, timeout=min(timeout, 10**8) if timeout > 0 else 600)

    def read(self, path: str, offset: int = 1, limit: int = files.MAX_LINES) -> Output:
        real = self._allowed("read", path)
        return Output(self._shell.confined(lambda: files.page(real, offset, limit, self._shell.limit)))

    def edit(self, path: str, old: str, new: str, all: bool = False) -> Output:
        return self._change("edit", path, new, lambda real: files.edit(real, old, new, all))

    def write(self, path: str, content: str) -> Output:
        return self._change("write", path, content, lambda real: files.write(real, content))

    def search(self, pattern: str, glob: str = "", path: str = ".") -> Output:
        def may_read(file: str) -> bool:
            try:
                return bool(self._allowed("search", file))
            except ToolError:
                return False

        return search(self._shell, pattern, glob, self._allowed("search", path or "."), may_read)

    def _allowed(self, tool: str, path: str) -> str:
        policy, full = self._shell.policy, os.path.join(self._project.cwd, os.path.expanduser(path))
        real = policy.check_write(full) if tool in ("edit", "write") else policy.check_read(full)
        self._permissions.check_path(tool, os.path.relpath(real, self._project.root))
        return real

    def _change(self, tool: str, path: str, text: str, change: Callable[[str], str]) -> Output:
        real = self._allowed(tool, path)
        if secrets().marked(text):
            raise ToolError("Not written: a [masked:...] marker would replace a real secret. Edit around it.")
        self._keep(real)
        return Output(f"Saved {path}.", diff=self._shell.confined(lambda: change(real)))
