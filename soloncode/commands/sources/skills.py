"""Skills: `NAME/SKILL.md` is `/NAME`, and the rest of that folder is the skill's own."""

import os
from collections.abc import Iterator

from soloncode.commands.command import MarkdownCommand
from soloncode.commands.sources.search import Search, is_folder
from soloncode.workspace.steering import Folder, is_skill


def skills(folder: Folder, search: Search) -> Iterator[MarkdownCommand]:
    prefix = folder.prefix
    for entry in search.entries(folder.path, prefix):
        name = prefix + entry.name
        if not is_folder(entry):
            search.skip_if_dangling(entry)
        elif search.takes(name) and (path := _skill_file(entry.path, search)):
            yield MarkdownCommand(name, path, folder)


def _skill_file(folder: str, search: Search) -> str | None:
    usual = f"{folder}/SKILL.md"
    if os.access(usual, os.F_OK):
        return usual
    entries = Search(skipped=search.skipped).entries(folder, "")
    return next((entry.path for entry in entries if is_skill(entry.path)), None)
