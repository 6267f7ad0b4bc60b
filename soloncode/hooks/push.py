"""What `pre-push` gives its commands to read: the commits that the remote lacks, as far as we know."""

import os
import re
import select
import stat
import sys
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from soloncode.errors import UsageError
from soloncode.hooks.inputs import NOTHING, HookInput
from soloncode.review.change import Change, between, from_git
from soloncode.review.diff import FileDiff
from soloncode.review.repository import Repository
from soloncode.workspace.git import GitError

_WAIT_SECONDS = 2  # git writes its lines at once
_LOG = ("--root", "--reverse", "--pretty=medium", "--date=iso", "--no-decorate", "--no-show-signature")
_WITHHELD = (
    "pre-push was not told what is being pushed, so it checks the commits of HEAD that the remote lacks. "
    "Have your hook manager pass git's stdin on (lefthook: `use_stdin: true`)"
)


class Update(NamedTuple):
    ref: str  # the remote's
    ours: str | None  # None when the push deletes the ref
    theirs: str | None  # None when it creates the ref

    def summary(self) -> str:
        if self.ours is None:
            return f"This push deletes {self.ref}."
        return f"This push {'updates' if self.theirs else 'creates'} {self.ref}."


def about_to_push(
    repository: Repository, remote: str, is_started_by_git: Callable[[], bool], say: Callable[[str], None]
) -> HookInput:
    updates = _updates()
    if not updates:
        if stat.S_ISFIFO(os.fstat(0).st_mode) and is_started_by_git():  # everything is up to date
            return NOTHING
        say(_WITHHELD)
        updates = [Update("a branch with these commits", "HEAD", None)]
    push = _Push(repository, updates, _remote_name(repository, remote))
    tips = tuple(dict.fromkeys(update.ours for update in updates if update.ours))
    log = push.log(tips) if tips else Change()
    if not log.pieces:
        return NOTHING
    summaries = [update.summary() for update in updates]
    files = [file for tip in tips for file in push.net_change(tip)]
    notes = [*summaries, *log.notes] if any(not file.skip_reason for file in files) else []
    return HookInput("\n".join([*summaries, "", log.patch()]), Change([*notes, *files]))


class _Push:
    def __init__(self, repository: Repository, updates: list[Update], remote: str) -> None:
        self._repository = repository
        # A forced push may replace a commit that we never fetched.
        theirs = [repository.commit(update.theirs) for update in updates if update.theirs]
        self._known = "".join(f"^{commit}\n" for commit in theirs if commit)
        self._range = ("--stdin", "--not", f"--remotes={remote}", "--")
        # A push of one ref asks both of these twice.
        self.log, self._starts = cache(self._read_log), cache(self._find_starts)

    def _read_log(self, tips: tuple[str, ...]) -> Change:
        """Each new commit with its patch, oldest first. That of a merge is its conflict resolutions."""
        base = next(iter(self._starts(tips)), None)

        def with_merges_as(option: str) -> Change:
            args = [option, *_LOG, *self._range]
            return from_git(self._repository, "log", args, base, input=self._revisions(tips))

        try:
            return with_merges_as("--remerge-diff")
        except GitError:  # before git 2.36
            return with_merges_as("--cc")

    def net_change(self, tip: str) -> list[FileDiff]:
        """A ref's new commits as one change, so that a defect which a later one mends is no finding."""
        starts = self._starts((tip,))
        if len(starts) != 1:  # nothing is new, all is, or a merge brings in what the remote has elsewhere
            return self.log((tip,)).all_files
        return between(self._repository, starts[0], tip).all_files

    def _find_starts(self, tips: tuple[str, ...]) -> list[str]:
        """The remote's latest commits on which the new ones build."""
        listed = self._repository.text("rev-list", "--boundary", *self._range, input=self._revisions(tips))
        boundary = [line[1:] for line in listed.split() if line.startswith("-")]
        if len(boundary) < 2:
            return boundary
        return self._repository.text("merge-base", "--independent", *boundary).split()

    def _revisions(self, tips: tuple[str, ...]) -> bytes:
        return ("".join(f"{tip}\n" for tip in tips) + self._known).encode()


def _updates() -> list[Update]:
    if ours := os.environ.get("PRE_COMMIT_LOCAL_BRANCH"):  # the pre-commit tool has read git's lines already
        ref = os.environ["PRE_COMMIT_REMOTE_BRANCH"]
        return [Update(ref, os.environ.get("PRE_COMMIT_TO_REF", ours), os.environ.get("PRE_COMMIT_FROM_REF"))]
    if os.isatty(0) or not select.select([0], [], [], _WAIT_SECONDS)[0]:
        return []
    return [_update(line) for line in sys.stdin.buffer.read().decode(errors="replace").splitlines() if line]


def _update(line: str) -> Update:
    fields = line.rsplit(" ", 3)
    if len(fields) != 4:
        raise UsageError("pre-push reads git's lines on stdin: LOCAL_REF LOCAL_SHA REMOTE_REF REMOTE_SHA")
    _, ours, ref, theirs = fields
    return Update(ref, ours if ours.strip("0") else None, theirs if theirs.strip("0") else None)


def _remote_name(repository: Repository, given: str) -> str:
    """`git push URL` gives no name."""
    remote = given or os.environ.get("PRE_COMMIT_REMOTE_NAME", "*")
    remotes = re.findall(r"(?m)^(\S+)\t(.*) \(push\)", repository.text("remote", "-v"))
    return next((name for name, url in remotes if url == remote), remote)
