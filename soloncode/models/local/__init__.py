"""The embedded model: llama.cpp's server in a child process, reached like any other OpenAI endpoint."""

import json
import os
import sys
from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from itertools import takewhile

from soloncode.errors import ProviderError, UsageError
from soloncode.events import Json
from soloncode.workspace import process

WINDOW = 8192  # on a CPU, reading even this much takes minutes
_CALL = "<tool_call>"
_MOST_CALLS = 6
_EXTRA = ("filelock", "gguf", "huggingface_hub", "ml_dtypes", "safetensors", "xllamacpp")


class Server:
    """Loads in the background from the moment it is made. `server.py` is the other end of the pipes."""

    def __init__(self, source: str, notice: Callable[[str], None]) -> None:
        self.key = os.urandom(24).hex()
        self._notice = notice
        self._child = process.start(
            [sys.executable, "-P", "-m", "soloncode.models.local.server", source],
            stdin=process.PIPE,
            stdout=process.PIPE,
            stderr=process.DEVNULL,
        )
        assert self._child.stdin
        os.write(self._child.stdin.fileno(), f"{self.key}\n".encode())  # anyone can read a command line

    @cached_property
    def base_url(self) -> str:
        for line in self._child.stdout or ():
            kind, text = json.loads(line)
            if kind == "ready":
                return f"{text}/v1"
            if kind == "error":
                raise UsageError(text)
            self._notice(text)
        raise ProviderError(
            f"the embedded model ended while loading (code {self._child.wait()}); "
            "check that there is memory for it, or choose another with --model"
        )

    def close(self) -> None:
        with self._child:  # closes the pipes and waits
            self._child.kill()


def serve(name: str, notice: Callable[[str], None]) -> Server:
    """Start `local`, `local/PATH.gguf` or `local/OWNER/REPO/FILE.gguf`."""
    if not all(map(find_spec, _EXTRA)):
        raise UsageError(
            "the embedded model is not installed; in soloncode's clone, run: pip install '.[local]'"
        )
    return Server(name.partition("/")[2], notice)


def adapt(request: Json) -> Json:
    """Hold a small model to what it can do: one well-formed tool call a turn, chosen without chance."""
    request = {"temperature": 0, "max_tokens": 1024} | request
    if not request.get("tools"):
        return request
    request |= {"tool_choice": "required", "parallel_tool_calls": False}
    if request["model"] != "local":  # the rest is written in SmolLM3's markup, and for its weaknesses
        return request
    # llama.cpp's grammar lets prose come before the call and more calls after it, and the model fills both
    # with invented sessions. So its reply is begun for it, and stopped where a second call would begin.
    start = _CALL + '\n{"name": "' + ("finish" if _is_stuck(request) else "")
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
