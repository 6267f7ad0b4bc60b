"""Where a task's calls are carried out: each one reported as events, and none before the snapshot."""

import itertools
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Self

from soloncode.agent.permissions import Permissions
from soloncode.agent.tool import Output, declare
from soloncode.agent.tools import Tools
from soloncode.config import user_config
from soloncode.errors import Denied, ToolError
from soloncode.events import Changed, Events, Json, ToolCall, ToolResult
from soloncode.settings import Settings
from soloncode.state.snapshot import Snapshot
from soloncode.workspace.output import uncut
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell

_IDLE = 0.1  # a model that is silent for this long leaves us time to prepare for its first call


class Workbench:
    def __init__(
        self,
        project: Project,
        settings: Settings,
        shell: Shell,
        permissions: Permissions,
        snapshot: Snapshot,
        events: Events,
    ) -> None:
        self._settings, self._shell, self._snapshot, self._events = settings, shell, snapshot, events
        self._numbers, self._open = itertools.count(1), ExitStack()
        self._builtin = Tools(project, shell, permissions, events, snapshot.keep)
        if unguarded := shell.policy.read_only and not settings.sandbox:
            events.notice("only the sandbox can hold a shell to read-only, so the model gets no shell")
        tools = self._builtin.offered(with_bash=not unguarded)
        if settings.mcp_config or user_config().get("mcp_servers"):
            from soloncode.agent.mcp import connect

            tools += self._open.enter_context(connect(settings, shell, permissions, events))
        self._tools = {tool.name: tool for tool in tools}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()
        self._shell.close()  # so that nothing still writes while we compare
        if changed := self._snapshot.finish():
            self._events.emit(Changed(changed))

    def declarations(self) -> list[Json]:
        return [declare(tool.name, tool.description, tool.parameters) for tool in self._tools.values()]

    def prepare_when_idle(self) -> None:
        if any(tool.changes for tool in self._tools.values()):
            prepare = self._shell.warm if self._shell.policy.read_only else self._snapshot.take
            timer = threading.Timer(_IDLE, prepare)
            timer.daemon = True
            timer.start()
            self._open.callback(timer.cancel)

    def call(self, call_id: str, name: str, given: Json | None) -> Output:
        def attempt() -> Output:
            if name not in self._tools:
                names = ", ".join([*self._tools, "finish"])
                raise ToolError(f"There is no tool {name} in this task. Use: {names}.")
            if given is None:
                raise ToolError("Not run: the arguments are not a valid JSON object. Send the call again.")
            if self._tools[name].changes:
                self._before_change()
            return self._tools[name].run(given)

        return self._report(ToolCall(call_id, name, given or {}), attempt)

    def own(self, kind: str, command: str, args: Sequence[str]) -> Output:
        """A shell command that we run, rather than the model. Only the run's own time limit applies."""
        self._before_change()
        call = ToolCall(f"{kind}-{next(self._numbers)}", kind, {"command": command})
        return self._report(call, lambda: self._builtin.shell(command, args, self._settings.timeout))

    def inline(self, command: str, args: Sequence[str]) -> str:
        """The whole output, and the exit code if the command failed."""
        output = self.own("inline", command, args)
        shown, _, ending = output.text.rpartition("\n")
        text = uncut(shown, output.spill) or shown
        return "\n".join(filter(None, [text, ending if output.is_error else ""]))

    def _before_change(self) -> None:
        if not self._shell.policy.read_only:
            self._snapshot.needed = True
            self._snapshot.take()

    def _report(self, call: ToolCall, attempt: Callable[[], Output]) -> Output:
        self._events.emit(call)
        try:
            output = attempt()
        except Denied as denial:
            self._events.notice(f"denied: {denial}")
            output = Output(f"Denied: {denial}", is_error=True)
        except (ToolError, OSError, ValueError) as error:  # a ValueError is a NUL or a lone surrogate
            output = Output(str(error), is_error=True)
        self._events.emit(ToolResult(call.id, call.name, *output))
        return output
