"""A team's rules for reviews, and which of them a changed file falls under."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from soloncode.agent.instructions import Instructions, markdown_under
from soloncode.commands.keys import Unreadable
from soloncode.errors import UsageError
from soloncode.path_patterns import PathPatterns
from soloncode.review.diff import FileDiff
from soloncode.settings import SEVERITIES
from soloncode.workspace.policy import Policy
from soloncode.workspace.project import Project
from soloncode.workspace.steering import rule_folders

_OUR_FOLDER = ".soloncode/rules"
_RULE_FILES = ("REVIEW.md", ".cursor/BUGBOT.md")
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")  # the first that exists
_FOREIGN_SEVERITIES = {"high": "critical", "medium": "warning", "low": "suggestion"}


class Rule(NamedTuple):
    name: str  # as a finding's `rule`
    text: str
    folder: str  # the rule holds below it; "" is the root
    paths: PathPatterns | None = None  # from that folder
    severity: str | None = None

    def covers(self, path: str) -> bool:
        return self.paths is None or self.paths.matches(os.path.relpath(path, self.folder or "."))


class _Source(NamedTuple):
    name: str
    path: str
    is_users: bool = False
    is_ours: bool = False  # written for soloncode, so that a word which it does not know is a mistake


class Rulebook:
    """Reads only the folders on the way to a changed file."""

    def __init__(self, project: Project, policy: Policy) -> None:
        self._project, self._policy = project, policy
        self._top = project.command_folders[0]
        self._rules_in = cache(self._read_folder)

    def for_file(self, file: FileDiff) -> list[Rule]:
        """A file that moves falls under the rules of both its places."""
        found: dict[str, Rule] = {}
        for path in (file.old_path, file.path):
            for folder in _folders_above(path):
                found |= {rule.name: rule for rule in self._rules_in(folder) if rule.covers(path)}
        return list(found.values())

    def _read_folder(self, folder: str) -> list[Rule]:
        sources = [*self._in_rule_folders(folder), *self._single_files(folder)]
        return [rule for source in sources if (rule := self._read(source, folder)).text]

    def _in_rule_folders(self, folder: str) -> Iterator[_Source]:
        """The user's own rules count as the root's, and give way to a project's rule of the same name."""
        here = os.path.normpath(os.path.join(self._project.root, folder))
        for rules in rule_folders(self._project._replace(folders=(here,))):
            is_users, is_ours = rules.owner is None, rules.place == _OUR_FOLDER
            if is_users and folder:
                continue
            for path in sorted(markdown_under(rules.path)):
                name = os.path.relpath(path, rules.path)
                if os.path.basename(name).lower() != "readme.md":
                    name = rules.prefix + name[:-3] if is_ours or rules.pack else f"{rules.place}/{name}"
                    yield _Source(os.path.join(folder, name), path, is_users, is_ours)

    def _single_files(self, folder: str) -> list[_Source]:
        here = os.path.normpath(os.path.join(self._top, folder))
        names = [name for name in _RULE_FILES if os.path.lexists(os.path.join(here, name))]
        if here not in self._project.command_folders:  # else they are in the system prompt
            names += [name for name in _INSTRUCTIONS if os.path.isfile(os.path.join(here, name))][:1]
        return [_Source(os.path.join(folder, name), os.path.join(here, name)) for name in names]

    def _read(self, source: _Source, folder: str) -> Rule:
        instructions = Instructions(self._project, self._policy)
        header, text = _split(instructions.text_of(source.path, source.is_users), source.path)
        text = "\n\n".join([text.strip(), *instructions.imports(text, source.path, source.is_users)])
        patterns = header.get("paths") or header.get("globs")
        severity = _severity(header.get("severity") or header.get("severity_default"), source)
        return Rule(source.name, text, folder, PathPatterns(patterns) if patterns else None, severity)


def _folders_above(path: str) -> list[str]:
    """From the root down. A path outside the project, in a piped diff, has only the root's rules."""
    names = path.split("/")[:-1]
    if "" in names or ".." in names or "\0" in path:
        return [""]
    return ["/".join(names[:depth]) for depth in range(len(names) + 1)]


def _split(text: str, path: str) -> tuple[dict[str, Any], str]:
    if not text.lstrip().startswith("---"):
        return {}, text
    from soloncode.commands.header import parse_rule

    try:
        return parse_rule(text)
    except Unreadable as error:
        raise UsageError(f"{path}:{error.line}: {error}") from None


def _severity(value: object, source: _Source) -> str | None:
    if not value:
        return None
    word = str(value).lower()
    word = _FOREIGN_SEVERITIES.get(word, word)
    if word in SEVERITIES:
        return word
    if source.is_ours:
        raise UsageError(f"{source.path}: severity must be critical, warning or suggestion")
    return None
