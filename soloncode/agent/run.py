"""A task under way: its sandbox, session, snapshot and budget, and the agents that work in it."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from soloncode.agent.claim import Judge, declare_finish
from soloncode.agent.context import Context
from soloncode.agent.conversation import AnyClient, Conversation
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.history import History
from soloncode.agent.limits import Budget, Turns, time_limit
from soloncode.agent.loop import Agent
from soloncode.agent.permissions import Permissions
from soloncode.agent.task import Task
from soloncode.agent.tools.offer import built_in_tools
from soloncode.agent.tools.tool import Tool
from soloncode.agent.verdict import Verdict
from soloncode.agent.workbench import Workbench
from soloncode.config import user_config
from soloncode.errors import UsageError
from soloncode.events import Changed, Event, Events, Json, Prompt, Start
from soloncode.models.client import Client
from soloncode.result import Outcome
from soloncode.settings import for_resume
from soloncode.state import journal
from soloncode.state.snapshot.record import Snapshot
from soloncode.state.store import cache_folder, spill_folder
from soloncode.workspace.secrets import Secrets
from soloncode.workspace.shell import Shell

_IDLE = 0.1  # a model that is silent for this long leaves us time to prepare for its first call


class Brief(NamedTuple):
    """What one agent is asked to do, and with what."""

    prompt: Prompt
    title: str | None = None  # given for an agent beside the main one: it starts afresh, and is `Nested`
    system_prompt: str | None = None  # in place of the task's
    instructions: str = ""  # follow the system prompt
    allowed_tools: tuple[str, ...] = ()  # these two narrow the run's own lists
    disallowed_tools: tuple[str, ...] = ()
    more_tools: Sequence[Tool] = ()
    finish_parameters: Json = {}  # beside `answer` and `status`
    judge: Callable[[Conversation], Judge] | None = None  # in place of the run's verdict
    turns: Turns | None = None  # in place of the run's


class Run:
    def __init__(
        self, context: Context, client: AnyClient, mcp_tools: list[Tool], earlier: list[Event]
    ) -> None:
        self.context = context
        self.client = client
        self.evidence = Evidence(context, earlier)
        self.budget = Budget(context.task.settings)
        self.history = History(earlier)
        self.turns = Turns(context.task.settings.max_turns)
        self._mcp_tools = mcp_tools
        self._agent_numbers = itertools.count(1)
        self._clients = [client]
        context.events.listen(self.history.add)

    def work(self, brief: Brief) -> Outcome:
        """Has one agent work until its judge is content. Agents with a title may work on many threads."""
        task, events = self.context.task, self.context.events
        if brief.title is None:
            return self._work(brief, events, self.client, self.history)
        events, history = events.nested(next(self._agent_numbers), brief.title), History()
        events.listen(history.add)
        with closing(_connect(task, events, brief)) as client:
            self._clients.append(client)
            return self._work(brief, events, client, history)

    def keep_replies(self) -> None:
        """Adds them to the cache, which is only for runs that reach a verdict."""
        for client in self._clients:
            client.keep()

    def _work(self, brief: Brief, events: Events, client: AnyClient, history: History) -> Outcome:
        system_prompt = brief.system_prompt or self.context.task.system_prompt
        permissions = self.context.permissions.narrowed(brief.allowed_tools, brief.disallowed_tools)
        context = self.context._replace(permissions=permissions, events=events)
        tools = built_in_tools(context, self.evidence)
        tools += [tool for tool in self._mcp_tools if permissions.offers(tool.name)]
        workbench = Workbench(context, [*tools, *brief.more_tools])
        conversation = Conversation(
            client,
            history,
            events.mask("\n\n".join(filter(None, [system_prompt, brief.instructions]))),
            [*workbench.declarations(), declare_finish(brief.finish_parameters)],
            brief.turns or self.turns,
            self.budget,
            events,
        )
        judge = brief.judge(conversation) if brief.judge else Verdict(conversation, context, self.evidence)
        events.emit(brief.prompt)
        with _preparing_when_idle(context, tools):
            return Agent(conversation, workbench, judge, events).work()


@contextmanager
def open_run(task: Task, secrets: Secrets, events: Events) -> Iterator[Run]:
    """Everything that can be a usage error comes before the `Start` event, and nothing runs before it."""
    settings, project = task.settings, task.project
    with ExitStack() as stack:
        with time_limit(settings.chosen_timeout, task.began):
            client = stack.enter_context(closing(_connect(task, events)))
        began = task.began if "timeout" in settings.given else time.monotonic()
        with time_limit(settings.timeout, began):
            shell = Shell(project, settings, spill_folder(project), secrets, task.own_text)
            stack.callback(shell.close)
            session = open_session(task, events)
            _fit_shell(shell, task, client, session)
            snapshot = Snapshot(project, session.id, shell, events, task.resumed, task.batch_snapshot)
            stack.callback(finish_snapshot, snapshot, shell, events)
            permissions = Permissions(settings.allowed_tools, settings.disallowed_tools, project.root)
            context = Context(task, shell, snapshot, permissions, events, on_change=[])
            run = Run(context, client, mcp_tools_for(context, stack), session.earlier)
            stack.callback(run.budget.close)
            announce(task, session, client.model.name, events)
            yield run
            run.keep_replies()


def open_session(task: Task, events: Events) -> journal.Session:
    settings = task.settings
    session = journal.open_session(
        task.project, events, settings.session_id, settings.continue_, is_listed=task.batch_snapshot is None
    )
    if task.resumed and not _unfinished_start(task, session):
        raise UsageError(f"another run has just finished session {session.id}")
    return session


def _unfinished_start(task: Task, session: journal.Session) -> Start | None:
    from soloncode.state import past_runs

    return past_runs.unfinished(past_runs.runs(task.project, session.id))


def announce(task: Task, session: journal.Session, model: str, events: Events) -> None:
    """Starts the record, with all that `/resume` needs to take the task up again."""
    kept = for_resume({name: getattr(task.settings, name) for name in sorted(task.settings.given)})
    kept |= {"model": model, "args": task.args, "own_text": task.own_text, "resumed": task.resumed}
    kept |= task.record
    events.listen(session.record)
    events.emit(Start(session.id, task.command, task.input, model, task.project.cwd, time.time(), kept))


def finish_snapshot(snapshot: Snapshot, shell: Shell, events: Events) -> None:
    shell.close()  # so that nothing still writes while we compare
    if changed := snapshot.finish():
        events.emit(Changed(changed))


def _connect(task: Task, events: Events, brief: Brief | None = None) -> AnyClient:
    """A client for the main agent, or for the one with this brief."""
    assert task.model, "only a dry run has none"
    if task.replay:
        return task.replay.client(brief.title, brief.prompt.text) if brief else task.replay.client(None, "")
    return Client(task.model, task.fallback, task.settings, events, cache_folder(task.project))


def _fit_shell(shell: Shell, task: Task, client: AnyClient, session: journal.Session) -> None:
    """Tells commands about the task, and keeps their output to a quarter of a small context window."""
    first = _unfinished_start(task, session) if task.resumed else None
    shell.env["SOLONCODE_STARTED"] = str(int(first.time if first else time.time()))
    if task.has_stdin:
        shell.env["SOLONCODE_STDIN"] = "1"
    if window := client.model.window:
        shell.limit = min(shell.limit, int(window * client.model.bytes_per_token / 4))


def mcp_tools_for(context: Context, stack: ExitStack) -> list[Tool]:
    if not (context.task.settings.mcp_config or user_config().get("mcp_servers")):
        return []
    from soloncode.agent.mcp.offer import connect

    return stack.enter_context(connect(context))


@contextmanager
def _preparing_when_idle(context: Context, tools: list[Tool]) -> Iterator[None]:
    """Sets up the sandbox and takes the snapshot while we would only wait for the model."""

    def prepare() -> None:
        if context.shell.policy.read_only:
            context.shell.warm()
        else:
            context.snapshot.take()
        context.shell.secrets.search_project()
        if context.task.settings.require_check:
            from soloncode.agent.evidence.rehearsal import rehearse

            rehearse()

    timer = threading.Timer(_IDLE, prepare)
    timer.daemon = True
    if any(tool.changes for tool in tools):
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
