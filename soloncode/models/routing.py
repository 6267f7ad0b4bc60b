"""Decides how a model is reached: through which API, and whether directly or through litellm."""

import re
from urllib.parse import urlsplit

from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.models.faults import Fault
from soloncode.models.model import Model, WireName
from soloncode.models.providers import Provider
from soloncode.models.request import omit

# An alias's `params` may be any of litellm's arguments. With one that is not listed here, litellm translates.
_DIRECT_PARAMS = {
    "messages": {
        *("max_tokens", "temperature", "top_p", "top_k", "stop_sequences", "thinking", "output_config"),
        *("metadata", "service_tier", "inference_geo"),
    },
    "responses": {
        *("max_output_tokens", "temperature", "top_p", "reasoning", "text", "parallel_tool_calls"),
        *("metadata", "service_tier", "store", "user", "safety_identifier", "prompt_cache_key"),
        *("max_tokens", "max_completion_tokens", "reasoning_effort", "verbosity"),  # the wire renames these
    },
}


def with_route(model: Model, provider: Provider, alias: Json) -> Model:
    is_openais = model.provider in ("openai", "azure")
    if "wire" in alias and not is_openais:
        raise UsageError(f"{model.name}: wire applies only to a model named openai/... or azure/...")
    wire: WireName = alias.get("wire") or provider.wire or "chat"
    if "wire" not in alias and model.provider == "openai" and _needs_responses(model):
        wire = "responses"
    model = model._replace(wire=wire, wire_is_guess=is_openais and "wire" not in alias)
    params = omit(model.params, "extra_headers", "extra_body")  # these two are the client's, in every SDK
    takes_params = wire == "chat" or "wire" in alias or params.keys() <= _DIRECT_PARAMS[wire]
    if model.is_ollama or (provider.wire and takes_params and "route" not in alias):
        params |= model.params.get("extra_body", {})
        return model._replace(route="direct", params=params, headers=model.params.get("extra_headers", {}))
    return model


def rerouted(model: Model, fault: Fault) -> Model | None:
    """The model on OpenAI's other API, if that is what the fault calls for.

    Behind a proxy, a name of the user's own may hide a reasoning model, and a known one may be served through
    chat completions alone.
    """
    if not model.wire_is_guess:
        return None
    if model.wire == "chat" and fault.status in (400, 404) and "v1/responses" in str(fault):
        return model._replace(wire="responses", wire_is_guess=False)
    if model.wire == "responses" and fault.status in (404, 405, 501) and not _on_openais_host(model):
        return model._replace(wire="chat", wire_is_guess=False)
    return None


def _needs_responses(model: Model) -> bool:
    """OpenAI's reasoning models take tools only through the Responses API, wherever they are hosted."""
    if "mode" in model.listing:
        return model.listing["mode"] == "responses" or bool(model.listing.get("supports_reasoning"))
    return _on_openais_host(model) or bool(re.match(r"gpt-([5-9]|\d\d\b(?!-turbo))", model.bare_name))


def _on_openais_host(model: Model) -> bool:
    """A regional one, such as eu.api.openai.com, included."""
    return f".{urlsplit(model.base_url or '').hostname}".endswith(".api.openai.com")
