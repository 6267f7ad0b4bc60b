"""Keeps a run within its turns, its money and its time."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from soloncode.errors import LimitError
from soloncode.events import Reply
from soloncode.settings import Settings

_LONGEST_ALARM = 1e8  # seconds; some kernels refuse more


class Budget:
    """What has been spent, by all the agents of a run or all the runs of a batch."""

    def __init__(self, settings: Settings) -> None:
        self._most_dollars = settings.max_budget_usd
        self._most_tokens = settings.max_unpriced_tokens
        self._dollars = 0.0
        self._unpriced_tokens = 0
        self._lock = threading.Lock()
        self._is_closed = False

    def charge(self, reply: Reply) -> None:
        with self._lock:
            if reply.cost is None:
                self._unpriced_tokens += reply.usage["input_tokens"] + reply.usage["output_tokens"]
            else:
                self._dollars += reply.cost

    def check(self, input_cost: float | None) -> None:
        """Raises a LimitError unless a request whose input costs this much may be sent."""
        spent = f"spent ${self._dollars:.4f} of a ${self._most_dollars:g} budget"
        if self._is_closed:
            raise LimitError("the run has ended")
        if self._dollars >= self._most_dollars:
            raise LimitError(f"{spent}; raise it with --max-budget-usd")
        if self._dollars + (input_cost or 0) > self._most_dollars:
            raise LimitError(
                f"{spent}, and the next request's input alone would cost ${input_cost:.4f}; "
                "send less, or raise the budget with --max-budget-usd"
            )
        if self._unpriced_tokens >= self._most_tokens:
            raise LimitError(
                f"used {self._unpriced_tokens:,} tokens of a model with no known price; "
                "raise the limit with --max-unpriced-tokens, or give the model prices in an alias"
            )

    def close(self) -> None:
        """Agents that are still at work on other threads send nothing more."""
        self._is_closed = True


class Turns:
    def __init__(self, most: int) -> None:
        self._most = most
        self._lock = threading.Lock()
        self.taken = 0

    def take(self) -> None:
        with self._lock:
            if self.taken >= self._most:
                raise LimitError(f"reached the limit of {self._most} turns; raise it with --max-turns")
            self.taken += 1


@contextmanager
def time_limit(seconds: float, since: float) -> Iterator[None]:
    """Raises a LimitError in the block once the time is up. Only an alarm breaks into every kind of wait."""

    def expire(number: int, frame: object) -> None:
        raise LimitError(f"reached the time limit of {seconds:g} s; raise it with --timeout")

    earlier = signal.signal(signal.SIGALRM, expire)
    left = since + seconds - time.monotonic()
    signal.setitimer(signal.ITIMER_REAL, min(max(left, 0.001), _LONGEST_ALARM))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
