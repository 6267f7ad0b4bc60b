"""What a rewind puts right in one repository, and how refs, stashes and the index are read.

Refs are read from their files, since the earlier ones exist only as the snapshot's copies.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from soloncode.state.snapshot import git_config
from soloncode.state.snapshot.folder import SnapshotFolder

STASH_LOG = "logs/refs/stash"
_KINDS = ("refs/heads/", "refs/tags/", "refs/notes/")

Index = dict[str, list[str]]  # by path: "MODE BLOB STAGE", several times in a conflict
Read = Callable[[str], str]  # a file's text by its name, or "" if there is none


class Move(NamedTuple):
    before: str
    after: str  # "" for what was deleted


class GitChanges(NamedTuple):
    """In one repository."""

    refs: dict[str, Move]  # HEAD too
    rewritten: dict[str, str]  # branches that hold the run's commits in place of this earlier one
    stashes: list[str]  # the stash's whole log as it was, if an entry is missing
    index_before: Index
    index_after: Index
    settings: git_config.Settings  # those of the deleted branches
    head: str | None  # the commit that the run ended on

    @property
    def is_empty(self) -> bool:
        return not (self.refs or self.rewritten or self.stashes or self.index_before)

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"refs": {ref: move._asdict() for ref, move in self.refs.items()}}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "GitChanges":
        return cls(**data)._replace(refs={ref: Move(**move) for ref, move in data["refs"].items()})


def text_now(folder: SnapshotFolder, name: str) -> str:
    if not os.path.isfile(path := folder.in_project(name)):
        return ""
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read())
    return ""


def refs_in(shared: str, loose: Iterable[str], read: Read) -> dict[str, str]:
    packed = (line.partition(" ") for line in read(f"{shared}/packed-refs").splitlines())
    refs = {ref: commit for commit, _, ref in packed}
    refs |= {ref: read(f"{shared}/{ref}").strip() for ref in loose}
    return {ref: commit for ref, commit in refs.items() if ref.startswith(_KINDS) and commit.isalnum()}


def index_in(listing: bytes) -> Index:
    index: Index = {}
    for line in os.fsdecode(listing).split("\0")[:-1]:
        facts, _, path = line.partition("\t")
        index.setdefault(path, []).append(facts)
    return index


def stash_commit(log_line: str) -> str:
    return "".join(log_line.split(" ")[1:2])
