"""What a run's agents really did. A run without a check never loads the machinery that watches one."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from soloncode.agent.context import Context
from soloncode.agent.evidence.runners import may_hold_check
from soloncode.agent.tools.tool import Output
from soloncode.events import Checked, Event, Events, Json, Start, ToolCall, ToolResult, unnested
from soloncode.text import one_line

if TYPE_CHECKING:
    from soloncode.agent.evidence.commit import CommitRule
    from soloncode.agent.evidence.ledger import Ledger


class Evidence:
    """Shared by all the agents of a run, on any thread."""

    def __init__(self, context: Context, earlier: list[Event]) -> None:
        self.commands: list[tuple[str, Output]] = []
        self._context = context
        self._earlier = _of_last_task(earlier) if context.task.resumed else []
        self._began = next((event.time for event in self._earlier if isinstance(event, Start)), time.time())
        self._ledger: Ledger | None = None
        self._commit_rule: CommitRule | None = None
        self._lock = threading.Lock()
        self._calls: list[Json] = []
        self.has_called_mcp = False  # such a tool may run checks that we cannot see
        self._recall_earlier()
        context.events.listen(self._note_call)

    def run(
        self, command: str, execute: Callable[[str], Output], events: Events, is_marked: bool = False
    ) -> Output:
        """Has `execute` run the command, in a form that lets us see each check in it."""
        self.commit_rule()  # it notes what is staged before anything runs
        is_marked = is_marked or (self.has_checks and self.ledger().was_marked(command))
        if is_marked or may_hold_check(command):
            from soloncode.agent.evidence.observing import run_observed

            output = run_observed(self.ledger(), command, execute, events, is_marked)
        else:
            output = execute(command)
        if output.is_error and self._context.task.settings.require_check:
            self.ledger().note_failed_scripts(command)
        self.commands.append((command, output))
        return output

    def told_commands(self) -> str:
        lines = []
        for command, output in self.commands:
            ending = "not run to its end" if output.exit_code is None else f"exit {output.exit_code}"
            lines.append(f"$ {one_line(command, 200)}\n-> {ending}")
        return "\n".join(lines) or "none"

    @property
    def has_checks(self) -> bool:
        return self._ledger is not None or any(isinstance(event, Checked) for event in self._earlier)

    def ledger(self) -> "Ledger":
        from soloncode.agent.evidence.ledger import Ledger
        from soloncode.agent.evidence.rehearsal import rehearse

        with self._lock:
            if self._ledger is None:
                self._ledger = Ledger(self._context, self._earlier, self._began, self._calls)
                threading.Thread(target=rehearse, daemon=True).start()
            return self._ledger

    def commit_rule(self) -> "CommitRule | None":
        if not self._context.task.settings.require_commit:
            return None
        from soloncode.agent.evidence.commit import CommitRule

        with self._lock:
            if self._commit_rule is None:
                self._commit_rule = CommitRule(self._context, self._earlier)
            return self._commit_rule

    def _recall_earlier(self) -> None:
        commands = {}
        for event in self._earlier:
            self._note_call(event)
            if isinstance(event, ToolCall) and "command" in event.input and event.name in ("bash", "inline"):
                commands[event.id] = str(event.input["command"])
            elif isinstance(event, ToolResult) and event.id in commands:
                output = Output(event.output, event.is_error, event.exit_code)
                self.commands.append((commands.pop(event.id), output))

    def _note_call(self, event: Event) -> None:
        if isinstance(call := unnested(event), ToolCall):
            self._calls.append(call.input)
            self.has_called_mcp |= call.name.startswith("mcp__")


def _of_last_task(events: list[Event]) -> list[Event]:
    """A session may hold several tasks, and an earlier one's checks say nothing of this one."""
    starts = [
        index
        for index, event in enumerate(events)
        if isinstance(event, Start) and not event.settings.get("resumed")
    ]
    return [unnested(event) for event in events[max(starts, default=0) :]]
