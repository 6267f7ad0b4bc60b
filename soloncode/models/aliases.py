"""The `[models.NAME]` tables of the user's config."""

from typing import Any

from soloncode.config import user_config
from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.settings import field, spelled

_PRICES = {
    "input_price": "input_cost_per_token",
    "output_price": "output_cost_per_token",
    "cached_price": "cache_read_input_token_cost",
}
_OURS = ("model", "messages", "tools", "stream", "n")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_price(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 1e9


_KEYS = {
    **dict.fromkeys(("model", "base_url", "api_key_env", "api_key"), (_is_text, "text")),
    **dict.fromkeys(_PRICES, (_is_price, "a number: dollars for a million tokens")),
    "context_window": (lambda value: type(value) is int and value > 0, "a whole number of tokens"),
    "route": (lambda value: value == "litellm", '"litellm", or left out'),
    "params": (
        lambda value: isinstance(value, dict) and not value.keys() & _OURS,
        f"a table that sets none of {', '.join(_OURS)}",
    ),
}


def names() -> list[str]:
    tables = user_config().get("models")
    return list(tables) if isinstance(tables, dict) else []


def read(name: str) -> Json:
    """A misspelt key is an error: without its `base-url`, an alias would send code to another provider."""
    table, where = user_config()["models"][name], f"[models.{name}] in config.toml"
    alias = {field(key): value for key, value in table.items()} if isinstance(table, dict) else {}
    for key, value in alias.items():
        if key not in _KEYS:
            raise UsageError(f"{where}: unknown key {spelled(key)}\nKeys: {', '.join(map(spelled, _KEYS))}")
        is_valid, expected = _KEYS[key]
        if not is_valid(value):
            raise UsageError(f"{where}: {spelled(key)} must be {expected}")
    if "model" not in alias:
        raise UsageError(f'{where} needs a model, such as model = "openai/qwen3-coder"')
    if alias.keys() & _PRICES and not alias.keys() >= {"input_price", "output_price"}:
        raise UsageError(f"{where}: give both input-price and output-price")
    return alias


def prices(alias: Json) -> Json:
    """In the form of litellm's table."""
    return {theirs: alias[ours] / 1e6 for ours, theirs in _PRICES.items() if ours in alias}
