"""The change that a review, a hook or a commit is about. It is the same whatever git's config says."""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from soloncode.errors import LimitError, UsageError
from soloncode.result import Skipped
from soloncode.review import skipping
from soloncode.review.diff import FileDiff, parse
from soloncode.review.repository import Repository
from soloncode.workspace.git import HOOK_VARIABLES

# A textconv filter could decrypt a file for the model. `--submodule=diff` would run one regardless.
PATCH = (
    *("--patch", "--find-renames", "--unified=3", "--no-color", "--no-ext-diff", "--no-textconv"),
    *("--no-relative", "--src-prefix=a/", "--dst-prefix=b/", "--ignore-submodules=none", "--submodule=short"),
)
_MOST_CHARACTERS = 64 << 20
_POINTER = re.compile(r"([-+])Subproject commit ([\da-f]{40,})(?:-dirty)?")

# Gives the change inside a submodule, from that repository and its commits before and after.
Descend = Callable[[Repository, str, str], "Change"]


class Change(NamedTuple):
    pieces: list[FileDiff | str] = []  # the files, and any lines of text that came with them
    base: str | None = None
    head: str | None = None  # the commit whose line numbers are used, with any uncommitted work on top

    @property
    def all_files(self) -> list[FileDiff]:
        return [piece for piece in self.pieces if isinstance(piece, FileDiff)]

    @property
    def files(self) -> list[FileDiff]:
        """Those that are to be read."""
        return [file for file in self.all_files if not file.skip_reason]

    @property
    def skipped(self) -> list[Skipped]:
        reasons = {file.path: file.skip_reason for file in self.all_files}
        return [{"path": path, "reason": reason} for path, reason in reasons.items() if reason]

    @property
    def notes(self) -> list[str]:
        """The lines that belong to no file: commit messages, or input that is no diff."""
        return [piece for piece in self.pieces if isinstance(piece, str)]

    def patch(self) -> str:
        """As a diff, in which a file that is left out takes a line. Empty if nothing has changed."""
        return "".join(f"{piece if isinstance(piece, str) else piece.patch()}\n" for piece in self.pieces)


def between(repository: Repository, base: str, head: str, paths: Sequence[str] = ()) -> Change:
    """From one commit or tree to another."""
    change = from_git(repository, "diff-tree", ["-r", base, head, "--", *paths], base, between)
    return change._replace(head=head)


def from_git(
    repository: Repository,
    command: str,
    args: Sequence[str],
    base: str | None,
    descend: Descend | None = between,
    input: bytes | None = None,
) -> Change:
    """The patch that a git command prints, with the files to leave out marked, and submodules opened."""

    def patch(*options: str) -> str:
        return repository.text(command, *PATCH, *options, *args, input=input)

    text = patch()
    if len(text) > _MOST_CHARACTERS:
        raise LimitError(
            "the diff is over the limit of 64 MiB; name fewer paths, or have git ignore data files"
        )
    change = marked(Change(parse(text), base), repository)
    if any(_may_be_text(file, repository) for file in change.files):
        pairs = zip(change.pieces, parse(patch("--text")), strict=False)
        change = change._replace(pieces=[_as_text(piece, again, repository) for piece, again in pairs])
    if unread := _renamed_into_sight(change, repository):
        change = _with_whole_files(change, unread, parse(patch("--no-renames", "--text")))
    pieces: list[FileDiff | str] = []
    for piece in without_binaries(change).pieces:
        if descend and isinstance(piece, FileDiff) and not piece.skip_reason and _is_submodule(piece):
            pieces += _inside_submodule(piece, repository, descend)
        else:
            pieces.append(piece)
    return change._replace(pieces=pieces)


def marked(change: Change, repository: Repository | None) -> Change:
    return _left_out(change, skipping.reasons(change.all_files, repository, change.base))


def without_binaries(change: Change) -> Change:
    return _left_out(change, {file.path: skipping.BINARY for file in change.files if file.is_binary}, True)


def _left_out(change: Change, reasons: dict[str, str], only_binaries: bool = False) -> Change:
    """In a log, one path may be text in one commit and binary in the next."""

    def mark(piece: FileDiff | str) -> FileDiff | str:
        if isinstance(piece, str) or piece.path not in reasons or (only_binaries and not piece.is_binary):
            return piece
        return piece._replace(skip_reason=reasons[piece.path], hunks=[])

    return change._replace(pieces=list(map(mark, change.pieces)))


def _may_be_text(file: FileDiff, repository: Repository) -> bool:
    """Git also calls a file binary on the word of the attributes that the change itself brings."""
    if not file.is_binary or file.skip_reason:
        return False
    return skipping.is_text_on_disk(os.path.join(repository.root, file.path)) is not False


def _as_text(piece: FileDiff | str, again: FileDiff | str, repository: Repository) -> FileDiff | str:
    if isinstance(piece, str) or not _may_be_text(piece, repository):
        return piece
    if isinstance(again, str) or again.path != piece.path:
        raise UsageError("the files changed while git was comparing them; try again")
    content = _content(again)
    if not skipping.is_mostly_unreadable(content):
        return again
    if skipping.looks_binary(os.path.join(repository.root, piece.path), content):
        return piece
    # Each NUL would take six bytes of a request. Without them, the ASCII in UTF-16 is plain to read.
    hunks = [hunk._replace(lines=[line.replace("\0", "") for line in hunk.lines]) for hunk in again.hunks]
    return again._replace(hunks=hunks)


def _content(file: FileDiff) -> str:
    return "\n".join(line[1:] for hunk in file.hunks for line in hunk.lines)


def _renamed_into_sight(change: Change, repository: Repository) -> set[str]:
    """The new paths of files that were left out under their old ones, so that no review has read them."""
    renamed = [file for file in change.files if file.old_path != file.path and not file.is_binary]
    unmoved = [file._replace(path=file.old_path, hunks=[]) for file in renamed]
    left_out = skipping.reasons(unmoved, repository, change.base)
    return {file.path for file in renamed if file.old_path in left_out}


def _with_whole_files(change: Change, paths: set[str], without_renames: list[FileDiff | str]) -> Change:
    whole = {
        file.path: file
        for file in Change(without_renames).all_files
        if file.is_new and file.path in paths and not skipping.looks_binary(file.path, _content(file))
    }

    def shown(piece: FileDiff | str) -> FileDiff | str:
        if isinstance(piece, str) or piece.old_path == piece.path or piece.path not in whole:
            return piece
        return piece._replace(hunks=whole[piece.path].hunks)

    return change._replace(pieces=list(map(shown, change.pieces)))


def _is_submodule(file: FileDiff) -> bool:
    return len(file.hunks) == 1 and all(map(_POINTER.fullmatch, file.hunks[0].lines))


def _inside_submodule(pointer: FileDiff, outer: Repository, descend: Descend) -> list[FileDiff]:
    commits = dict(_POINTER.findall("\n".join(pointer.hunks[0].lines)))
    if len(commits) < 2:
        return [pointer._replace(skip_reason="a submodule that is added or removed whole")]
    folder = os.path.join(outer.root, pointer.path)
    inner = Repository(folder, folder, outer.secrets, dict.fromkeys(HOOK_VARIABLES))
    if not (os.path.exists(os.path.join(folder, ".git")) and all(map(inner.commit, commits.values()))):
        return [pointer._replace(skip_reason="a submodule whose commits are not here; check it out in full")]
    files = [
        file._replace(path=f"{pointer.path}/{file.path}", old_path=f"{pointer.path}/{file.old_path}")
        for file in descend(inner, commits["-"], commits["+"]).all_files
    ]
    return files or [pointer]
