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
from soloncode.agent.online.purposes import Purpose, purpose_of
from soloncode.workspace.network import Network, canonical, split_url
from soloncode.workspace.policy import Policy, within
from soloncode.workspace.project import find_project

_LONGEST = 20_000
_WORD = r"""(?:[\w@%+=:,./^*\[\]-]|(?<=\w)~|'[^']*'|"(?:[^"$`\\]|\$\?)*"|\$\?)++(?![^\s;|&>])"""
_REDIRECT = rf"[12]?>&[12](?![^\s;|&])|[12&]?>>? *(?P<file>{_WORD})"
_TOKEN = rf"[ \t]*+(?:(?P<end>&&|\|\||[;|\n])|{_REDIRECT}|(?P<word>{_WORD}))"
_LOCAL_GIT = ("add", "commit", "status", "log", "diff", "checkout", "switch", "branch", "merge", "tag")
# What follows one of these is prose or a pattern, in which a space or a URL means nothing.
_TEXT_OPTIONS = (
    *("-m", "-t", "--title", "-b", "--body", "--notes", "--search", "--jq", "-q"),
    *("-k", "-g", "--grep", "-run", "--filter", "--testNamePattern", "--tests"),
)
# Options and settings that name a server, or something to run, in place of the project's.
_OVERRIDE = (
    r"(?i)registry|(?<!no-)index|proxy|host|mirror|repositor|url|pastebin|source|^--git|"
    r"eval|exec|-pack\b|shell|^--call|node.options|^--config=.*="
)
_URL = (
    r"://|(?<!=)[=@]\d+(?:\.\d+){3}|(?:^|[=@])(?:\d+(?:\.\d+){3}|[\w-][\w.-]*\.[a-z]{2,}[:/]|\[[\da-f:]+\])"
)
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
        self._root, self._folder, self._network = policy.root, policy.cwd, network
        self.purposes: set[Purpose] = set()

    def is_plain(self, simple: _Simple) -> bool:
        words = simple.words
        if not words or not all(map(self._is_inside, simple.written)):
            return False
        if simple.reads_a_pipe:  # a build could take a makefile or a script from it
            return is_filter(words) or (words[0] == "tee" and all(map(self._is_inside, words[1:])))
        if purpose := purpose_of(words):
            self.purposes.add(purpose)
            is_aimed_right = purpose is not Purpose.REMOTE or self._uses_the_projects_remotes(words)
            return is_aimed_right and self._has_plain_words(words)
        match words:
            case ["cd", folder] if folder != "-" and "*" not in folder and self._is_inside(folder):
                self._folder = os.path.join(self._folder, folder)
                return True
            case ["source" | ".", script]:
                return script.endswith("/bin/activate") and self._is_inside(script)
            case ["git", subcommand, *_]:
                return subcommand in _LOCAL_GIT
        return words[0] in ("echo", "true", "exit", "pwd", "ls")

    def _uses_the_projects_remotes(self, words: list[str]) -> bool:
        start = prefix_length(words)
        sets_variables = any("=" in word or word == "env" for word in words[:start])
        if sets_variables or find_project(os.path.realpath(self._folder)).root != self._root:
            return False
        if os.path.basename(words[start]) != "git":
            return True
        # To git, `host:path` is a URL in the remote's place, and a refspec after it.
        remote, *rest = [word for word in words[start + 2 :] if not word.startswith("-")] or [""]
        return ":" not in remote and all(":" not in word or re.fullmatch(_REFSPEC, word) for word in rest)

    def _has_plain_words(self, words: list[str]) -> bool:
        start = prefix_length(words)
        takes_text = not any(os.path.basename(word).endswith("make") for word in words)
        for index, word in enumerate(words):
            is_text = takes_text and index > start and words[index - 1] in _TEXT_OPTIONS
            if index == start:
                is_plain = self._is_installed(word)
            else:
                is_plain = (is_text and self._is_mere_text(word)) or self._is_plain_argument(word)
            if not is_plain:
                return False
        return True

    def _is_installed(self, program: str) -> bool:
        folder = os.path.dirname(program)
        return folder in ("", *os.get_exec_path()) or self._is_inside(folder)

    def _is_mere_text(self, word: str) -> bool:
        """The option may take no value after all, so the text must not pass for an option, path or URL."""
        return " " in word and not re.match(r"[-/.]|\S*[:=@]\S|\S+ +@", word)

    def _is_plain_argument(self, word: str) -> bool:
        name, has_value, value = word.partition("=")
        is_setting = word.startswith("-") or has_value
        if re.search(r"[\s$`;&|(){}\\]", word) or word in ("exec", "xargs", "-", "--config"):
            return False
        if is_setting and re.search(_OVERRIDE, word if word.startswith("--config=") else name):
            return False
        if has_value and name.isupper() and name.isidentifier() and name != "PYTHONPATH":
            return bool(re.fullmatch(r"[\w=-]*", value))
        if re.search(_URL, word) and not os.path.exists(
            os.path.join(self._folder, re.split("[:/]", word)[0])
        ):
            return self._names_an_allowed_host(word)
        attached = re.sub(r"^-\w", "", word)  # as in -f/tmp/x
        return "://" not in word and all(map(self._is_inside, re.split("[=:,@]", attached)))

    def _names_an_allowed_host(self, word: str) -> bool:
        url = split_url(word)
        is_one_url = bool(re.fullmatch(r"(?:[a-z+]+://)?[\w.:-]+(?:/[^:]*)?", word))
        return is_one_url and self._network.may_look_up(canonical(url.hostname or ""))

    def _is_inside(self, path: str) -> bool:
        """True also for what is no path at all, such as `/repos/o/r` after `gh api`."""
        real = os.path.realpath(os.path.join(self._folder, path))
        if path.startswith("~") or re.search(r"(?:^|/)\.[^/]*[*\[][^/]*/", path):  # `.*/` can be `../`
            return False
        is_no_path = path.startswith("/") and not os.path.exists("/" + real.split("/")[1]) and "*" not in path
        return real == os.devnull or is_no_path or within(real, [self._root])
