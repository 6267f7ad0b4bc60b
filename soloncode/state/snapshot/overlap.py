"""Tells which of several runs changed a file, from when it changed and what their calls say."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum
from fnmatch import fnmatchcase
from typing import NamedTuple

from soloncode.state.snapshot import running
from soloncode.state.snapshot.activity import Actor, log_path
from soloncode.state.snapshot.baseline import Baseline
from soloncode.state.snapshot.file_state import look
from soloncode.workspace.project import Project

_CLOCK_TICK = 10_000_000  # nanoseconds by which a file's time may lag
_WRITERS = {"rm", "mv", "cp", "touch", "tee", "sed", "perl", "chmod", "ln", "truncate", "patch", "mkdir"}


class Call(NamedTuple):
    actor: Actor
    began: int
    ended: int | None
    command: str  # or an MCP tool's arguments
    file: str | None  # for `edit` and `write`, which touch no other


def read_calls(project: Project, offset: int) -> list[Call]:
    calls: list[Call] = []
    latest: dict[tuple[Actor, str], int] = {}
    with suppress(OSError), open(log_path(project), "rb") as file:
        file.seek(offset)
        for line in file:
            with suppress(ValueError, KeyError, TypeError):  # a torn line, or the end of an earlier call
                data = json.loads(line)
                actor = Actor(data["snapshot"], data["session_id"])
                if "began" in data:
                    latest[actor, data["call"]] = len(calls)
                    calls.append(Call(actor, data["began"], None, data["command"], data["file"]))
                else:
                    place = latest[actor, data["call"]]
                    calls[place] = calls[place]._replace(ended=data["ended"])
    return calls


class _Sign(IntEnum):
    """How plainly a call says that it changes a file."""

    NONE = 0
    NAMES_IT = 1
    WRITES_IT = 2


def _words(command: str) -> Iterator[tuple[str, _Sign]]:
    for part in re.split(r"[;&|\n]", command):
        words = re.findall(r""">|[^\s"'<>(),=]+""", part)
        is_a_writer = not _WRITERS.isdisjoint(words[:2])
        for before, word in zip(["", *words], words, strict=False):
            yield word, _Sign.WRITES_IT if is_a_writer or before == ">" else _Sign.NAMES_IT


class Overlap:
    """The calls that ran during one snapshot's time. `is_own` picks those that count as ours."""

    def __init__(self, baseline: Baseline, offset: int, is_own: Callable[[Actor], bool]) -> None:
        self._baseline = baseline
        self._is_own = is_own
        project = baseline.folder.project
        alive = {f"{other.session_id}/{other.time}" for other in running.live(project)}
        self._calls = []
        for call in read_calls(project, offset):
            is_under_way = call.ended is None and (is_own(call.actor) or call.actor.snapshot in alive)
            if is_under_way or (call.ended or 0) >= baseline.since:
                self._calls.append(call)
        self._is_alone = all(is_own(call.actor) for call in self._calls)
        self._parsed: dict[str, list[tuple[str, _Sign]]] = {}

    def others_behind(self, name: str) -> list[str] | None:
        """None if the change is plainly another run's, else the snapshots of those that may share in it."""
        if self._is_alone:
            return []
        stamp = look(self._baseline.folder.in_project(name))
        signs = [(call, self._sign(call, name)) for call in self._calls if call.file in (None, name)]
        at_the_time = [(call, sign) for call, sign in signs if not stamp or _was_running(call, stamp.ctime)]
        plainest = max((sign for _, sign in at_the_time), default=_Sign.NONE)
        if not stamp and plainest == _Sign.NONE:
            return []  # bringing a deleted file back destroys nothing
        actors = {call.actor for call, sign in at_the_time if sign == plainest}
        for call, sign in signs:  # an earlier write is still in the file
            if sign == _Sign.WRITES_IT and call.began >= self._baseline.since:
                actors.add(call.actor)
        others = {actor for actor in actors if not self._is_own(actor)}
        if others and others == actors:
            return None
        return sorted({actor.snapshot for actor in others})

    def only_others_ran_git(self) -> bool:
        ran_git = [self._is_own(call.actor) for call in self._calls if "git" in call.command]
        return bool(ran_git) and not any(ran_git)

    def _sign(self, call: Call, name: str) -> _Sign:
        if call.file:
            return _Sign.WRITES_IT
        if call.command not in self._parsed:
            root = self._baseline.folder.project.root + "/"
            self._parsed[call.command] = [
                (word.removeprefix(root).removeprefix("./").rstrip("/"), sign)
                for word, sign in _words(call.command)
            ]
        return max(
            (sign for word, sign in self._parsed[call.command] if _means(word, name)), default=_Sign.NONE
        )


def _means(word: str, name: str) -> bool:
    """A command may run in any folder, and may name a folder above the file."""
    return f"/{word}/" in f"/{name}/" or ("*" in word and fnmatchcase(name, word))


def _was_running(call: Call, moment: int) -> bool:
    return call.began - _CLOCK_TICK <= moment and (call.ended is None or moment <= call.ended)
