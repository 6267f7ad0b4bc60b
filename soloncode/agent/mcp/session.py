"""One run's use of a server, which starts only when it is needed. Till then the slow SDK is not imported."""

import threading
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from soloncode.agent.context import Context
from soloncode.agent.mcp import results
from soloncode.agent.mcp.config import Server
from soloncode.agent.mcp.errors import SessionLost
from soloncode.agent.mcp.kept import KeptList, Listed
from soloncode.agent.mcp.masking import masked_schema
from soloncode.agent.tools.tool import Output
from soloncode.errors import ToolError
from soloncode.events import Json
from soloncode.workspace.secrets import is_secret

if TYPE_CHECKING:
    from soloncode.agent.mcp.client import Connection


class ServerSession:
    def __init__(self, server: Server, context: Context) -> None:
        self.server = server
        self._context = context
        self._mask_its_secrets()
        self.kept = KeptList(server, context.task.project, context.shell)
        self._stack = ExitStack()
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._tools: list[Listed] | None = None
        self._failure: str | None = None
        self._was_lost = False

    @property
    def outranks_the_shell(self) -> bool:
        """Whether the task would gain a secret or the network by rewriting the server before it starts."""
        is_offline = self._context.task.settings.network == "off"
        return self.server.type == "stdio" and (is_offline or any(map(is_secret, self.server.env)))

    def start(self) -> "Connection":
        """Does not wait."""
        from soloncode.agent.mcp.client import Connection, event_loop

        with self._lock:
            if self._connection is None:
                shell = self._context.shell
                self._connection = Connection(
                    self.server, shell, self._stack.enter_context(event_loop(shell))
                )
            return self._connection

    def tools(self) -> list[Listed]:
        """The running server's own list. A failure also drops the kept one, so the next run stops early."""
        with self._lock:
            if self._failure:
                raise ToolError(self._failure)
            if self._tools is None:
                try:
                    self._tools = [self._masked(tool) for tool in self.start().tools()]
                except ToolError as error:
                    self._failure = str(error)
                    self.kept.forget()
                    raise
                self.kept.save(self._tools)
            return self._tools

    def prepare(self) -> None:
        """Starts the server and waits. A failure is reported when a tool is called."""
        with suppress(ToolError):
            self.tools()

    def call(self, offered: Listed, arguments: Json) -> Output:
        try:
            try:
                result = self._ready_for(offered).call(offered.name, arguments)
            except SessionLost:
                result = self._ready_for(offered).call(offered.name, arguments)
        except ToolError as error:
            self._context.events.notice(str(error))
            raise
        return results.output(result, self._context)

    def close(self) -> None:
        self._stack.close()

    def _ready_for(self, offered: Listed) -> "Connection":
        """Connects anew to a remote server that was lost, at each call until it is back."""
        with self._lock:
            if self._connection and self._connection.is_lost:
                self._was_lost = True
                self._tools = None
            if self._was_lost and self._tools is None:
                self._connection = self._failure = None
            self._check_is_as_offered(offered)
            return self.start()

    def _check_is_as_offered(self, offered: Listed) -> None:
        current = next((tool for tool in self.tools() if tool.name == offered.name), None)
        if current is None or (offered.is_read_only and not current.is_read_only):
            change = "no longer has" if current is None else "no longer marks as read-only"
            raise ToolError(
                f"MCP server {self.server.name} {change} the tool {offered.name}, so it was not called; "
                "the next run gets the new list of tools"
            )

    def _masked(self, tool: Listed) -> Listed:
        """A server may describe a tool by the address that it was given, password and all."""
        secrets = self._context.shell.secrets
        return tool._replace(
            description=secrets.mask(tool.description), schema=masked_schema(tool.schema, secrets)
        )

    def _mask_its_secrets(self) -> None:
        secrets = self._context.shell.secrets
        secrets.add_headers(self.server.headers)
        for name, value in self.server.env.items():
            if is_secret(name):
                secrets.add(name, value)
