"""`require-commit`: a new commit on top of the starting one, made with the hooks, of what was staged."""

import os
import re

from soloncode.agent.context import Context
from soloncode.agent.steps import as_step
from soloncode.agent.tools.tool import Output
from soloncode.errors import Denied
from soloncode.events import Event, Json, ToolCall
from soloncode.workspace.git import HOOK_VARIABLES, GitError

_STARTING_POINT = "starting_point"  # the key of its facts in the session
_TAKES_TEXT = r"-[a-zA-Z]*[mF]|--message|--file|--trailer|--author"
_SKIPS_HOOKS = r"(?i:core\.hookspath)|commit-tree|update-ref"
_SILENCES_HOOKS = r"\b(?:HUSKY|SKIP|LEFTHOOK|OVERCOMMIT|GIT_CONFIG)\w*=\S*[\s;]+(?:\w+=\S*\s+)*git\b"


class CommitRule:
    def __init__(self, context: Context, earlier: list[Event]) -> None:
        self._shell = context.shell
        noted = [event.input for event in earlier if isinstance(event, ToolCall) and event.name == "inline"]
        facts = next((each[_STARTING_POINT] for each in noted if _STARTING_POINT in each), None)
        self._start: Json = facts or self._starting_point()
        if not facts:
            step = {"title": "Note what is staged", _STARTING_POINT: self._start}
            as_step(context, "inline", step, lambda: Output(""))

    def check_command(self, command: str) -> None:
        """Refuses what could not be seen afterwards, or undone: skipped hooks, an amended commit."""
        if "git" not in command:
            return
        from soloncode.agent.shell_syntax import parts

        if re.search(_SILENCES_HOOKS, command):
            raise Denied("the repository's hooks must run")
        for words, known in parts(command, strict=False).commands:
            if any(os.path.basename(word) == "git" for word in words) and (why := _why_refused(words, known)):
                raise Denied(why)

    def missing(self) -> str | None:
        start, head = self._start["head"], self._answer("rev-parse", "--verify", "HEAD")
        if not head or head == start:
            return "no new commit exists"
        if start and self._answer("merge-base", start, head) != start:
            return "the new commit is not on top of the starting one"
        base = start or self._answer("hash-object", "-t", "tree", os.devnull)
        committed = self._changed(base, head)
        if not committed:
            return "the new commit changes nothing"
        staged = self._changed(base, self._start["staged"]) if self._start["staged"] else set()
        ignored = self._names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        if forced := (ignored & self._changed(base, head, "--diff-filter=A")) - staged:
            return f"the commit holds {min(forced)}, which git ignores"
        if left_out := staged - committed:
            return f"the commit leaves out {min(left_out)}, which was staged"
        return self._beyond_staged(head, staged) if staged else None

    def _beyond_staged(self, head: str, staged: set[str]) -> str | None:
        """A hook may format a file or add one. Only work that was lying unstaged may not come along."""
        differing = self._changed(self._start["staged"], head).intersection(self._start["unstaged"])
        still_unstaged = self._names("diff", "--name-only", "-z", "--no-relative")
        extra = differing - (staged & still_unstaged)
        return f"the commit holds changes to {min(extra)} that were not staged" if extra else None

    def _starting_point(self) -> Json:
        unstaged = self._names("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        head, staged = self._answer("rev-parse", "--verify", "HEAD"), self._answer("write-tree")
        return {"head": head, "staged": staged, "unstaged": sorted(unstaged)}

    def _changed(self, before: str, after: str, *options: str) -> set[str]:
        return self._names("diff-tree", "-r", "--name-only", "-z", *options, before, after)

    def _names(self, *words: str) -> set[str]:
        return set(self._answer(*words).split("\0")) - {""}

    def _answer(self, *words: str) -> str:
        """Empty when git has none, as for HEAD before the first commit."""
        try:
            return os.fsdecode(self._shell.git(*words, env=dict.fromkeys(HOOK_VARIABLES))).removesuffix("\n")
        except GitError:
            return ""


def _why_refused(words: list[str], known: int) -> str | None:
    for index, (before, word) in enumerate(zip(words, words[1:], strict=False), 1):
        if re.fullmatch(_TAKES_TEXT, before) or re.match(r"-m.|--message=", word):
            continue
        letters = re.split("[mFCcStu]", word)[0] if re.match("-[a-zA-Z]", word) else ""
        if re.search(_SKIPS_HOOKS, word):
            return "the repository's hooks must run"
        if "add" in words[:index] and ("f" in letters or _abbreviates(word, "--force")):
            return "git ignores that file, so it stays out of the commit"
        if "commit" in words[:index]:
            if "n" in letters or _abbreviates(word, "--no-verify"):
                return "the repository's hooks must run"
            if _abbreviates(word, "--amend"):
                return "make a new commit, and leave the last one as it is"
            if index >= known and re.search(r"[$`{]", word):
                return "write the options of git commit out in full"
    return None


def _abbreviates(word: str, option: str) -> bool:
    return len(word) > len("--") and option.startswith(word)
