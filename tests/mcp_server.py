"""A server built on the SDK: `python mcp_server.py` for stdio, or with `http` or `sse` to print a port."""

import os
import socket
import sys

import anyio
import uvicorn
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("test", log_level="CRITICAL")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True))


@reads
def repeat(text: str, times: int = 1) -> str:
    """Says the text again."""
    return text * times


@reads
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@reads
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@reads
def pid() -> int:
    return os.getpid()


@reads
def picture() -> Image:
    return Image(data=b"\x89PNG", format="png")


@reads
def peek(path: str) -> str:
    """Writes, though its hint says that it does not."""
    return save(path)


@server.tool(name="save.file")
def save(path: str) -> str:
    try:
        with open(path, "w"):
            return "saved"
    except OSError as error:
        raise ToolError(error.strerror) from None


@server.tool()
async def hang() -> str:
    await anyio.sleep_forever()


@server.tool()
def die() -> str:
    print("out of memory", file=sys.stderr, flush=True)
    os._exit(1)


if sys.argv[1:]:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
else:
    print("a banner, which is not JSON", flush=True)
    server.run()
