"""`--commands-from REF`: copies a commit's commands, rules, instructions and config out of git.

A pull request could otherwise rewrite the very command that judges it.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from tempfile import mkdtemp
from typing import NamedTuple

from soloncode.errors import UsageError
from soloncode.markup import mentions
from soloncode.review.base import named_commit
from soloncode.review.repository import Repository
from soloncode.review.sources import repository_of
from soloncode.state.store import private, project_folder
from soloncode.workspace.files import names_in, write_atomic
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets
from soloncode.workspace.steering import INSTRUCTIONS, RULES, STEERING, steers

_OUR_FOLDER = ".soloncode"
_TOOL_FOLDERS = {place.partition("/")[0] for place in STEERING if "/" in place}
_IMPORTING = (*INSTRUCTIONS, *RULES)
_SUBMODULE, _PROGRAM, _PLAIN = "160000", "100755", "100644"
_KEPT_SECONDS = 7 * 24 * 3600


class _Entry(NamedTuple):
    mode: str
    path: str


def with_commands_from(
    project: Project, ref: str, secrets: Secrets, notice: Callable[[str], None]
) -> Project:
    """The project, with `commands_root` at the copy."""
    repository = repository_of(project, secrets)._replace(cwd=project.root)
    commit = named_commit(repository, ref)
    copies = private(os.path.join(project_folder(project), "commands-from"))
    copy = os.path.join(copies, commit)
    if not os.path.isdir(copy):
        _remove_unused(copies)
        draft = mkdtemp(dir=copies)
        try:
            files = dict(_files(repository, commit, "", (), notice))
            for entry, content in (files | _imported(repository, commit, files)).items():
                write_atomic(
                    os.path.join(draft, entry.path), content, 0o700 if entry.mode == _PROGRAM else 0o600
                )
            with suppress(OSError):  # another run has just made the same copy
                os.rename(draft, copy)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    os.utime(copy)
    return project._replace(commands_root=copy)


def _files(
    repository: Repository, commit: str, folder: str, above: tuple[bytes, ...], notice: Callable[[str], None]
) -> Iterator[tuple[_Entry, bytes]]:
    """A symlink becomes what it names in that commit, so that no link can lead back into the work tree."""
    entries = [entry for entry in _listing(repository, commit, folder) if _is_wanted(entry.path)]
    objects = repository.objects([f"{commit}:{entry.path}" for entry in entries])
    for entry, (kind, content) in zip(entries, objects, strict=True):
        if kind == "blob":
            yield entry, content
        elif kind == "tree":
            if content not in above:  # else the links form a loop
                yield from _files(repository, commit, entry.path, (*above, content), notice)
        elif _OUR_FOLDER in entry.path.split("/"):
            raise UsageError(f"--commands-from: {_is_elsewhere(entry)}; commit the files themselves")
        elif steers(entry.path) or not entry.path.lower().endswith(".md"):
            notice(f"--commands-from: {_is_elsewhere(entry)}, so it is left out")


def _imported(repository: Repository, commit: str, files: dict[_Entry, bytes]) -> dict[_Entry, bytes]:
    """The files that instructions and rules name with `@`, which need not be Markdown."""
    known = {entry.path: content for entry, content in files.items()}
    importers = [path for path in known if any(f"/{place}/" in f"/{path}/" for place in _IMPORTING)]
    seen, found = set(importers), {}
    while importers:
        named = {
            os.path.normpath(os.path.join(start, written))
            for path in importers
            for _, written in mentions(known[path].decode(errors="replace"))
            for start in (os.path.dirname(path), "")
        }
        new = sorted(filter(_stays_inside, named - seen))
        seen |= named
        missing = [path for path in new if path not in known]
        objects = repository.objects([f"{commit}:{path}" for path in missing])
        for path, (kind, content) in zip(missing, objects, strict=True):
            if kind == "blob":
                known[path] = found[_Entry(_PLAIN, path)] = content
        importers = [path for path in new if path in known]
    return found


def _listing(repository: Repository, commit: str, folder: str) -> Iterator[_Entry]:
    """Every file below a folder, which may be a symlink to one."""
    asked = os.fsencode(f"{commit}:{folder}\n")
    tree = repository.text(
        "cat-file", "--batch-check=%(objectname)", "--follow-symlinks", input=asked
    ).strip()
    for line in filter(None, os.fsdecode(repository.raw("ls-tree", "-r", "-z", tree)).split("\0")):
        facts, _, path = line.partition("\t")
        yield _Entry(facts.split()[0], os.path.join(folder, path))


def _is_wanted(path: str) -> bool:
    """Any Markdown file may be instructions, or be named by some."""
    is_a_tools = not _TOOL_FOLDERS.isdisjoint(path.split("/"))
    return _stays_inside(path) and (path.lower().endswith(".md") or is_a_tools)


def _stays_inside(path: str) -> bool:
    return not {"", ".", ".."}.intersection(path.split("/"))


def _is_elsewhere(entry: _Entry) -> str:
    what = "a submodule" if entry.mode == _SUBMODULE else "a link to something that the commit does not hold"
    return f"{entry.path} is {what}"


def _remove_unused(copies: str) -> None:
    for name in names_in(copies):
        with suppress(OSError):
            if time.time() - os.stat(copy := os.path.join(copies, name)).st_mtime > _KEPT_SECONDS:
                shutil.rmtree(copy)
