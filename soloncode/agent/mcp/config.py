"""Which MCP servers a run has: those of the user's config, then those of each `--mcp-config` file."""

import json
import os
import re
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from soloncode.config import user_config
from soloncode.errors import UsageError
from soloncode.settings import field
from soloncode.values import flag, seconds, text, texts


class Server(NamedTuple):
    name: str
    type: str = ""  # stdio, http or sse
    command: str = ""
    args: tuple[str, ...] = ()
    cwd: str | None = None
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    startup_timeout: float = 30
    tool_timeout: float = 120
    disabled: bool = False

    def tool_name(self, tool: str) -> str:
        """Providers take at most 64 letters, digits, `_` and `-`."""
        exact = f"mcp__{self.name}__{tool}"
        name = re.sub(r"[^A-Za-z0-9_-]", "_", exact)
        return name if len(name) <= 64 else f"{name[:55]}_{zlib.crc32(exact.encode()):08x}"


def _expanded(value: Any) -> str:
    def variable(match: re.Match[str]) -> str:
        found = os.environ.get(match[1]) or match[2]
        if found is None:
            raise ValueError(f"needs the variable {match[1]}, which is empty or not set")
        return found

    if not isinstance(value, str | int | float):
        raise ValueError("must hold only text")
    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", variable, str(value))


def _table(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError("must map names to text")
    return {name: _expanded(item) for name, item in value.items()}


def _transport(value: Any) -> str:
    name = text(value).lower()
    if name not in ("stdio", "http", "streamable-http", "streamablehttp", "sse"):
        raise ValueError("must be stdio, http or sse")
    return name if name in ("stdio", "sse") else "http"


_PARSERS: dict[str, Any] = {
    "disabled": flag,
    "type": _transport,
    "command": _expanded,
    "args": lambda value: tuple(map(_expanded, texts(value))),
    "cwd": _expanded,
    "env": _table,
    "url": _expanded,
    "headers": _table,
    "startup_timeout": seconds,
    "tool_timeout": seconds,
}


def _server(name: str, entry: Any, origin: str) -> Server | None:
    where = f"{origin}: MCP server {name}"
    given = {field(key): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    parsed: dict[str, Any] = {}
    for key in (key for key in _PARSERS if key in given):  # other programs' keys are ignored
        try:
            parsed[key] = _PARSERS[key](given[key])
        except ValueError as error:
            raise UsageError(f"{where}: `{key}` {error}") from None
        if parsed.get("disabled"):
            return None
    parsed.setdefault("type", "http" if "url" in parsed else "stdio")
    server = Server(name, **parsed)
    if not (server.command if server.type == "stdio" else server.url.startswith(("http://", "https://"))):
        raise UsageError(f"{where} needs a `command`, or a `url` that starts with http:// or https://")
    return server


def _listed(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            data = json.load(file)
    except OSError as error:
        raise UsageError(f"--mcp-config: cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"--mcp-config: {path} is not JSON: {error}") from None
    return data.get("mcpServers") if isinstance(data, dict) else None


def servers(files: Sequence[str]) -> list[Server]:
    sources = {"config.toml": user_config().get("mcp_servers", {})} | {path: _listed(path) for path in files}
    entries: dict[str, tuple[Any, str]] = {}
    for origin, table in sources.items():
        if not isinstance(table, dict):
            raise UsageError(f'{origin}: list MCP servers by name, as {{"mcpServers": {{"NAME": {{...}}}}}}')
        entries |= {name: (entry, origin) for name, entry in table.items()}
    return [server for name, found in entries.items() if (server := _server(name, *found))]
