"""The embedded model: llama.cpp's server in a child process, reached like any other OpenAI endpoint."""

import json
import os
import sys
from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec

from soloncode.errors import ProviderError, UsageError
from soloncode.events import Json
from soloncode.workspace import process

WINDOW = 8192  # on a CPU, reading even this much takes minutes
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
        raise UsageError("the embedded model is not installed; run: pip install 'soloncode[local]'")
    return Server(name.partition("/")[2], notice)


def adapt(request: Json) -> Json:
    """Hold a small model to what it can do: one well-formed tool call a turn, chosen without chance."""
    request = {"temperature": 0, "max_tokens": 1024} | request
    if request.get("tools"):
        request |= {"tool_choice": "required", "parallel_tool_calls": False}
        if request["model"] == "local":
            # llama.cpp's grammar allows any prose before the call, and SmolLM3 then invents whole sessions.
            # So its reply is begun for it. Other models have other markers.
            request["messages"] = [*request["messages"], {"role": "assistant", "content": "<tool_call>\n"}]
    return request
