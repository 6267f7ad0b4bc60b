"""Tells whether a command's words add a URL, a path outside the project, or something to run."""

import os
import re
from typing import NamedTuple

from soloncode.agent.evidence.runners import prefix_length, program_name
from soloncode.workspace.network import Network, canonical, split_url
from soloncode.workspace.policy import within

# What follows one of these is prose or a pattern, in which a space or a URL means nothing.
_TEXT_OPTIONS = (
    *("-m", "-t", "--title", "-b", "--body", "--notes", "--search", "--jq", "-q"),
    *("-k", "-g", "--grep", "-run", "--filter", "--testNamePattern", "--tests"),
)
_RUN_THEIR_ARGUMENTS = ("make", "gmake", "just", "task", "rake", "sbt", "lein", "ant")
# Options and settings that name a server, or something to run, in place of the project's.
_OVERRIDE = (
    r"(?i)registry|(?<!no-)index|prox|host|mirror|repositor|url|pastebin|source|^--git$|"
    r"eval|exec|-pack$|shell|^--call|node.options"
)
_SHELL_SYNTAX = r"[\s$`;&|(){}\\]"
_IP_ADDRESS = r"\d+(?:\.\d+){3}|\[[\da-f]*:[\da-f:]+\]"
_URL = rf"://|(?:^|@|(?<![=<>~!])=)(?:{_IP_ADDRESS}|[\w-][\w.-]*\.[a-z]{{2,}}[:/])"
_ONE_URL = r"(?:[a-z+]+://)?[\w.:-]+(?:/[^:]*)?"
_GLOB_FOR_PARENT = r"(?:^|/)\.(?:\*+|\[\W.*)(?:/|$)"  # `.*` can be `..`


class Place(NamedTuple):
    """Where a command runs."""

    root: str
    folder: str
    network: Network

    def holds(self, path: str) -> bool:
        """Whether it lies in the project, or is no path at all, as `/repos/o/r` after `gh api`."""
        if path.startswith("~") or re.search(_GLOB_FOR_PARENT, path):
            return False
        real = os.path.realpath(os.path.join(self.folder, path))
        top = "/" + real.split("/")[1]
        is_no_path = not (os.path.exists(top) or re.search(r"[*\[]", top))
        return is_no_path or real == os.devnull or within(real, [self.root])


def are_plain(words: list[str], place: Place) -> bool:
    start = prefix_length(words)
    takes_text = not any(program_name(word) in _RUN_THEIR_ARGUMENTS for word in words)
    for index, word in enumerate(words):
        follows_text_option = takes_text and index > start and words[index - 1] in _TEXT_OPTIONS
        if index == start:
            is_plain = _is_installed(word, place)
        elif word == "exec":  # these start the check itself; `tox exec` starts anything
            is_plain = words[index - 1] in ("bundle", "npm", "pnpm", "yarn")
        else:
            is_plain = (follows_text_option and _is_mere_text(word)) or _is_plain_argument(word, place)
        if not is_plain:
            return False
    return True


def _is_installed(program: str, place: Place) -> bool:
    folder = os.path.dirname(program)
    return folder in ("", *os.get_exec_path()) or place.holds(folder)


def _is_mere_text(word: str) -> bool:
    """The option may take no value after all, so the text must not pass for an option, a path or a URL."""
    could_be_more = re.match(r"-|\S*[/=@]|\S*:\S|\S+ +@", word) or "../" in word
    return bool(re.search(_SHELL_SYNTAX, word)) and not could_be_more


def _is_plain_argument(word: str, place: Place) -> bool:
    name, has_value, value = word.partition("=")
    if re.search(_SHELL_SYNTAX, word) or word in ("xargs", "-"):
        return False
    is_setting = word.startswith("-") or (has_value and not value.startswith("="))
    if is_setting and re.search(_OVERRIDE, word if name == "--config" else name):
        return False
    is_variable = has_value and name.isupper() and name.isidentifier()
    if is_variable and name != "PYTHONPATH":
        return bool(re.fullmatch(r"[\w=-]*", value))
    starts_with_a_file = os.path.exists(os.path.join(place.folder, re.split("[:/]", word)[0]))
    if "://" in word or (re.search(_URL, word) and not starts_with_a_file):
        host = canonical(split_url(word).hostname or "")
        return bool(re.fullmatch(_ONE_URL, word)) and place.network.may_look_up(host)
    after_letters = re.sub(r"^-\w+", "", word)  # as in -f/tmp/x
    return all(map(place.holds, re.split("[=:,@]", after_letters)))
