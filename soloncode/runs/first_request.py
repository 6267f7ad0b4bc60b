"""Sends a model the first request of a task, with the real system prompt and tools, and runs nothing."""

import time
from contextlib import ExitStack, closing

from soloncode.agent.claim import declare_finish
from soloncode.agent.context import Context
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.permissions import Permissions
from soloncode.agent.prompt import system_prompt
from soloncode.agent.run import mcp_tools_for
from soloncode.agent.task import Task
from soloncode.agent.tools.offer import built_in_tools
from soloncode.agent.workbench import Workbench
from soloncode.config import user_config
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


def try_model(model: Model, project: Project, settings: Settings, secrets: Secrets) -> Model:
    """Gives the model as it answered, which may be through another API than was first tried."""
    events = Events(secrets.mask)
    settings = settings._replace(retry_time=1, stall_time=60, cache=False)
    system = secrets.mask(system_prompt(project, settings, policy_for(project, settings), None))
    task = Task(project, settings, model, None, None, system, time.monotonic())
    messages = [
        {"role": "system", "content": system},
        {"role": "user", "content": "Finish with the word OK."},
    ]
    with closing(Client(model, None, settings, events, cache_folder(project))) as client:
        client.ask(messages, _tools(task, secrets, events))
        return client.model


def _tools(task: Task, secrets: Secrets, events: Events) -> list[Json]:
    project, settings = task.project, task.settings
    if not user_config().get("mcp_servers"):  # nothing starts, so a machine with no sandbox can go on
        settings = settings._replace(sandbox=False, network="open")
    with ExitStack() as stack:
        shell = stack.enter_context(closing(Shell(project, settings, spill_folder(project), secrets)))
        permissions = Permissions(settings.allowed_tools, settings.disallowed_tools, project.root)
        snapshot = Snapshot(project, "doctor", shell, events, False)
        context = Context(task, shell, snapshot, permissions, events, on_change=[])
        tools = [*built_in_tools(context, Evidence(context, [])), *mcp_tools_for(context, stack)]
        return [*Workbench(context, tools).declarations(), declare_finish({})]
