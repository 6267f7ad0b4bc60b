"""Lets all of a process's clients use one child process, for the children that are slow to load and large."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, Protocol, TypeVar


class Service(Protocol):
    def is_running(self) -> bool: ...


S = TypeVar("S", bound=Service)


class Shared(Generic[S]):
    """Each child stays until this process ends, since the next client would wait for it all over again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._services: dict[Hashable, S] = {}

    def get(self, key: Hashable, start: Callable[[], S]) -> S:
        with self._lock:
            if key not in self._services or not self._services[key].is_running():
                self._services[key] = start()
            return self._services[key]
