"""The search tool, on `git grep`. Files are listed first, so that each can be held to the rules of `read`."""

import os
import shlex
from collections.abc import Callable
from itertools import islice

from soloncode.agent.tools.tool import Output
from soloncode.errors import ToolError
from soloncode.text import alternatives
from soloncode.workspace.git import HOOK_VARIABLES, GitError
from soloncode.workspace.shell import Shell

_MOST_FILES = 300


def search(shell: Shell, pattern: str, glob: str, real: str, may_read: Callable[[str], bool]) -> Output:
    if not os.path.exists(real):
        raise ToolError(f"{real} does not exist.")
    folder, only = (real, f"**/{glob or '*'}") if os.path.isdir(real) else os.path.split(real)
    ignoring = ["--exclude-standard"] if folder == real else []  # a file that is named is searched
    grep = ["grep", "--no-index", *ignoring, "--no-color", "-IP", "-e", pattern]
    scope = [f":(glob){each}" for each in alternatives(only)]
    try:
        listing = shell.git(*grep, "-lz", "--", *scope, cwd=folder, env=dict.fromkeys(HOOK_VARIABLES))
    except GitError as error:
        if error.code != 1:  # 1 is "nothing found"
            raise ToolError(str(error)) from None
        listing = b""
    readable = (name for name in os.fsdecode(listing).split("\0")[:-1] if may_read(f"{folder}/{name}"))
    if not (names := list(islice(readable, _MOST_FILES))):
        return Output("No matches.")
    program = ["git", "-C", folder, "-c", "core.quotePath=false", "--literal-pathspecs"]
    ran = shell.run(shlex.join([*program, *grep, "-n", "--", *names]), (), 60)
    where = "" if folder == shell.policy.cwd else f"In {folder}:\n"
    more = "[more files match: narrow the search]" if next(readable, None) else ""
    return Output(where + ran.output + more, ran.exit_code != 0, spill=ran.spill)
