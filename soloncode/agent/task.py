"""Puts one agent task together, runs it, and takes it apart again."""

import os
import signal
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
from soloncode.agent.verdict import Judge
from soloncode.agent.workbench import Workbench
from soloncode.config import resolve
from soloncode.errors import LimitError, UsageError
from soloncode.events import Events, Outcome, Prompt, Start
from soloncode.models.choose import choose
from soloncode.models.client import Client
from soloncode.settings import Settings, having
from soloncode.state import journal
from soloncode.state.snapshot import Snapshot
from soloncode.state.store import cache_folder, spill_folder
from soloncode.workspace.project import Project, find_project
from soloncode.workspace.shell import Shell

Inline = Callable[[str], str]  # runs one of the prompt's own shell commands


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
    """Everything that can be a usage error comes before the `Start` event, and nothing runs before it."""
    settings = task.settings
    permissions = Permissions(settings.allowed_tools, settings.disallowed_tools)
    schema = None if settings.json_schema is None else Schema(settings.json_schema)
    # A download or a slow producer on stdin counts only against a limit that someone chose.
    if "timeout" in settings.given:
        _set_deadline(settings.timeout)
    with ExitStack() as stack:
        client = stack.enter_context(closing(_connect(settings, project, events)))
        shell = stack.enter_context(closing(Shell(project, settings, spill_folder(project))))
        system = events.mask(system_prompt(project, settings, shell.policy, schema.json if schema else None))
        if stdin := task.stdin():
            shell.env["SOLONCODE_STDIN"] = "1"
        if "timeout" not in settings.given:
            _set_deadline(settings.timeout)
        if window := client.model.window:
            shell.limit = min(shell.limit, int(window * client.model.bytes_per_token / 4))

        session = journal.open_session(project, events, settings.session_id, settings.continue_)
        began = time.time()
        if resumed:
            if not (first := journal.unfinished(journal.runs(project, session.id))):
                raise UsageError(f"another run has just finished session {session.id}")
            began = first.time
        shell.env["SOLONCODE_STARTED"] = str(int(began))
        snapshot = Snapshot(project, session.id, shell.confined, resumed, events.notice)
        bench = stack.enter_context(Workbench(project, settings, shell, permissions, snapshot, events))
        history = History(session.earlier)
        conversation = Conversation(
            client, history, system, [*bench.declarations(), FINISH], settings, events
        )
        judge = Judge(conversation, settings, schema, lambda check: bench.own("verify", check, task.args))
        for listener in (history.hear, judge.hear, session.record):
            events.listen(listener)

        name = client.model.name
        kept = {key: getattr(settings, key) for key in having("kept") if key in settings.given}
        kept |= {"model": name, "args": task.args}
        events.emit(Start(session.id, task.command, task.input, name, project.cwd, time.time(), kept))
        events.emit(task.prompt(lambda command: bench.inline(command, task.args), stdin))
        bench.prepare_when_idle()
        outcome = Agent(conversation, bench, judge, events).work()
        client.keep()
        if not outcome.passed and judge.ran_commands and shell.withheld:
            events.notice(f"withheld from commands: {', '.join(shell.withheld)}; --pass-env lets one through")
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
