"""Finds a model's address and key, in its alias or the environment."""

import os
from urllib.parse import urlsplit

from soloncode.errors import NoModel, UsageError
from soloncode.events import Json
from soloncode.models.http import is_one_word
from soloncode.models.model import Model
from soloncode.models.providers import Provider, first_set


def with_endpoint(model: Model, provider: Provider, alias: Json) -> Model:
    model = model._replace(base_url=_base_url(model, provider, alias))
    if "api_key" in alias:
        return model._replace(key=_checked(alias["api_key"], "api-key"))
    if "api_key_env" in alias:
        variable = alias["api_key_env"]
    elif provider.keys and "base_url" not in alias:
        variable = first_set(provider.keys) or _best_known_key(model, provider)
    else:
        return model._replace(own_server="base_url" in alias)
    key = _checked(os.environ.get(variable, ""), variable)
    if not key and ("api_key_env" in alias or not provider.free):
        raise NoModel(f"{model.name} needs a key: set {variable}, or choose another model with --model")
    return model._replace(key=key or None, key_env=variable)


def _base_url(model: Model, provider: Provider, alias: Json) -> str | None:
    url, source = provider.url, "OLLAMA_HOST"
    if "base_url" in alias:
        url, source = alias["base_url"], f"base-url of {model.name}"
    elif variable := first_set(provider.urls):
        url, source = os.environ[variable], variable
    if model.is_ollama:
        from soloncode.models import ollama

        url = ollama.root(url)
    if not url:
        if provider.wire:
            raise UsageError(f"{model.name} needs its server's address: set {provider.urls[0]}")
        return None
    url = url.strip().rstrip("/")
    if not _is_url(url):
        raise UsageError(f"{source} must be a URL such as http://localhost:8000/v1")
    return url


def _best_known_key(model: Model, provider: Provider) -> str:
    """The variable to name when none is set: GEMINI_API_KEY rather than GOOGLE_API_KEY."""
    return next((name for name in provider.keys if model.provider in name.lower()), provider.keys[0])


def _checked(key: str, source: str) -> str:
    if not is_one_word(key.strip()):
        raise UsageError(f"{source} holds a space or a character that no key has; set it again")
    return key.strip()


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and parts.scheme in ("http", "https") and is_one_word(text)
