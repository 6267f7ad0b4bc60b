"""Child runs side by side, under one budget and at one pace."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence

from soloncode.agent.limits import Budget
from soloncode.errors import Failure, KeyRefused, LimitError, UsageError
from soloncode.events import Event, Reply, Request, Retry, unnested
from soloncode.result import Result
from soloncode.runs.child import ChildRun
from soloncode.runs.tally import ended_by
from soloncode.settings import Settings

_TOO_MANY_REQUESTS = 429


class Pool:
    """Each child asks before every request, so the budget is overrun only by requests already in flight."""

    def __init__(self, settings: Settings) -> None:
        self.halted_by: Failure | None = None  # what keeps any more runs from starting
        self._budget = Budget(settings)
        self._paused_until = 0.0
        self._children: set[ChildRun] = set()
        self._changed = threading.Condition()

    def close(self) -> None:
        """Stops the runs that are still going, and waits until they are gone."""
        with self._changed:
            self._stop_all(Failure("the batch was stopped"))
            self._changed.wait_for(lambda: not self._children)

    def run(
        self,
        argv: Sequence[str],
        watch: Callable[[Event], None],
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
    ) -> Result:
        """One run, from any thread. `watch` gets its events, and its result even if it never starts."""
        try:
            child = self._start(argv, cwd, env, stdin)
        except UsageError as error:
            watch(result := ended_by(error))
            return result
        if child is None:
            watch(result := self._not_run())
            return result
        try:
            with child:
                return self._follow(child, watch)
        finally:
            with self._changed:
                self._children.remove(child)
                self._changed.notify_all()

    def _start(
        self, argv: Sequence[str], cwd: str | None, env: Mapping[str, str] | None, stdin: bytes
    ) -> ChildRun | None:
        with self._changed:
            if self.halted_by:
                return None
            child = ChildRun(argv, cwd, env, stdin, asks_first=True)
            self._children.add(child)
            return child

    def _not_run(self) -> Result:
        assert self.halted_by
        return ended_by(self.halted_by)._replace(error=f"not run: {self.halted_by}")

    def _follow(self, child: ChildRun, watch: Callable[[Event], None]) -> Result:
        for event in child:
            watch(event)
            match event := unnested(event):
                case Request():
                    self._answer(child, event)
                case Reply():
                    self._budget.charge(event)
                case Retry() if event.status == _TOO_MANY_REQUESTS:
                    self._paused_until = max(self._paused_until, time.monotonic() + event.seconds)
                case Result():
                    break
        assert isinstance(event, Result)
        if event.cause == KeyRefused.cause:
            with self._changed:
                self._stop_all(KeyRefused(event.error))
        elif event.cause == LimitError.cause:  # a run that spent it all by itself does not ask again
            self._why_unaffordable(input_cost=None)
        return event

    def _answer(self, child: ChildRun, request: Request) -> None:
        with self._changed:
            while not self.halted_by and (pause := self._paused_until - time.monotonic()) > 0:
                self._changed.wait(pause)
            if why := self._why_unaffordable(request.input_cost):
                child.refuse(why)
            else:
                child.allow()

    def _why_unaffordable(self, input_cost: float | None) -> str | None:
        """Once the budget has run out, no more runs start."""
        try:
            self._budget.check(input_cost)
        except LimitError as spent:
            self.halted_by = self.halted_by or spent
            return str(spent)
        return None

    def _stop_all(self, why: Failure) -> None:
        self.halted_by = self.halted_by or why
        for child in self._children:
            child.stop()
        self._changed.notify_all()
