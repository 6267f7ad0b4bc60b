"""What we ask of a model, before a wire puts it into a provider's form.

Messages and tools are in the form of OpenAI's chat completions. A `tool` message may also hold an `image`,
with `media_type` and base64 `data`.
"""

import json
from typing import NamedTuple

from soloncode.events import Json
from soloncode.models.model import Model

FINISH = "finish"  # the tool through which a model gives its answer
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}  # Claude's, on any wire


class Request(NamedTuple):
    messages: list[Json]
    tools: list[Json] = []
    must_finish: bool = False  # the reply must be a call of FINISH
    schema: Json | None = None  # the reply's text must be JSON that fits this
    any_json: bool = False  # the reply's text must be some JSON object


def json_requests(model: Model, messages: list[Json], schema: Json, by_tool: bool = True) -> list[Request]:
    """Ways to ask for JSON, the strictest first. The last is one that any provider takes."""
    instruction = f"Reply with only a JSON object that fits this schema: {json.dumps(schema)}"
    plain = Request([*messages, {"role": "user", "content": instruction}])
    if model.provider == "deepseek":  # no schemas, and no forced tool while it thinks
        return [plain._replace(any_json=True), plain]
    # Ollama ignores tool_choice, LM Studio rejects a named one, and the newest Claude models refuse it.
    refuses_tool = model.free or model.is_ollama or model.listing.get("supports_forced_tool_use") is False
    if refuses_tool or not by_tool:
        return [Request(messages, schema=schema), plain]
    function = {"name": FINISH, "description": "Give your reply.", "parameters": schema}
    return [Request(messages, [{"type": "function", "function": function}], must_finish=True), plain]


def portable(messages: list[Json]) -> list[Json]:
    """The messages without the reasoning and signatures that only the model that wrote them accepts."""
    result = []
    for message in messages:
        kept: Json = {key: message[key] for key in ("role", "content", "image") if key in message}
        if "tool_call_id" in message:
            kept["tool_call_id"] = _plain_id(message["tool_call_id"])
        if calls := message.get("tool_calls"):
            kept["tool_calls"] = [
                {"id": _plain_id(call["id"]), "type": "function", "function": call["function"]}
                for call in calls
            ]
        result.append(kept)
    return result


def without_images(messages: list[Json]) -> list[Json]:
    """The messages for a model that takes only text, such as a fallback."""
    result = []
    for message in messages:
        if "image" in message:
            message = omit(message, "image")
            message["content"] += "\n[The image is left out: this model cannot see images.]"
        result.append(message)
    return result


def data_url(image: Json) -> str:
    return f"data:{image['media_type']};base64,{image['data']}"


def omit(mapping: Json, *keys: str) -> Json:
    return {key: value for key, value in mapping.items() if key not in keys}


def encode(body: Json) -> bytes:
    """A body as JSON. Bytes that were not UTF-8 reach us as lone surrogates, which providers reject."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=str).encode(errors="replace")


def _plain_id(name: str) -> str:
    """litellm appends Gemini's signature to a call's id, which makes it too long for others."""
    return name.partition("__thought__")[0]
