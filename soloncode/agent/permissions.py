"""`allowed-tools` and `--disallowed-tools`: which tools a task gets, and for which commands and paths."""

import os
import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from soloncode.errors import Denied, UsageError

_ALIASES = {"multiedit": "edit", "grep": "search"}
_ALWAYS_ALLOWED = ("read", "search", "finish")
# A path that is closed to one tool would be just as open through its neighbour.
_CLOSED_WITH = {"search": ["read"], "edit": ["read", "write"], "write": ["edit"]}
_SPACE = "\0"  # a space inside a word, which must not pass for the gap between two


class Rule(NamedTuple):
    tool: str
    pattern: str | None  # None for the whole tool

    def names(self, tool: str) -> bool:
        server = self.tool.startswith("mcp__") and tool.startswith(self.tool + "__")
        return server or fnmatchcase(tool, self.tool)


def parse(text: str) -> list[Rule]:
    rules: list[Rule] = []
    depth = start = 0
    for token in re.finditer(r"""[()]|[^\s,()\[\]"']+""", text):
        if token[0] == "(":
            depth += 1
            start = token.end() if depth == 1 else start
        elif token[0] == ")":
            depth -= 1
            if depth < 0 or not rules or rules[-1].pattern:
                break
            if depth == 0:
                tool = rules.pop().tool
                patterns = [part.strip() for part in re.split(r",\s|(?<=\*),", text[start : token.start()])]
                rules += [Rule(tool, None if part == "*" else part) for part in patterns]
        elif depth == 0 and token[0].startswith("#"):
            return rules
        elif depth == 0:
            rules.append(Rule(_ALIASES.get(token[0].lower(), token[0].lower()), None))
    else:
        if depth == 0:
            return rules
    raise UsageError(f"cannot read the tool list {text[:200]!r}; write it like `Edit, Bash(git add:*)`")


class Permissions:
    def __init__(self, allowed: tuple[str, ...], disallowed: tuple[str, ...], root: str) -> None:
        self._root = root
        self._allowed = [parse(text) for text in allowed]  # each list has to agree
        self._denied = [rule for text in disallowed for rule in parse(text)]

    def offers(self, tool: str) -> bool:
        return None not in self._against(tool) and all(self._limits(tool))

    def may_offer(self, server: str) -> bool:
        """Whether an MCP server is worth starting. `server` is the `mcp__NAME` that its tools begin with."""
        prefix = server.lower().removesuffix("__") + "__"

        def touches(rule: Rule) -> bool:
            head, star, _ = rule.tool.partition("*")
            return (rule.tool + "__").startswith(prefix) or bool(star and prefix.startswith(head))

        return None not in self._against(prefix) and all(any(map(touches, rules)) for rules in self._allowed)

    @property
    def restricts_bash(self) -> bool:
        return not self._is_free("bash")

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

        limits = self._limits("bash")
        found = parts(command, strict=bool(limits))
        if found.writes and not may_write:
            raise Denied(
                f"a redirect into {found.writes[0]} counts as Write, which this task lacks or has only for "
                "some paths; drop the redirect, or allow Write in allowed-tools"
            )
        for words, known in found.commands:
            shown = " ".join(words)[:200]
            for pattern in filter(None, self._against("bash")):
                if _may_be(words, known, pattern):
                    raise Denied(f"`{shown}` is ruled out by --disallowed-tools Bash({pattern})")
            for patterns in limits:
                if not any(_is_command(words, pattern) for pattern in patterns):
                    raise Denied(
                        f"`{shown}` is not among this task's commands ({', '.join(patterns)}); "
                        f"add Bash({words[0][:60]}:*) to allowed-tools to permit it"
                    )

    def check_path(self, tool: str, path: str) -> None:
        """The path is absolute, or relative to the project's root."""
        self._check_offered(tool)
        for name in (tool, *_CLOSED_WITH.get(tool, ())):
            for pattern in filter(None, self._against(name)):
                if _is_path(path, pattern, self._root):
                    raise Denied(f"{path} is ruled out by --disallowed-tools {name.title()}({pattern})")
        for patterns in self._limits(tool):
            if not any(_is_path(path, pattern, self._root) for pattern in patterns):
                raise Denied(
                    f"this task may {tool} only {', '.join(patterns)}; "
                    f"add {tool.title()}({path}) to allowed-tools to permit it"
                )

    def _check_offered(self, tool: str) -> None:
        if None in self._against(tool):
            raise Denied(f"{tool.title()} is ruled out by --disallowed-tools")
        if not self.offers(tool):
            raise Denied(f"this task may not use {tool}; add {tool.title()} to allowed-tools to permit it")

    def _is_free(self, tool: str) -> bool:
        return not self._against(tool) and not self._limits(tool)

    def _against(self, tool: str) -> list[str | None]:
        return [rule.pattern for rule in self._denied if rule.names(tool.lower())]

    def _limits(self, tool: str) -> list[list[str]]:
        """For each list that does not allow the whole tool, the patterns that it does allow."""
        if tool in _ALWAYS_ALLOWED:
            return []
        lists = [[rule.pattern for rule in rules if rule.names(tool.lower())] for rules in self._allowed]
        return [list(filter(None, patterns)) for patterns in lists if None not in patterns]


def _line(words: list[str]) -> str:
    return " ".join(word.replace(" ", _SPACE) for word in words)


def _stem(pattern: str) -> str:
    """A pattern as a line of unquoted words, without the wildcard that ends it."""
    stem = pattern[:-2] if pattern.endswith((":*", " *")) else pattern
    words = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", stem)
    return _line([re.sub(r"""(["'])(.*?)\1""", r"\2", word) for word in words])


def _is_command(words: list[str], pattern: str) -> bool:
    glob = re.sub(r"[\[?]", r"[\g<0>]", _stem(pattern))  # only * is a wildcard
    # `npm run test:*` is also read as it looks, so it covers `npm run test:unit`.
    endings = {":*": ("", " *", ":*"), " *": ("", " *")}.get(pattern[-2:], ("",))
    return any(fnmatchcase(_line(words), glob + ending) for ending in endings)


def _may_be(words: list[str], known: int, pattern: str) -> bool:
    """Whether the command matches, or might once the shell has expanded the words after the known ones."""
    for spelling in (words, [os.path.basename(words[0]), *words[1:]]):
        open_ended = known < len(words) and _stem(pattern).startswith(_line([*spelling[:known], ""]))
        if open_ended or _is_command(spelling, pattern):
            return True
    return False


def _is_path(path: str, pattern: str, root: str) -> bool:
    """As in .gitignore, a pattern with no slash matches at any depth. `~/` and `//` are absolute."""
    if pattern.startswith(("~/", "//")):
        base, pattern = os.path.realpath(os.path.expanduser(pattern[0])), pattern[2:]
    else:
        base, pattern = root, pattern if "/" in pattern.rstrip("/") else "**/" + pattern
    names = os.path.relpath(os.path.join(root, path), base).split("/")
    if names[0] == "..":
        return False
    reached = {0}  # how many of the path's names the pattern so far can have matched
    for part in pattern.split("/"):
        if part == "**" and reached:
            reached = set(range(min(reached), len(names) + 1))
        elif part not in ("", "."):
            reached = {n + 1 for n in reached if n < len(names) and fnmatchcase(names[n], part)}
    return bool(reached)
