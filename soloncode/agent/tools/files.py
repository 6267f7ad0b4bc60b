"""The tools that read, search and change files, and the rules that each call must pass."""

import os
from collections.abc import Callable

from soloncode.agent.context import Context
from soloncode.agent.tools.tool import Output, Tool, typed_tool
from soloncode.errors import ToolError
from soloncode.events import DiffStat


class FileTools:
    """Each tool imports its own code when it is called, since many runs call none of them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._shell = context.shell
        self._secrets = context.shell.secrets

    def read_tool(self) -> Tool:
        description = "Read a file or image. offset and limit count lines."
        return typed_tool(self.read, description, {"path": str}, {"offset": int, "limit": int, "column": int})

    def edit_tool(self) -> Tool:
        description = "Replace exact text: one match, or all."
        required: dict[str, type] = {"path": str, "old": str, "new": str}
        return typed_tool(self.edit, description, required, {"all": bool}, changes=True)

    def write_tool(self) -> Tool:
        description = "Create or replace a file."
        return typed_tool(self.write, description, {"path": str, "content": str}, {}, changes=True)

    def search_tool(self) -> Tool:
        description = "Find lines by regular expression. glob picks files, as in *.py."
        return typed_tool(self.search, description, {"pattern": str}, {"glob": str, "path": str})

    def read(self, path: str, offset: int = 1, limit: int = 0, column: int = 1) -> Output:
        from soloncode.agent.tools import images
        from soloncode.agent.tools.encoding import open_regular
        from soloncode.agent.tools.pages import page

        real, shell = self._allowed("read", path), self._shell
        # An agent that only reads cites lines. One that edits would copy the numbers into its edits.
        may_edit = self._context.may_edit

        def show() -> Output:
            with open_regular(real) as file:
                if images.media_type(head := file.read(16)):
                    image = images.for_model(
                        head + file.read(images.MAX_BYTES), path, self._context.task.model
                    )
                    return Output(f"The image {path}.", image=image)
            return Output(
                page(real, offset, limit, shell.limit, self._secrets, column, numbered=not may_edit)
            )

        return shell.confined(show)

    def edit(self, path: str, old: str, new: str, all: bool = False) -> Output:
        from soloncode.agent.tools.text_files import edit

        return self._change("edit", path, lambda real: edit(real, old, new, all, self._secrets))

    def write(self, path: str, content: str) -> Output:
        from soloncode.agent.tools.text_files import write

        return self._change("write", path, lambda real: write(real, content, self._secrets))

    def search(self, pattern: str, glob: str = "", path: str = ".") -> Output:
        from soloncode.agent.tools.search import search

        def may_read(file: str) -> bool:
            try:
                self._allowed("search", file)
            except ToolError:
                return False
            return True

        return search(self._shell, pattern, glob, self._allowed("search", path), may_read)

    def _allowed(self, tool: str, path: str) -> str:
        """The real path, if the sandbox's policy and the tool lists both allow this use of it."""
        project, policy = self._context.task.project, self._shell.policy
        full = os.path.join(project.cwd, os.path.expanduser(path))
        check = policy.check_write if tool in ("edit", "write") else policy.check_read
        real = check(full)
        self._context.permissions.check_path(tool, os.path.relpath(real, project.root))
        return real

    def _change(self, tool: str, path: str, change: Callable[[str], tuple[str, DiffStat]]) -> Output:
        real = self._allowed(tool, path)
        self._context.snapshot.keep(real)
        diff, stat = self._shell.confined(lambda: change(real))
        return Output(f"Saved {path}.", diff=diff, diff_stat=stat)
