"""Turns a name, or none, into a model that can be called."""

import re

from soloncode.errors import NoModel, UsageError
from soloncode.events import Json
from soloncode.models import aliases, catalog
from soloncode.models.endpoint import with_endpoint
from soloncode.models.model import LOCAL_WINDOW, Model
from soloncode.models.providers import CLOUDS, PROVIDERS, Provider, first_set
from soloncode.models.routing import with_route
from soloncode.text import near, one_line

# How names begin that may be given without their provider.
_FAMILIES = {"gpt-": "openai", "ft:": "openai", "claude-": "anthropic", "deepseek-": "deepseek"}


def choose(name: str | None, from_project: bool = False) -> Model:
    """The model that `name` means. A name from a project's file may not pick an endpoint."""
    name = name or _detect()
    if name in aliases.names():
        return _model(name, aliases.read(name))
    if from_project and ("://" in name or name.startswith("local/")):
        raise UsageError(f"a project's files cannot choose the model {name}; name it with --model")
    model = _model(name, {"model": name})
    if from_project and model.provider not in (*PROVIDERS, "local"):
        variable = f"{model.provider.upper()}_API_KEY"
        if not first_set((variable,)):
            raise NoModel(f"this project asks for {name}, but {variable} is not set; set it, or use --model")
    return model


def known_names(prefix: str) -> list[str]:
    """The user's aliases and the usual choices; given a prefix, the catalog's models too."""
    names = [*aliases.names(), "local", *(found.default for found in PROVIDERS.values() if found.default)]
    if prefix:
        names += catalog.tool_calling_models(prefix)
        for family, provider in _FAMILIES.items():
            if prefix.startswith(f"{provider}/") or provider.startswith(prefix):
                names += [f"{provider}/{n}" for n in catalog.tool_calling_models(family) if "/" not in n]
    return [name for name in dict.fromkeys(names) if name.startswith(prefix)]


def _detect() -> str:
    for provider in PROVIDERS.values():
        if provider.default and first_set(provider.keys):
            return provider.default
    from soloncode.models import ollama

    if name := ollama.first_model():
        return f"ollama/{name}"
    raise NoModel(
        "no model: set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, DEEPSEEK_API_KEY or "
        "OPENROUTER_API_KEY, or start Ollama.\n"
        "Or name one: --model NAME, or --model local, which needs no key."
    )


def _model(name: str, alias: Json) -> Model:
    target, params = alias["model"], alias.get("params", {})
    if target.partition("/")[0] == "local":
        return Model(name, target, "local", "local", window=LOCAL_WINDOW, free=True, params=params)
    prefix, bare = _split(target)
    if prefix in ("openai", "azure") and bare.startswith("responses/"):  # litellm's way to name the wire
        bare, alias = bare.removeprefix("responses/"), alias | {"wire": "responses"}
    provider = PROVIDERS.get(prefix, Provider())
    listing = aliases.amend({} if provider.free else catalog.listing(prefix, bare), alias)
    model = Model(
        name,
        f"{prefix}/{bare}",
        prefix,
        "litellm",
        window=int(listing.get("max_input_tokens", 0)) or None,
        free=provider.free and not aliases.has_prices(alias),
        listing=listing,
        params=params,
    )
    return with_route(with_endpoint(model, provider, alias), provider, alias)


def _split(target: str) -> tuple[str, str]:
    """The provider, and its own name for the model."""
    prefix, _, bare = target.partition("/")
    if bare and (prefix in PROVIDERS or prefix.startswith(CLOUDS) or catalog.lists_provider(prefix)):
        return prefix, bare
    if listed := catalog.row(target).get("litellm_provider"):
        return next((cloud for cloud in CLOUDS if listed.startswith(cloud)), listed), target
    for family, provider in _FAMILIES.items():
        if target.startswith(family) and "/" not in target:
            return provider, target
    if bare and _litellm_may_know(prefix):
        return prefix, bare
    guesses = near(target, known_names(""))
    if bare:
        guesses += [f"{name}/{bare}" for name in near(prefix, PROVIDERS)]
    advice = "write PROVIDER/MODEL, such as ollama/qwen3, or see: soloncode /model help"
    if guesses:
        advice = f"did you mean {guesses[0]}?"
    raise UsageError(f"unknown model {one_line(target, 80)}; {advice}")


def _litellm_may_know(prefix: str) -> bool:
    """A provider that the catalog lacks is left to litellm to judge, if the user has a key for it."""
    return bool(first_set((re.sub(r"\W", "_", prefix).upper() + "_API_KEY",)))
