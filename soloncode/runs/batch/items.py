"""The items of `--each`: files that match a pattern, or the lines of stdin."""

import glob
import os

from soloncode.config import load_secrets
from soloncode.errors import UsageError
from soloncode.text import alternatives, one_line
from soloncode.workspace.git import git
from soloncode.workspace.project import Project

MOST_ITEMS = 100_000
_LONGEST_ITEM = 30_000  # in any script, this fits in the 128 KiB that Linux allows an argument


def list_items(patterns: tuple[str, ...], project: Project, stdin: str) -> list[str]:
    """In the order given, each once. A pattern that matches nothing is an error."""
    items: list[str] = []
    for pattern in patterns:
        items += _lines(stdin) if pattern == "-" else _files(pattern, project)
    if len(items) > MOST_ITEMS:
        raise UsageError(f"--each has {len(items):,} items, and the limit is {MOST_ITEMS:,}; give it fewer")
    if any(len(item) > _LONGEST_ITEM for item in items):
        raise UsageError(f"--each has a line of more than {_LONGEST_ITEM:,} characters; name a file instead")
    return list(dict.fromkeys(items))


def _lines(stdin: str) -> list[str]:
    """A NUL ends an item too, as from `find -print0`."""
    lines = stdin.split("\0") if "\0" in stdin else stdin.replace("\r\n", "\n").split("\n")
    if items := [line for line in lines if line.strip()]:
        return items
    raise UsageError("--each - takes its items from stdin, one a line, and there are none")


def _files(pattern: str, project: Project) -> list[str]:
    """Their paths start from the current folder, as the pattern does."""
    patterns = alternatives(pattern)
    if project.is_git:
        pathspecs = [f":(glob){each}" for each in patterns]
        not_ignored = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        listed = git(*not_ignored, "--", *pathspecs, cwd=project.cwd, secrets=load_secrets())
        paths = os.fsdecode(listed).split("\0")
    else:
        paths = [path for each in patterns for path in glob.glob(each, root_dir=project.cwd, recursive=True)]
    if files := sorted({path for path in paths if os.path.isfile(os.path.join(project.cwd, path))}):
        return files
    advice = "" if "**" in pattern else "; `**/` matches any depth of folders"
    raise UsageError(f"--each {one_line(pattern, 80)} matches no file that is not ignored{advice}")
