"""Finds a project's cases. Tab completion comes through here, so no case is read."""

import os
from collections.abc import Iterator, Sequence

from soloncode.errors import UsageError
from soloncode.text import near, one_line
from soloncode.workspace.project import Project

FOLDER = ".soloncode/tests"


def case_folders(project: Project) -> list[str]:
    return [path for folder in project.folders if os.path.isdir(path := os.path.join(folder, FOLDER))]


def case_files(project: Project) -> dict[str, str]:
    """Each case's path by its name. One nearer to the current folder overrides another of its name."""
    found = {name: path for top in case_folders(project) for name, path in _walk(top)}
    return dict(sorted(found.items()))


def _walk(top: str) -> Iterator[tuple[str, str]]:
    for folder, subfolders, files in os.walk(top):
        stems = [name.removesuffix(".toml") for name in files if name.endswith(".toml") and name[0] != "."]
        # A case's own folder may hold a pyproject.toml, which is no case.
        subfolders[:] = [name for name in subfolders if name not in stems and name[0] != "."]
        for stem in stems:
            path = os.path.join(folder, stem)
            yield os.path.relpath(path, top), f"{path}.toml"


def chosen_files(project: Project, names: Sequence[str]) -> dict[str, str]:
    """Those that are named, by name, folder or path; all of them if none is."""
    files = case_files(project)
    if not files:
        raise UsageError(f"there are no cases in {FOLDER}; `soloncode new --case NAME` starts one")
    chosen: dict[str, str] = {}
    for typed in names:
        matches = {name: path for name, path in files.items() if _is_meant(typed, name, path, project)}
        if not matches:
            guesses = near(typed, files)
            advice = f"did you mean {guesses[0]}?" if guesses else f"they are the files in {FOLDER}"
            raise UsageError(f"no case {one_line(typed, 80)}; {advice}")
        chosen |= matches
    return chosen or files


def _is_meant(typed: str, name: str, path: str, project: Project) -> bool:
    as_name = typed.removesuffix(".toml").strip("/").replace(":", "/")
    as_path = os.path.normpath(os.path.join(project.cwd, typed))
    return f"{name}/".startswith(f"{as_name}/") or f"{path}/".startswith(f"{as_path}/")
