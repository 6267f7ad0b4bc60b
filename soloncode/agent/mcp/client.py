"""Talks to MCP servers through the official SDK, whose event loop has a thread of its own."""

import logging
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TextIO

import anyio
import httpx2
import mcp
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from soloncode import __version__
from soloncode.agent.mcp.config import Server
from soloncode.agent.tools.tool import Output, Tool
from soloncode.errors import ToolError, UsageError
from soloncode.events import Events, Json
from soloncode.text import one_line
from soloncode.workspace.output import Collector
from soloncode.workspace.secrets import is_secret
from soloncode.workspace.shell import Shell


@contextmanager
def server_tools(servers: list[Server], shell: Shell, events: Events) -> Iterator[list[Tool]]:
    logging.lastResort = logging.NullHandler()  # the SDK logs a traceback for each stray line of a server
    with start_blocking_portal() as portal:
        try:
            if failure := portal.call(_confine, shell):
                raise failure
            connections = [_Connection(server, shell, portal, events) for server in servers]
            yield [tool for connection in connections for tool in connection.tools()]
        finally:
            portal.call(portal.stop, True)


def _confine(shell: Shell) -> UsageError | None:
    """The servers that this thread starts inherit its confinement."""
    try:
        shell.enter()
    except UsageError as failure:  # no Exception, so raised here it would take the event loop down
        return failure
    return None


def _as_text(result: mcp.types.CallToolResult) -> str:
    parts = []
    for item in result.content:
        inner = getattr(item, "resource", item)
        parts.append(getattr(inner, "text", f"[{item.type} {getattr(inner, 'uri', 'left out')}]"))
    return (
        "\n".join(parts)
        if parts
        else result.model_dump_json(include={"structured_content"}, exclude_none=True)
    )


class _Connection:
    """Starts connecting at once, so that servers start side by side."""

    def __init__(self, server: Server, shell: Shell, portal: BlockingPortal, events: Events) -> None:
        self._server, self._shell, self._portal, self._events = server, shell, portal, events
        self._ready: Future[list[mcp.Tool]] = Future()
        self._stderr: TextIO = tempfile.TemporaryFile("a+")  # noqa: SIM115 (lasts as long as the run)
        self._refusal = ""
        self._client: mcp.Client | None = None
        for name, value in (server.env | server.headers).items():
            if is_secret(name):
                self._shell.secrets.add(name, value)
                if name in server.headers:
                    self._shell.secrets.add(name, value.rpartition(" ")[2])  # the token of "Bearer TOKEN"
        portal.start_task_soon(self._serve)

    def tools(self) -> list[Tool]:
        try:
            return [self._tool(listed) for listed in self._ready.result(self._server.startup_timeout)]
        except Exception as error:
            raise UsageError(self._explain("did not start", error, "startup_timeout")) from None

    def _tool(self, listed: mcp.Tool) -> Tool:
        return Tool(
            self._server.tool_name(listed.name),
            listed.description or "",
            {"properties": {}, **listed.input_schema},  # OpenAI refuses an object schema without them
            lambda arguments: self._call(listed.name, arguments),
            changes=not (listed.annotations and listed.annotations.read_only_hint),
        )

    def _call(self, name: str, arguments: Json) -> Output:
        async def call() -> mcp.types.CallToolResult:
            if self._client is None:
                raise ConnectionError("the connection is closed")
            with anyio.fail_after(self._server.tool_timeout):
                return await self._client.call_tool(name, arguments)

        try:
            result = self._portal.call(call)
        except Exception as error:
            problem = self._explain(f"failed in {name}", error, "tool_timeout")
            self._events.notice(problem)
            raise ToolError(problem) from None
        collector = Collector(self._shell.secrets, self._shell.limit, self._shell.spill_folder)
        collector.feed(_as_text(result).encode(errors="replace"))
        text, spill = collector.finish()
        return Output(text, is_error=bool(result.is_error), spill=spill)

    def _explain(self, what: str, error: BaseException, limit: str) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = self._refusal or str(error) or type(error).__name__
        if isinstance(error, TimeoutError):
            cause = (
                f"no answer in {getattr(self._server, limit):g} s; if it is only slow, raise its `{limit}`"
            )
        problem = one_line(self._shell.secrets.mask(f"MCP server {self._server.name} {what}: {cause}"), 400)
        end = max(0, os.fstat(self._stderr.fileno()).st_size - 4096)
        printed = os.pread(self._stderr.fileno(), 4096, end).decode(errors="replace").strip()
        last = one_line(self._shell.secrets.mask(printed).rpartition("\n")[2], 300)
        return f"{problem}\nIts last line on stderr: {last}" if last else problem

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's own error leaves the status out."""
        if response.request.method == "POST":
            refused = response.status_code in (401, 403, 404) or response.is_server_error
            self._refusal = f"HTTP {response.status_code}; check its `url` and `headers`" if refused else ""

    async def _serve(self) -> None:
        ours = mcp.Implementation(name="soloncode", version=__version__)
        try:
            async with mcp.Client(self._transport(), client_info=ours) as client:
                pages = [await client.list_tools()] if client.server_capabilities.tools is not None else []
                while pages and (cursor := pages[-1].next_cursor):
                    pages.append(await client.list_tools(cursor=cursor))
                self._client = client
                self._ready.set_result([tool for page in pages for tool in page.tools])
                await anyio.sleep_forever()
        except Exception as error:
            self._client = None
            if not self._ready.done():
                self._ready.set_exception(error)

    @asynccontextmanager
    async def _transport(self) -> AsyncIterator[Any]:
        server = self._server
        if server.type == "stdio":
            program, *args = self._shell.wrap([server.command, *server.args])
            env = self._shell.env | server.env
            launch = mcp.StdioServerParameters(command=program, args=args, env=env, cwd=server.cwd)
            async with mcp.stdio_client(launch, self._stderr) as streams:
                yield streams
        elif server.type == "sse":
            async with sse_client(server.url, server.headers, sse_read_timeout=86400) as streams:
                yield streams
        else:  # the server's two timeouts bound every wait, so the HTTP client has none
            hooks = {"response": [self._note_status]}
            async with (
                httpx2.AsyncClient(headers=server.headers, timeout=None, event_hooks=hooks) as http,
                streamable_http_client(
                    server.url, http_client=http, keep_open_on_network_error=True
                ) as streams,
            ):
                yield streams
