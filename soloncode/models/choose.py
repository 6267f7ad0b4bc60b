"""From a name, or from none, to a model that can be called."""

import os
from urllib.parse import urlsplit

from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.models import aliases, facts
from soloncode.models.model import Model
from soloncode.models.providers import CLOUDS, OPENAI_URL, PROVIDERS, Provider, first_set

_FAMILIES = {"gpt-": "openai", "ft:": "openai", "claude-": "anthropic", "deepseek-": "deepseek"}


def choose(name: str | None, from_project: bool = False) -> Model:
    """`from_project`: the name comes from a file in the project, which may not pick an endpoint."""
    name = name or _detect()
    if name in aliases.names():
        return _model(name, aliases.read(name))
    if from_project and ("://" in name or name.startswith("local/")):
        raise UsageError(f"a project's files cannot choose the model {name}; name it with --model")
    model = _model(name, {"model": name})
    if from_project and model.provider not in (*PROVIDERS, "local"):
        variable = f"{model.provider.upper()}_API_KEY"
        if not first_set((variable,)):
            raise UsageError(
                f"this project asks for {name}, but {variable} is not set; set it, or use --model"
            )
    return model


def known_names(prefix: str) -> list[str]:
    """With no prefix, the user's aliases and the usual choices; with one, litellm's table too."""
    names = [*aliases.names(), "local", *(found.default for found in PROVIDERS.values() if found.default)]
    if prefix:
        names += facts.chat_models(prefix)
    for family, provider in _FAMILIES.items():  # listed without their provider
        if prefix and (prefix.startswith(f"{provider}/") or provider.startswith(prefix)):
            names += [f"{provider}/{name}" for name in facts.chat_models(family) if "/" not in name]
    return [name for name in dict.fromkeys(names) if name.startswith(prefix)]


def _detect() -> str:
    for provider in PROVIDERS.values():
        if provider.default and first_set(provider.keys):
            return provider.default
    from soloncode.models import ollama

    if name := ollama.first_model():
        return f"ollama/{name}"
    raise UsageError(
        "no model: set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY or "
        "OPENROUTER_API_KEY, or start Ollama.\n"
        "Or name one: --model NAME, or --model local, which needs no key."
    )


def _model(name: str, alias: Json) -> Model:
    target, params = alias["model"], alias.get("params", {})
    if target == "local" or target.startswith("local/"):
        from soloncode.models.local import WINDOW

        return Model(name, target, "local", "local", window=WINDOW, free=True, params=params)
    prefix, bare = _split(target)
    provider = PROVIDERS.get(prefix, Provider())
    row = {} if provider.free else facts.facts(prefix, bare)
    if (prices := aliases.prices(alias)) or row.get("input_cost_per_token") == 0:  # 0 stands for "not known"
        row = {
            key: value for key, value in row.items() if "cost" not in key and "pricing" not in key
        } | prices
    window = alias.get("context_window") or int(row.get("max_input_tokens", 0)) or None
    free = provider.free and not prices
    model = Model(
        name, f"{prefix}/{bare}", prefix, "litellm", window=window, free=free, facts=row, params=params
    )
    model = _with_key(model._replace(base_url=_base_url(model, provider, alias)), provider, alias)
    # OpenAI's reasoning models take tools only on its Responses API, to which litellm translates.
    responses = row.get("mode") == "responses" or (
        model.base_url == OPENAI_URL and (row.get("supports_reasoning") or "mode" not in row)
    )
    return (
        model._replace(route="direct")
        if provider.direct and not responses and (model.is_ollama or "route" not in alias)
        else model
    )


def _split(target: str) -> tuple[str, str]:
    """The provider, and its own name for the model."""
    prefix, _, bare = target.partition("/")
    if bare and (prefix in PROVIDERS or facts.is_provider(prefix)):
        return prefix, bare
    if listed := facts.row(target).get("litellm_provider"):
        return next((cloud for cloud in CLOUDS if listed.startswith(cloud)), listed), target
    for family, provider in _FAMILIES.items():
        if target.startswith(family) and "/" not in target:
            return provider, target
    from soloncode.text import near, one_line

    if guesses := near(target, known_names("")) or [
        f"{name}/{bare}" for name in near(prefix, PROVIDERS) if bare
    ]:
        advice = f"did you mean {guesses[0]}?"
    else:
        advice = "write PROVIDER/MODEL, such as ollama/qwen3, or see: soloncode /model help"
    raise UsageError(f"unknown model {one_line(target, 80)}; {advice}")


def _base_url(model: Model, provider: Provider, alias: Json) -> str | None:
    variable = first_set(provider.urls)
    url: str | None = alias.get("base_url") or (os.environ[variable] if variable else provider.url)
    if model.is_ollama:
        from soloncode.models import ollama

        url = ollama.root(url)
    if not url:
        if provider.direct:
            raise UsageError(f"{model.name} needs its server's address: set {provider.urls[0]}")
        return None
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not _is_word(url):
        source = f"base-url of {model.name}" if "base_url" in alias else variable or "OLLAMA_HOST"
        raise UsageError(f"{source} must be a URL such as http://localhost:8000/v1")
    return url


def _with_key(model: Model, provider: Provider, alias: Json) -> Model:
    if "api_key" in alias:
        variable, key = None, alias["api_key"]
    elif "api_key_env" in alias:
        variable = alias["api_key_env"]
        key = os.environ.get(variable, "")
    elif provider.keys and "base_url" not in alias:
        variable = first_set(provider.keys) or min(
            provider.keys, key=lambda key: model.provider not in key.lower()
        )
        key = os.environ.get(variable, "")
    else:
        return model._replace(own_server="base_url" in alias)
    key = key.strip()
    if not key and ("api_key_env" in alias or not provider.free):
        raise UsageError(f"{model.name} needs a key: set {variable}, or choose another model with --model")
    if not _is_word(key):
        raise UsageError(
            f"{variable or 'api-key'} holds a space or a character that no key has; set it again"
        )
    return model._replace(key=key or None, key_env=variable)


def _is_word(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text
