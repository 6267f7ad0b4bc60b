"""Asks git which files it does not ignore, and which of those it holds exactly as they are."""

import os
from contextlib import suppress

from soloncode.state.snapshot.folder import SnapshotFolder
from soloncode.workspace.git import GitError, config_texts, own_folders

_NOT_IGNORED = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def _lines(folder: SnapshotFolder, repository: str, *words: str) -> list[str]:
    return os.fsdecode(folder.git(*words, repository=repository)).split("\0")[:-1]


def not_ignored(folder: SnapshotFolder, repository: str) -> list[str]:
    return [repository + name for name in _lines(folder, repository, *_NOT_IGNORED)]


def blobs(folder: SnapshotFolder, repository: str) -> dict[str, str | None]:
    """Every file that is not ignored, with its blob if the file is the same as in the index."""
    found: dict[str, str | None] = {}
    for line in _lines(folder, repository, *_NOT_IGNORED, "--stage", "--modified", "-v"):
        if line[0] == "?":
            found[repository + line[2:]] = None
            continue
        facts, _, name = line.partition("\t")  # "TAG MODE BLOB STAGE"
        name = repository + name
        # Any tag but H means modified, unmerged, or a file that git was told not to check.
        is_clean = facts.startswith("H 100") and name not in found
        found[name] = facts.split()[2] if is_clean else None
    for name in _filtered(folder, repository):
        found[repository + name] = None
    return found


def _filtered(folder: SnapshotFolder, repository: str) -> list[str]:
    """The files of which git may hold only a part: a clean filter can strip a notebook's output."""
    config = "\n".join(config_texts(own_folders(folder.in_project(repository)))).lower()
    config = config.replace('[filter "lfs"]', "")
    if "[filter" in config or "[include" in config or "GIT_CONFIG_COUNT" in os.environ:
        with suppress(GitError):  # there are none
            filters = r"^filter\..*\.(clean|process)$"
            keys = _lines(folder, repository, "config", "-z", "--name-only", "--get-regexp", filters)
            if not all(key.startswith("filter.lfs.") for key in keys):
                others = (":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)")
                return _lines(folder, repository, "ls-files", "-z", *others)
    return []
