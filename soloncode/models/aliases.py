"""Reads and checks the `[models.NAME]` tables of the user's config."""

from collections.abc import Callable
from typing import Any, NamedTuple

from soloncode.config import user_config
from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.models.http import is_header
from soloncode.settings import field, spelled

_PRICES = {  # an alias's keys, and the catalog's
    "input_price": "input_cost_per_token",
    "output_price": "output_cost_per_token",
    "cached_price": "cache_read_input_token_cost",
}
_RESERVED_PARAMS = ("model", "messages", "input", "tools", "stream", "n")


class _Rule(NamedTuple):
    accepts: Callable[[Any], bool]
    expected: str


_TEXT = _Rule(lambda value: isinstance(value, str) and bool(value.strip()), "text")
_PRICE = _Rule(
    lambda value: type(value) in (int, float) and 0 <= value < 1e9, "a number: dollars for a million tokens"
)
_RULES = {
    **dict.fromkeys(("model", "base_url", "api_key_env", "api_key"), _TEXT),
    **dict.fromkeys(_PRICES, _PRICE),
    "context_window": _Rule(lambda value: type(value) is int and value > 0, "a whole number of tokens"),
    "sees_images": _Rule(lambda value: type(value) is bool, "true or false"),
    "route": _Rule(lambda value: value == "litellm", '"litellm", or left out'),
    "wire": _Rule(lambda value: value in ("chat", "responses"), '"chat" or "responses"'),
    "params": _Rule(
        lambda value: isinstance(value, dict) and value.keys().isdisjoint(_RESERVED_PARAMS),
        f"a table that sets none of {', '.join(_RESERVED_PARAMS)}",
    ),
}


def names() -> list[str]:
    return list(user_config().get("models", ()))


def read(name: str) -> Json:
    """One alias. A misspelt key is an error: without its `base-url`, code would go to another provider."""
    where = f"[models.{name}] in config.toml"
    alias = {field(key): value for key, value in user_config()["models"][name].items()}
    for key, value in alias.items():
        if key not in _RULES:
            raise UsageError(f"{where}: unknown key {spelled(key)}\nKeys: {', '.join(map(spelled, _RULES))}")
        if not _RULES[key].accepts(value):
            raise UsageError(f"{where}: {spelled(key)} must be {_RULES[key].expected}")
    if "model" not in alias:
        raise UsageError(f'{where} needs a model, such as model = "openai/qwen3-coder"')
    _check_extras(alias.get("params", {}), where)
    if has_prices(alias) and not alias.keys() >= {"input_price", "output_price"}:
        raise UsageError(f"{where}: give both input-price and output-price")
    return alias


def _check_extras(params: Json, where: str) -> None:
    body, headers = params.get("extra_body", {}), params.get("extra_headers", {})
    if not _RULES["params"].accepts(body):
        raise UsageError(f"{where}: extra_body must be {_RULES['params'].expected}")
    if not isinstance(headers, dict) or not all(is_header(*header) for header in headers.items()):
        raise UsageError(f"{where}: extra_headers must be a table of names, each with one line of text")


def has_prices(alias: Json) -> bool:
    return not alias.keys().isdisjoint(_PRICES)


def amend(listing: Json, alias: Json) -> Json:
    """A row of the catalog, with what the alias says in place of what the row says."""
    price_is_unknown = listing.get("input_cost_per_token") == 0  # the catalog's way to say so
    if has_prices(alias) or price_is_unknown:
        listing = {key: value for key, value in listing.items() if "cost" not in key and "pricing" not in key}
    said = {theirs: alias[ours] / 1e6 for ours, theirs in _PRICES.items() if ours in alias}
    if "context_window" in alias:
        said["max_input_tokens"] = alias["context_window"]
    if "sees_images" in alias:
        said["supports_vision"] = alias["sees_images"]
    return listing | said
