"""Which MCP tools a run is offered. The SDK is slow to import, so it loads only if a server is needed."""

from collections.abc import Iterator
from contextlib import contextmanager

from soloncode.agent.context import Context
from soloncode.agent.mcp.config import servers
from soloncode.agent.tools.tool import Tool


@contextmanager
def connect(context: Context) -> Iterator[list[Tool]]:
    settings, shell, permissions, events = (
        context.task.settings,
        context.shell,
        context.permissions,
        context.events,
    )
    needed = [
        server for server in servers(settings.mcp_config) if permissions.may_offer(server.tool_name(""))
    ]
    if not needed:
        yield []
        return
    from soloncode.agent.mcp.client import server_tools

    with server_tools(needed, shell, events) as found:
        tools = [tool for tool in found if permissions.offers(tool.name)]
        if shell.policy.read_only and (left_out := sum(tool.changes for tool in tools)):
            events.notice(f"read-only: left out {left_out} MCP tool(s) not marked with readOnlyHint")
            tools = [tool for tool in tools if not tool.changes]
        # A fixed order keeps the prompt cacheable, and providers refuse two tools of one name.
        yield list({tool.name: tool for tool in sorted(tools, key=lambda tool: tool.name)}.values())
