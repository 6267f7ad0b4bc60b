"""Runs a hook's commands, and decides whether git may go on."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from soloncode.config import load_secrets, user_config
from soloncode.errors import UsageError
from soloncode.hooks import inputs
from soloncode.hooks.commands import HookCommand, split
from soloncode.hooks.inputs import NOTHING, HookInput
from soloncode.result import Result
from soloncode.review.sources import repository_of
from soloncode.text import plain
from soloncode.workspace.files import write_atomic
from soloncode.workspace.git import HOOK_VARIABLES
from soloncode.workspace.project import find_project

WRITES_THE_MESSAGE = "prepare-commit-msg"
DEFAULTS = {"strict": True, "cache": True, "read_only": True, "retry_time": 4}  # a person is waiting
_STALL_SECONDS = 45
_STALL_SECONDS_IN_AN_OUTAGE = 5
_AUTHOR_VARIABLES = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")


class HookCall(NamedTuple):
    """What git, or a hook manager, asked for."""

    hook: str
    words: tuple[str, ...]  # the commands; for the two message hooks, the message's file comes last
    on_outage: str
    source: str  # of a message that git already has
    remote: str


# Runs a command's words with these defaults for its options, and shows the answer or not.
Perform = Callable[[Sequence[str], dict[str, Any], HookInput, bool], Result]


class HookRun:
    def __init__(self, call: HookCall, perform: Perform, say: Callable[[str], None]) -> None:
        self._call, self._perform, self._say = call, perform, say
        self._project = find_project()
        self._repository = repository_of(self._project, load_secrets())
        self._stall_time = user_config().get("stall_time", _STALL_SECONDS)
        self._words, self._message_file = call.words, ""
        if call.hook.endswith("commit-msg"):
            if len(call.words) < 2 or not os.path.isfile(call.words[-1]):
                raise UsageError("this hook needs a command, and then the file that holds the commit message")
            self._words, self._message_file = call.words[:-1], call.words[-1]

    def exit_code(self) -> int:
        """That of the first command to fail. The others still run, so one try shows all that is wrong."""
        commands, given = split(self._words, self._call.on_outage), self._input()
        if not given.text:
            return 0
        _forget_the_commit()
        first_failure = 0
        for command in commands:
            result = self._run(command, given)
            if result.cause == "signal":
                return result.exit_code
            if result.cause == "outage" and command.passes_on_outage:
                self._say(
                    f"WARNING: the provider is down, and this {action_of(self._call.hook)} goes on UNCHECKED"
                )
            else:
                first_failure = first_failure or result.exit_code
        return first_failure

    def _input(self) -> HookInput:
        hook = self._call.hook
        if hook == "pre-push":
            from soloncode.hooks.push import about_to_push

            return about_to_push(self._repository, self._call.remote, self._is_installed, self._say)
        if hook == "commit-msg":
            return inputs.message_and_diff(self._repository, self._message())
        source = self._call.source or os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE", "")
        if hook == WRITES_THE_MESSAGE and source not in (
            "",
            "template",
        ):  # -m, -F, a merge, a squash, --amend
            return NOTHING
        return inputs.about_to_commit(self._repository)

    def _is_installed(self) -> bool:
        """With these very commands: the script may have started a hook manager, which runs others."""
        from soloncode.hooks.install import hooks_folder, installed

        ours = installed(hooks_folder(self._project)).get(self._call.hook)
        return ours is not None and ours.record.words == list(self._words)

    def _run(self, command: HookCommand, given: HookInput) -> Result:
        # A GUI client shows all output in one dialog, where the steps would bury the reason.
        is_quiet = not os.isatty(2) and "--verbose" not in command.words
        defaults = {**DEFAULTS, "stall_time": self._stall_time, "quiet": is_quiet}
        writes_the_message = self._call.hook == WRITES_THE_MESSAGE
        result = self._perform(command.words, defaults, given, not writes_the_message)
        if result.cause == "outage":  # the next command may well have the same provider
            self._stall_time = min(self._stall_time, _STALL_SECONDS_IN_AN_OUTAGE)
        was_skipped = result.session_id is None
        if writes_the_message and result.has_verdict and not was_skipped:
            self._use_as_message(result)
        return result

    def _use_as_message(self, result: Result) -> None:
        answer = plain(result.result or "").strip()
        if result.is_error:
            self._say(answer)  # the model's reason, which is no message
            return
        if inputs.opens_an_editor():  # afterwards, git drops each line that starts with #
            answer = re.sub("(?m)^#", " #", answer)
        # Git's comments, a template, a sign-off or an earlier hook's lines stay below the answer.
        below = self._message().lstrip(b"\n")
        write_atomic(self._message_file, answer.encode(errors="replace") + b"\n\n" + below)

    def _message(self) -> bytes:
        with open(self._message_file, "rb") as file:
            return file.read()


def action_of(hook: str) -> str:
    return "push" if hook == "pre-push" else "commit"


def _forget_the_commit() -> None:
    """A task's own git commands would otherwise work on the commit in progress."""
    for name in (*HOOK_VARIABLES, *_AUTHOR_VARIABLES):
        os.environ.pop(name, None)
    os.environ["GIT_OPTIONAL_LOCKS"] = "0"  # or `git status` rewrites the index
