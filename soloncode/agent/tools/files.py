"""The tools that read, search and change files, and the rules that each call must pass."""

import os
from collections.abc import Callable

from soloncode.agent.context import Context
from soloncode.agent.tools import text_files
from soloncode.agent.tools.search import search
from soloncode.agent.tools.tool import Output, Tool, typed_tool
from soloncode.errors import ToolError


class FileTools:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._shell = context.shell
        self._secrets = context.shell.secrets

    def read_tool(self) -> Tool:
        description = "Read a text file. offset (from 1) and limit count lines."
        return typed_tool(self.read, description, {"path": str}, {"offset": int, "limit": int})

    def edit_tool(self) -> Tool:
        description = "Replace the one exact match of old with new, or every match if all is true."
        required: dict[str, type] = {"path": str, "old": str, "new": str}
        return typed_tool(self.edit, description, required, {"all": bool}, changes=True)

    def write_tool(self) -> Tool:
        description = "Create or replace a file."
        return typed_tool(self.write, description, {"path": str, "content": str}, {}, changes=True)

    def search_tool(self) -> Tool:
        description = "Find lines by regular expression. glob picks files, as in *.py."
        return typed_tool(self.search, description, {"pattern": str}, {"glob": str, "path": str})

    def read(self, path: str, offset: int = 1, limit: int = text_files.MAX_LINES) -> Output:
        real, shell = self._allowed("read", path), self._shell
        return Output(
            shell.confined(lambda: text_files.page(real, offset, limit, shell.limit, self._secrets))
        )

    def edit(self, path: str, old: str, new: str, all: bool = False) -> Output:
        return self._change(
            "edit", path, new, lambda real: text_files.edit(real, old, new, all, self._secrets)
        )

    def write(self, path: str, content: str) -> Output:
        return self._change(
            "write", path, content, lambda real: text_files.write(real, content, self._secrets)
        )

    def search(self, pattern: str, glob: str = "", path: str = ".") -> Output:
        def may_read(file: str) -> bool:
            try:
                return bool(self._allowed("search", file))
            except ToolError:
                return False

        return search(self._shell, pattern, glob, self._allowed("search", path or "."), may_read)

    def _allowed(self, tool: str, path: str) -> str:
        project, policy = self._context.task.project, self._shell.policy
        full = os.path.join(project.cwd, os.path.expanduser(path))
        real = policy.check_write(full) if tool in ("edit", "write") else policy.check_read(full)
        self._context.permissions.check_path(tool, os.path.relpath(real, project.root))
        return real

    def _change(self, tool: str, path: str, text: str, change: Callable[[str], str]) -> Output:
        real = self._allowed(tool, path)
        if self._secrets.marked(text):
            raise ToolError("Not written: a [masked:...] marker would replace a real secret. Edit around it.")
        self._context.snapshot.keep(real)
        return Output(f"Saved {path}.", diff=self._shell.confined(lambda: change(real)))
