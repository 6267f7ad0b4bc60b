"""A child run's end of the pipe from its parent. Answers to requests come down it, and its end is a stop."""

import os
import signal
import threading
from queue import SimpleQueue

from soloncode.errors import Interrupted, LimitError
from soloncode.events import Event, Request, unnested


class Tether:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._answers: SimpleQueue[str | None] = SimpleQueue()
        threading.Thread(target=self._listen, args=(descriptor,), daemon=True).start()

    def wait_for_leave(self, event: Event) -> None:
        """Holds a request, which has just been printed, until the parent has allowed it."""
        if isinstance(unnested(event), Request):
            answer = self._answers.get()
            if answer is None:
                self._answers.put(None)
                raise Interrupted(signal.SIGTERM)
            if answer:
                raise LimitError(answer)

    def _listen(self, descriptor: int) -> None:
        with open(descriptor, encoding="utf-8") as lines:
            for line in lines:
                self._answers.put(line.strip())
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        self._answers.put(None)
