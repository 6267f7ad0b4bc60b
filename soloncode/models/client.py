"""Asks a model: through the cache, with retries, and then the fallback."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Protocol

from soloncode.errors import ProviderError, TooLong, UsageError
from soloncode.events import Events, Json, Reply
from soloncode.models.faults import BadThinking, Fault, Overflow, Refused
from soloncode.models.model import Model
from soloncode.models.request import Request, json_requests, portable, without_images
from soloncode.models.retry import retrying
from soloncode.models.routing import rerouted
from soloncode.models.thinking import Thinking
from soloncode.models.wires import wire_of
from soloncode.settings import Settings

if TYPE_CHECKING:
    from soloncode.models.cache import Cache

# Gives the ways to put one question to a model, the best first.
Phrasings = Callable[[Model, list[Json]], list[Request]]
# A provider rejects a parameter. OpenRouter answers 404 when none of a model's hosts takes it.
_REJECTED = (400, 404, 422)


class Transport(Protocol):
    def events(self, body: Json) -> Iterator[Json]: ...
    def close(self) -> None: ...


class Client:
    """Serves one conversation on one thread. A process may have many."""

    def __init__(
        self, model: Model, fallback: Model | None, settings: Settings, events: Events, cache_folder: str
    ) -> None:
        self.model, self._fallback, self._settings, self._events = model, fallback, settings, events
        self._thinking = Thinking()
        self._transport: Transport | None = None
        self._cache: Cache | None = None
        if settings.cache:
            from soloncode.models import cache

            self._cache = cache.Cache(cache_folder, events.mask)
        # litellm loads while the prompt is prepared, the embedded model before the time limit starts, and
        # Ollama now so that its window is known. The cache may make the first two needless.
        if model.is_ollama or (model.route != "direct" and not settings.cache):
            with suppress(Fault):  # the first request meets it again, with retries and a fallback
                self._transport = self._connect()

    def ask(self, messages: list[Json], tools: list[Json]) -> Reply:
        return self._ask_or_fall_back(messages, lambda _, messages: [Request(messages, tools)])

    def ask_json(self, messages: list[Json], schema: Json, by_tool: bool = True) -> Reply:
        """Asks for JSON. It is the arguments of a `finish` call, or the text, as the provider allows."""
        return self._ask_or_fall_back(messages, partial(json_requests, schema=schema, by_tool=by_tool))

    def keep(self) -> None:
        """Stores the replies so far in the cache, if there is one."""
        if self._cache:
            self._cache.keep()

    def close(self) -> None:
        if self._transport:
            self._transport.close()
        self._transport = None

    def _ask_or_fall_back(self, messages: list[Json], phrasings: Phrasings) -> Reply:
        try:
            return self._ask_cache_first(messages, phrasings)
        except Overflow as fault:
            raise TooLong(f"{self.model.name} finds the request too long: {fault}") from None
        except Fault as fault:
            if not self._fallback:
                raise fault.failure(self.model) from None
            self._events.notice(f"{self.model.name}: {fault}; switching to {self._fallback.name}")
        self.close()
        self.model, self._fallback = self._fallback, None
        try:
            return self._ask_or_fall_back(portable(messages), phrasings)
        except UsageError as error:  # too late for exit 2, which says that nothing was sent
            raise ProviderError(str(error)) from None

    def _ask_cache_first(self, messages: list[Json], phrasings: Phrasings) -> Reply:
        requests = phrasings(self.model, messages if self.model.sees_images else without_images(messages))
        if not self._cache:
            return self._first_accepted(requests)
        body = wire_of(self.model).body(self.model, requests[0])
        return self._cache.reply(self.model, body, partial(self._first_accepted, requests))

    def _first_accepted(self, requests: list[Request]) -> Reply:
        """Changes what the provider objects to, where that can be changed, and asks again."""
        while True:
            try:
                return retrying(partial(self._attempt, requests[0]), self._settings.retry_time, self._events)
            except Fault as fault:
                if isinstance(fault, BadThinking) and self._thinking.refuse(requests[0].messages):
                    self._events.notice(f"{self.model.name} refuses its earlier reasoning; leaving it out")
                elif model := rerouted(self.model, fault):
                    self.close()
                    self.model = model
                elif fault.status in _REJECTED and not isinstance(fault, Refused) and requests[1:]:
                    requests = requests[1:]
                else:
                    raise

    def _attempt(self, request: Request) -> Reply:
        self._transport = self._transport or self._connect()
        model, wire = self.model, wire_of(self.model)
        events = self._transport.events(wire.body(model, self._thinking.usable(model, request)))
        reply = wire.reply(events, model, request)
        self._thinking.stamp(model, reply.message)
        return reply

    def _connect(self) -> Transport:
        model, stall_time = self.model, self._settings.stall_time
        if model.route == "litellm":
            from soloncode.models.litellm.transport import ThroughLitellm

            return ThroughLitellm(model, stall_time)
        if model.route == "local":
            from soloncode.models.local.transport import Embedded

            return Embedded(model, self._events.notice)
        if model.is_ollama:
            from soloncode.models.ollama import Ollama

            ollama = Ollama(model, stall_time)
            self.model = model._replace(window=ollama.window or model.window)
            return ollama
        from soloncode.models.direct import Direct

        return Direct(model, stall_time)
