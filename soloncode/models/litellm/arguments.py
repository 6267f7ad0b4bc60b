"""Turns a chat completions body into the arguments of `litellm.completion`."""

from soloncode.events import Json
from soloncode.models.model import Model
from soloncode.models.providers import CLOUDS

# Bedrock holds a request's whole limit against the account's tokens a minute, so it gets no more than this.
_LONGEST_BEDROCK_REPLY = 32_000


def arguments(model: Model, body: Json, pass_key: bool) -> Json:
    given = body | {"model": model.target, "api_base": model.base_url, "max_retries": 0}
    if model.wire == "responses":
        given["model"] = f"{model.provider}/responses/{model.bare_name}"
    if "tools" in body and _may_reach_responses(model):
        # That API would make every optional parameter required.
        given["tools"] = [tool | {"function": tool["function"] | {"strict": False}} for tool in body["tools"]]
    if model.provider == "bedrock" and (limit := _bedrock_reply_limit(model)):
        given["max_tokens"] = limit
    signs_in_itself = model.provider.startswith(CLOUDS) and model.provider != "azure"
    if model.own_server and not signs_in_itself:
        given["api_key"] = "none"  # given no key, litellm would send the provider's usual one to this server
    elif pass_key:
        given["api_key"] = model.key
    return given


def _may_reach_responses(model: Model) -> bool:
    """On Azure, litellm chooses the API by itself."""
    reasons_on_azure = model.provider == "azure" and model.listing.get("supports_reasoning", False)
    return model.wire == "responses" or bool(reasons_on_azure)


def _bedrock_reply_limit(model: Model) -> int | None:
    """Given no limit, Bedrock may stop a reply at 4,096 tokens. None if there is no safe one to give."""
    thinking = model.params.get("thinking")
    has_budget = isinstance(thinking, dict) and "budget_tokens" in thinking  # litellm sets a limit above it
    if has_budget or model.params.keys() & {"max_tokens", "max_completion_tokens"}:
        return None
    if listed := model.listing.get("max_output_tokens"):
        return min(int(listed), _LONGEST_BEDROCK_REPLY, (model.window or int(listed) * 4) // 4)
    return _LONGEST_BEDROCK_REPLY if model.is_claude else None
