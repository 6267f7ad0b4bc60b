"""Writes a request for Anthropic's Messages API."""

import json
import re
from typing import Any

from soloncode.events import Json
from soloncode.models.model import Model
from soloncode.models.request import CACHE_MARK, FINISH, Request


def body(model: Model, request: Request) -> Json:
    body: Json = {"model": model.bare_name, "max_tokens": _longest_reply(model), "stream": True}
    body |= model.params
    if request.tools:
        body["tools"] = [_tool(tool["function"]) for tool in request.tools]
    if request.must_finish:
        body["tool_choice"] = {"type": "tool", "name": FINISH}
    if request.schema is not None:
        output_format = {"type": "json_schema", "schema": _closed(request.schema)}
        body["output_config"] = body.get("output_config", {}) | {"format": output_format}
    system, turns = _turns(request.messages)
    # Claude caches only up to a mark. The system prompt's outlives the run; the last moves with each turn.
    if system:
        body["system"] = [*system[:-1], system[-1] | CACHE_MARK]
    if turns:
        turns[-1]["content"][-1] = turns[-1]["content"][-1] | CACHE_MARK
    return body | {"messages": turns}


def _longest_reply(model: Model) -> int:
    """The API requires this limit, and refuses one above the model's own."""
    if listed := model.listing.get("max_output_tokens"):
        return int(listed)
    guess = 32_000 if model.is_claude else 8192
    return min(guess, model.window // 4) if model.window else guess


def _tool(function: Json) -> Json:
    schema = {"type": "object"} | function["parameters"]
    return {"name": function["name"], "description": function["description"], "input_schema": schema}


def _closed(schema: Any) -> Any:
    """The schema with no room for other properties in any object, as structured output requires."""
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(value) for key, value in schema.items()}
    if schema.get("type") == "object" and "properties" in schema:
        closed.setdefault("additionalProperties", False)
    return closed


def _turns(history: list[Json]) -> tuple[list[Json], list[Json]]:
    """The system prompt's blocks, and the turns. Tool results are the user's, and the two roles alternate."""
    system: list[Json] = []
    turns: list[Json] = []
    for message in history:
        if message["role"] == "system":
            system += _text(message["content"])
            continue
        if message["role"] == "assistant":
            role, blocks = "assistant", _assistant_blocks(message)
        elif message["role"] == "tool":
            role, blocks = "user", [_tool_result(message)]
        else:
            role, blocks = "user", _text(message["content"])
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += blocks
        elif blocks:
            turns.append({"role": role, "content": blocks})
    return system, turns


def _assistant_blocks(message: Json) -> list[Json]:
    """The blocks in the order in which they came, on which the signatures of later thinking depend."""
    uses = [_tool_use(call) for call in message.get("tool_calls") or ()]
    if "content_blocks" not in message:
        return [*message.get("thinking_blocks", ()), *_text(message.get("content")), *uses]
    return [uses.pop(0) if block["type"] == "tool_use" else block for block in message["content_blocks"]]


def _text(text: str | None) -> list[Json]:
    """The API refuses a blank block."""
    return [{"type": "text", "text": text}] if text and not text.isspace() else []


def _tool_use(call: Json) -> Json:
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"] or "{}")
    return {"type": "tool_use", "id": _valid_id(call["id"]), "name": name, "input": arguments}


def _tool_result(message: Json) -> Json:
    content = message["content"]
    if image := message.get("image"):
        content = [*_text(content), {"type": "image", "source": {"type": "base64", **image}}]
    return {"type": "tool_result", "tool_use_id": _valid_id(message["tool_call_id"]), "content": content}


def _valid_id(call_id: str) -> str:
    """Another model's id, such as Kimi's `functions.bash:0`, may hold characters that this API refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)
