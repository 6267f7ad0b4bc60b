"""Picks the files of a large project that tell a model the most about a problem."""

import os
import re
from collections import Counter
from contextlib import suppress

from soloncode.agent.context import Context
from soloncode.agent.evidence.edits import project_files
from soloncode.agent.evidence.file_roles import is_by_product, is_code, is_runner_config
from soloncode.workspace.git import GitError

_MOST_FILES = 40
_MOST_FOLDERS = 12
_RECENT_COMMITS = "5"
_LARGEST_TELLING_CHANGE = 30  # files; a first commit or a reformat says nothing


def telling_files(context: Context, problem: str) -> str:
    """First those that the problem names, then the changed, the build files, and code from the top down."""
    root, cwd = context.shell.policy.root, os.path.realpath(context.task.project.cwd)
    here = "" if cwd == root else os.path.relpath(cwd, root) + "/"
    names = [name for name in project_files(context) if not is_by_product(name)]
    words = set(re.findall(r"[\w-]{3,}", problem[:100_000].lower()))
    changed = _lately_changed(context) if len(names) > _MOST_FILES else set()

    def is_named(name: str) -> bool:
        stem = os.path.basename(name).partition(".")[0].lower()
        return stem in words or stem.removeprefix("test_").removesuffix("_test") in words

    def rank(name: str) -> tuple[bool, bool, bool, bool, int]:
        depth = name.removeprefix(here).count("/")
        is_build_file = depth == 0 and is_runner_config(name)
        return not is_named(name), name not in changed, not is_build_file, not is_code(name), depth

    ranked = sorted((name for name in names if name.startswith(here) or is_named(name)), key=rank)
    lines = sorted(os.path.relpath(f"{root}/{name}", cwd) for name in ranked[:_MOST_FILES])
    if rest := ranked[_MOST_FILES:]:
        folders = Counter("".join(name.removeprefix(here).partition("/")[:2]) for name in rest)
        largest = [name for name, _ in folders.most_common() if name.endswith("/")][:_MOST_FOLDERS]
        lines.append(f"and {len(rest)} more" + (f", in {' '.join(largest)}" if largest else ""))
    return "\n".join(lines)


def _lately_changed(context: Context) -> set[str]:
    changes = []
    with suppress(GitError):
        changes.append(context.shell.git("ls-files", "-z", "--modified", "--others", "--exclude-standard"))
        changes.append(context.shell.git("diff-index", "--cached", "--name-only", "-z", "HEAD"))
        log = context.shell.git(
            "log", "-n", _RECENT_COMMITS, "--name-only", "--no-renames", "-z", "--format=%x01"
        )
        changes += log.split(b"\x01")
    lists = [os.fsdecode(change).strip("\0\n").split("\0") for change in changes]
    return {name for names in lists if len(names) <= _LARGEST_TELLING_CHANGE for name in names}
