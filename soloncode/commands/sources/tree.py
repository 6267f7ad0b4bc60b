"""A tree of files, one a command, named by their paths: `ci/test.md` is `/ci:test`."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from soloncode.commands.command import MarkdownCommand
from soloncode.commands.sources.search import Search, is_folder
from soloncode.workspace.steering import Folder

if TYPE_CHECKING:
    from soloncode.commands.parts import Dialect

MAX_DEPTH = 16
NOT_COMMANDS = ("README", "Readme")  # readme.md is one: people have a /readme that writes theirs


def markdown(folder: Folder, search: Search) -> Iterator[MarkdownCommand]:
    return _Walk(folder, search, {"md": "markdown"}).commands()


def plain(folder: Folder, search: Search) -> Iterator[MarkdownCommand]:
    return _Walk(folder, search, {"md": "plain"}).commands()


def toml(folder: Folder, search: Search) -> Iterator[MarkdownCommand]:
    return _Walk(folder, search, {"toml": "toml"}).commands()


def mixed(folder: Folder, search: Search) -> Iterator[MarkdownCommand]:
    return _Walk(folder, search, {"md": "markdown", "toml": "toml"}).commands()


class _Walk:
    def __init__(self, top: Folder, search: Search, dialects: dict[str, "Dialect"]) -> None:
        self._top = top
        self._search = search
        self._dialects = dialects  # by the ending of a file's name
        self._followed: set[str] = set()  # each link once, or folders that link to each other would multiply

    def commands(self) -> Iterator[MarkdownCommand]:
        top = self._top
        if os.path.lexists(top.path):
            yield from self._visit(top.path, top.prefix, (os.path.realpath(top.path),))

    def _visit(self, folder: str, prefix: str, trail: tuple[str, ...]) -> Iterator[MarkdownCommand]:
        """`trail` holds the real paths of the folders from the top down to this one."""
        search = self._search
        if len(trail) > MAX_DEPTH + 1:
            yield from self._too_deep(folder)
            return
        for entry in search.entries(folder, prefix):
            if is_folder(entry):
                inner_prefix = f"{prefix}{entry.name}:"
                if search.may_start_with(inner_prefix) and (real := self._enter(entry, trail)):
                    yield from self._visit(entry.path, inner_prefix, (*trail, real))
                continue
            stem, _, ending = entry.name.rpartition(".")
            dialect = self._dialects.get(ending.lower())
            if not (stem and dialect):
                search.skip_if_dangling(entry)
            elif stem not in NOT_COMMANDS and search.takes(prefix + stem):
                yield MarkdownCommand(prefix + stem, entry.path, self._top, dialect)

    def _enter(self, entry: os.DirEntry[str], trail: tuple[str, ...]) -> str | None:
        """A folder's real path, or None if it must be left out."""
        place = os.path.join(trail[-1], entry.name)
        if not entry.is_symlink():
            return place
        real = os.path.realpath(place)
        leads_back_up = any(f"{above}/".startswith(real.rstrip("/") + "/") for above in trail)
        if leads_back_up or place in self._followed:
            self._search.skip(entry.path, "a symlink loop, or a link already followed; it is skipped")
            return None
        self._followed.add(place)
        return real

    def _too_deep(self, folder: str) -> Iterator[MarkdownCommand]:
        """A name in there gets the reason, rather than going to the model as a prompt."""
        from soloncode.commands.file import broken

        why = f"over {MAX_DEPTH} levels of folders, the limit for commands; move it up"
        self._search.skip(folder, why)
        if self._search.wanted:
            refused = MarkdownCommand(self._search.wanted, folder, self._top)
            refused.file = broken(folder, 1, why)
            yield refused
