"""Works out what a request cost, from prices in the form of litellm's table."""

from typing import NamedTuple

from soloncode.events import Json


class Usage(NamedTuple):
    """The tokens of one request."""

    sent: int = 0  # includes the two kinds below
    received: int = 0
    cached: int = 0  # read from the provider's prompt cache
    written: int = 0  # written to it
    billed: float | None = None  # dollars, where the provider states them


def cost(prices: Json, usage: Usage) -> float | None:
    """Dollars, or None if the prices are not known."""
    for tier in prices.get("tiered_pricing", ()):
        if "range" in tier and usage.sent >= tier["range"][0]:
            prices = prices | tier
    if "input_cost_per_token" not in prices:
        return None
    fresh = _rate(prices, "input_cost_per_token", usage.sent)
    cached = _rate(prices, "cache_read_input_token_cost", usage.sent, unlisted=fresh)
    written = _rate(prices, "cache_creation_input_token_cost", usage.sent) or fresh
    received = _rate(prices, "output_cost_per_token", usage.sent)
    fresh_tokens = max(usage.sent - usage.cached - usage.written, 0)
    return fresh_tokens * fresh + usage.cached * cached + usage.written * written + usage.received * received


def _rate(prices: Json, kind: str, sent: int, unlisted: float = 0) -> float:
    """The price of one token. A key such as `KIND_above_200k_tokens` gives the rate for a long prompt."""
    rates = {0: prices.get(kind, unlisted)}
    for key, rate in prices.items():
        thousands = key.removeprefix(f"{kind}_above_").removesuffix("k_tokens")
        if thousands.isdigit() and sent > int(thousands) * 1000:
            rates[int(thousands)] = rate
    return float(rates[max(rates)])
