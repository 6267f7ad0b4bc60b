"""Keeps replies to earlier requests, one file each, named by the hash of all that the provider would see."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress

from soloncode.events import Json, Reply
from soloncode.models.model import Model
from soloncode.models.request import encode
from soloncode.workspace.files import prune, write_atomic

VERSION = 1
MOST_BYTES = 32 << 20


class Cache:
    def __init__(self, folder: str, mask: Callable[[str], str]) -> None:
        self._folder, self._mask = folder, mask
        self._new: dict[str, Reply] = {}

    def reply(self, model: Model, body: Json, ask: Callable[[], Reply]) -> Reply:
        request = {"version": VERSION, "model": model.target, "url": model.base_url, "body": body}
        key = hashlib.sha256(encode(request)).hexdigest()
        if stored := self._read(key, model):
            return stored
        reply = ask()._replace(cache_key=key)
        if reply.stop == "tool_calls" or (reply.stop == "stop" and reply.message["content"].strip()):
            self._new[key] = reply
        return reply

    def keep(self) -> None:
        """Stores the new replies. Nothing is before this, so those that led to an error are not replayed."""
        with suppress(OSError):  # a full disk costs the next run a request, and no more
            for key, reply in self._new.items():
                text = json.dumps({"version": VERSION, "message": reply.message, "stop": reply.stop})
                if self._mask(text) == text:
                    write_atomic(os.path.join(self._folder, key), text.encode(), 0o600)
            if self._new:
                prune(self._folder, MOST_BYTES)

    def _read(self, key: str, model: Model) -> Reply | None:
        path = os.path.join(self._folder, key)
        try:
            with open(path, "rb") as file:
                stored = json.load(file)
            with suppress(OSError):
                os.utime(path)
            usage = {"input_tokens": 0, "output_tokens": 0, "cached_tokens": 0}
            return Reply(dict(stored["message"]), model.name, stored["stop"], usage, 0.0, key)
        except (OSError, ValueError, LookupError, TypeError):
            return None
