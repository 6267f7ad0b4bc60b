"""Finds the tools that a command asks for and that a run would lack."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import filter as matching

from soloncode.agent.tool_rules import parse
from soloncode.commands.file import CommandFile
from soloncode.config import user_config
from soloncode.errors import UsageError

_OURS = ("bash", "read", "edit", "write", "search", "task", "skill", "fetch", "finish")
_NOT_MISSED = ("glob", "ls", "todowrite", "todoread")  # search finds files, and a plan needs no tool
_NAMED_IN_TEXT = (
    r"\b(?:WebSearch|AskUserQuestion|NotebookEdit|E(?:nter|xit)PlanMode|BashOutput|KillShell"
    r"|google_web_search|Workflow(?=\**`?\** tool\b)|mcp__[\w-]+?__[\w-]+)\b"
)


def tool_warnings(file: CommandFile) -> Iterator[tuple[int, str]]:
    """Each lack once, with the first line that shows it."""
    lines: dict[str, int] = {}
    if entry := file.entry("allowed_tools"):
        written = "".join(file.settings.get("allowed_tools", ()))
        spellings = {word.lower(): word for word in re.findall(r"[\w*-]+", written)}
        with suppress(UsageError):  # a broken list is an error of its own
            lines = {spellings.get(rule.tool, rule.tool): entry.line for rule in parse(written)}
    for match in re.finditer(_NAMED_IN_TEXT, file.body):
        if match[0] not in lines:
            lines[match[0]] = file.line_at(match.start())
    lacks: dict[str, int] = {}
    for tool, line in lines.items():
        if lack := _lack(tool):
            lacks.setdefault(lack, line)
    return ((line, f"it asks for {lack}") for lack, line in lacks.items())


def _lack(tool: str) -> str | None:
    if tool.lower().startswith("mcp__"):
        server = tool.split("__")[1]
        if matching(map(str.lower, user_config().get("mcp_servers", ())), server.lower()):
            return None
        return f"the MCP server {server}, which your config lacks; give it with --mcp-config"
    if matching((*_OURS, *_NOT_MISSED), tool.lower()):
        return None
    return f"the tool {tool}, which soloncode lacks"
