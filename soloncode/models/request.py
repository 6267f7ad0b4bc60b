"""The one request builder: a body in OpenAI's form, for either route."""

import json

from soloncode.events import Json
from soloncode.models.model import Model

_BREAKPOINT = {"type": "ephemeral"}


def build(model: Model, messages: list[Json], extra: Json) -> Json:
    name = model.target.partition("/")[2] if model.route == "direct" else model.target
    body = {"model": name, "stream": True, "stream_options": {"include_usage": True}} | model.params | extra
    if model.provider == "deepseek" and "-chat" not in model.target:
        # In thinking mode DeepSeek rejects an assistant message without reasoning, such as another model's.
        messages = [{"reasoning_content": " "} | m if m["role"] == "assistant" else m for m in messages]
    if "claude" in model.target and model.provider != "openai":
        # Claude caches only up to a mark. The system prompt's outlives the run; the last moves each turn.
        if model.route == "litellm" and model.facts.get("supports_prompt_caching", True):
            body["cache_control_injection_points"] = [{"location": "message", "index": i} for i in (0, -1)]
        elif model.provider == "openrouter":
            messages = [_marked(m) if i in (0, len(messages) - 1) else m for i, m in enumerate(messages)]
    body["messages"] = messages
    if model.route == "local":
        from soloncode.models.local import adapt

        return adapt(body)
    return body


def build_json(model: Model, messages: list[Json], schema: Json) -> list[Json]:
    """Ways to ask for JSON, the strictest first. The last is one that any provider takes."""
    request = f"Reply with only a JSON object that fits this schema: {json.dumps(schema)}"
    spelled_out = [*messages, {"role": "user", "content": request}]
    plain = build(model, spelled_out, {})
    if model.provider == "deepseek":  # no schemas, and no forced tool while it thinks
        return [build(model, spelled_out, {"response_format": {"type": "json_object"}}), plain]
    # Ollama ignores tool_choice, LM Studio rejects a named one, and the newest Claude models refuse it.
    if model.free or model.is_ollama or model.facts.get("supports_forced_tool_use") is False:
        held = {"type": "json_schema", "json_schema": {"name": "finish", "schema": schema}}
        return [build(model, messages, {"response_format": held}), plain]
    tool = {"name": "finish", "description": "Give your reply.", "parameters": schema}
    forced = {
        "tools": [{"type": "function", "function": tool}],
        "tool_choice": {"type": "function", "function": {"name": "finish"}},
    }
    return [build(model, messages, forced), plain]


def portable(messages: list[Json]) -> list[Json]:
    """Without the reasoning and signatures that only the model that wrote them accepts."""
    result = []
    for message in messages:
        kept: Json = {key: message[key] for key in ("role", "content") if key in message}
        if "tool_call_id" in message:
            kept["tool_call_id"] = _plain_id(message["tool_call_id"])
        if calls := message.get("tool_calls"):
            kept["tool_calls"] = [
                {"id": _plain_id(call["id"]), "type": "function", "function": call["function"]}
                for call in calls
            ]
        result.append(kept)
    return result


def encode(body: Json) -> bytes:
    """Bytes that were not UTF-8 reach us as lone surrogates, which providers reject even when escaped."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":"), default=str).encode(errors="replace")


def _plain_id(name: str) -> str:
    """litellm appends Gemini's signature to a call's id, which makes it too long for others."""
    return name.partition("__thought__")[0]


def _marked(message: Json) -> Json:
    if not isinstance(text := message.get("content"), str) or not text:
        return message
    return message | {"content": [{"type": "text", "text": text, "cache_control": _BREAKPOINT}]}
