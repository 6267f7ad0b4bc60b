"""The files that would run a task's code later, outside the sandbox, and what they hold now.

They are git's hooks and config, the files that tell git where to find those, and what Python runs when
soloncode starts. Their content is held in memory, so a full disk does not lift the guard.
"""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from soloncode.state.snapshot import file_state
from soloncode.state.snapshot.stand_ins import StandIns
from soloncode.workspace.git import config_texts

CONFIG_NAMES = ("config", "config.worktree")
_HOOK_NAME = (  # git's names, the copies that hook managers set aside, and husky's two scripts
    r"((pre|post|p4)-[a-z-]+|[a-z-]+-msg|update|reference-transaction|push-to-checkout|proc-receive"
    r"|fsmonitor-watchman|sendemail-validate)(\.legacy|\..*soloncode.*)?|h|husky\.sh"
)
_START_UP = ("pyvenv.cfg", "bin/soloncode", "bin/python*")
_START_UP_PACKAGES = ("*.pth", "sitecustomize*", "usercustomize*", "soloncode")


class Held(NamedTuple):
    mode: int
    data: bytes | None  # None if it is too large or unreadable


class Places(NamedTuple):
    """All as absolute paths."""

    git_folders: list[str]
    pointers: list[str]  # each repository's `.git`
    hooks: list[str] = []  # files and folders outside git's own, by `core.hooksPath` or a symlink
    configs: list[str] = []  # by `include.path` or a symlink
    installations: list[str] = []

    def config_files(self) -> list[str]:
        return [f"{folder}/{name}" for folder in self.git_folders for name in CONFIG_NAMES] + self.configs

    def read(self) -> dict[str, Held]:
        trees = [*(f"{folder}/hooks" for folder in self.git_folders), *self._start_up_files()]
        trees += [path for place in self.hooks for path in _hooks_at(place)]
        paths = [
            *self.pointers,
            *(f"{folder}/commondir" for folder in self.git_folders),
            *self.config_files(),
        ]
        paths += [
            path for tree in trees if file_state.is_direct(os.path.dirname(tree)) for path in _files_in(tree)
        ]
        held = {}
        for path in paths:
            if stamp := file_state.look(path):
                held[path] = Held(stamp.mode, file_state.content(path, stamp))
        return held

    def delete_bytecode(self, since: float) -> None:
        """Python would run it in place of the source, and makes it again."""
        for package in filter(os.path.isdir, self._start_up_files()):
            for folder, _, names in os.walk(package):
                for path in (f"{folder}/{name}" for name in names if name.endswith(".pyc")):
                    with suppress(OSError):
                        if os.lstat(path).st_ctime >= since:
                            os.unlink(path)

    def _start_up_files(self) -> Iterator[str]:
        for folder in self.installations:
            from glob import escape, glob

            patterns = [*_START_UP, *(f"lib*/python*/site-packages/{name}" for name in _START_UP_PACKAGES)]
            if os.path.basename(folder) == "site-packages":
                patterns = list(_START_UP_PACKAGES)
            for pattern in patterns:
                yield from glob(f"{escape(folder)}/{pattern}", include_hidden=True)


class Guarded(NamedTuple):
    places: Places
    files: dict[str, Held]

    def to_json(self, stand_ins: StandIns) -> dict[str, Any]:
        files = {
            path: {"mode": mode, "data": None if data is None else stand_ins.hide(data).decode("latin-1")}
            for path, (mode, data) in self.files.items()
        }
        return {"places": self.places._asdict(), "files": files}


def guarded_from_json(data: dict[str, Any], stand_ins: StandIns) -> Guarded:
    files = {}
    for path, held in data["files"].items():
        content = None if held["data"] is None else stand_ins.reveal(held["data"].encode("latin-1"))
        files[path] = Held(held["mode"], content)
    return Guarded(Places(**data["places"]), files)


def find_places(
    root: str, git_folders: list[str], repositories: list[str], installations: list[str]
) -> Places:
    folders = [os.path.join(root, folder) for folder in git_folders]
    work_trees = [os.path.join(root, repository) for repository in repositories]
    hooks, configs = [], []
    for text in config_texts(folders):
        hooks += [os.path.join(tree, path) for path in _paths_set(text, "hookspath") for tree in work_trees]
        if "[include" in text.lower():
            configs += [os.path.join(folder, path) for path in _paths_set(text, "path") for folder in folders]
    hooks += [os.path.dirname(path) for path in hooks if os.path.isfile(f"{path}/h")]  # husky's own scripts
    scripts = [path for folder in folders for path in _files_in(f"{folder}/hooks")]
    scripts += [path for place in hooks for path in _hooks_at(place)]
    hooks += filter(os.path.islink, scripts)
    configs += filter(os.path.islink, (f"{folder}/config" for folder in folders))

    def in_project(paths: list[str]) -> list[str]:
        return sorted({real for real in map(os.path.realpath, paths) if real.startswith(root + "/")})

    pointers = [f"{tree}.git" for tree in work_trees]
    return Places(folders, pointers, in_project(hooks), in_project(configs), installations)


def _hooks_at(place: str) -> list[str]:
    """A folder in the work tree may hold other scripts too, which a task is free to edit."""
    if not os.path.isdir(place) or os.path.islink(place):
        return [place]
    paths = (path for path in _files_in(place) if os.path.dirname(path) == place)
    return [path for path in paths if re.fullmatch(_HOOK_NAME, os.path.basename(path))]


def _paths_set(config: str, key: str) -> list[str]:
    """Read without git, which would cost every run a process."""
    if key not in config.lower():
        return []
    values = re.findall(rf"(?im)\b{key}[ \t]*=([^#;\n]+)", config)
    return [os.path.expanduser(value.strip().strip('"')) for value in values]


def _files_in(path: str) -> Iterator[str]:
    """The path itself, unless it is a folder. Git never runs a sample, and Python rewrites its cache."""
    with suppress(OSError):
        if not stat.S_ISDIR(mode := os.lstat(path).st_mode):
            yield path
            return
        if not os.access(path, os.R_OK | os.X_OK):  # git can run a hook in a folder that nobody can list
            os.chmod(path, mode | stat.S_IRWXU)
        for name in os.listdir(path):
            if not name.endswith((".sample", "__pycache__")):
                yield from _files_in(f"{path}/{name}")
