"""Adds up a run's events into its result."""

import time

from soloncode.errors import Failure
from soloncode.events import Changed, Event, Outcome, Reply, Result, Start


class Tally:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._command: str | None = None
        self._model: str | None = None
        self._session: str | None = None
        self._turns = 0
        self._usage = {"input_tokens": 0, "output_tokens": 0, "cached_tokens": 0}
        self._costs: list[float | None] = []
        self._files: list[str] = []

    def name(self, command: str) -> None:
        self._command = command

    def hear(self, event: Event) -> None:
        if isinstance(event, Start):
            self._command, self._model, self._session = event.command, event.model, event.session_id
        elif isinstance(event, Reply):
            self._model = event.model
            self._turns += not event.aside
            self._usage = {key: count + event.usage.get(key, 0) for key, count in self._usage.items()}
            self._costs.append(event.cost)
        elif isinstance(event, Changed):
            self._files = event.files

    def result(self, ending: Outcome | Failure) -> Result:
        if isinstance(ending, Failure):
            status, code, outcome = ending.status, ending.exit_code, Outcome(False, "", reason=str(ending))
        else:
            status, code, outcome = ("passed", 0, ending) if ending.passed else ("failed", 1, ending)
        priced = [cost for cost in self._costs if cost is not None]
        return Result(
            status=status,
            exit_code=code,
            is_error=code != 0,
            result=outcome.answer if code < 2 else None,
            structured_output=outcome.structured,
            error=outcome.reason,
            command=self._command,
            model=self._model,
            session_id=self._session,
            num_turns=self._turns,
            duration_ms=round((time.monotonic() - self._began) * 1000),
            usage=self._usage,
            total_cost_usd=round(sum(priced), 10) if priced and priced == self._costs else None,
            files_changed=self._files,
        )._replace(**outcome.totals)
