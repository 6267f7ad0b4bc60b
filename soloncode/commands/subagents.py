"""Subagents as their authors define them: one Markdown file each, in an `agents/` folder."""

import os
from typing import Any, NamedTuple

from soloncode import values
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.render import filled
from soloncode.commands.sources import tree
from soloncode.commands.sources.search import Search
from soloncode.workspace.project import Project
from soloncode.workspace.steering import agent_folders


class Subagent(NamedTuple):
    name: str  # "pack:name" for one from a pack
    description: str
    text: str
    allowed_tools: tuple[str, ...]  # as in the settings; empty for no restriction
    settings: dict[str, Any]  # the header's, with `permissionMode: plan` as `read_only`
    path: str
    problems: tuple[tuple[int, str], ...]  # line and message

    @property
    def error(self) -> str | None:
        """If there is one, it must not be started: a restriction may be missing."""
        return "{}:{}: {}".format(self.path, *self.problems[0]) if self.problems else None


def subagents(project: Project) -> dict[str, Subagent]:
    """All of them, by name. This reads every definition."""
    found = (_load(file, project) for file in subagent_files(project))
    return {subagent.name: subagent for subagent in found}


def find_subagent(name: str, known: dict[str, Subagent], pack: str | None = None) -> Subagent | None:
    """Plugins often leave their own name out, so `reviewer` finds `pack:reviewer`: in `pack`, else in any."""
    exact = [f"{os.path.basename(pack)}:{name}", name] if pack else [name]
    in_packs = [full for full in known if full.endswith(f":{name}")]
    return next((known[full] for full in (*exact, *in_packs) if full in known), None)


def subagent_files(project: Project) -> list[MarkdownCommand]:
    return [file for folder in agent_folders(project) for file in tree.markdown(folder, Search())]


def _load(definition: MarkdownCommand, project: Project) -> Subagent:
    definition.remember = True
    file, problems = definition.file, definition.file.problems
    variables = definition.folder_variables(project)
    allowed = file.settings.get("allowed_tools", ())
    if (tools := file.entry("tools")) and tools.value != "":
        try:
            allowed += values.tool_list(tools.value)
        except ValueError as problem:
            problems += ((tools.line, f"tools {problem}"),)
    if not os.path.realpath(file.path).lower().endswith(".md"):  # it may lead to a secret
        file = file._replace(description="", body="")
        problems = ((1, "a symlink to a file that is not Markdown"),)
    settings = dict(file.settings)
    if (mode := file.entry("permissionmode")) and mode.value == "plan":
        settings["read_only"] = True
    named = file.entry("name")
    name = (named and str(named.value)) or definition.name.rpartition(":")[2]
    return Subagent(
        name=f"{os.path.basename(definition.pack)}:{name}" if definition.pack else name,
        description=file.description,
        text=filled(file.body, variables.get),
        allowed_tools=tuple(filled(tools, variables.get) for tools in allowed),
        settings=settings,
        path=file.path,
        problems=problems,
    )
