"""What the registry holds, and what a command is given. Built-ins and Markdown files are alike here."""

from typing import Any, NamedTuple, Protocol

from soloncode.events import Events, Outcome
from soloncode.workspace.project import Project


class Context(NamedTuple):
    args: tuple[str, ...]
    input: str  # the whole input, for the record
    options: dict[str, Any]  # the settings given on the command line, parsed, by field name
    option_words: tuple[str, ...]  # the same as typed, for a run that starts other runs
    late: frozenset[str]  # the fields whose options came after the command's name
    project: Project
    events: Events
    from_web: bool = False
    stdin: str | None = None  # given in place of the process's own stdin


class Command(Protocol):
    @property
    def name(self) -> str: ...  # without the slash

    @property
    def source(self) -> str: ...  # builtin, bundled, user or project

    @property
    def path(self) -> str | None: ...

    @property
    def description(self) -> str: ...

    @property
    def argument_hint(self) -> str | None: ...

    @property
    def cli_only(self) -> bool: ...

    def execute(self, context: Context) -> Outcome: ...
