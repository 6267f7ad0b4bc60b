"""Hears from the observers that run a task's checks. Each waits while we look at the work tree."""

import json
import os
import shlex
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from soloncode.events import Json
from soloncode.workspace.shell import Shell

_OBSERVER = os.path.join(os.path.dirname(__file__), "observer.py")


class Started(NamedTuple):
    words: list[str]  # as the shell expanded them
    folder: str
    environment: dict[str, str]


OnEnd = Callable[[int | None, str], None]  # takes the exit code and the output
OnStart = Callable[[Started], OnEnd]


class Watcher:
    def __init__(self, shell: Shell) -> None:
        shell.wait_until_ready()  # the scratch folder exists from here on
        self._folder = f"{shell.policy.scratch}/checks-{os.urandom(4).hex()}"
        self._listeners: dict[str, OnStart] = {}
        self._lock = threading.Lock()

    def observer(self, on_start: OnStart | None) -> str:
        """The shell words that run an observer, which takes its mode and then the check."""
        call = os.urandom(8).hex()
        if on_start:
            self._listeners[call] = on_start
        self._open()
        return shlex.join([sys.executable, "-I", "-S", _OBSERVER, self._folder, call])

    def _open(self) -> None:
        """A command may have emptied the temp folder since the last check."""
        bell = f"{self._folder}/bell"
        with self._lock, suppress(OSError):  # a full disk: checks then run unseen, and are no evidence
            if not os.path.lexists(bell):
                os.makedirs(self._folder, 0o700, exist_ok=True)
                os.mkfifo(bell, 0o600)
                descriptor = os.open(bell, os.O_RDWR | os.O_NOFOLLOW)
                threading.Thread(target=self._listen, args=(descriptor,), daemon=True).start()

    def _listen(self, bell: int) -> None:
        with open(bell, errors="replace") as names:
            for name in map(str.strip, names):
                if name.isalnum():
                    threading.Thread(target=self._follow, args=(name,), daemon=True).start()

    def _follow(self, name: str) -> None:
        fifo, on_end = f"{self._folder}/{name}", None
        with suppress(OSError, ValueError, KeyError):  # the observer was killed
            start = _read(fifo)
            try:
                if on_start := self._listeners.get(start["call"]):
                    on_end = on_start(Started(start["words"], start["folder"], start["environment"]))
            finally:
                _release(fifo)
            end = _read(fifo)
            try:
                if on_end:
                    on_end(end["exit_code"], end["output"])
            finally:
                _release(fifo)


def _read(fifo: str) -> Json:
    with open(os.open(fifo, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
        report: Json = json.load(file)
    return report


def _release(fifo: str) -> None:
    os.close(os.open(fifo, os.O_WRONLY | os.O_NOFOLLOW))
