"""What one agent's tools work with."""

from collections.abc import Callable
from typing import NamedTuple

from soloncode.agent.permissions import Permissions
from soloncode.agent.task import Task
from soloncode.events import Events
from soloncode.state.snapshot.record import Snapshot
from soloncode.workspace.shell import Shell


class Context(NamedTuple):
    """The agents of a run share all of this but their permissions and their events."""

    task: Task
    shell: Shell
    snapshot: Snapshot
    permissions: Permissions
    events: Events
    on_change: list[Callable[[], None]]  # what must be done while the work tree is still as it was

    @property
    def may_edit(self) -> bool:
        return not self.shell.policy.read_only and any(map(self.permissions.offers, ("edit", "write")))

    def before_change(self) -> None:
        """Comes before anything that may alter the work tree."""
        if not self.shell.policy.read_only:
            self.snapshot.needed = True
            self.snapshot.take()
            for prepare in self.on_change:
                prepare()
