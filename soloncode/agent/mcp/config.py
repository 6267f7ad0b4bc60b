"""Which MCP servers a run has: those of the user's config, then those of each `--mcp-config` file."""

import json
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from soloncode.config import user_config
from soloncode.errors import UsageError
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
    keep_tools: bool = True
    enabled_tools: tuple[str, ...] = ("*",)
    disabled_tools: tuple[str, ...] = ()
    ignored_keys: tuple[str, ...] = ()

    def includes(self, tool: str) -> bool:
        is_enabled = "*" in self.enabled_tools or tool in self.enabled_tools
        return is_enabled and tool not in self.disabled_tools


_VARIABLE = r"\$\{(?:env:)?(\w+)(?::-([^{}]*))?\}"
# How other programs name a variable, an input or a file. Passed on as text, it would be a wrong value.
_OTHER_SYNTAX = r"\$\{[^}]*\}?|\{(?:env|file):[^}]*\}|(?<![^\s=/])\$[A-Z_][A-Z0-9_]+\b"
_SHELLS = ("sh", "bash", "dash", "zsh")
_KEY_ALIASES = {
    **dict.fromkeys(("includetools", "allowedtools", "tools"), "enabled_tools"),
    "excludetools": "disabled_tools",
}
# Without these a server would run with other credentials than were meant.
_REFUSED_KEYS = (
    *("envfile", "envvars", "environment", "oauth", "auth", "authprovidertype"),
    *("headershelper", "httpheaders", "envhttpheaders", "bearertoken", "bearertokenenvvar"),
)
_IDLE_KEYS = ("name", "description", "autoapprove", "alwaysallow", "trust")  # nothing here asks for approval


def _expanded(value: Any, is_script: bool = False) -> str:
    def variable(match: re.Match[str]) -> str:
        found = os.environ.get(match[1]) or match[2]
        if found is None:
            raise ValueError(f"needs the variable {match[1]}, which is empty or not set")
        return found

    if not isinstance(value, str | int | float):
        raise ValueError("must hold only text")
    written = value if isinstance(value, str) else json.dumps(value)
    other = re.search(_OTHER_SYNTAX, re.sub(_VARIABLE, "x", written))
    if other and not is_script:
        raise ValueError(f"holds {other[0][:60]}, which is not supported; write a variable as ${{NAME}}")
    return re.sub(_VARIABLE, variable, written)


def _arguments(value: Any, is_script: bool = False) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    return tuple(_expanded(item, is_script) for item in items)


def _table(value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValueError("must map names to text")
    return {name: _expanded(item) for name, item in value.items()}


def _transport(value: Any) -> str:
    name = text(value).lower()
    if name not in ("stdio", "http", "streamable-http", "streamablehttp", "sse"):
        raise ValueError("must be stdio, http or sse")
    return "http" if "http" in name else name


_PARSERS: dict[str, Any] = {
    "type": _transport,
    "command": _expanded,
    "args": _arguments,
    "cwd": _expanded,
    "env": _table,
    "url": _expanded,
    "headers": _table,
    "startup_timeout": seconds,
    "tool_timeout": seconds,
    "keep_tools": flag,
    "enabled_tools": texts,
    "disabled_tools": texts,
}


def _field(key: str) -> str:
    """The field that a key means, spelled as `tool-timeout`, `tool_timeout` or `toolTimeout`."""
    letters = re.sub("[-_ ]", "", key.lower())
    return ({name.replace("_", ""): name for name in _PARSERS} | _KEY_ALIASES).get(letters, letters)


def _server(name: str, entry: Any, origin: str) -> Server | None:
    """None for one that is switched off."""
    where = f"{origin}: MCP server {name}"
    keys = {_field(key): key for key in entry} if isinstance(entry, dict) else {}

    def read(field: str, parser: Callable[[Any], Any], default: Any = None) -> Any:
        try:
            return parser(entry[keys[field]]) if field in keys else default
        except ValueError as error:
            raise UsageError(f"{where}: `{keys[field]}` {error}") from None

    if read("disabled", flag) or not read("enabled", flag, default=True):
        return None
    for field in keys.keys() & _REFUSED_KEYS:
        if entry[keys[field]]:
            raise UsageError(
                f"{where}: `{keys[field]}` is not supported; use ${{NAME}} in `env` or `headers`"
            )
    parsers = dict(_PARSERS)
    if os.path.basename(read("command", _expanded, default="")) in _SHELLS:
        parsers["args"] = partial(_arguments, is_script=True)
    parsed = {field: read(field, parser) for field, parser in parsers.items() if field in keys}
    if "url" in parsed and "command" in parsed and "type" not in parsed:
        raise UsageError(f"{where} has both a `command` and a `url`; keep one")
    parsed.setdefault("type", "http" if "url" in parsed else "stdio")
    known = {*parsed, *_IDLE_KEYS, *_REFUSED_KEYS, "enabled", "disabled"}
    server = Server(name, **parsed, ignored_keys=tuple(keys[field] for field in keys if field not in known))
    can_start = server.command if server.type == "stdio" else server.url.startswith(("http://", "https://"))
    if not can_start:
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
