"""Holds a small model to what it can do: one well-formed tool call a turn, chosen without chance."""

from itertools import takewhile

from soloncode.events import Json

_CALL = "<tool_call>"
_MOST_CALLS = 6


def adapt(request: Json) -> Json:
    """A chat completions body, as the embedded model should get it."""
    request = {"temperature": 0, "max_tokens": 1024} | request
    if not request.get("tools"):
        return request
    request |= {"tool_choice": "required", "parallel_tool_calls": False}
    if request["model"] != "local":  # the rest is written in SmolLM3's markup, and for its weaknesses
        return request
    # llama.cpp's grammar lets prose come before the call and more calls after it, and the model fills both
    # with invented sessions. So its reply is begun for it, and stopped where a second call would begin.
    start = _CALL + '\n{"name": "'
    if _is_stuck(request):
        start += "finish"
    return request | {
        "messages": [*request["messages"], {"role": "assistant", "content": start}],
        "stop": [_CALL],
        "tools": [_essential(tool) for tool in request["tools"]],
    }


def _essential(tool: Json) -> Json:
    """Without optional parameters, which the model fills with guesses such as `limit: 1`."""
    schema = tool["function"]["parameters"]
    needed = {name: schema.get("properties", {}).get(name, {}) for name in schema.get("required", ())}
    return tool | {"function": tool["function"] | {"parameters": schema | {"properties": needed}}}


def _is_stuck(request: Json) -> bool:
    """Whether it goes in circles, which at temperature 0 is for ever, or has wandered for too long."""
    since_told = list(takewhile(lambda message: message["role"] != "user", reversed(request["messages"])))
    calls = [call["function"] for message in since_told for call in message.get("tool_calls") or ()]
    results = [message["content"] for message in since_told if message["role"] == "tool"]
    steps = list(zip(calls, results, strict=False))  # the latest first
    circles = len(steps) > 1 and (calls[0] == calls[1] or steps[0] in steps[1:])
    can_finish = any(tool["function"]["name"] == "finish" for tool in request["tools"])
    return can_finish and (circles or len(calls) >= _MOST_CALLS)
