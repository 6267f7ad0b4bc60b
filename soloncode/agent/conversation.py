"""Asks the model, within the run's limits and the model's context window."""

import json
from collections.abc import Callable
from typing import Protocol

from soloncode.agent.history import History
from soloncode.agent.limits import Budget, Turns
from soloncode.errors import LimitError, ProviderError, TooLong
from soloncode.events import Compacted, Events, Json, Reply, Request
from soloncode.models.model import Model
from soloncode.text import block

_FULL = 0.8  # of the window; the rest is room for the reply
_TOKENS_IN_AN_IMAGE = 1600
_SUMMARISE = (
    "Below is the record of an agent's work on a task. Write the notes that it needs to carry on without the "
    "record: what was done, files changed, commands run and whether they passed, and what is left. Be brief."
)


class AnyClient(Protocol):
    """A model's `Client`, or a `ReplayClient`."""

    model: Model

    def ask(self, messages: list[Json], tools: list[Json]) -> Reply: ...
    def ask_json(self, messages: list[Json], schema: Json, by_tool: bool = True) -> Reply: ...
    def keep(self) -> None: ...
    def close(self) -> None: ...


def clip(text: str, size: int) -> str:
    """The head and the tail."""
    return text if len(text) <= size else f"{text[: size // 2]}\n[...]\n{text[-(size // 2) :]}"


def _bytes(*parts: object) -> int:
    return len(json.dumps(parts, ensure_ascii=False).encode(errors="replace"))


def _as_text(message: Json) -> str:
    calls = "".join(f"\ncall: {call['function']}" for call in message.get("tool_calls", ()))
    return f"{message['role']}: {message.get('content') or ''}{calls}"


class Conversation:
    def __init__(
        self,
        client: AnyClient,
        history: History,
        system: str,
        tools: list[Json],
        turns: Turns,
        budget: Budget,
        events: Events,
    ) -> None:
        self.history = history
        self._client = client
        self._system = system
        self._tools = tools
        self._turns = turns
        self._budget = budget
        self._events = events
        self._undercount = 0  # by how many tokens the provider's last count was over our estimate
        self._cached = 0  # how many tokens the provider had in its cache last time

    def next_reply(self) -> Reply:
        self._turns.take()
        while True:
            size = self._make_room()
            try:
                reply = self._ask(
                    size - self._cached, lambda: self._client.ask(self._messages(), self._tools)
                )
            except TooLong as error:
                if not self._shrink():
                    raise self._too_large(str(error)) from None
            else:
                self._undercount = max(reply.usage["input_tokens"] - size, 0)
                self._cached = reply.usage["cached_tokens"]
                self._events.emit(reply)
                return reply

    def aside(self, text: str, schema: Json | None = None, by_tool: bool = True) -> Reply:
        """A small request outside the conversation. With `by_tool`, its JSON may be a call of `finish`."""
        messages = [{"role": "user", "content": self._events.mask(text)}]

        def send() -> Reply:
            if schema is None:
                return self._client.ask(messages, [])
            return self._client.ask_json(messages, schema, by_tool)

        reply = self._ask(len(text) // self._client.model.bytes_per_token, send)
        self._events.emit(reply._replace(aside=True, is_summary=schema is None))
        return reply

    def room(self, most: int) -> int:
        """How many characters an aside may quote: half of the window."""
        model = self._client.model
        return min(most, int(model.window * model.bytes_per_token / 2)) if model.window else most

    def _ask(self, new_tokens: int, send: Callable[[], Reply]) -> Reply:
        input_cost = self._client.model.input_cost(max(new_tokens, 0))
        self._budget.check(input_cost)
        self._events.emit(Request(self._turns.taken, input_cost))
        reply = send()
        self._budget.charge(reply)
        return reply

    def _messages(self) -> list[Json]:
        return [{"role": "system", "content": self._system}, *self.history.messages(self._client.model.name)]

    def _tokens(self) -> int:
        """An estimate of the next request's size. An image costs far less than its bytes would as text."""
        messages = self._messages()
        images = [message["image"] for message in messages if "image" in message]
        text_bytes = _bytes(messages, self._tools) - sum(len(image["data"]) for image in images)
        return text_bytes // self._client.model.bytes_per_token + len(images) * _TOKENS_IN_AN_IMAGE

    def _make_room(self) -> int:
        """Shrinks the history until it leaves room for a reply, and gives the request's size."""
        size, window = self._tokens(), self._client.model.window
        if not window:
            return size
        expected = size + self._undercount
        while expected > window * _FULL and self._shrink():
            before, size = size, self._tokens()
            expected = expected * size // before
        if size > window:
            raise self._too_large(f"{self._client.model.name} takes {window:,}")
        return size

    def _shrink(self) -> bool:
        """Drops old tool output or, failing that, summarises. False when only the task is left."""
        _, *messages = self._messages()
        is_more_than_task = len(messages) > 1 and _bytes(messages) > 1.1 * _bytes(self.history.task) + 1000
        self._undercount = self._cached = 0
        if self.history.old_outputs():
            self._events.notice("near the context window: dropping old tool output")
            self._events.emit(Compacted(None))
        elif is_more_than_task:
            self._events.notice("near the context window: summarising the work so far")
            record = "\n".join(map(_as_text, messages))
            reply = self.aside(f"{_SUMMARISE}\n\n{block('record', clip(record, self.room(200_000)))}")
            if not (notes := (reply.message.get("content") or "").strip()):
                raise ProviderError("the model wrote no summary of its work; use one with a larger context")
            self._events.emit(Compacted(notes))
        else:
            return False
        return True

    def _too_large(self, limit: str) -> LimitError:
        return LimitError(
            f"the input is about {self._tokens():,} tokens, but {limit}; send less, or use a larger model"
        )
