"""Finds the commit that a change starts from. A base in doubt is an error: a guess could review nothing."""

import json
import os
from contextlib import suppress

from soloncode.errors import UsageError
from soloncode.review.repository import Repository
from soloncode.text import near, one_line

# A pull request's target. GitLab gives the first only when HEAD is the result of the merge.
_CI_COMMITS = ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA")
_CI_BRANCHES = (
    "GITHUB_BASE_REF",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",  # Azure Pipelines
    "CHANGE_TARGET",  # Jenkins
)
_MAIN_NAMES = ("HEAD", "main", "master", "trunk")
_UNSHALLOW = "run `git fetch --unshallow`, or check out with fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)"


def named_commit(repository: Repository, name: str) -> str:
    if commit := repository.commit(name):
        return commit
    known = repository.text("for-each-ref", "--format=%(refname:short)").split()
    guesses = [ref for ref in known if ref.endswith(f"/{name}")] or near(name, known)
    if guesses:
        fix = f"did you mean {guesses[0]}?"
    elif os.path.lexists(os.path.join(repository.cwd, name)):
        fix = "to name a path, put -- before it"
    elif repository.is_shallow():
        fix = f"this clone is shallow, so fetch it: {_fetch(name)}"
    else:
        fix = f"check the name, or fetch it: {_fetch(name)}"
    raise UsageError(f"{one_line(name, 80)} is no commit here; {fix}")


def fork_point(repository: Repository, name: str, head: str) -> str:
    """Where `head` left the named commit's history. What that has gained since is no part of the change."""
    if base := repository.answer("merge-base", named_commit(repository, name), head):
        return base
    if repository.is_shallow():
        raise UsageError(f"this shallow clone does not reach back to where it left {name}; {_UNSHALLOW}")
    raise UsageError(f"{name} shares no history with this branch; name another base")


def default_base(repository: Repository, head: str) -> str:
    """The base that CI names, or else the remote."""
    if target := _pull_request_target():
        return fork_point(repository, target, head)
    main = _main_branch(repository)
    base = main and fork_point(repository, main, head)
    if base and base != head:
        return base
    if before := _before_the_push():
        return fork_point(repository, before, head)
    if repository.is_shallow():  # its remote's HEAD may be no more than the branch that was cloned
        raise UsageError(
            f"this shallow clone has no base to compare with; {_UNSHALLOW}. "
            "For uncommitted work alone, name the base HEAD"
        )
    if base or _is_editing_the_only_branch(repository):
        return head
    raise UsageError(
        "no main branch is here to compare with; fetch it, or name a base (HEAD, for uncommitted work alone)"
    )


def _is_editing_the_only_branch(repository: Repository) -> bool:
    """Beside other branches or a remote, one edited file would hide all of this branch's commits."""
    branches = repository.text("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split()
    if len(branches) > 1 or repository.text("remote"):
        return False
    return repository.answer("diff", "--quiet", "--no-relative", "--no-textconv", "HEAD", "--") is None


def _pull_request_target() -> str | None:
    for variable in (*_CI_COMMITS, *_CI_BRANCHES):
        if value := os.environ.get(variable):
            if variable in _CI_COMMITS:
                return value
            return f"refs/remotes/origin/{value.removeprefix('refs/heads/')}"
    return None


def _before_the_push() -> str | None:
    """Where the branch was before the push that CI is running for. All zeros mean that the branch is new."""
    before = os.environ.get("CI_COMMIT_BEFORE_SHA", "")
    if os.environ.get("GITHUB_EVENT_NAME") == "push":
        with suppress(OSError, ValueError, LookupError), open(os.environ["GITHUB_EVENT_PATH"], "rb") as file:
            before = json.load(file)["before"]
    return before if before.strip("0") else None


def _main_branch(repository: Repository) -> str | None:
    """The remote's default branch, origin's before another's, or else a local one of the usual names."""
    patterns = [f"refs/{place}/{name}" for place in ("remotes/*", "heads") for name in _MAIN_NAMES]
    refs = repository.text("for-each-ref", "--format=%(refname)", *patterns).split()

    def rank(ref: str) -> tuple[bool, bool, int]:
        is_origins, is_local = ref.startswith("refs/remotes/origin/"), ref.startswith("refs/heads/")
        return not is_origins, is_local, _MAIN_NAMES.index(os.path.basename(ref))

    return min((ref for ref in refs if os.path.basename(ref) in _MAIN_NAMES), key=rank, default=None)


def _fetch(name: str) -> str:
    branch = one_line(name, 80).removeprefix("refs/remotes/").removeprefix("origin/")
    if len(branch) >= 40 and not branch.strip("0123456789abcdef"):
        return f"git fetch origin {branch}"
    return f"git fetch origin {branch}:refs/remotes/origin/{branch}"
