"""What a pack on disk holds, for a person who decides whether to trust it."""

import os
from typing import NamedTuple

from soloncode.commands.command import MarkdownCommand
from soloncode.commands.parts import Inline
from soloncode.commands.sources import tree
from soloncode.commands.sources.packs import one_pack
from soloncode.commands.sources.search import Search
from soloncode.commands.template import parts
from soloncode.workspace.steering import PACKS, Folder


class Summary(NamedTuple):
    commands: list[MarkdownCommand]  # skills included
    agents: int
    rules: int


def summary(pack: str) -> Summary:
    folder = Folder(pack, PACKS, "project", pack=pack)

    def count(name: str) -> int:
        return len(list(tree.markdown(folder._replace(path=os.path.join(pack, name)), Search())))

    return Summary(list(one_pack(folder, Search())), count("agents"), count("rules"))


def holds_shell(command: MarkdownCommand) -> bool:
    """Whether running it runs shell commands that no model chose."""
    found = parts(command.file.body, command.syntax)
    return "verify" in command.file.settings or any(isinstance(part, Inline) for _, part in found)
