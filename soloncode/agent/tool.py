"""What a tool is to the agent, whether it is ours or an MCP server's."""

from collections.abc import Callable
from typing import NamedTuple

from soloncode.events import Json


class Output(NamedTuple):
    text: str
    is_error: bool = False
    exit_code: int | None = None
    diff: str | None = None
    spill: str | None = None


class Tool(NamedTuple):
    name: str
    description: str
    parameters: Json
    run: Callable[[Json], Output]
    changes: bool  # may alter the work tree, so the snapshot comes first


def declare(name: str, description: str, parameters: Json) -> Json:
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }
