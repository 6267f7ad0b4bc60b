"""The search tool, on `git grep`. Files are listed first, so that each can be held to the rules of `read`."""

import os
import shlex
from collections.abc import Callable
from itertools import islice

from soloncode.agent.tools.encoding import open_regular, read_encoding
from soloncode.agent.tools.tool import Output
from soloncode.errors import ToolError
from soloncode.text import alternatives
from soloncode.workspace.git import HOOK_VARIABLES, GitError
from soloncode.workspace.shell import Shell

_MOST_FILES = 300
_NOTHING_FOUND = 1  # git grep's exit code


def search(shell: Shell, pattern: str, glob: str, real: str, may_read: Callable[[str], bool]) -> Output:
    if not os.path.exists(real):
        raise ToolError(f"{real} does not exist.")
    grep = ["grep", "--no-index", "--no-color", "-IP", "-e", pattern]
    if os.path.isdir(real):
        folder, scope = real, [f":(glob)**/{each}" for each in alternatives(glob or "*")]
        grep.append("--exclude-standard")
    else:  # a file that is named is searched even if git ignores it
        shell.confined(lambda: _check_is_searchable(real))
        folder, scope = os.path.dirname(real), [f":(literal){os.path.basename(real)}"]
    readable = (name for name in _matching_files(shell, grep, folder, scope) if may_read(f"{folder}/{name}"))
    names = list(islice(readable, _MOST_FILES))
    if not names:
        return Output("No matches.")
    git = ["git", "-C", folder, "-c", "core.quotePath=false", "--literal-pathspecs"]
    ran = shell.run(shlex.join([*git, *grep, "-n", "--", *names]), (), 60)
    text = ran.output
    if folder != shell.policy.cwd:
        text = f"In {folder}:\n{text}"
    if next(readable, None):
        text += "[more files match: narrow the search]"
    return Output(text, ran.exit_code != 0, spill=ran.spill)


def _check_is_searchable(path: str) -> None:
    with open_regular(path) as file:
        encoding = read_encoding(file)
    if encoding.name != "utf-8":
        raise ToolError(f"{path} is {encoding.name}, which search cannot look into. Use read.")


def _matching_files(shell: Shell, grep: list[str], folder: str, scope: list[str]) -> list[str]:
    try:
        listing = shell.git(*grep, "-lz", "--", *scope, cwd=folder, env=dict.fromkeys(HOOK_VARIABLES))
    except GitError as error:
        if error.code == _NOTHING_FOUND:
            return []
        raise ToolError(str(error)) from None
    return os.fsdecode(listing).split("\0")[:-1]
