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
    prices = prices | _for_long_prompt(prices, usage.sent)
    fresh = float(prices["input_cost_per_token"])
    cached = float(prices.get("cache_read_input_token_cost", fresh))
    written = float(prices.get("cache_creation_input_token_cost") or fresh)
    received = float(prices.get("output_cost_per_token", 0))
    fresh_tokens = max(usage.sent - usage.cached - usage.written, 0)
    return fresh_tokens * fresh + usage.cached * cached + usage.written * written + usage.received * received


def _for_long_prompt(prices: Json, sent: int) -> Json:
    """A key such as `KIND_above_200k_tokens` takes the place of `KIND`. The highest that applies counts."""
    steps = []
    for key in [key for key in prices if key.endswith("k_tokens")]:
        kind, _, thousands = key.removesuffix("k_tokens").partition("_above_")
        if thousands.isdigit() and sent > int(thousands) * 1000:
            steps.append((int(thousands), kind, key))
    return {kind: prices[key] for _, kind, key in sorted(steps)}
