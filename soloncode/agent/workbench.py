"""Carries out an agent's tool calls: each one reported as events, and no change before the snapshot."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from soloncode.agent.context import Context
from soloncode.agent.tools.tool import Output, Tool, declare
from soloncode.errors import Denied, ToolError
from soloncode.events import Events, Json, ToolCall, ToolResult
from soloncode.parallel import side_by_side


class Call(NamedTuple):
    id: str
    name: str
    arguments: Json | None  # None when the model's were not a JSON object


def attempt(work: Callable[[], Output], events: Events) -> Output:
    """What goes wrong in a tool is output for the model, and no end to the run."""
    try:
        return work()
    except Denied as denial:
        events.notice(f"denied: {denial}")
        return Output(f"Denied: {denial}", is_error=True)
    except (ToolError, OSError, ValueError) as error:  # a ValueError is a NUL or a lone surrogate
        return Output(str(error), is_error=True)


def result_event(call_id: str, name: str, output: Output) -> ToolResult:
    return ToolResult(
        call_id,
        name,
        output.text,
        is_error=output.is_error,
        exit_code=output.exit_code,
        diff=output.diff,
        spill=output.spill,
        image=output.image,
        diff_stat=output.diff_stat,
    )


class Workbench:
    def __init__(self, context: Context, tools: Sequence[Tool]) -> None:
        self._context = context
        self._tools = {tool.name: tool for tool in tools}

    def declarations(self) -> list[Json]:
        return [declare(tool.name, tool.description, tool.parameters) for tool in self._tools.values()]

    def carry_out(self, calls: Sequence[Call]) -> Iterator[tuple[Call, Output]]:
        """Neighbours that cannot affect each other run side by side. Results keep the order of the calls."""
        for are_independent, neighbours in groupby(calls, self._is_independent):
            if are_independent:
                yield from self._together(list(neighbours))
            else:
                for call in neighbours:
                    yield from self._together([call])

    def _is_independent(self, call: Call) -> bool:
        tool = self._tools.get(call.name)
        return bool(tool and call.arguments is not None and tool.is_independent(call.arguments))

    def _together(self, calls: list[Call]) -> Iterator[tuple[Call, Output]]:
        events = self._context.events
        for call in calls:
            events.emit(ToolCall(call.id, call.name, call.arguments or {}))
        outputs = side_by_side(lambda call: attempt(lambda: self._run(call), events), calls)
        for call, output in zip(calls, outputs, strict=True):
            events.emit(result_event(call.id, call.name, output))
        return zip(calls, outputs, strict=True)

    def _run(self, call: Call) -> Output:
        if call.name not in self._tools:
            names = ", ".join([*self._tools, "finish"])
            raise ToolError(f"There is no tool {call.name} in this task. Use: {names}.")
        if call.arguments is None:
            raise ToolError("Not run: the arguments are not a valid JSON object. Send the call again.")
        tool, secrets = self._tools[call.name], self._context.shell.secrets
        if tool.changes:
            self._context.before_change()
        secrets.search_project()  # after the snapshot, whose walk does most of this search
        if tool.changes:
            secrets.refuse_marks(call.arguments)
        return tool.run(call.arguments)
