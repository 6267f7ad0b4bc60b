"""A thread that confines itself once, and then does the work that other threads hand to it."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class ConfinedThread:
    def __init__(self, name: str, confine: Callable[[], None]) -> None:
        self._confine = confine
        self._jobs: SimpleQueue[tuple[Callable[[], Any], SimpleQueue[Any]]] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)

    def start(self) -> None:
        """It inherits the confinement of the thread that calls this."""
        self._thread.start()

    def do(self, work: Callable[[], T]) -> T:
        """If the thread could not confine itself, this raises that error and does nothing."""
        answers: SimpleQueue[tuple[T, BaseException | None]] = SimpleQueue()
        self._jobs.put((work, answers))
        value, error = answers.get()
        if error:
            raise error
        return value

    def _serve(self) -> None:
        broken = None
        try:
            self._confine()
        except BaseException as error:
            broken = error
        while True:
            work, answers = self._jobs.get()
            try:
                answers.put((None, broken) if broken else (work(), None))
            except BaseException as error:
                answers.put((None, error))
