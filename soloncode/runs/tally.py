"""Adds up a run's events into its result."""

import time

from soloncode.errors import Failure, UsageError
from soloncode.events import Changed, Checked, ChildResult, Event, Reply, Retry, Reviewed, Start, unnested
from soloncode.result import Check, Outcome, Result


def ended_by(failure: Failure) -> Result:
    """The result of a run of which nothing is known but what ended it."""
    return Result(failure.status, failure.exit_code, is_error=True, error=str(failure), cause=failure.cause)


class Tally:
    def __init__(self) -> None:
        self.command: str | None = None
        self.shard: str | None = None
        self._began = time.monotonic()
        self._model: str | None = None
        self._session_id: str | None = None
        self._has_asked = False
        self._turns = 0
        self._usage = {"input_tokens": 0, "output_tokens": 0, "cached_tokens": 0}
        self._costs: list[float | None] = []
        self._files: set[str] = set()
        self._checks: list[Check] = []
        self._review = Reviewed([], [])
        self._items: dict[int, Result] = {}

    def add(self, event: Event) -> None:
        match event := unnested(event):
            case Start():
                self.command, self._model, self._session_id = event.command, event.model, event.session_id
                self.shard = event.settings.get("shard")
            case Retry():
                self._has_asked = True
            case Reply():
                self._has_asked = True
                self._model = event.model
                self._spend(0 if event.aside else 1, event.usage, event.cost)
            case Checked():
                self._checks.append({"command": event.command, "exit_code": event.exit_code})
            case Changed():
                self._files.update(event.files)
            case Reviewed():
                self._review = event
            case ChildResult():
                self._add_child(event)

    @property
    def cost(self) -> float | None:
        """None unless every reply had a price."""
        if not self._costs or None in self._costs:
            return None
        return round(sum(filter(None, self._costs), 0.0), 10)

    def result(self, ending: Outcome | Failure) -> Result:
        if isinstance(ending, UsageError) and self._has_asked:  # exit 2 says that nothing went to a model
            ending = Failure(str(ending))
        return _verdict(ending)._replace(
            command=self.command,
            model=self._model,
            session_id=self._session_id,
            num_turns=self._turns,
            duration_ms=round((time.monotonic() - self._began) * 1000),
            usage=self._usage,
            total_cost_usd=self.cost,
            files_changed=sorted(self._files),
            checks=self._checks,
            findings=self._review.findings,
            skipped=self._review.skipped,
            base=self._review.base,
            head=self._review.head,
            shard=self.shard,
            items=[self._items[number] for number in sorted(self._items)],
        )

    def _add_child(self, child: ChildResult) -> None:
        result = child.result
        if result.item is not None:
            self._items[child.number] = result
        elif result.session_id:  # a loop reports on its last round
            self._model, self._session_id, self._checks = result.model, result.session_id, result.checks
        if not child.earlier:
            self._has_asked |= result.session_id is not None
            self._files.update(result.files_changed)
            if result.num_turns:
                self._spend(result.num_turns, result.usage, result.total_cost_usd)

    def _spend(self, turns: int, usage: dict[str, int], cost: float | None) -> None:
        self._turns += turns
        self._usage = {kind: count + usage.get(kind, 0) for kind, count in self._usage.items()}
        self._costs.append(cost)


def _verdict(ending: Outcome | Failure) -> Result:
    if isinstance(ending, Failure):
        return ended_by(ending)
    status, exit_code = ("passed", 0) if ending.passed else ("failed", 1)
    return Result(
        status,
        exit_code,
        is_error=not ending.passed,
        result=ending.answer,
        structured_output=ending.structured,
        error=ending.reason,
        evidence=ending.evidence if ending.passed else None,
    )
