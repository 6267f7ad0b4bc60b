"""Writes a request for OpenAI's Responses API. Nothing is stored there: each request holds the history."""

from soloncode.events import Json
from soloncode.models.model import Model
from soloncode.models.request import FINISH, Request, data_url


def body(model: Model, request: Request) -> Json:
    body: Json = {"model": model.bare_name, "stream": True, "store": False}
    if model.listing.get("supports_reasoning"):  # a model that does not reason refuses this
        body["include"] = ["reasoning.encrypted_content"]
    body |= _renamed(model.params)
    # Unless told otherwise, this API makes a schema strict, and so every optional parameter required.
    if request.tools:
        body["tools"] = [{"type": "function", **tool["function"], "strict": False} for tool in request.tools]
    if request.must_finish:
        body["tool_choice"] = {"type": "function", "name": FINISH}
    if request.schema is not None:
        output_format = {"type": "json_schema", "name": FINISH, "schema": request.schema, "strict": False}
        body["text"] = body.get("text", {}) | {"format": output_format}
    if system := [message["content"] for message in request.messages if message["role"] == "system"]:
        body["instructions"] = "\n\n".join(system)
    return body | {"input": [item for message in request.messages for item in _items(message)]}


def _renamed(params: Json) -> Json:
    """An alias's parameters, which may have the names that chat completions gives them."""
    params = dict(params)
    for name in ("max_tokens", "max_completion_tokens"):
        if name in params:
            params["max_output_tokens"] = params.pop(name)
    if effort := params.pop("reasoning_effort", None):
        settings = effort if isinstance(effort, dict) else {"effort": effort}
        params["reasoning"] = params.get("reasoning", {}) | settings
    if verbosity := params.pop("verbosity", None):
        params["text"] = params.get("text", {}) | {"verbosity": verbosity}
    return params


def _items(message: Json) -> list[Json]:
    match message["role"]:
        case "user":
            return [{"type": "message", "role": "user", "content": [_text(message["content"])]}]
        case "assistant":
            return _assistant_items(message)
        case "tool":
            return [_tool_output(message)]
    return []


def _assistant_items(message: Json) -> list[Json]:
    """The model's own output in the order in which it came, or another model's text and calls."""
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls") or ()
    ]
    if "output_items" in message:
        return [calls.pop(0) if item["type"] == "function_call" else item for item in message["output_items"]]
    if text := message.get("content"):
        return [{"type": "message", "role": "assistant", "content": text}, *calls]
    return calls


def _tool_output(message: Json) -> Json:
    output = message["content"]
    if image := message.get("image"):
        output = [_text(output), {"type": "input_image", "image_url": data_url(image)}]
    return {"type": "function_call_output", "call_id": message["tool_call_id"], "output": output}


def _text(text: str) -> Json:
    return {"type": "input_text", "text": text}
