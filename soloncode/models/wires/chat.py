"""Writes a request for OpenAI's chat completions, which most servers speak, and litellm takes."""

from soloncode.events import Json
from soloncode.models.model import Model
from soloncode.models.request import CACHE_MARK, FINISH, Request, data_url, omit
from soloncode.models.thinking import STAMP

_OUR_KEYS = (STAMP, "image", "inline_thinking", "content_blocks", "output_items")  # no server knows these


def body(model: Model, request: Request) -> Json:
    body: Json = {"model": model.bare_name, "stream": True, "stream_options": {"include_usage": True}}
    body |= model.params
    if request.tools:
        body["tools"] = request.tools
    if request.must_finish:
        body["tool_choice"] = {"type": "function", "function": {"name": FINISH}}
    if request.schema is not None:
        named = {"name": FINISH, "schema": request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    if request.any_json:
        body["response_format"] = {"type": "json_object"}
    body["messages"] = _for_provider(model, _messages(request.messages))
    if model.route == "local":
        from soloncode.models.local import adapt

        return adapt(body | {"model": model.target})
    return body


def _messages(history: list[Json]) -> list[Json]:
    """A tool's result can hold only text, so its image follows the turn's last result, as the user's."""
    messages: list[Json] = []
    images: list[Json] = []
    for message in history:
        if images and message["role"] != "tool":
            messages.append({"role": "user", "content": images})
            images = []
        if image := message.get("image"):
            images.append({"type": "text", "text": f"The image from call {message['tool_call_id'][:64]}:"})
            images.append({"type": "image_url", "image_url": {"url": data_url(image)}})
        if thinking := message.get("inline_thinking"):
            message = message | {"content": thinking + (message["content"] or "")}
        messages.append(message if message.keys().isdisjoint(_OUR_KEYS) else omit(message, *_OUR_KEYS))
    if images:
        messages.append({"role": "user", "content": images})
    return messages


def _for_provider(model: Model, messages: list[Json]) -> list[Json]:
    if model.provider == "deepseek" and "-chat" not in model.target:
        # In thinking mode DeepSeek rejects an assistant message without reasoning, such as another model's.
        return [{"reasoning_content": " "} | m if m["role"] == "assistant" else m for m in messages]
    takes_marks = model.provider == "openrouter" or (model.route == "litellm" and model.provider != "openai")
    if model.is_claude and takes_marks and model.listing.get("supports_prompt_caching", True):
        # Claude caches only up to a mark. The system prompt's outlives the run; the last moves each turn.
        for index in {0, len(messages) - 1}:
            messages[index] = _marked(messages[index], model)
    return messages


def _marked(message: Json, model: Model) -> Json:
    if not (content := message.get("content")):
        return message
    if isinstance(content, str) and model.route == "litellm":
        return message | CACHE_MARK
    *earlier, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*earlier, last | CACHE_MARK]}
