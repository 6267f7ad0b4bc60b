"""Talks to MCP servers through the official SDK, whose event loop has a thread of its own."""

import logging
import os
import re
import tempfile
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any, TextIO

import anyio
import httpx2
import mcp
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from soloncode import __version__
from soloncode.agent.mcp import lenient
from soloncode.agent.mcp.config import Server
from soloncode.agent.mcp.errors import SessionLost
from soloncode.agent.mcp.kept import Listed
from soloncode.agent.mcp.masking import masked_with_json
from soloncode.errors import ToolError, UsageError
from soloncode.events import Json
from soloncode.text import one_line
from soloncode.workspace.shell import Shell


@contextmanager
def event_loop(shell: Shell) -> Iterator[BlockingPortal]:
    """The loop on which connections live. Leaving it ends them, and their servers."""
    logging.lastResort = logging.NullHandler()  # the SDK logs a traceback for each stray line of a server
    with start_blocking_portal() as portal:
        try:
            if failure := portal.call(_confine, shell):
                raise failure
            yield portal
        finally:
            portal.call(portal.stop, True)


def _confine(shell: Shell) -> UsageError | None:
    """The servers that this thread starts inherit its confinement."""
    try:
        shell.enter()
    except UsageError as failure:  # no Exception, so raised here it would take the event loop down
        return failure
    return None


async def _all_tools(client: mcp.Client) -> list[Listed]:
    """An empty cursor is a cursor. A server that means "no more" by it repeats a page, or refuses."""
    tools: dict[str, mcp.Tool] = {}
    cursor: str | None = None
    asked: set[str | None] = set()
    while client.server_capabilities.tools is not None and cursor not in asked:
        asked.add(cursor)
        try:
            page = await client.list_tools(cursor=cursor)
        except mcp.MCPError:
            if cursor == "":
                break
            raise
        tools |= {tool.name: tool for tool in page.tools}
        cursor = page.next_cursor
    return [
        Listed(
            tool.name,
            tool.description or "",
            tool.input_schema,
            is_read_only=bool(tool.annotations and tool.annotations.read_only_hint),
        )
        for tool in tools.values()
    ]


async def _mend_status(response: httpx2.Response) -> None:
    """The protocol answers an unknown session with 404. Servers built from the SDKs' examples say 400."""
    if response.status_code == 400 and b"no valid session id" in (await response.aread()).lower():
        response.status_code = 404


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


class Connection:
    """Starts connecting at once, so that servers start side by side. Its failures are `ToolError`s."""

    def __init__(self, server: Server, shell: Shell, portal: BlockingPortal) -> None:
        self._server, self._shell, self._portal = server, shell, portal
        self._ready: Future[list[Listed]] = Future()
        self._stderr: TextIO = tempfile.TemporaryFile("a+")  # noqa: SIM115 (lasts as long as the run)
        self._refusal = ""
        self.is_lost = False  # for good, though a new connection to this remote server may work
        self._client: mcp.Client | None = None
        self._serving = portal.start_task_soon(self._serve)

    def tools(self) -> list[Listed]:
        """Waits for the server to start."""
        timeout = self._server.startup_timeout
        try:
            return self._ready.result(timeout)
        except Exception as error:
            self._serving.cancel()
            problem = self._explain("did not start", error, "startup-timeout", timeout)
            if self._server.type == "http" and re.search(r"/sse/?(\?|$)", self._server.url):
                problem += '; if it speaks the older transport, give it type = "sse"'
            raise ToolError(problem) from None

    def call(self, name: str, arguments: Json) -> Json:
        """The result as the server sent it, which may be of any shape."""
        timeout = self._server.tool_timeout

        async def call() -> mcp.types.CallToolResult:
            if self._client is None:
                raise ConnectionError("the connection is closed")
            with anyio.fail_after(timeout):
                return await self._client.call_tool(name, arguments)

        try:
            return lenient.as_sent(self._portal.call(call))
        except Exception as error:
            problem = self._explain(f"failed in {name}", error, "tool-timeout", timeout)
            if isinstance(error, mcp.SessionNotFoundError):
                self.is_lost = True
                raise SessionLost(problem) from None
            stream_ended = self._server.type == "sse" and isinstance(error, mcp.ConnectionClosedError)
            if stream_ended or (self._server.type != "stdio" and self._client is None):
                self.is_lost = True
            raise ToolError(problem) from None

    def _explain(self, what: str, error: BaseException, timeout_key: str, timeout: float) -> str:
        error = _first(error)
        cause = self._refusal or str(error) or type(error).__name__
        if isinstance(error, ValidationError):
            flaw = error.errors()[0]
            cause = f"its answer breaks the protocol at {'.'.join(map(str, flaw['loc']))}: {flaw['msg']}"
        if isinstance(error, TimeoutError):
            cause = f"no answer in {timeout:g} s; if it is only slow, raise its `{timeout_key}`"
        problem = one_line(
            masked_with_json(f"MCP server {self._server.name} {what}: {cause}", self._shell.secrets), 400
        )
        if last := self._last_line_on_stderr():
            return f"{problem}\nIts last line on stderr: {last}"
        return problem

    def _last_line_on_stderr(self) -> str:
        start = max(0, os.fstat(self._stderr.fileno()).st_size - 4096)
        printed = os.pread(self._stderr.fileno(), 4096, start).decode(errors="replace").strip()
        return one_line(masked_with_json(printed, self._shell.secrets).rpartition("\n")[2], 300)

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's own error leaves the status out."""
        if response.request.method == "POST":
            refused = response.status_code in (401, 403, 404) or response.is_server_error
            self._refusal = f"HTTP {response.status_code}; check its `url` and `headers`" if refused else ""

    async def _serve(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                client = await self._connect(stack)
                self._client = client
                self._ready.set_result(await _all_tools(client))
                await anyio.sleep_forever()
        except Exception as error:
            self._client = None
            if not self._ready.done():
                self._ready.set_exception(error)

    async def _connect(self, stack: AsyncExitStack) -> mcp.Client:
        """On a stream the old handshake comes first: some servers exit on the newer probe, or ignore it."""
        if self._server.type != "http":
            try:
                return await stack.enter_async_context(self._new_client("legacy"))
            except Exception as error:
                cause = _first(error)
                was_refused = isinstance(cause, mcp.MCPError) and cause.code != mcp.types.CONNECTION_CLOSED
                if not was_refused:
                    raise
        return await stack.enter_async_context(self._new_client("auto"))

    def _new_client(self, mode: str) -> mcp.Client:
        ours = mcp.Implementation(name="soloncode", version=__version__)
        return mcp.Client(
            self._transport(),
            client_info=ours,
            mode=mode,
            middleware=[lenient.middleware],
            validate_tool_results=False,
        )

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
            hooks = {"response": [_mend_status, self._note_status]}
            async with (
                httpx2.AsyncClient(headers=server.headers, timeout=None, event_hooks=hooks) as http,
                streamable_http_client(
                    server.url, http_client=http, keep_open_on_network_error=True
                ) as streams,
            ):
                yield streams
