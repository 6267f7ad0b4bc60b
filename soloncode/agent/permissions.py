"""`allowed-tools` and `--disallowed-tools`: which tools a task gets, and for which commands and paths."""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from soloncode.agent.tool_rules import Rule, matches_command, matches_path, may_match_command, parse
from soloncode.errors import Denied

if TYPE_CHECKING:
    from soloncode.agent.shell_syntax import Command, Parts

__all__ = ["Permissions", "Rule", "parse"]

_ALWAYS_ALLOWED = ("read", "search", "finish")
# A subagent adds no rights, so a list limits these only if it names them, as in `Task(reviewer)`.
_ALLOWED_UNLESS_LISTED = ("task", "skill")
# A path that is closed to one tool would be just as open through its neighbour.
_CLOSED_WITH = {"search": ["read"], "edit": ["read", "write"], "write": ["edit"]}


class Permissions:
    def __init__(self, allowed: tuple[str, ...], disallowed: tuple[str, ...], root: str) -> None:
        self._root = root
        self._allowed = [parse(text) for text in allowed]  # each list has to agree
        self.denied = [rule for text in disallowed for rule in parse(text)]
        self.granted = [rule for rules in self._allowed for rule in rules]
        self.other_names: dict[str, list[str]] = {}  # by the name under which an MCP tool is offered

    def narrowed(self, allowed: tuple[str, ...], disallowed: tuple[str, ...]) -> "Permissions":
        """A subagent's permissions. Its own lists can take away, but they grant nothing."""
        narrow = Permissions(allowed, disallowed, self._root)
        narrow._allowed += self._allowed
        narrow.denied += self.denied
        narrow.granted = self.granted
        narrow.other_names = self.other_names
        return narrow

    def offers(self, tool: str) -> bool:
        return None not in self._denials(tool) and all(self._limits(tool))

    @property
    def listed_tools(self) -> set[str]:
        """The names in the lists of allowed tools."""
        return {rule.tool for rules in self._allowed for rule in rules}

    def granted_patterns(self, tool: str) -> list[str]:
        """The patterns in the task's own rules for a tool, such as `git add:*`."""
        return [rule.pattern for rule in self.granted if rule.tool == tool and rule.pattern]

    def may_offer(self, *spellings: str) -> bool:
        """Whether an MCP server is worth starting. Each spelling is an `mcp__NAME` of that one server."""
        is_in_every_list = all(
            any(rule.may_name_tools_of(name) for rule in rules for name in spellings)
            for rules in self._allowed
        )
        is_denied = any(None in self._denials(name.removesuffix("__") + "__") for name in spellings)
        return is_in_every_list and not is_denied

    @property
    def restricts_bash(self) -> bool:
        return not self._is_free("bash")

    def explicitly_allows(self, command: str) -> bool:
        """Whether `Bash(...)` rules name every program in the command, harmless filters aside."""
        patterns = self.granted_patterns("bash")
        if not patterns or self.why_refused(command):
            return False
        from soloncode.agent.shell_syntax import parts

        try:
            found = parts(command, strict=True)
        except Denied:
            return False
        named = [each for each in found.commands if any(matches_command(each.words, p) for p in patterns)]
        return bool(named) and all(each in named or _is_harmless(each, found) for each in found.commands)

    def why_refused(self, command: str) -> str | None:
        try:
            self.check_command(command)
        except Denied as denial:
            return str(denial)
        return None

    def check_command(self, command: str) -> None:
        self._check_offered("bash")
        may_write = self._is_free("write")
        if self._is_free("bash") and (may_write or ">" not in command):
            return
        from soloncode.agent.shell_syntax import parts

        found = parts(command, strict=bool(self._limits("bash")))
        writes = found.writes
        if self._is_free("bash"):  # `tee` could write as well, so a temp file is no gain
            writes = [target for target in writes if not self._may_be_a_temp_file(target)]
        if writes and not may_write:
            raise Denied(
                f"a redirect into {writes[0]} counts as Write, which this task lacks or has only for "
                "some paths; drop the redirect, or allow Write in allowed-tools"
            )
        for each in found.commands:
            self._check_program(each, found)

    def check_path(self, tool: str, path: str) -> None:
        """The path is absolute, or relative to the project's root."""
        self._check(tool, path, lambda pattern: matches_path(path, pattern, self._root))

    def check_host(self, host: str) -> None:
        """For rules such as `WebFetch(domain:example.com)`."""
        self._check("fetch", f"domain:{host}", lambda pattern: fnmatchcase(f"domain:{host}", pattern.lower()))

    def check_agent(self, name: str) -> None:
        """For rules such as `Task(reviewer)`."""
        self._check("task", name, lambda pattern: fnmatchcase(name.lower(), pattern.lower()))

    def check_named_command(self, name: str) -> None:
        """For rules such as `Skill(deploy)` and `SlashCommand(/deploy:*)`."""
        self._check("skill", name, lambda pattern: matches_command([name], pattern.removeprefix("/")))

    def _may_be_a_temp_file(self, target: str) -> bool:
        path = target.lstrip("\"'")
        if path.startswith(("$", "`")):
            return "pwd" not in path.lower()
        return os.path.isabs(path) and not os.path.realpath(path).startswith(os.path.join(self._root, ""))

    def _check_program(self, command: "Command", whole: "Parts") -> None:
        words = command.words
        shown = " ".join(words)[:200]
        for pattern in filter(None, self._denials("bash")):
            if may_match_command(words, command.known, pattern):
                raise Denied(f"`{shown}` is ruled out by --disallowed-tools Bash({pattern})")
        for patterns in self._limits("bash"):
            is_listed = any(matches_command(words, pattern) for pattern in patterns)
            if not is_listed and not _is_harmless(command, whole):
                raise Denied(
                    f"`{shown}` is not among this task's commands ({', '.join(patterns)}); "
                    f"add Bash({words[0][:60]}:*) to allowed-tools to permit it"
                )

    def _check(self, tool: str, subject: str, matches: Callable[[str], bool]) -> None:
        self._check_offered(tool)
        for name in (tool, *_CLOSED_WITH.get(tool, ())):
            for pattern in filter(None, self._denials(name)):
                if matches(pattern):
                    raise Denied(f"{subject} is ruled out by --disallowed-tools {name.title()}({pattern})")
        for patterns in self._limits(tool):
            if not any(map(matches, patterns)):
                raise Denied(
                    f"this task may {tool} only {', '.join(patterns)}; "
                    f"add {tool.title()}({subject}) to allowed-tools to permit it"
                )

    def _check_offered(self, tool: str) -> None:
        if None in self._denials(tool):
            raise Denied(f"{tool.title()} is ruled out by --disallowed-tools")
        if not self.offers(tool):
            raise Denied(f"this task may not use {tool}; add {tool.title()} to allowed-tools to permit it")

    def _is_free(self, tool: str) -> bool:
        return not self._denials(tool) and not self._limits(tool)

    def _names(self, rule: Rule, tool: str) -> bool:
        return any(rule.names(name.lower()) for name in (tool, *self.other_names.get(tool, ())))

    def _denials(self, tool: str) -> list[str | None]:
        """The patterns that are ruled out for a tool. None stands for the whole tool."""
        return [rule.pattern for rule in self.denied if self._names(rule, tool)]

    def _limits(self, tool: str) -> list[list[str]]:
        """For each list that does not allow the whole tool, the patterns that it does allow."""
        if tool in _ALWAYS_ALLOWED:
            return []
        lists = [[rule.pattern for rule in rules if self._names(rule, tool)] for rules in self._allowed]
        if tool in _ALLOWED_UNLESS_LISTED:
            lists = [patterns for patterns in lists if patterns]
        return [list(filter(None, patterns)) for patterns in lists if None not in patterns]


def _is_harmless(command: "Command", whole: "Parts") -> bool:
    """A filter with no file to read, as in `| head`, or the `cat` that prints a here-document."""
    from soloncode.agent.filters import is_filter

    return command.known == len(command.words) and not whole.reads and is_filter(command.words)
