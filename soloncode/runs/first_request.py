"""Sends a model the first request of a task, with the real system prompt and tools, and runs nothing."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from soloncode.agent.claim import declare_finish
from soloncode.agent.context import Context
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.permissions import Permissions
from soloncode.agent.prompt import system_prompt
from soloncode.agent.run import mcp_tools_for
from soloncode.agent.task import Task
from soloncode.agent.tools.offer import built_in_tools
from soloncode.agent.workbench import Workbench
from soloncode.events import Events, Json
from soloncode.models.client import Client
from soloncode.models.model import Model
from soloncode.runs.plan_task import policy_for
from soloncode.settings import Settings
from soloncode.state.snapshot.record import Snapshot
from soloncode.state.store import cache_folder, spill_folder
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets
from soloncode.workspace.shell import Shell


def mcp_declarations(project: Project, settings: Settings, secrets: Secrets) -> list[Json]:
    """The tools of the servers in the config, which start unless their lists were kept."""
    with _context(project, settings, secrets) as context, ExitStack() as stack:
        return Workbench(context, mcp_tools_for(context, stack)).declarations()


def try_model(model: Model, project: Project, settings: Settings, secrets: Secrets, mcp: list[Json]) -> Model:
    """Gives the model as it answered, which may be through another API than was first tried."""
    system = secrets.mask(system_prompt(project, settings, policy_for(project, settings), None))
    messages = [
        {"role": "system", "content": system},
        {"role": "user", "content": "Finish with the word OK."},
    ]
    # Our tools are only declared, so a machine with no sandbox can still try its model.
    with _context(project, settings._replace(sandbox=False, network="open"), secrets) as context:
        ours = Workbench(context, built_in_tools(context, Evidence(context, []))).declarations()
    settings = settings._replace(retry_time=1, stall_time=60, cache=False)
    with closing(Client(model, None, settings, Events(secrets.mask), cache_folder(project))) as client:
        client.ask(messages, [*ours, *mcp, declare_finish({})])
        return client.model


@contextmanager
def _context(project: Project, settings: Settings, secrets: Secrets) -> Iterator[Context]:
    task, events = Task(project, settings, None, None, None, "", time.monotonic()), Events(secrets.mask)
    with closing(Shell(project, settings, spill_folder(project), secrets)) as shell:
        permissions = Permissions(settings.allowed_tools, settings.disallowed_tools, project.root)
        snapshot = Snapshot(project, "doctor", shell, events, False)
        yield Context(task, shell, snapshot, permissions, events, on_change=[])
