"""Looks up models and providers in the JSON tables that litellm ships, without importing litellm.

Parsing the 5 MB table of models would take longer than a whole run, so it is mapped and searched for the one
row. A test compares this reading with `json.load`.
"""

import json
import mmap
import os
import re
import time
from functools import cache
from importlib.machinery import PathFinder

from soloncode.errors import UsageError
from soloncode.events import Json

MODELS = "model_prices_and_context_window_backup.json"
_PROVIDERS = "provider_endpoints_support_backup.json"
_ROW_START = b'\n    "'  # only a row's name is indented by exactly four spaces
_LONGEST_ROW = 32 << 10


def listing(provider: str, model: str) -> Json:
    """A model's prices, limits and abilities. It is listed with its provider's prefix, or without."""
    bare = row(model)
    if bare.get("litellm_provider", "").startswith(provider):
        return bare
    return row(f"{provider}/{model}")


def row(name: str) -> Json:
    """The row of exactly this name, or an empty one."""
    opening = _opening(name) + b'": {'
    start = _models().find(opening, 0)
    if start < 0 or name == "sample_spec":
        return {}
    found = _row_at(start + len(opening) - 1)
    if original := found.pop("alias_of", None):
        return row(original) | found
    return found


def tool_calling_models(prefix: str) -> list[str]:
    """The names that begin with `prefix`, of models that can call tools and are still in service."""
    names = []
    for match in re.finditer(re.escape(_opening(prefix)) + rb'([^"\n]*)": \{', _models()):
        found = _row_at(match.end() - 1)
        calls_tools = found.get("supports_function_calling") and found.get("mode") in ("chat", "responses")
        if calls_tools and not retirement(found):
            names.append(prefix + match[1].decode())
    return names


def retirement(listing: Json) -> str | None:
    """Says when the model was retired and what follows it, if that day has come."""
    day = listing.get("deprecation_date")
    if not day or day > time.strftime("%Y-%m-%d"):
        return None
    if successor := listing.get("successor_model"):
        return f"retired on {day}; its successor is {successor}"
    return f"retired on {day}"


def lists_provider(name: str) -> bool:
    """Whether either table knows this provider. litellm itself knows a few more."""
    if _models().find(_opening(f"{name}/"), 0) >= 0:
        return True
    try:
        with open(os.path.join(litellm_folder(), _PROVIDERS), "rb") as file:
            return name in json.load(file)["providers"]
    except (FileNotFoundError, KeyError):
        return False


@cache
def litellm_folder() -> str:
    spec = PathFinder.find_spec("litellm")
    if not spec or not spec.origin:
        raise UsageError("litellm is not installed; reinstall soloncode")
    return os.path.dirname(spec.origin)


@cache
def _models() -> mmap.mmap | bytes:
    path = os.path.join(litellm_folder(), MODELS)
    try:
        with open(path, "rb") as file:
            table = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; install another litellm") from None
    if table[1 : 1 + len(_ROW_START)] == _ROW_START:
        return table
    return json.dumps(json.loads(table[:]), indent=4).encode()  # a release that lays it out otherwise


def _opening(name: str) -> bytes:
    return _ROW_START + json.dumps(name)[1:-1].encode()


def _row_at(start: int) -> Json:
    text = _models()[start : start + _LONGEST_ROW].decode(errors="ignore")
    found: Json = json.JSONDecoder().raw_decode(text)[0]
    return found
