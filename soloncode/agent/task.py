"""Puts one agent task together, runs it, and takes it apart again."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from soloncode.agent.conversation import Conversation
from soloncode.agent.history import History
from soloncode.agent.loop import FINISH, Agent
from soloncode.agent.permissions import Permissions
from soloncode.agent.prompt import system_prompt
from soloncode.agent.schema import Schema
from soloncode.agent.tool import Output
from soloncode.agent.toolbox import Toolbox
from soloncode.agent.tools import Tools
from soloncode.agent.verdict import Judge
from soloncode.config import resolve, user_config
from soloncode.errors import LimitError, UsageError
from soloncode.events import Changed, Events, Outcome, Prompt, Start
from soloncode.models.choose import choose
from soloncode.models.client import Client
from soloncode.settings import Settings, having
from soloncode.state import journal
from soloncode.state.snapshot import Snapshot
from soloncode.state.store import cache_folder, spill_folder
from soloncode.workspace.project import Project, find_project
from soloncode.workspace.shell import Shell

Inline = Callable[[str], str]  # runs one of the prompt's own shell commands
_IDLE = 0.1  # a model that is silent for this long leaves us time to prepare for its first tool call


class Task(NamedTuple):
    command: str | None
    input: str
    args: tuple[str, ...]
    settings: Settings
    stdin: Callable[[], str]
    prompt: Callable[[Inline, str], Prompt]  # given stdin


def _set_deadline(seconds: float) -> None:
    def expire(number: int, frame: object) -> None:
        raise LimitError(f"reached the time limit of {seconds:g} s; raise it with --timeout")

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8))


def _connect(settings: Settings, project: Project, events: Events) -> Client:
    model = choose(settings.model, settings.model_from_file)
    fallback = choose(settings.fallback_model) if settings.fallback_model else None
    for each in filter(None, (model, fallback)):
        if "max_budget_usd" in settings.given and not each.priced:
            raise UsageError(
                f"{each.name} has no known price, so a budget cannot be kept; "
                "give it input-price and output-price in an alias, or drop max-budget-usd"
            )
    return Client(model, fallback, settings, events, cache_folder(project))


def run_task(task: Task, project: Project, events: Events, resumed: bool = False) -> Outcome:
    settings = task.settings
    permissions = Permissions(settings.allowed_tools, settings.disallowed_tools)
    schema = None if settings.json_schema is None else Schema(settings.json_schema)
    # A download or a slow producer on stdin counts only against a limit that someone chose.
    if "timeout" in settings.given:
        _set_deadline(settings.timeout)
    with ExitStack() as stack:
        client = stack.enter_context(closing(_connect(settings, project, events)))
        shell = stack.enter_context(closing(Shell(project, settings, spill_folder(project))))
        system = system_prompt(project, settings, shell.policy, schema.json if schema else None)
        if stdin := task.stdin():
            shell.env["SOLONCODE_STDIN"] = "1"
        if "timeout" not in settings.given:
            _set_deadline(settings.timeout)
        if window := client.model.window:
            shell.limit = min(shell.limit, int(window * client.model.bytes_per_token / 4))

        session = journal.open_session(project, events, settings.session_id, settings.continue_)
        history = History(session.earlier)
        if resumed and not journal.is_unfinished(journal.runs(project, session.id)):
            raise UsageError(f"another run has just finished session {session.id}")
        events.listen(history.hear)
        events.listen(session.record)
        snapshot = Snapshot(project, session.id, shell.confined, resumed, events.notice)
        tools = Tools(project, shell, permissions, events, snapshot.keep)
        # Without the kernel, nothing could hold a shell to read-only.
        offered = tools.offered(with_bash=settings.sandbox or not shell.policy.read_only)
        if settings.mcp_config or user_config().get("mcp_servers"):
            from soloncode.agent.mcp import connect

            offered += stack.enter_context(connect(settings, shell, permissions, events))

        def take_snapshot(needed: bool = True) -> None:
            if not shell.policy.read_only:
                snapshot.needed |= needed
                snapshot.take()

        def end_work() -> None:
            shell.close()  # first, so that nothing still writes while we compare
            if changed := snapshot.finish():
                events.emit(Changed(changed))

        toolbox = Toolbox(offered, events, take_snapshot)

        def own(kind: str, command: str) -> Output:
            limit = settings.timeout
            return toolbox.own(kind, command, lambda: tools.shell(command, task.args, limit))

        def inline(command: str) -> str:
            return own("inline", command).text.removesuffix("[exit code 0]").removesuffix("\n")

        kept = {name: getattr(settings, name) for name in having("kept") if name in settings.given}
        record = {**kept, "model": client.model.name, "args": task.args}
        events.emit(
            Start(session.id, task.command, task.input, client.model.name, project.cwd, time.time(), record)
        )
        stack.callback(end_work)
        declarations = [*toolbox.declarations(), FINISH]
        conversation = Conversation(client, history, events.mask(system), declarations, settings, events)
        judge = Judge(conversation, settings, schema, lambda command: own("verify", command))
        events.listen(judge.hear)
        events.emit(task.prompt(inline, stdin))
        if any(tool.changes for tool in offered):
            timer = threading.Timer(_IDLE, lambda: (shell.warm(), take_snapshot(needed=False)))
            timer.daemon = True
            timer.start()
            stack.callback(timer.cancel)
        outcome = Agent(conversation, toolbox, judge, events).work()
        client.keep()
        if not outcome.passed and judge.ran_commands and shell.withheld:
            events.notice(
                f"withheld from commands: {', '.join(shell.withheld)}; --pass-env NAME lets one through"
            )
        return outcome


def resume_task(session_id: str, options: dict[str, Any], project: Project, events: Events) -> Outcome:
    start = journal.runs(project, session_id)[-1].start
    try:
        os.chdir(start.cwd)
    except OSError as error:
        raise UsageError(f"cannot enter {start.cwd}, where the task ran: {error.strerror}") from None
    project = project._replace(cwd=start.cwd, folders=find_project().folders)
    base = {name: start.settings[name] for name in having("kept") if name in start.settings}
    settings = resolve({**options, "session_id": session_id}, {}, project, events.notice, base)
    nudge = Prompt("The run was interrupted. Carry on with the task; do not repeat steps that are done.")
    task = Task(
        start.command, start.input, tuple(start.settings.get("args", ())), settings, str, lambda *_: nudge
    )
    return run_task(task, project, events, resumed=True)
