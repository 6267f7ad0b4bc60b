"""A model that is ready to be called."""

from typing import Literal, NamedTuple

from soloncode.events import Json
from soloncode.models.prices import Usage, cost

Route = Literal["direct", "litellm", "local"]
WireName = Literal["chat", "messages", "responses"]

LOCAL_WINDOW = 8192  # of the embedded model: on a CPU, reading even this much takes minutes


class Model(NamedTuple):
    name: str  # as the user names it: an alias, or litellm's name
    target: str  # litellm's name, PROVIDER/MODEL
    provider: str
    route: Route
    wire: WireName = "chat"  # the API that its server is asked through
    wire_is_guess: bool = False  # the server may yet show that it wants OpenAI's other API
    base_url: str | None = None
    key: str | None = None
    key_env: str | None = None  # the variable that holds the key, or should
    own_server: bool = False  # an alias's base-url with no key: it must not get the provider's usual one
    window: int | None = None
    free: bool = False
    listing: Json = {}  # its row in the catalog, with what the alias says over it
    params: Json = {}
    headers: dict[str, str] = {}  # an alias's own, on the direct route

    @property
    def bare_name(self) -> str:
        """What its provider calls it."""
        return self.target.partition("/")[2]

    @property
    def is_claude(self) -> bool:
        return "claude" in self.target

    @property
    def is_ollama(self) -> bool:
        return self.provider in ("ollama", "ollama_chat")

    @property
    def sees_images(self) -> bool:
        """A Claude that is too new for the catalog does too."""
        return bool(self.listing.get("supports_vision", self.is_claude))

    @property
    def states_cost(self) -> bool:
        """OpenRouter sends the cost with each reply."""
        return self.provider == "openrouter" and self.route == "direct" and self.wire == "chat"

    @property
    def priced(self) -> bool:
        """Whether a budget in dollars can be kept."""
        return self.states_cost or self.cost(Usage()) is not None

    @property
    def bytes_per_token(self) -> int:
        """Cautious where the window is small."""
        return 3 if self.is_ollama or self.route == "local" else 4

    def cost(self, usage: Usage) -> float | None:
        """Dollars, or None if the price is not known."""
        if self.states_cost and usage.billed is not None:
            return usage.billed
        return 0.0 if self.free else cost(self.listing, usage)

    def input_cost(self, tokens: int) -> float | None:
        """What it costs to send this many tokens, none of them cached."""
        return self.cost(Usage(sent=tokens))
