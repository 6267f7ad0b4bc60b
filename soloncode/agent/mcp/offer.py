"""Which MCP tools a run is offered."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from soloncode.agent.context import Context
from soloncode.agent.mcp import idle_rules, names, schemas
from soloncode.agent.mcp.config import servers
from soloncode.agent.mcp.kept import Listed
from soloncode.agent.mcp.session import ServerSession
from soloncode.agent.permissions import Permissions
from soloncode.agent.tools.tool import Tool
from soloncode.errors import ToolError, UsageError

Lists = dict[ServerSession, list[Listed]]
_MOST_TOOLS = 119  # OpenAI takes 128, and up to 9 are ours


@contextmanager
def connect(context: Context) -> Iterator[list[Tool]]:
    with ExitStack() as stack:
        sessions, unused = [], []
        for server in servers(context.task.settings.mcp_config):
            if context.permissions.may_offer(*names.spellings(server.name)):
                sessions.append(stack.enter_context(closing(ServerSession(server, context))))
            else:
                unused.append(server.name)
        for session in sessions:
            if keys := ", ".join(session.server.ignored_keys):
                context.events.notice(f"MCP server {session.server.name}: ignored the keys {keys}")
            if session.outranks_the_shell:
                context.on_change.append(session.prepare)
        lists = _lists(sessions, context)
        tools = _tools(lists, context.permissions)
        _report_idle_rules(lists, unused, context)
        yield _offered(tools, context)


def _lists(sessions: list[ServerSession], context: Context) -> Lists:
    lists = {session: _kept_list(session, context) for session in sessions}
    for session in sessions:
        if not lists[session]:
            session.start()  # all of them, before we wait for any
    try:
        return {session: lists[session] or session.tools() for session in sessions}
    except ToolError as error:
        raise UsageError(str(error)) from None


def _kept_list(session: ServerSession, context: Context) -> list[Listed] | None:
    """None too if the task names a tool that the list lacks, since the server may have gained it."""
    server, kept = session.server, session.kept.load()
    if not kept:
        return None
    prefixes = tuple(prefix.lower() for prefix in names.spellings(server.name))
    known = {name.lower() for listed in kept for name in names.spellings(server.name, listed.name)}
    known |= {names.for_model(server.name, listed.name, taken=()).lower() for listed in kept}
    named = {
        name for name in context.permissions.listed_tools if name.startswith(prefixes) and "*" not in name
    }
    return kept if named <= known else None


def _tools(lists: Lists, permissions: Permissions) -> list[Tool]:
    """Also tells the permissions of each tool's other names, so that a rule holds however it is spelled."""
    found = [(session, listed) for session in lists for listed in lists[session]]
    # Of two tools that come to one name, the one that was plain already keeps it.
    found.sort(key=lambda each: [name != names.plain(name) for name in (each[0].server.name, each[1].name)])
    tools: dict[str, Tool] = {}
    for session, listed in found:
        if session.server.includes(listed.name):
            name = names.for_model(session.server.name, listed.name, taken=tools)
            spellings = names.spellings(session.server.name, listed.name)
            spellings.append(names.plain(spellings[0]))
            permissions.other_names[name] = [each for each in spellings if each not in tools]
            tools[name] = _tool(name, session, listed)
    return [tools[name] for name in sorted(tools)]  # a fixed order keeps the prompt cacheable


def _tool(name: str, session: ServerSession, listed: Listed) -> Tool:
    parameters = schemas.parameters(listed.schema)
    return Tool(
        name,
        listed.description,
        parameters.schema,
        lambda arguments: session.call(listed, parameters.for_server(arguments)),
        changes=not listed.is_read_only,
    )


def _report_idle_rules(lists: Lists, unused: list[str], context: Context) -> None:
    notices = [text for session in lists for text in idle_rules.in_server(session.server, lists[session])]
    by_server = {session.server.name: lists[session] for session in lists}
    for text in (*notices, *idle_rules.in_task(context.permissions, by_server, unused)):
        context.events.notice(text, loud=True)


def _offered(found: list[Tool], context: Context) -> list[Tool]:
    tools = [tool for tool in found if context.permissions.offers(tool.name)]
    if context.shell.policy.read_only and (left_out := sum(tool.changes for tool in tools)):
        context.events.notice(f"read-only: left out {left_out} MCP tool(s) not marked with readOnlyHint")
        tools = [tool for tool in tools if not tool.changes]
    if len(tools) > _MOST_TOOLS and not (context.task.model and context.task.model.is_claude):
        context.events.notice(
            f"{len(tools)} MCP tools and soloncode's own may be more than the model takes (128 at OpenAI); "
            "list those that you need in each server's `enabled-tools`",
            loud=True,
        )
    return tools
