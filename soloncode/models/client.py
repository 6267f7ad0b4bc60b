"""Asks a model: through the cache, with retries, and then the fallback."""

from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Protocol

from soloncode.errors import ProviderError, TooLong, UsageError
from soloncode.events import Events, Json, Reply
from soloncode.models import request
from soloncode.models.faults import Fault, Overflow
from soloncode.models.model import Model
from soloncode.models.retry import retrying
from soloncode.models.stream import assemble
from soloncode.settings import Settings

if TYPE_CHECKING:
    from soloncode.models.cache import Cache


class Transport(Protocol):
    def chunks(self, body: Json) -> Generator[Json, None, None]: ...
    def close(self) -> None: ...


class Client:
    def __init__(
        self, model: Model, fallback: Model | None, settings: Settings, events: Events, cache_folder: str
    ) -> None:
        self.model, self._fallback, self._settings, self._events = model, fallback, settings, events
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
        extra = {"tools": tools} if tools else {}
        return self._ask(messages, lambda model, messages: [request.build(model, messages, extra)])

    def ask_json(self, messages: list[Json], schema: Json) -> Reply:
        """The JSON is the arguments of a `finish` call, or the text, as the provider allows."""
        return self._ask(messages, partial(request.build_json, schema=schema))

    def keep(self) -> None:
        if self._cache:
            self._cache.keep()

    def close(self) -> None:
        if self._transport:
            self._transport.close()
        self._transport = None

    def _ask(self, messages: list[Json], build: Callable[[Model, list[Json]], list[Json]]) -> Reply:
        bodies = build(self.model, messages)
        try:
            if self._cache:
                return self._cache.reply(self.model, bodies[0], partial(self._first_accepted, bodies))
            return self._first_accepted(bodies)
        except Overflow as fault:
            raise TooLong(f"{self.model.name} finds the request too long: {fault}") from None
        except Fault as fault:
            if not self._fallback:
                raise ProviderError(f"{self.model.name}: {fault}\n{fault.advice(self.model)}") from None
            self._events.notice(f"{self.model.name}: {fault}; switching to {self._fallback.name}")
        self.close()
        self.model, self._fallback = self._fallback, None
        try:
            return self._ask(request.portable(messages), build)
        except UsageError as error:  # too late for exit 2, which says that nothing was sent
            raise ProviderError(str(error)) from None

    def _first_accepted(self, bodies: list[Json]) -> Reply:
        try:
            return retrying(partial(self._attempt, bodies[0]), self._settings.retry_time, self._events.notice)
        except Fault as fault:
            # OpenRouter answers 404 when none of a model's hosts takes a parameter.
            if fault.status not in (400, 404, 422) or len(bodies) == 1:
                raise
        return self._first_accepted(bodies[1:])

    def _attempt(self, body: Json) -> Reply:
        self._transport = self._transport or self._connect()
        with closing(self._transport.chunks(body)) as chunks:
            return assemble(chunks, self.model, body)

    def _connect(self) -> Transport:
        model, stall_time = self.model, self._settings.stall_time
        if model.route == "litellm":
            from soloncode.models.relay import Relay

            return Relay(model, stall_time)
        if model.is_ollama:
            from soloncode.models.ollama import Ollama

            ollama = Ollama(model, stall_time)
            self.model = model._replace(window=ollama.window or model.window)
            return ollama
        from soloncode.models.direct import Direct, Embedded

        return Embedded(model, self._events.notice) if model.route == "local" else Direct(model, stall_time)
