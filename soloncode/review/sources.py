"""Where a change comes from: the work tree, the index, a range of commits, or a pipe."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from tempfile import TemporaryDirectory

from soloncode.errors import UsageError
from soloncode.review import skipping
from soloncode.review.base import default_base, fork_point, named_commit
from soloncode.review.change import Change, between, from_git, marked, without_binaries
from soloncode.review.diff import FileDiff, parse
from soloncode.review.repository import Repository
from soloncode.text import without_escapes
from soloncode.workspace.git import GitError
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets


def repository_of(project: Project, secrets: Secrets) -> Repository:
    if not project.is_git and "GIT_DIR" not in os.environ:
        raise UsageError("this folder is not in a git repository")
    return Repository(project.root, project.cwd, secrets)


def branch_change(repository: Repository, base_name: str | None, paths: Sequence[str] = ()) -> Change:
    """All that differs from the base, committed or not. `A..B` names both ends."""
    head = repository.commit("HEAD")
    if base_name and (ends := re.fullmatch(r"(.*?)\.\.\.?(?!/)(.*)", base_name)):
        head = named_commit(repository, ends[2] or "HEAD")
        change = between(repository, fork_point(repository, ends[1] or "HEAD", head), head, paths)
    elif base_name:
        change = uncommitted_change(repository, fork_point(repository, base_name, "HEAD"), paths)
    else:
        change = uncommitted_change(repository, head and default_base(repository, head), paths)
    for path in paths:
        _check_path(repository, path, change)
    return change._replace(head=head)


def uncommitted_change(repository: Repository, base: str | None = None, paths: Sequence[str] = ()) -> Change:
    """From a commit, by default the last, to the work tree with its untracked files."""
    start = base or repository.commit("HEAD")
    listed = repository.raw(
        "ls-files", "--others", "--exclude-standard", "--full-name", "-z", "--", *paths or [":/"]
    )
    untracked, reasons = [], {}
    installed_in = cache(partial(_installation_around, repository.root))
    for name in filter(None, listed.split(b"\0")):
        path = name.decode(errors="replace")
        if installation := installed_in(os.path.dirname(path)):
            reasons[f"{installation}/"] = "untracked installed packages"
        elif reason := _why_not_shared(path):
            reasons[path] = reason
        elif not _is_our_output(os.path.join(repository.root, os.fsdecode(name))):
            untracked.append(name)
    tree = start or repository.empty_tree()
    with TemporaryDirectory(prefix="soloncode-") as folder:
        if untracked:
            repository = _also_tracking(untracked, tree, repository, os.path.join(folder, "index"))
        change = from_git(
            repository,
            "diff-index",
            [tree, "--", *paths],
            start,
            lambda inner, old, _: uncommitted_change(inner, old),
        )
    left_out = [FileDiff(path, path, ["new file"], [], skip_reason=why) for path, why in reasons.items()]
    return change._replace(pieces=[*change.pieces, *left_out])


def _installation_around(root: str, folder: str) -> str | None:
    """The outermost virtual environment or `node_modules` that holds the folder, if any does."""
    if not folder:
        return None
    parent, name = os.path.split(folder)
    is_one = name == "node_modules" or os.path.isfile(os.path.join(root, folder, "pyvenv.cfg"))
    return _installation_around(root, parent) or (folder if is_one else None)


def staged_change(repository: Repository) -> Change:
    """What a commit would hold. Of a merge, only the resolutions: what differs from git's own attempt."""
    head = repository.commit("HEAD")

    def against(tree: str, *options: str) -> Change:
        args = ["--cached", "--ita-invisible-in-index", *options, tree, "--"]
        return from_git(repository, "diff-index", args, head)

    if not (head and repository.commit("MERGE_HEAD")):
        return against(head or repository.empty_tree())
    if attempt := repository.answer("rev-parse", "--quiet", "--verify", "AUTO_MERGE"):
        # A conflict that is committed with its markers does not differ from that attempt.
        files = [*against(attempt).all_files, *against(head, "-G^<<<<<<< ").all_files]
    else:  # an older git, or another strategy
        not_theirs = {file.path for file in against("MERGE_HEAD").all_files}
        files = [file for file in against(head).all_files if file.path in not_theirs]
    return Change(list({file.path: file for file in files}.values()), head)


def piped_change(text: str, repository: Repository | None) -> Change:
    """Any text will do. Of a diff, the files are left out that would be without the pipe."""
    base = None
    if repository:
        with suppress(UsageError):  # the pipe needs no base, and without one it has no attributes
            base = default_base(repository, named_commit(repository, "HEAD"))
    is_coloured = text.startswith("\x1b")
    change = marked(Change(parse(without_escapes(text) if is_coloured else text), base), repository)
    for file in change.files:
        if (
            file.is_binary
            and repository
            and skipping.is_text_on_disk(os.path.join(repository.root, file.path))
        ):
            raise UsageError(f"the piped diff hides the text of {file.path}; make it with `git diff --text`")
    return without_binaries(change)._replace(base=None)


def _why_not_shared(untracked: str) -> str | None:
    if untracked.endswith("/"):
        return "another repository"
    if skipping.may_hold_a_key(untracked):
        return "untracked, and may hold a key"
    return None


def _is_our_output(path: str) -> bool:
    """The shell makes the file in `/review > result.json` before we start."""
    with suppress(OSError):
        return any(os.path.samestat(os.lstat(path), os.fstat(stream)) for stream in (1, 2))
    return False


def _also_tracking(names: list[bytes], any_id: str, repository: Repository, index: str) -> Repository:
    """A copy of the index with these files, as if edited since: git compares them and stores nothing."""
    real_index = os.fsdecode(repository.raw("rev-parse", "--git-path", "index")).removesuffix("\n")
    with suppress(FileNotFoundError):
        shutil.copy2(os.path.join(repository.cwd, real_index), index)  # git trusts entries by its time
    repository = repository.with_index(index)
    entries = b"".join(b"100644 %b\t%b\0" % (any_id.encode(), name) for name in names)
    repository._replace(cwd=repository.root).raw("update-index", "-z", "--index-info", input=entries)
    return repository


def _check_path(repository: Repository, path: str, change: Change) -> None:
    """A misspelt path would review nothing, and pass."""
    trees = [[f"--with-tree={commit}"] for commit in (change.base, change.head) if commit] or [[]]
    for tree in trees:
        with suppress(GitError):
            repository.raw(
                "ls-files", "--cached", "--others", "--exclude-standard", "--error-unmatch", *tree, "--", path
            )
            return
    raise UsageError(f"{path} matches no file that git can see; check the path")
