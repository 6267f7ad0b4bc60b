"""Which MCP tools a run is offered."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from soloncode.agent.context import Context
from soloncode.agent.mcp import schemas
from soloncode.agent.mcp.config import servers
from soloncode.agent.mcp.kept import Listed
from soloncode.agent.mcp.session import ServerSession
from soloncode.agent.tools.tool import Tool
from soloncode.errors import ToolError, UsageError


@contextmanager
def connect(context: Context) -> Iterator[list[Tool]]:
    with ExitStack() as stack:
        sessions = [
            stack.enter_context(closing(ServerSession(server, context)))
            for server in servers(context.task.settings.mcp_config)
            if context.permissions.may_offer(server.tool_name(""))
        ]
        for session in sessions:
            if keys := ", ".join(session.server.ignored_keys):
                context.events.notice(f"MCP server {session.server.name}: ignored the keys {keys}")
            if session.outranks_the_shell:
                context.on_change.append(session.prepare)
        yield _offered(_tools(sessions, context), context)


def _tools(sessions: list[ServerSession], context: Context) -> list[Tool]:
    lists = {session: _kept_list(session, context) for session in sessions}
    for session in sessions:
        if not lists[session]:
            session.start()  # all of them, before we wait for any
    try:
        return [
            _tool(session, listed)
            for session in sessions
            for listed in lists[session] or session.tools()
            if session.server.includes(listed.name)
        ]
    except ToolError as error:
        raise UsageError(str(error)) from None


def _kept_list(session: ServerSession, context: Context) -> list[Listed] | None:
    """None too if the task names a tool that the list lacks, since the server may have gained it."""
    server, kept = session.server, session.kept.load()
    if not kept:
        return None
    prefix = server.tool_name("").lower()
    known = {server.tool_name(listed.name).lower() for listed in kept}
    named = {name for name in context.permissions.listed_tools if name.startswith(prefix) and "*" not in name}
    return kept if named <= known else None


def _tool(session: ServerSession, listed: Listed) -> Tool:
    return Tool(
        session.server.tool_name(listed.name),
        listed.description,
        schemas.parameters(listed.schema),
        partial(session.call, listed),
        changes=not listed.is_read_only,
    )


def _offered(found: list[Tool], context: Context) -> list[Tool]:
    tools = [tool for tool in found if context.permissions.offers(tool.name)]
    if context.shell.policy.read_only and (left_out := sum(tool.changes for tool in tools)):
        context.events.notice(f"read-only: left out {left_out} MCP tool(s) not marked with readOnlyHint")
        tools = [tool for tool in tools if not tool.changes]
    # A fixed order keeps the prompt cacheable, and providers refuse two tools of one name.
    by_name = {tool.name: tool for tool in tools}
    return [by_name[name] for name in sorted(by_name)]
