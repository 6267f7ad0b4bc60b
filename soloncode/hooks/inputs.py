"""What each hook gives its command to read. An empty text means that there is nothing to ask a model."""

import os
import re
import sys

from soloncode.config import load_secrets
from soloncode.errors import UsageError
from soloncode.text import block
from soloncode.workspace.git import HOOK_VARIABLES, git
from soloncode.workspace.project import find_project

# The same patch whatever the user's git config. A textconv filter could decrypt a file for the model.
_PATCH = (
    *("--patch", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative"),
    *("--src-prefix=a/", "--dst-prefix=b/", "--ignore-submodules=none"),
)


def _git(*args: str, input: bytes | None = None) -> str:
    return git("-c", "core.quotePath=false", *args, cwd=".", secrets=load_secrets(), input=input).decode(
        errors="replace"
    )


def staged_diff() -> str:
    """For `commit -a` and `commit PATH`, GIT_INDEX_FILE names the index that will be committed."""
    if "GIT_DIR" not in os.environ and not find_project().is_git:  # `git diff` would blame its options
        raise UsageError("this folder is not in a git repository")
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    return _git("diff", *_PATCH, f"{start}...{end}" if start and end else "--cached", "--")


def _without_comments(text: bytes) -> str:
    """What git will keep. `stripspace` heeds neither commit.cleanup nor a comment character of `auto`."""
    if _git("config", "--default=", "commit.cleanup").strip() in ("scissors", "whitespace", "verbatim"):
        return text.decode(errors="replace")
    chosen = []
    if _git("config", "--default=", "core.commentChar").strip() == "auto":
        marks = re.findall(rb"(?m)^[#;@!$%^&|:]$", text)  # git's template has lines of that character alone
        chosen = ["-c", f"core.commentChar={marks[-1].decode()}"] if marks else []
    return _git(*chosen, "stripspace", "--strip-comments", input=text)


def message_and_diff(written: bytes) -> str:
    # Git sets GIT_EDITOR to ":" when it opened no editor, and then a line with `#` is part of the message.
    if os.environ.get("GIT_EDITOR") == ":":
        message = written.decode(errors="replace").strip()
    else:
        message = _without_comments(re.split(rb"(?m)^\S+ -{24} >8 -{24}$", written)[0]).strip()
    if not message:
        return ""
    diff = staged_diff() or "Nothing is staged: this commit is empty, or rewords the last one."
    return f"{block('commit-message', message)}\n\n{block('staged-diff', diff)}"


def _updates() -> list[list[str]]:
    """For each ref of the push: our commit, the remote's ref, the remote's commit."""
    if "PRE_COMMIT_LOCAL_BRANCH" in os.environ:  # the pre-commit tool has read git's lines already
        ours = os.environ.get("PRE_COMMIT_TO_REF", os.environ["PRE_COMMIT_LOCAL_BRANCH"])
        return [[ours, os.environ["PRE_COMMIT_REMOTE_BRANCH"], os.environ.get("PRE_COMMIT_FROM_REF", "0")]]
    lines = [] if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace").splitlines()
    updates = [line.rsplit(" ", 3)[1:] for line in lines if line]
    if sys.stdin.isatty() or any(len(update) != 3 for update in updates):
        raise UsageError("pre-push reads git's lines on stdin: LOCAL_REF LOCAL_SHA REMOTE_REF REMOTE_SHA")
    return updates


def pushed_commits(remote: str) -> str:
    """The commits that the remote does not have, as far as we know, oldest first."""
    summary, revisions = "", ""
    for ours, ref, theirs in _updates():
        deleted, new = not ours.strip("0"), not theirs.strip("0")
        summary += f"This push {'deletes' if deleted else 'creates' if new else 'updates'} {ref}.\n"
        revisions += ("" if deleted else f"{ours}\n") + ("" if new else f"^{theirs}\n")
    if not revisions:
        return ""
    remote = remote or os.environ.get("PRE_COMMIT_REMOTE_NAME", "*")
    names = {url: name for name, url in re.findall(r"(?m)^(\S+)\t(.*) \(push\)", _git("remote", "-v"))}
    remote = names.get(remote, remote)  # `git push URL` gives no name
    log = _git(
        *("log", *_PATCH, "--cc", "--root", "--reverse", "--pretty=medium", "--date=iso", "--no-decorate"),
        # A forced push may replace a commit that we never fetched.
        *("--no-show-signature", "--ignore-missing", "--stdin", "--not", f"--remotes={remote}", "--"),
        input=revisions.encode(),
    )
    return log and f"{summary}\n{log}"


def leave_commit() -> None:
    """Forget the commit in progress, which a task's own git commands would otherwise work on."""
    for name in (*HOOK_VARIABLES, "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"):
        os.environ.pop(name, None)
    os.environ["GIT_OPTIONAL_LOCKS"] = "0"  # or `git status` rewrites the index
