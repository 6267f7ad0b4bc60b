"""What a tool is to the agent, whether it is ours or an MCP server's."""

from collections.abc import Callable
from typing import NamedTuple

from soloncode.agent.tools.arguments import JSON_TYPES, typed_arguments
from soloncode.events import DiffStat, Json
from soloncode.workspace.output import Collector
from soloncode.workspace.shell import Shell


class Output(NamedTuple):
    text: str
    is_error: bool = False
    exit_code: int | None = None
    diff: str | None = None
    spill: str | None = None
    image: Json | None = None  # media_type, and data in base64
    diff_stat: DiffStat | None = None
    was_cut: bool = False  # the text is only the head and the tail


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Json
    run: Callable[[Json], Output]
    changes: bool  # may alter the work tree, so the snapshot comes first
    is_harmless: Callable[[Json], bool] | None = None  # picks out the calls that alter nothing after all

    def is_independent(self, arguments: Json) -> bool:
        """Whether this call may run beside others of the same reply."""
        return not self.changes or bool(self.is_harmless and self.is_harmless(arguments))


def declare(name: str, description: str, parameters: Json) -> Json:
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def typed_tool(
    function: Callable[..., Output],
    description: str,
    required: dict[str, type],
    optional: dict[str, type],
    changes: bool = False,
) -> Tool:
    """A tool with the function's name, which checks the model's arguments before it passes them on."""

    def run(given: Json) -> Output:
        return function(**typed_arguments(given, required, optional))

    properties = {name: {"type": JSON_TYPES[kind]} for name, kind in (required | optional).items()}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return Tool(function.__name__, description, parameters, run, changes)


def bounded(text: str, shell: Shell) -> Output:
    """Text from outside, masked and cut to size as a command's output is."""
    collector = Collector(shell.secrets, shell.limit, shell.spill_folder)
    collector.feed(text.encode(errors="replace"))
    shown, spill = collector.finish()
    return Output(shown, spill=spill)
