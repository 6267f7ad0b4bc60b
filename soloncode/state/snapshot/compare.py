"""Finds the files that differ from the snapshot. It runs git only to learn whether a new file is ignored."""

import os
from typing import NamedTuple

from soloncode.state.snapshot import file_state, git_listing
from soloncode.state.snapshot.baseline import Baseline
from soloncode.state.snapshot.file_state import Files, Stamp
from soloncode.state.snapshot.walk import Listing, is_in, our_state
from soloncode.workspace.git import GitError


class Difference(NamedTuple):
    files: Files  # each as it was
    by_products: list[str]  # new files that git ignores, which a shell command made


def repository_of(name: str, repositories: list[str]) -> str | None:
    return max(filter(name.startswith, repositories), key=len, default=None)


def differing(baseline: Baseline, before: dict[str, Stamp], now: dict[str, Stamp]) -> Files:
    """Those of `before` that are gone, or have another mode or content."""
    since = baseline.since
    # Within one tick of the clock, equal stamps prove nothing.
    suspects = [name for name, stamp in before.items() if now.get(name) != stamp or stamp.ctime >= since]
    entries = {name: baseline.entry(name) for name in suspects}
    return {name: entry for name, entry in entries.items() if not baseline.folder.matches(name, entry)}


def compare(baseline: Baseline, now: Listing, kept: Files) -> Difference:
    """`kept` holds the files that the file tools touched."""
    folder = baseline.folder
    changed = differing(baseline, baseline.files, now.files)
    for name in kept.keys() - baseline.files.keys():
        if not folder.matches(name, kept[name]):
            changed[name] = kept[name]
    unknown = now.files.keys() - baseline.files.keys()
    visible = _not_ignored(
        baseline, unknown | (now.built - baseline.built) | (now.unlisted - baseline.unlisted)
    )
    if baseline.is_whole:
        visible |= {name for name in unknown if repository_of(name, baseline.repositories) is None}
    else:
        unknown = set()
    new = _made_by_the_run(baseline, now, (unknown | visible) - baseline.files.keys() - kept.keys())
    changed |= dict.fromkeys(visible.intersection(new))
    return Difference(changed, sorted(set(new) - visible))


def _not_ignored(baseline: Baseline, new_names: set[str]) -> set[str]:
    """The files of each repository that may have a new one."""
    found: set[str] = set()
    owners = {
        name: repository_of(name, baseline.repositories) for name in (*new_names, *baseline.beyond_the_walk)
    }
    for repository in set(owners.values()):
        if repository is None:
            continue
        try:
            if not os.path.lexists(baseline.folder.in_project(f"{repository}.git")):
                raise GitError("the run deleted the repository")
            found.update(git_listing.not_ignored(baseline.folder, repository))
        except GitError:
            if baseline.is_whole:
                found.update(name for name, owner in owners.items() if owner == repository)
    return found


def _made_by_the_run(baseline: Baseline, now: Listing, names: set[str]) -> list[str]:
    """An old file that came into view is not the run's to remove: it may be the only copy."""
    if not names:
        return []
    # A repository that the run cloned or made stays whole, as its commits do.
    spared = {each.rstrip("/") for each in now.repositories if each not in baseline.repositories}
    spared.add(our_state(baseline.folder.project))
    moved = (baseline.entry(name) for name in baseline.files if name not in now.files)
    restorable = {entry.stamp.inode for entry in moved if entry and entry.has_content}
    made = []
    for name in names:
        path = baseline.folder.in_project(name)
        stamp = now.files.get(name) or file_state.look(path)
        if not stamp or is_in(name, spared):
            continue
        if stamp.inode in restorable or (file_state.birth(path) or stamp.ctime) >= baseline.since:
            made.append(name)
    return made
