"""Asks the model, within the run's limits and the model's context window."""

import json
from collections.abc import Callable

from soloncode.agent.history import History
from soloncode.errors import LimitError, ProviderError, TooLong
from soloncode.events import Compacted, Events, Json, Reply, Request
from soloncode.models.client import Client
from soloncode.settings import Settings
from soloncode.text import block

_FULL = 0.8  # of the window; the rest is room for the reply
_SUMMARISE = (
    "Below is the record of an agent's work on a task. Write the notes that it needs to carry on without the "
    "record: what was done, files changed, commands run and whether they passed, and what is left. Be brief."
)


def clip(text: str, size: int) -> str:
    """The head and the tail."""
    return text if len(text) <= size else f"{text[: size // 2]}\n[...]\n{text[-(size // 2) :]}"


def _bytes(*parts: object) -> int:
    return len(json.dumps(parts, ensure_ascii=False).encode(errors="replace"))


class Conversation:
    def __init__(
        self,
        client: Client,
        history: History,
        system: str,
        tools: list[Json],
        settings: Settings,
        events: Events,
    ) -> None:
        self.history = history
        self._client, self._system, self._tools = client, system, tools
        self._settings, self._events = settings, events
        self._turns, self._spent = 0, 0.0
        self._measured = (0, 0)  # the last request's size in bytes, and the tokens that it came to

    def next_reply(self) -> Reply:
        if self._turns >= self._settings.max_turns:
            raise LimitError(f"reached the limit of {self._turns} turns; raise it with --max-turns")
        self._turns += 1
        self._make_room()
        while True:
            try:
                reply = self._ask(lambda: self._client.ask(self._messages(), self._tools))
            except TooLong as error:
                if not self._shrink():
                    raise self._too_large(str(error)) from None
            else:
                self._events.emit(reply)
                return reply

    def aside(self, text: str, schema: Json | None = None) -> Reply:
        """One small request outside the conversation."""
        client, messages = self._client, [{"role": "user", "content": self._events.mask(text)}]
        reply = self._ask(lambda: client.ask_json(messages, schema) if schema else client.ask(messages, []))
        self._events.emit(reply._replace(aside=True))
        return reply

    def room(self, most: int) -> int:
        """How many characters an aside may quote: half of the window."""
        model = self._client.model
        return min(most, int(model.window * model.bytes_per_token / 2)) if model.window else most

    def _ask(self, send: Callable[[], Reply]) -> Reply:
        budget = self._settings.max_budget_usd
        if self._spent >= budget:
            raise LimitError(
                f"spent ${self._spent:.4f} of a ${budget:g} budget; raise it with --max-budget-usd"
            )
        self._events.emit(Request(self._turns))
        reply = send()
        self._spent += reply.cost or 0
        self._measured = (self._measured[0], reply.usage.get("input_tokens", 0))
        return reply

    def _messages(self) -> list[Json]:
        return [{"role": "system", "content": self._system}, *self.history.messages(self._client.model.name)]

    def _tokens(self, messages: list[Json]) -> int:
        return int(_bytes(messages, self._tools) / self._client.model.bytes_per_token)

    def _make_room(self) -> None:
        """An estimate from the size, raised by as much as the provider's last count was over ours."""
        if not (window := self._client.model.window):
            return
        guessed, counted = self._measured
        size = self._tokens(self._messages())
        expected = size + max(counted - guessed, 0)
        while expected > window * _FULL and self._shrink():
            before, size = size, self._tokens(self._messages())
            expected = expected * size // before
        if size > window:
            raise self._too_large(f"{self._client.model.name} takes {window:,}")
        self._measured = (size, 0)

    def _shrink(self) -> bool:
        """Drops old tool output or, failing that, summarises. False when only the task is left."""
        messages = self._messages()
        if self.history.old_outputs():
            self._events.notice("near the context window: dropping old tool output")
            self._events.emit(Compacted(None))
        elif len(messages) > 2 and _bytes(messages[1:]) > 1.1 * _bytes(self.history.task) + 1000:
            self._events.notice("near the context window: summarising the work so far")
            record = "\n".join(
                f"{m['role']}: {m.get('content') or ''}"
                + "".join(f"\ncall: {call['function']}" for call in m.get("tool_calls", ()))
                for m in self.history.messages("")
            )
            reply = self.aside(f"{_SUMMARISE}\n\n{block('record', clip(record, self.room(200_000)))}")
            if not (notes := (reply.message.get("content") or "").strip()):
                raise ProviderError("the model wrote no summary of its work; use one with a larger context")
            self._events.emit(Compacted(notes))
        else:
            return False
        return True

    def _too_large(self, limit: str) -> LimitError:
        size = self._tokens(self._messages())
        return LimitError(
            f"the input is about {size:,} tokens, but {limit}; send less, or use a larger model"
        )
