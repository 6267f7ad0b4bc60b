"""A model that is ready to be called."""

from typing import NamedTuple

from soloncode.events import Json


class Model(NamedTuple):
    name: str  # as the user names it: an alias, or litellm's name
    target: str  # litellm's name
    provider: str
    route: str  # "direct", "litellm" or "local"
    base_url: str | None = None
    key: str | None = None
    key_env: str | None = None  # the variable that holds the key, or should
    own_server: bool = False  # an alias's base-url with no key: it must not get the provider's usual one
    window: int | None = None
    free: bool = False
    facts: Json = {}  # a row of litellm's table, with the alias's prices over it
    params: Json = {}

    @property
    def priced(self) -> bool:
        """OpenRouter states the cost of each reply."""
        billed = self.provider == "openrouter" and self.route == "direct"
        return self.free or billed or "input_cost_per_token" in self.facts or "tiered_pricing" in self.facts

    @property
    def is_ollama(self) -> bool:
        return self.provider in ("ollama", "ollama_chat")

    @property
    def bytes_per_token(self) -> int:
        """Cautious where the window is small."""
        return 3 if self.is_ollama or self.route == "local" else 4
