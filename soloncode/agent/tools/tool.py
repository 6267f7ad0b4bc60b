"""What a tool is to the agent, whether it is ours or an MCP server's."""

from collections.abc import Callable
from typing import Any, NamedTuple

from soloncode.errors import ToolError
from soloncode.events import Json
from soloncode.values import flag

_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}


class Output(NamedTuple):
    text: str
    is_error: bool = False
    exit_code: int | None = None
    diff: str | None = None
    spill: str | None = None
    image: Json | None = None  # media_type, and data in base64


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
    kinds = required | optional

    def run(given: Json) -> Output:
        values = {
            name: _typed(name, given[name], kinds[name]) for name in kinds if given.get(name) is not None
        }
        if missing := [name for name in required if name not in values]:
            raise ToolError(
                f"Not run: {', '.join(missing)} is missing. The parameters are {', '.join(kinds)}."
            )
        return function(**values)

    properties = {name: {"type": _JSON_TYPES[kind]} for name, kind in kinds.items()}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return Tool(function.__name__, description, parameters, run, changes)


def _typed(name: str, value: Any, kind: type) -> Any:
    """Small models send numbers and booleans as strings."""
    try:
        if kind is str and not isinstance(value, str):
            raise TypeError
        return flag(value) if kind is bool else kind(value)
    except (TypeError, ValueError, OverflowError):
        raise ToolError(f"Not run: {name} must be of type {_JSON_TYPES[kind]}.") from None
