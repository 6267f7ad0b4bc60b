"""What the hooks of a commit give their commands to read."""

import os
import re
from typing import NamedTuple

from soloncode.review.change import Change
from soloncode.review.repository import Repository
from soloncode.review.sources import branch_change, staged_change
from soloncode.text import block

_SCISSORS = rb"(?m)^\S+ -{24} >8 -{24}$"
_LONE_COMMENT_MARK = rb"(?m)^[#;@!$%^&|:]$"
_CLEANUPS_THAT_KEEP_COMMENTS = ("scissors", "whitespace", "verbatim")


class HookInput(NamedTuple):
    text: str  # a command's stdin; empty when there is nothing to ask a model
    change: Change  # the same, for a review and for `paths`


NOTHING = HookInput("", Change())


def about_to_commit(repository: Repository) -> HookInput:
    """For `commit -a` and `commit PATH`, GIT_INDEX_FILE names the index that will be committed."""
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    change = branch_change(repository, f"{start}...{end}") if start and end else staged_change(repository)
    return HookInput(change.patch(), change)


def message_and_diff(repository: Repository, written: bytes) -> HookInput:
    message = _message_as_kept(repository, written).strip()
    if not message:
        return NOTHING
    diff, change = about_to_commit(repository)
    diff = diff or "Nothing new is staged: this commit is empty, a clean merge, or rewords the last one."
    text = f"{block('commit-message', message)}\n\n{block('staged-diff', diff)}"
    return HookInput(text, change._replace(pieces=[*message.split("\n"), *change.pieces]))


def opens_an_editor() -> bool:
    """If git does not, it sets GIT_EDITOR to `:`, and a line with `#` is part of the message."""
    return os.environ.get("GIT_EDITOR") != ":"


def _message_as_kept(repository: Repository, written: bytes) -> str:
    """`git stripspace` heeds neither commit.cleanup nor a comment character of `auto`."""
    if not opens_an_editor():
        return written.decode(errors="replace")
    above_scissors = re.split(_SCISSORS, written)[0]
    if repository.answer("config", "commit.cleanup") in _CLEANUPS_THAT_KEEP_COMMENTS:
        return above_scissors.decode(errors="replace")
    config = []
    marks = re.findall(_LONE_COMMENT_MARK, above_scissors)  # git's template has such lines
    if marks and repository.answer("config", "core.commentChar") == "auto":
        config = ["-c", f"core.commentChar={marks[-1].decode()}"]
    return repository.text(*config, "stripspace", "--strip-comments", input=above_scissors)
