"""Sends a model's signed reasoning back only where the provider will accept it.

Claude binds each thinking block to everything before it: the tools, the system prompt and the messages. Once
any of that changes, as after a compaction or under another command, it refuses the request. So a reply is
stamped with a checksum of what it followed, and its thinking is left out wherever that no longer matches.
"""

import json
from itertools import takewhile
from typing import NamedTuple
from zlib import crc32

from soloncode.events import Json
from soloncode.models.model import Model
from soloncode.models.request import Request, omit

STAMP = "thinking_prefix"
# Where a message holds signed reasoning: Anthropic's, OpenRouter's, and the Responses API's two forms.
_SIGNED = ("thinking_blocks", "reasoning_details", "reasoning_items", "output_items")
_COPIES = ("content_blocks", "reasoning_content", "reasoning")  # the same reasoning in other forms


class _Step(NamedTuple):
    given: Json  # a copy of a message, since the history changes its own when it drops old output
    sent: Json
    prefix: int  # the checksum of all that is sent up to here


class Thinking:
    """The reasoning in one conversation."""

    def __init__(self) -> None:
        self._refused: set[int] = set()
        self._steps: list[_Step] = []  # the last request: its tools, then each message

    def usable(self, model: Model, request: Request) -> Request:
        """The request without the reasoning that would be refused."""
        if not model.is_claude and not self._refused:
            return request
        parts = [{"tools": request.tools}, *request.messages]
        # Most of a request is the last one again, and is not summed a second time.
        unchanged = takewhile(lambda pair: pair[0].given == pair[1], zip(self._steps, parts, strict=False))
        self._steps = [step for step, _ in unchanged]
        for part in parts[len(self._steps) :]:
            prefix = self._steps[-1].prefix if self._steps else 0
            sent = part if self._is_accepted(model, part, prefix) else omit(part, STAMP, *_SIGNED, *_COPIES)
            self._steps.append(_Step(dict(part), dict(sent), _checksum(sent, prefix)))
        return request._replace(messages=[step.sent for step in self._steps[1:]])

    def stamp(self, model: Model, message: Json) -> None:
        """Marks the reply to the last request. Thinking in which a secret is later masked won't match."""
        if model.is_claude and (signed := _signed(message)):
            message[STAMP] = _checksum(signed, self._steps[-1].prefix)

    def refuse(self, messages: list[Json]) -> bool:
        """Gives up the reasoning in these messages, as the provider demands. False if there was none."""
        before = len(self._refused)
        self._refused.update(_checksum(signed) for message in messages if (signed := _signed(message)))
        self._steps = []
        return len(self._refused) > before

    def _is_accepted(self, model: Model, message: Json, prefix: int) -> bool:
        if not (signed := _signed(message)):
            return True
        is_stale = model.is_claude and message.get(STAMP) != _checksum(signed, prefix)
        return not is_stale and _checksum(signed) not in self._refused


def _signed(message: Json) -> list[object]:
    return [message[key] for key in _SIGNED if key in message]


def _checksum(value: object, start: int = 0) -> int:
    return crc32(json.dumps(value).encode(), start)
