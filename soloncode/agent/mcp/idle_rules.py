"""Finds the entries of tool lists that match no MCP tool, since a misspelled denial denies nothing."""

from collections.abc import Iterator, Mapping, Sequence

from soloncode.agent.mcp.config import Server
from soloncode.agent.mcp.kept import Listed
from soloncode.agent.mcp.names import spellings
from soloncode.agent.permissions import Permissions, Rule


def in_server(server: Server, tools: Sequence[Listed]) -> Iterator[str]:
    names = {tool.name for tool in tools}
    yield from _notice(set(server.enabled_tools) - names - {"*"}, f"the `enabled-tools` of {server.name}")
    yield from _notice(set(server.disabled_tools) - names, f"the `disabled-tools` of {server.name}")


def in_task(
    permissions: Permissions, lists: Mapping[str, Sequence[Listed]], unused: list[str]
) -> Iterator[str]:
    """`lists` is by server. The `unused` servers do not start, so a rule for one cannot be judged."""
    names = [name for server in lists for tool in lists[server] for name in spellings(server, tool.name)]
    names += [name for offered, others in permissions.other_names.items() for name in (offered, *others)]

    def is_idle(rule: Rule) -> bool:
        return rule.tool.startswith("mcp__") and not any(rule.names(name.lower()) for name in names)

    def is_for(rule: Rule, servers: Sequence[str]) -> bool:
        return any(rule.may_name_tools_of(prefix) for server in servers for prefix in spellings(server))

    allowed = {rule.tool for rule in permissions.granted if is_idle(rule) and not is_for(rule, unused)}
    denied = {
        rule.tool
        for rule in permissions.denied
        if is_idle(rule) and is_for(rule, list(lists)) and not is_for(rule, unused)
    }
    yield from _notice(allowed, "allowed-tools")
    yield from _notice(denied, "disallowed-tools")
    for rule in (*permissions.granted, *permissions.denied):
        if rule.tool.startswith("mcp__") and rule.pattern:
            yield f"the pattern in {rule.tool}({rule.pattern}) limits nothing; an MCP tool takes none"


def _notice(entries: set[str], where: str) -> Iterator[str]:
    if entries:
        yield f"no MCP tool matches {', '.join(sorted(entries))} in {where}"
