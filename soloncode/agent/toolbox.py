"""Runs tool calls: checks them, reports them as events, and turns their faults into text for the model."""

import itertools
from collections.abc import Callable

from soloncode.agent.tool import Output, Tool, declare
from soloncode.errors import Denied, ToolError
from soloncode.events import Events, Json, ToolCall, ToolResult


class Toolbox:
    def __init__(self, tools: list[Tool], events: Events, before_change: Callable[[], None]) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._events, self._before_change = events, before_change
        self._numbers = itertools.count(1)

    def declarations(self) -> list[Json]:
        return [declare(tool.name, tool.description, tool.parameters) for tool in self._tools.values()]

    def call(self, call_id: str, name: str, given: Json | None) -> Output:
        def attempt() -> Output:
            if name not in self._tools:
                raise ToolError(
                    f"There is no tool {name} in this task. Use: {', '.join([*self._tools, 'finish'])}."
                )
            if given is None:
                raise ToolError("Not run: the arguments are not a valid JSON object. Send the call again.")
            if self._tools[name].changes:
                self._before_change()
            return self._tools[name].run(given)

        return self._report(ToolCall(call_id, name, given or {}), attempt)

    def own(self, kind: str, command: str, run: Callable[[], Output]) -> Output:
        """A shell command that we run, rather than the model."""
        self._before_change()
        return self._report(ToolCall(f"{kind}-{next(self._numbers)}", kind, {"command": command}), run)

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
