"""Sends a model's signed reasoning back only where the provider will accept it.

Claude binds each thinking block to everything before it: the tools, the system prompt and the messages. Once
any of that changes, as after a compaction or under another command, it refuses the request. So a reply is
stamped with a checksum of what it followed, and its thinking is left out wherever that no longer matches.
"""

import json
from binascii import crc32

from soloncode.events import Json
from soloncode.models.model import Model
from soloncode.models.request import Request, omit

STAMP = "thinking_prefix"
# Where a message holds signed reasoning: Anthropic's, OpenRouter's, and the Responses API's two forms.
_SIGNED = ("thinking_blocks", "reasoning_details", "reasoning_items", "output_items")
_COPIES = ("content_blocks", "reasoning_content", "reasoning")  # the same reasoning in other forms


class Thinking:
    """The reasoning in one conversation."""

    def __init__(self) -> None:
        self._refused: set[int] = set()
        self._prefix = 0  # the checksum of the request that `usable` gave last

    def usable(self, model: Model, request: Request) -> Request:
        """The request without the reasoning that would be refused."""
        if not model.is_claude and not self._refused:
            return request
        prefix, messages = _checksum(request.tools), []
        for message in request.messages:
            if signed := _signed(message):
                is_stale = model.is_claude and message.get(STAMP) != _checksum(signed, prefix)
                if is_stale or (self._refused and _checksum(signed) in self._refused):
                    message = omit(message, STAMP, *_SIGNED, *_COPIES)
            messages.append(message)
            prefix = _checksum(message, prefix)
        self._prefix = prefix
        return request._replace(messages=messages)

    def stamp(self, model: Model, message: Json) -> None:
        """Marks the reply to the last request. Thinking in which a secret is later masked won't match."""
        if model.is_claude and (signed := _signed(message)):
            message[STAMP] = _checksum(signed, self._prefix)

    def refuse(self, messages: list[Json]) -> bool:
        """Gives up the reasoning in these messages, as the provider demands. False if there was none."""
        before = len(self._refused)
        self._refused.update(_checksum(signed) for message in messages if (signed := _signed(message)))
        return len(self._refused) > before


def _signed(message: Json) -> list[object]:
    return [message[key] for key in _SIGNED if key in message]


def _checksum(value: object, start: int = 0) -> int:
    return crc32(json.dumps(value).encode(), start)
