"""Tells whether a check is the project's own, or something that the task made up or faked."""

import os
import shutil
from contextlib import suppress

from soloncode.agent.evidence.check import Check
from soloncode.agent.evidence.edits import Edits
from soloncode.agent.evidence.runners import BUILD, is_interpreter, prefix_length
from soloncode.state.snapshot.file_state import fingerprint
from soloncode.workspace.files import names_in
from soloncode.workspace.policy import within

_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_SMALLEST_ENTRY_POINT = 120  # bytes; what an installer writes is longer than `exit 0` and an `echo`


class Origin:
    def __init__(self, edits: Edits) -> None:
        self._edits = edits

    def is_fake(self, check: Check, search_path: str) -> bool:
        """Whether the task itself put the program in place, other than by installing it."""
        program = check.words[prefix_length(check.words) :][0] if check.words else ""
        if not program or program == check.runner.script:
            return False
        path = os.path.join(check.folder, program)
        if "/" in program:
            return self._edits.is_new(path) and not _is_installed(path)
        found = shutil.which(program, path=os.pathsep.join(_folders(search_path, check))) or ""
        return self._edits.was_written(found) and not _is_installed(found)

    def weigh(self, check: Check) -> Check:
        """Marks a check that is code on the command line, or consists of files that the task made."""
        runner, script = check.runner, check.script_path
        if script and self._edits.is_new(script) and not _is_compiled(script):
            made = [script]
        elif is_interpreter(runner.name) or self._is_elsewhere(check.folder) or self._has_stand_ins(check):
            made = []
        elif runner.kind == BUILD or script or not (made := self._inputs_if_all_made(check)):
            return check
        return check._replace(is_improvised=True, own_files={path: fingerprint(path) for path in made})

    def _has_stand_ins(self, check: Check) -> bool:
        """Whether it looks for programs or modules in a folder that the task filled."""
        for name in check.variables.keys() & {"PATH", "PYTHONPATH", "NODE_PATH"}:
            usual = _folders(os.environ.get(name, ""), check)
            for folder in set(_folders(check.variables[name], check)).difference(usual):
                files = [f"{folder}/{file}" for file in names_in(folder)]
                if name == "PATH":
                    files = [file for file in files if os.access(file, os.X_OK) and not _is_installed(file)]
                if (name == "PATH" or self._is_elsewhere(folder)) and any(map(self._edits.is_new, files)):
                    return True
        return False

    def _inputs_if_all_made(self, check: Check) -> list[str]:
        """As in `pytest test_new.py` and `make -f /tmp/Makefile`."""
        scope = check.scope
        values = [setting.rpartition(" ")[2] for setting in scope.settings]
        values += [word for before, word in zip(check.words, check.words[1:], strict=False) if before == "-f"]
        named = {*scope.paths, *(os.path.normpath(os.path.join(check.folder, word)) for word in values)}
        inputs = [path for path in sorted(named - {check.folder}) if os.path.exists(path)]
        are_made = all(self._is_elsewhere(path) or self._edits.is_new(path) for path in inputs)
        return [path for path in inputs if are_made and not is_build_folder(path)]

    def _is_elsewhere(self, path: str) -> bool:
        return not within(os.path.realpath(path), [self._edits.root]) and not is_build_folder(path)


def _folders(search_path: str, check: Check) -> list[str]:
    return [os.path.join(check.folder, folder) for folder in search_path.split(os.pathsep)]


def _is_installed(path: str) -> bool:
    folder = os.path.dirname(os.path.normpath(path))
    in_venv = os.path.isfile(f"{folder}/../pyvenv.cfg")
    in_usual_place = in_venv or folder.endswith(("node_modules/.bin", ".local/bin", ".cargo/bin", "go/bin"))
    is_no_op = os.path.basename(os.path.realpath(path)) in ("true", "echo")
    is_link_or_large = os.path.islink(path) or os.path.getsize(path) > _SMALLEST_ENTRY_POINT
    return in_usual_place and is_link_or_large and not is_no_op


def _is_compiled(path: str) -> bool:
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return file.read(4) in _COMPILED
    return False


def is_build_folder(path: str) -> bool:
    return any(
        os.path.exists(f"{path}/{name}") for name in ("CMakeCache.txt", "build.ninja", "config.status")
    )
