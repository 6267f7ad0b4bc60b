"""The record of the commands that a run's agents ran."""

from soloncode.agent.context import Context
from soloncode.agent.tools.tool import Output
from soloncode.events import Event


class Evidence:
    def __init__(self, context: Context, earlier: list[Event]) -> None:
        self.commands: list[tuple[str, Output]] = []
        self.did_work = False  # inline shell that went well only gathered facts

    def add(self, kind: str, command: str, output: Output) -> None:
        self.commands.append((command, output))
        self.did_work |= output.is_error or kind != "inline"
