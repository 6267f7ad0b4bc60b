"""Works out what a run destroyed in a repository: branches, tags, stashes, staged content, or all of it."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

from soloncode.state.snapshot import git_config
from soloncode.state.snapshot.baseline import Baseline
from soloncode.state.snapshot.git_changes import (
    STASH_LOG,
    GitChanges,
    Index,
    Move,
    Read,
    index_in,
    refs_in,
    stash_commit,
    text_now,
)
from soloncode.state.snapshot.walk import Listing
from soloncode.workspace.files import remove, write_atomic
from soloncode.workspace.git import HOOK_VARIABLES, GitError, git

_UNDER_WAY = (
    *("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD"),
    *("rebase-merge/", "rebase-apply/", "sequencer/"),
)


class _Side(NamedTuple):
    refs: dict[str, str]
    head: str  # "ref: refs/heads/main", or a commit

    @property
    def commit(self) -> str | None:
        if self.head.startswith("ref: "):
            return self.refs.get(self.head.removeprefix("ref: "))
        return self.head


class Repository:
    """One repository, before the run and now."""

    def __init__(self, baseline: Baseline, now: Listing, prefix: str) -> None:
        self._baseline, self._folder, self._prefix = baseline, baseline.folder, prefix
        self._own, self._shared = baseline.git_homes[prefix][0], baseline.git_homes[prefix][-1]
        self._before = self._side(baseline.git_files, self._text_before)
        self._now = self._side(now.git_files, self._text_now)

    def destroyed_folders(self, has_lost_objects: bool) -> list[str]:
        """The git folders that are past mending piece by piece."""
        essentials = [f"{self._shared}/{name}" for name in ("HEAD", "objects", "refs")]
        if not all(os.path.exists(self._folder.in_project(name)) for name in essentials):
            return [self._shared]
        if not self._now.head:
            return [self._own]
        was_made_anew = self._before.refs.items().isdisjoint(self._now.refs.items()) or not self._now.commit
        if has_lost_objects and was_made_anew and self._before.commit and not self._has(self._before.commit):
            return [self._shared]
        return []

    def changes(self, has_changed: Callable[[str], bool]) -> GitChanges:
        """`has_changed` tells of a file in a git folder whether the run changed it."""
        refs, rewritten = self._refs(has_changed)
        before: Index = {}
        after: Index = {}
        if has_changed(f"{self._own}/index"):
            with suppress(GitError, OSError, ValueError):
                before, after = self._index(self._head_once_rewound(refs))
        return GitChanges(
            refs, rewritten, self._stashes(), before, after, self._settings(refs), self._now.commit
        )

    def operation_files(self, changes: GitChanges, changed: Iterable[str]) -> list[str]:
        """Those of a merge or a rebase that the run began or gave up. They go back along with the index."""
        if self._head_once_rewound(changes.refs) != self._before.commit:
            return []
        starts = tuple(f"{self._own}/{name}" for name in _UNDER_WAY)
        return [name for name in changed if name.startswith(starts)]

    def _head_once_rewound(self, moves: dict[str, Move]) -> str | None:
        head = moves["HEAD"].before if "HEAD" in moves else self._now.head
        return _Side(self._now.refs | {ref: move.before for ref, move in moves.items()}, head).commit

    def _side(self, names: Iterable[str], read: Read) -> _Side:
        top = self._shared + "/"
        loose = [name.removeprefix(top) for name in names if name.startswith(top + "refs/")]
        return _Side(refs_in(self._shared, loose, read), read(f"{self._own}/HEAD").strip())

    def _text_before(self, name: str) -> str:
        with suppress(OSError, ValueError):
            if entry := self._baseline.entry(name):
                return os.fsdecode(self._folder.saved_content(entry))
        return ""

    def _text_now(self, name: str) -> str:
        return text_now(self._folder, name)

    def _git(self, *words: str, input: bytes | None = None) -> bytes:
        return self._folder.git(*words, repository=self._prefix, input=input)

    def _has(self, commit: str) -> bool:
        with suppress(GitError):
            self._git("cat-file", "-e", commit)
            return True
        return False

    def _reaches_further(self, commit: str, others: Iterable[str]) -> bool:
        """Whether its history holds a commit that none of the others' does."""
        lines = "".join([f"{commit}\n", *(f"^{other}\n" for other in others)])
        with suppress(GitError):
            return bool(self._git("rev-list", "-n1", "--ignore-missing", "--stdin", input=lines.encode()))
        return True

    def _refs(self, has_changed: Callable[[str], bool]) -> tuple[dict[str, Move], dict[str, str]]:
        """A branch or HEAD that was only moved about goes back. One that gained commits stays."""
        moves, rewritten = {}, {}
        known = {*self._before.refs.values(), *filter(None, [self._before.commit])}
        elsewhere = self._checked_out_elsewhere()
        for ref, before in self._before.refs.items():
            if not (after := self._now.refs.get(ref, "")):
                moves[ref] = Move(before, "")
            elif after == before or ref in elsewhere or not has_changed(f"{self._shared}/{ref}"):
                continue
            elif ref.startswith("refs/tags/") or not self._reaches_further(after, known):
                moves[ref] = Move(before, after)
            elif self._reaches_further(before, [after]):
                rewritten[ref] = before
        has_switched = self._now.head != self._before.head and has_changed(f"{self._own}/HEAD")
        if has_switched and not (self._now.commit and self._reaches_further(self._now.commit, known)):
            moves["HEAD"] = Move(self._before.head, self._now.head)
        return moves, rewritten

    def _checked_out_elsewhere(self) -> set[str]:
        """The branches of other worktrees, in which the user may be at work."""
        homes = [name for name in self._baseline.git_files if name.startswith(f"{self._shared}/worktrees/")]
        heads = {f"{self._shared}/HEAD", *(name for name in homes if name.endswith("/HEAD"))}
        return {
            self._text_before(name).strip().removeprefix("ref: ") for name in heads - {f"{self._own}/HEAD"}
        }

    def _stashes(self) -> list[str]:
        before = self._text_before(f"{self._shared}/{STASH_LOG}").splitlines()
        now = self._text_now(f"{self._shared}/{STASH_LOG}").splitlines()
        return before if set(map(stash_commit, before)) - set(map(stash_commit, now)) else []

    def _index(self, head: str | None) -> tuple[Index, Index]:
        """The entries that differ, but for the paths that the run's commits touched."""
        draft = f"{self._folder.path}/index"
        if entry := self._baseline.entry(f"{self._own}/index"):
            write_atomic(draft, self._folder.saved_content(entry), 0o600)
        try:
            # The sandbox hides our folder. This command runs no filter and no hook.
            env = dict.fromkeys(HOOK_VARIABLES) | {"GIT_INDEX_FILE": draft}
            cwd, secrets = self._folder.in_project(self._prefix), self._folder.shell.secrets
            old = git("ls-files", "-z", "--stage", cwd=cwd, secrets=secrets, env=env)
        finally:
            remove(draft)
        if (new := self._git("ls-files", "-z", "--stage")) == old:
            return {}, {}
        before, after = index_in(old), index_in(new)
        paths = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        if head and head != self._before.commit:
            words = ("diff-tree", self._before.commit, head) if self._before.commit else ("ls-tree", head)
            paths.difference_update(os.fsdecode(self._git(*words, "-r", "-z", "--name-only")).split("\0"))
        return {path: before.get(path, []) for path in paths}, {path: after.get(path, []) for path in paths}

    def _settings(self, refs: dict[str, Move]) -> git_config.Settings:
        deleted = [ref.removeprefix("refs/heads/") for ref, move in refs.items() if not move.after]
        text = self._text_before(f"{self._shared}/config")
        if not deleted or "[branch" not in text:
            return {}
        with suppress(GitError):
            settings = git_config.parse(os.fsencode(text), self._folder.shell.secrets)
            sections = [f"branch.{branch}" for branch in deleted]
            return {key: values for key, values in settings.items() if key.rpartition(".")[0] in sections}
        return {}
