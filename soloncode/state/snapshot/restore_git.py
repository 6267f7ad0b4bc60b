"""Brings back a repository's branches, tags, stashes and staged content. What changed since is left alone."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from soloncode.display import counted
from soloncode.state.snapshot.folder import SnapshotFolder
from soloncode.state.snapshot.git_changes import (
    STASH_LOG,
    GitChanges,
    Move,
    index_in,
    refs_in,
    stash_commit,
    text_now,
)
from soloncode.state.snapshot.steps import Action, Step, reason
from soloncode.workspace.git import GitError, own_folders

_KINDS = {"refs/heads/": "branch ", "refs/tags/": "tag "}
_WHY = ("-m", "soloncode /rewind")


class GitRestoration:
    def __init__(self, folder: SnapshotFolder, repository: str, data: dict[str, Any], dry_run: bool) -> None:
        self._folder = folder
        self._repository = repository
        self._changes = GitChanges.from_json(data)
        self._dry_run = dry_run
        homes = own_folders(folder.in_project(repository)) or [folder.in_project(f"{repository}.git")]
        self._own, self._shared = homes[0], homes[-1]
        self._read = partial(text_now, folder)

    def steps(self) -> Iterator[Step]:
        changes = self._changes
        refs = refs_in(self._shared, filter(self._is_loose, changes.refs), self._read)
        refs["HEAD"] = self._read(f"{self._own}/HEAD").strip()
        # Each is a generator, which does nothing until its turn. HEAD sorts first.
        parts = {_spoken(ref): self._ref(ref, move, refs) for ref, move in sorted(changes.refs.items())}
        for name, steps in {**parts, "the stash": self._stashes(), "the index": self._index()}.items():
            try:
                yield from steps
            except GitError as error:
                yield self._step(Action.FAILED, name, reason(error))
        for ref, commit in changes.rewritten.items():
            yield self._step(Action.STAYS, _spoken(ref), f"before the run it was at {commit[:12]}")

    def _is_loose(self, ref: str) -> bool:
        return os.path.isfile(f"{self._shared}/{ref}")

    def _step(self, action: Action, name: str, remark: str = "") -> Step:
        where = self._repository and f" in {self._repository.rstrip('/')}"
        return Step(action, name + where, remark, is_file=False)

    def _change(self, *words: str, input: bytes | None = None) -> None:
        if not self._dry_run:
            self._folder.git(*words, repository=self._repository, input=input)

    def _ref(self, ref: str, move: Move, refs: dict[str, str]) -> Iterator[Step]:
        if (now := refs.get(ref, "")) == move.before:
            return
        if now != move.after or (ref == "HEAD" and self._has_new_commits()):
            yield self._step(Action.EDITED_SINCE, _spoken(ref), f"before the run it was at {move.before}")
            return
        if move.before.startswith("ref: "):
            self._change("symbolic-ref", *_WHY, ref, move.before.removeprefix("ref: "))
        else:
            self._change("update-ref", *_WHY, "--no-deref", ref, move.before)
        for key, values in self._changes.settings.items():
            if key.rpartition(".")[0] == ref.replace("refs/heads/", "branch.", 1):
                self._change("config", "--replace-all", "--", key, values[-1])
        yield self._step(Action.RESTORED, _spoken(ref))

    def _has_new_commits(self) -> bool:
        """Whether the user has committed since, on the branch that the run switched to."""
        try:
            head = self._folder.git("rev-parse", "--verify", "-q", "HEAD", repository=self._repository)
        except GitError:  # the branch has no commit
            return False
        return head.decode().strip() != self._changes.head

    def _stashes(self) -> Iterator[Step]:
        """Git can only add a stash on top, so to keep the order, those above are stored again first."""
        before = self._changes.stashes
        now = self._read(f"{self._shared}/{STASH_LOG}").splitlines()
        had, has = set(map(stash_commit, before)), set(map(stash_commit, now))
        if not (missing := had - has):
            return
        for line in [*before, *(line for line in now if stash_commit(line) not in had)]:
            message = line.partition("\t")[2] or "stash"
            self._change("update-ref", "--create-reflog", "-m", message, "refs/stash", stash_commit(line))
        stored = [stash_commit(line) for line in self._read(f"{self._shared}/{STASH_LOG}").splitlines()]
        for place, commit in enumerate(stored):
            if commit in stored[place + 1 :]:
                self._change("reflog", "delete", "--rewrite", f"refs/stash@{{{len(stored) - 1 - place}}}")
        yield self._step(Action.RESTORED, "the stash", f"{len(missing)} dropped")

    def _index(self) -> Iterator[Step]:
        before, after = self._changes.index_before, self._changes.index_after
        if not before:
            return
        now = index_in(self._folder.git("ls-files", "-z", "--stage", repository=self._repository))
        differing = [path for path in before if now.get(path, []) != before[path]]
        paths = [path for path in differing if now.get(path, []) == after[path]]
        if paths:
            removals = [f"0 {'0' * len(now[path][0].split()[1])}\t{path}\0" for path in paths if path in now]
            entries = [f"{facts}\t{path}\0" for path in paths for facts in before[path]]
            self._change("update-index", "-z", "--index-info", input=os.fsencode("".join(removals + entries)))
            self._change("update-index", "-q", "--unmerged", "--refresh")
            yield self._step(Action.RESTORED, "the index", counted(len(paths), "file"))
        if left := len(differing) - len(paths):
            yield self._step(Action.EDITED_SINCE, f"{counted(left, 'file')} in the index")


def _spoken(ref: str) -> str:
    for prefix, kind in _KINDS.items():
        if ref.startswith(prefix):
            return kind + ref.removeprefix(prefix)
    return ref
