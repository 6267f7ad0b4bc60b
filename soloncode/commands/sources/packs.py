"""Packs: the `skills/` and `commands/` of `NAME/` run as `/NAME:command`."""

import os
from collections.abc import Iterator

from soloncode.commands.command import MarkdownCommand
from soloncode.commands.sources import tree
from soloncode.commands.sources.search import Search
from soloncode.commands.sources.skills import skills
from soloncode.workspace.steering import Folder, packs_in


def packs(folder: Folder, search: Search) -> Iterator[MarkdownCommand]:
    for pack in packs_in(folder):
        if search.may_start_with(pack.prefix):
            yield from one_pack(pack, search)


def one_pack(pack: Folder, search: Search) -> Iterator[MarkdownCommand]:
    yield from skills(pack._replace(path=os.path.join(pack.path, "skills")), search)
    yield from tree.mixed(pack._replace(path=os.path.join(pack.path, "commands")), search)
