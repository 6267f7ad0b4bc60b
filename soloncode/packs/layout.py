"""Chooses a plugin's files, and where each goes in the pack, whose layout is always the same."""

import posixpath
import re
from collections.abc import Iterable
from typing import Any

from soloncode.commands.sources.tree import NOT_COMMANDS
from soloncode.packs.plugins import MANIFEST, Plugin
from soloncode.packs.tree import Tree, inside
from soloncode.workspace import steering
from soloncode.workspace.steering import is_skill

KINDS = ("commands", "skills", "agents", "rules")
HOOKS_AND_SERVERS = ("hooks/hooks.json", ".mcp.json", ".lsp.json")
# Where a repository that is no plugin keeps them for its own use, weakest first.
_PROJECT_PLACES = {
    "commands": [place for place, layout in steering.COMMANDS.items() if layout not in ("skills", "packs")],
    "agents": list(steering.AGENTS),
    "rules": list(steering.RULES),
}
_NOT_SKILLS = {"test", "tests", "fixtures", "testdata", "node_modules", "template", "templates"}
_GIT_FILES = (".gitignore", ".gitattributes", ".gitmodules")  # they would change what the project commits
_LICENCE = r"(?i)(licen[cs]e|copying|notice)[^/]*"
_SIGN_OF_A_COMMAND = rb"\$ARGUMENTS|\A\W*---\s(?:.*\n){0,20}?(?:allowed-tools|argument-hint|model):"

Moves = dict[str, str]  # a file's path in the repository, by its path in the pack


def chosen_files(tree: Tree, plugin: Plugin) -> Moves:
    """Empty if there is nothing in it that a run could use."""
    manifest = tree.manifest(MANIFEST)
    if manifest is not None or plugin.entry:
        moves = _of_plugin(tree, plugin, manifest or {})
    else:
        moves = _of_repository(tree, plugin) or _loose_commands(tree)
    if not moves:
        return {}
    referred_to = {name for name in _referred_to(tree, moves) if name not in KINDS and name[0] != "."}
    wanted = [
        path
        for path in tree.files
        if re.fullmatch(_LICENCE, path)
        or (path.split("/")[0] in referred_to and path not in HOOKS_AND_SERVERS)
    ]
    moves = {path: path for path in wanted} | moves
    return {to: path for to, path in moves.items() if posixpath.basename(to) not in _GIT_FILES}


def _of_plugin(tree: Tree, plugin: Plugin, manifest: dict[str, Any]) -> Moves:
    """A list in the marketplace's entry is the whole list. One in the plugin's own manifest adds."""
    moves: Moves = {}
    for kind in KINDS:
        paths = _listed(plugin.entry.get(kind)) or [kind, *_listed(manifest.get(kind))]
        for path in paths:
            moves |= _skills(tree, path, plugin) if kind == "skills" else _definitions(tree, path, kind)
    if "SKILL.md" in tree.files and not moves:
        return _skills(tree, "", plugin)
    return moves


def _of_repository(tree: Tree, plugin: Plugin) -> Moves:
    moves = _skills(tree, "", plugin) | _skills(tree, "skills", plugin)
    for kind, places in _PROJECT_PLACES.items():
        for place in (*places, kind):
            moves |= _definitions(tree, place, kind)
    return moves


def _listed(value: object) -> list[str]:
    if not value:
        return []
    return [inside(path) for path in (value if isinstance(value, list) else [value])]


def _definitions(tree: Tree, path: str, kind: str) -> Moves:
    """One file, or a folder with all that it holds, unless that is only a program's source code."""
    files = {posixpath.basename(path): path} if path in tree.files else tree.under(path)
    endings = (".md", ".toml") if kind == "commands" else (".md",)
    if not any(name.lower().endswith(endings) and not _is_readme(name) for name in files):
        return {}
    return {f"{kind}/{name}": source for name, source in files.items()}


def _skills(tree: Tree, top: str, plugin: Plugin) -> Moves:
    """Each outermost folder with a SKILL.md, at any depth, becomes `skills/NAME`."""
    files = tree.under(top)
    folders = {posixpath.dirname(name) for name in files if is_skill(name)}
    if not top:
        folders = {folder for folder in folders if not _is_aside(folder)}
    moves: Moves = {}
    if top == "skills" and folders:  # what lies between skills may be shared by them
        moves = {path: path for name, path in files.items() if not folders & {*_parents(name)}}
    for folder in sorted(folders, key=lambda folder: (not folder.startswith("."), folder)):
        if not folders & {*_parents(folder)}:
            whole = posixpath.join(top, folder).rstrip("/")
            skill = f"skills/{posixpath.basename(whole) or plugin.name}"
            moves |= {f"{skill}/{name}": path for name, path in tree.under(whole).items()}
    return moves


def _is_aside(folder: str) -> bool:
    return bool(_NOT_SKILLS & {*folder.split("/")[:-1], folder}) or f"/{steering.PACKS}/" in f"/{folder}"


def _parents(path: str) -> Iterable[str]:
    while path:
        path = posixpath.dirname(path)
        yield path


def _loose_commands(tree: Tree) -> Moves:
    """For a repository made to be cloned into `commands/`: the folders in which a file reads like one."""
    paths = [
        path
        for path in tree.files
        if path.endswith(".md") and "/." not in f"/{path}" and not _is_readme(path)
    ]
    contents = tree.read(paths)
    folders = {posixpath.dirname(path) for path in paths if re.search(_SIGN_OF_A_COMMAND, contents[path])}
    return {f"commands/{path}": path for path in paths if posixpath.dirname(path) in folders}


def _is_readme(path: str) -> bool:
    stem = posixpath.basename(path).partition(".")[0]
    return stem in (
        *NOT_COMMANDS,
        "CHANGELOG",
        "CONTRIBUTING",
        "LICENSE",
        "CODE_OF_CONDUCT",
        "CLAUDE",
        "AGENTS",
    )


def _referred_to(tree: Tree, moves: Moves) -> set[str]:
    """The top-level names that the chosen files refer to, such as `scripts`."""
    names = set()
    for path, content in tree.read(moves.values()).items():
        is_a_projects_own = path.startswith(".")
        if b"CLAUDE_PLUGIN_ROOT" in content and not is_a_projects_own:
            return {other.split("/")[0] for other in tree.files}  # a script may need any of them
        if moves.get(path) == path:  # from a file that is moved, a relative path would miss anyway
            for relative in re.findall(rb"(?<![.\w/])\.\./[\w./-]{0,200}[\w/]", content):
                target = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative.decode()))
                names.add(target.split("/")[0])
    return names
