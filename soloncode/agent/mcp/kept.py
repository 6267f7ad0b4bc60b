"""Keeps a server's list of tools between runs, so that a run which calls none need not start the server."""

import json
import os
import time
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from soloncode.agent.mcp.config import Server
from soloncode.events import Json
from soloncode.state.store import project_folder
from soloncode.workspace import files
from soloncode.workspace.project import Project
from soloncode.workspace.shell import Shell

_VERSION = 1
_LONGEST_AGE = 24 * 3600
_FOLDER_BYTES = 8 << 20


class Listed(NamedTuple):
    """A tool as its server lists it."""

    name: str
    description: str
    schema: Json
    is_read_only: bool


class KeptList:
    """A list belongs to one configuration and one state of the files that it names."""

    def __init__(self, server: Server, project: Project, shell: Shell) -> None:
        self._server = server
        stamps = [_stamp(path) for path in _named_files(server, project.cwd, shell.env)]
        identity = json.dumps([server, project.cwd, stamps]).encode()
        self._folder = os.path.join(project_folder(project), "mcp")
        self._path = os.path.join(self._folder, f"{sha256(identity).hexdigest()}.json")

    def load(self) -> list[Listed] | None:
        with suppress(OSError, ValueError, LookupError, TypeError), open(self._path, "rb") as file:
            data = json.load(file)
            if data["version"] == _VERSION and 0 <= time.time() - data["time"] < _LONGEST_AGE:
                return [Listed(**tool) for tool in data["tools"]]
        return None

    def save(self, tools: list[Listed]) -> None:
        if not (tools and self._server.keep_tools):  # with no tool to call, nothing would renew the list
            self.forget()
            return
        text = json.dumps({"version": _VERSION, "time": time.time(), "tools": [t._asdict() for t in tools]})
        with suppress(OSError):
            files.write_atomic(self._path, text.encode(), 0o600)
            files.prune(self._folder, _FOLDER_BYTES)

    def forget(self) -> None:
        with suppress(OSError):
            os.unlink(self._path)


def _named_files(server: Server, cwd: str, env: dict[str, str]) -> list[str]:
    """The server's program, wherever the PATH has one, and those of its arguments that are files."""
    programs = [os.path.join(folder, server.command) for folder in os.get_exec_path(env | server.env)]
    paths = [os.path.join(cwd, server.cwd or "", name) for name in (server.command, *programs, *server.args)]
    return [path for path in paths if os.path.isfile(path)]


def _stamp(path: str) -> tuple[str, int, int]:
    info = os.stat(path)
    return path, info.st_size, info.st_mtime_ns
