"""Recognises a plain build, test, install or git-remote command: one that goes only where the project says.

It takes a small part of the shell's syntax, in which each word means what it shows. Anything else is not
plain, so no parser is needed.
"""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from soloncode.agent.evidence.runners import prefix_length
from soloncode.agent.filters import is_filter
from soloncode.agent.online.arguments import Place, are_plain
from soloncode.agent.online.purposes import Purpose, purpose_of
from soloncode.workspace.network import Network
from soloncode.workspace.policy import Policy
from soloncode.workspace.project import find_project

_LONGEST = 20_000
_WORD = r"""(?:[\w@%+=:,./^*\[\]-]|(?<=\w)~|'[^']*'|"(?:[^"$`\\]|\$\?)*"|\$\?)++(?![^\s;|&>])"""
_REDIRECT = rf"[12]?>&[12](?![^\s;|&])|[12&]?>>? *(?P<file>{_WORD})"
_TOKEN = rf"[ \t]*+(?:(?P<end>&&|\|\||[;|\n])|{_REDIRECT}|(?P<word>{_WORD}))"
_LOCAL_GIT = (
    *("add", "commit", "status", "log", "diff", "show", "rev-parse", "checkout", "switch", "branch"),
    *("merge", "tag", "stash", "reset", "restore"),
)
# To git, `host:path` is a URL in the remote's place, and this after it.
_REFSPEC = r"\+?(?:[A-Za-z][\w/*-]*)?:[\w./*-]+"


class _Simple(NamedTuple):
    words: list[str]
    written: list[str]  # the files that it redirects into
    reads_a_pipe: bool


def plain_purposes(command: str, policy: Policy, network: Network) -> set[Purpose]:
    """What the command needs the network for. Nothing, if any part of it is not plain."""
    judge = _Judge(policy, network)
    with suppress(ValueError):
        if len(command) <= _LONGEST and all(map(judge.is_plain, _simple_commands(command + "\n"))):
            return judge.purposes
    return set()


def _simple_commands(text: str) -> Iterator[_Simple]:
    """Raises ValueError at any other syntax."""
    simple, position, tokens = _Simple([], [], False), 0, re.compile(_TOKEN)
    while position < len(text):
        if not (token := tokens.match(text, position)):
            raise ValueError("not plain")
        position = token.end()
        if token["word"]:
            simple.words.extend(shlex.split(token["word"]))
        elif token["file"]:
            simple.written.extend(shlex.split(token["file"]))
        elif token["end"] and (simple.words or simple.written):
            yield simple
            simple = _Simple([], [], token["end"] == "|")


class _Judge:
    """Takes a command's parts in order, since `cd` changes what a path means."""

    def __init__(self, policy: Policy, network: Network) -> None:
        self._place = Place(policy.root, policy.cwd, network)
        self.purposes: set[Purpose] = set()

    def is_plain(self, simple: _Simple) -> bool:
        words, place = simple.words, self._place
        if not words or not all(map(place.holds, simple.written)):
            return False
        if simple.reads_a_pipe:  # a build could take a makefile or a script from it
            return is_filter(words) or (words[0] == "tee" and all(map(place.holds, words[1:])))
        if purpose := purpose_of(words):
            self.purposes.add(purpose)
            is_aimed_right = purpose is not Purpose.REMOTE or self._uses_the_projects_remotes(words)
            return is_aimed_right and are_plain(words, place)
        match words:
            case ["cd", folder] if not re.search(r"^-|[*\[]", folder) and place.holds(folder):
                self._place = place._replace(folder=os.path.normpath(os.path.join(place.folder, folder)))
                return place.holds(self._place.folder)
            case ["source" | ".", script]:
                return script.endswith("/bin/activate") and place.holds(script)
            case ["python" | "python3", "-m", "venv", folder]:
                return place.holds(folder)
            case ["git", "remote", "-v"]:
                return True
            case ["git", "rebase", *arguments]:  # an option could name a command to run
                return not any(word.startswith("-") for word in arguments)
            case ["git", subcommand, *_]:
                return subcommand in _LOCAL_GIT
        return words[0] in ("echo", "true", "exit", "pwd", "ls", "mkdir", "rm")

    def _uses_the_projects_remotes(self, words: list[str]) -> bool:
        start, place = prefix_length(words), self._place
        sets_variables = any("=" in word or word == "env" for word in words[:start])
        if sets_variables or find_project(os.path.realpath(place.folder)).root != place.root:
            return False
        if os.path.basename(words[start]) != "git":
            return True
        arguments = words[start + 2 :]
        remote = next((word for word in arguments if not word.startswith("-")), "")
        return ":" not in remote and all(
            ":" not in word or re.fullmatch(_REFSPEC, word) for word in arguments
        )
