"""Every place whose files steer a run: commands, skills, subagents, rules, instructions and packs.

A place is a path from any folder of a project, or from the user's home. Each list has the weakest first.
"""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

from soloncode.workspace.project import Project, expand_home, home

Layout = Literal["markdown", "plain", "toml", "skills", "packs"]

PROJECT_ONLY_VARIABLE = "SOLONCODE_PROJECT_ONLY"
OWN_COMMANDS = ".soloncode/commands"
PACKS = ".soloncode/packs"
CLAUDE_RULES = ".claude/rules"
CLAUDE_INSTRUCTIONS = ".claude/CLAUDE.md"
COMMANDS: dict[str, Layout] = {
    PACKS: "packs",
    ".cursor/commands": "plain",
    ".gemini/commands": "toml",
    ".opencode/command": "markdown",
    ".opencode/commands": "markdown",
    ".agents/skills": "skills",
    ".claude/skills": "skills",
    ".claude/commands": "markdown",
    ".soloncode/skills": "skills",
    OWN_COMMANDS: "markdown",
}
AGENTS = (".claude/agents", ".soloncode/agents")
RULES = (".agents/checks", CLAUDE_RULES, ".soloncode/rules")
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", CLAUDE_INSTRUCTIONS, "REVIEW.md", ".cursor/BUGBOT.md")
STEERING = (*COMMANDS, *AGENTS, *RULES, *INSTRUCTIONS, ".soloncode/config.toml")


class Folder(NamedTuple):
    path: str  # it may not exist
    place: str  # as in the lists above
    source: str  # "bundled", "user" or "project"
    owner: str | None = None  # the project's folder that holds the place; None for the user's
    pack: str | None = None  # the folder of the pack that it is in

    @property
    def prefix(self) -> str:
        """What the names of the things in it start with."""
        return f"{os.path.basename(self.pack)}:" if self.pack else ""


def steers(path: str) -> bool:
    """Whether a path in a project is, or lies in, one of these places, at any depth."""
    return any(f"/{place}/" in f"/{path}/" for place in STEERING)


def is_skill(path: str) -> bool:
    return os.path.basename(path).lower() == "skill.md"


def users_path(place: str) -> str:
    """Where the user's own counterpart of a project's place is."""
    tool, _, rest = place.partition("/")
    if tool == ".soloncode":
        return os.path.join(home(), rest)
    if tool == ".opencode":
        config = os.environ.get("XDG_CONFIG_HOME") or expand_home("~/.config")
        return os.path.join(config, "opencode", rest)
    return expand_home(f"~/{place}")


def users_files_count() -> bool:
    """False under `soloncode test`, where a case must mean the same on every machine."""
    return not os.environ.get(PROJECT_ONLY_VARIABLE)


def users_folders() -> list[str]:
    """The user's folders that a task may need to read, though they lie beside credentials."""
    return [users_path(place) for place in (*COMMANDS, *AGENTS, *RULES)]


def folders(project: Project, places: Iterable[str]) -> list[Folder]:
    """These places for the user, then in each folder from the project's root down."""
    places = list(places)
    found = {}
    if users_files_count():
        found = {users_path(place): Folder(users_path(place), place, "user") for place in places}
    for owner in project.command_folders:
        for place in places:
            path = os.path.join(owner, place)
            found.setdefault(path, Folder(path, place, "project", owner))  # in ~, they stay the user's
    return list(found.values())


def agent_folders(project: Project) -> list[Folder]:
    return _with_packs(project, AGENTS, "agents")


def rule_folders(project: Project) -> list[Folder]:
    return _with_packs(project, RULES, "rules")


def packs(project: Project) -> list[Folder]:
    return [pack for folder in folders(project, [PACKS]) for pack in packs_in(folder)]


def packs_in(folder: Folder) -> list[Folder]:
    """One folder for each pack in a folder of packs."""
    try:
        names = sorted(name for name in os.listdir(folder.path) if not name.startswith("."))
    except OSError:
        return []
    paths = (os.path.join(folder.path, name) for name in names)
    return [folder._replace(path=path, pack=path) for path in paths if os.path.isdir(path)]


def _with_packs(project: Project, places: tuple[str, ...], name_in_pack: str) -> list[Folder]:
    found = []
    for folder in folders(project, (PACKS, *places)):
        if folder.place == PACKS:
            found += [pack._replace(path=os.path.join(pack.path, name_in_pack)) for pack in packs_in(folder)]
        else:
            found.append(folder)
    return [folder for folder in found if os.path.isdir(folder.path)]
