"""Names, prices and context windows, from the tables that litellm ships.

Parsing the 5 MB table would take longer than a whole run, so it is mapped and searched for the one row.
That leans on how rows begin; a test compares this reading with `json.load`.
"""

import json
import mmap
import os
import re
from functools import cache
from importlib.machinery import PathFinder

from soloncode.errors import UsageError
from soloncode.events import Json

_PRICES = "model_prices_and_context_window_backup.json"
_LONGEST_ROW = 32 << 10


@cache
def litellm_folder() -> str:
    spec = PathFinder.find_spec("litellm")
    if not spec or not spec.origin:
        raise UsageError("litellm is not installed; reinstall soloncode")
    return os.path.dirname(spec.origin)


@cache
def _table(name: str) -> mmap.mmap:
    with open(os.path.join(litellm_folder(), name), "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def row(name: str) -> Json:
    """Empty for a name that is not listed."""
    opening = f"\n    {json.dumps(name)}: {{".encode()
    start = _table(_PRICES).find(opening, 0)
    if start < 0 or name == "sample_spec":
        return {}
    found = _row_at(start + len(opening) - 1)
    return row(found.pop("alias_of")) | found if "alias_of" in found else found


def _row_at(start: int) -> Json:
    text = _table(_PRICES)[start : start + _LONGEST_ROW].decode(errors="ignore")
    found: Json = json.JSONDecoder().raw_decode(text)[0]
    return found


def facts(provider: str, model: str) -> Json:
    """A row is listed with its provider's prefix, or without."""
    bare = row(model)
    if bare.get("litellm_provider", "").startswith(provider):
        return bare
    return row(f"{provider}/{model}")


def is_provider(name: str) -> bool:
    """Enough to catch a slip at once; the helper process has the last word."""
    lists = {"types/utils.py": " = {}", "llms/openai_like/providers.json": "\n  {}: "}
    return any(
        _table(file).find(form.format(json.dumps(name)).encode(), 0) >= 0 for file, form in lists.items()
    )


def chat_models(prefix: str) -> list[str]:
    """The listed models that can call tools."""
    names = []
    start = re.escape(json.dumps(prefix)[:-1].encode())
    for match in re.finditer(rb"\n    (" + start + rb'[^"\n]*)": \{', _table(_PRICES)):
        found = _row_at(match.end() - 1)
        if found.get("supports_function_calling") and found.get("mode") in ("chat", "responses"):
            names.append(match[1][1:].decode())
    return names


def cost(prices: Json, sent: int, received: int, cached: int, written: int) -> float | None:
    """`sent` includes the tokens that were read from the provider's cache, and those written to it."""
    for tier in prices.get("tiered_pricing", ()):
        if "range" in tier and sent >= tier["range"][0]:
            prices = prices | tier
    if "input_cost_per_token" not in prices:
        return None

    def price(kind: str) -> float:
        found = prices.get(kind, 0)
        limits = (key.removeprefix(f"{kind}_above_").removesuffix("k_tokens") for key in prices)
        for limit in sorted(int(limit) for limit in limits if limit.isdigit()):
            if sent > limit * 1000:
                found = prices[f"{kind}_above_{limit}k_tokens"]
        return float(found)

    fresh = price("input_cost_per_token")
    return (
        max(sent - cached - written, 0) * fresh
        + cached
        * (price("cache_read_input_token_cost") if "cache_read_input_token_cost" in prices else fresh)
        + written * (price("cache_creation_input_token_cost") or fresh)
        + received * price("output_cost_per_token")
    )
