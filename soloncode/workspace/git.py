"""The one place that runs git."""

import os
from collections.abc import Mapping

from soloncode.errors import UsageError
from soloncode.workspace import process
from soloncode.workspace.secrets import Secrets

# Git sets these for a hook. They tie any other git command to the commit that is being made.
HOOK_VARIABLES = frozenset(
    "GIT_" + name
    for name in (
        *("DIR", "COMMON_DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "INDEX_FILE", "PREFIX"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "REFLOG_ACTION"),
    )
)


class GitError(UsageError):
    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


def git(
    *args: str,
    cwd: str,
    secrets: Secrets,
    input: bytes | None = None,
    env: Mapping[str, str | None] | None = None,
) -> bytes:
    """Git's stdout. `env` is laid over our environment, and None in it removes a variable."""
    # Git runs the filters that a task can configure, so it gets no more secrets than the task does.
    layers = {**os.environ, **dict.fromkeys(secrets.withheld), **(env or {})}
    merged = {name: value for name, value in layers.items() if value is not None}
    try:
        # A task can write the repository's config, and core.fsmonitor there names a program to run.
        code, out, err = process.capture(["git", "-c", "core.fsmonitor=false", *args], cwd, merged, input)
    except OSError as error:
        raise GitError(f"cannot run git ({error.strerror}: {error.filename}); is it installed?") from None
    if code:
        lines = err.decode(errors="replace").strip().splitlines() or [f"exit code {code}"]
        cause = next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[-1])
        raise GitError(f"git: {cause.removeprefix('fatal: ').removeprefix('error: ')}", code)
    return out


def git_folders(root: str) -> list[str]:
    """Where the project keeps its git data outside `root`: a linked worktree, a submodule, a separate folder.

    A task can rewrite `.git`, so the folder that it names counts only if it is no other work tree's.
    """
    link = os.path.join(root, ".git")
    if (text := _text(link)).startswith("gitdir: "):
        folder = _resolved(root, text.removeprefix("gitdir: "))
    elif os.path.islink(link):
        folder = os.path.realpath(link)
    else:
        return []
    if _resolved(folder, _text(f"{folder}/gitdir")) == link:
        common, worktrees = os.path.split(os.path.dirname(folder))
        return [common] if worktrees == "worktrees" and os.path.isfile(f"{common}/HEAD") else []
    pairs = (line.partition("=") for line in _text(f"{folder}/config").splitlines())
    config = {key.strip(): value.strip().strip('"') for key, _, value in pairs}
    if "worktree" in config:
        return [folder] if _resolved(folder, config["worktree"]) == root else []
    # --separate-git-dir leaves no pointer back: just a repository that is neither bare nor in a work tree.
    separate = config.get("bare") == "false" and os.path.basename(folder) != ".git"
    return [folder] if separate and os.path.isfile(f"{folder}/HEAD") else []


def own_folders(work_tree: str) -> list[str]:
    """The folder that its `.git` names, whatever that is, and then the one that linked worktrees share."""
    link = os.path.join(work_tree, ".git")
    folder = _resolved(work_tree, _text(link).removeprefix("gitdir: ") or ".git")
    if not os.path.isdir(folder):
        return []
    shared = _text(f"{folder}/commondir")
    return [folder, _resolved(folder, shared)] if shared else [folder]


def config_texts(folders: list[str]) -> list[str]:
    """The config files of these git folders, the user and the system, for a quick look that runs no git."""
    user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    paths = [f"{folder}/{name}" for folder in folders for name in ("config", "config.worktree")]
    paths += [os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"), f"{user}/git/config"]
    paths += [os.environ.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig"]
    return list(filter(None, map(_text, paths)))


def _resolved(base: str, path: str) -> str:
    return os.path.realpath(os.path.join(base, path.replace("\0", "")))


def _text(path: str) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read(65536)).strip()
