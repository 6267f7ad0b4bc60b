"""The conversation, folded from events. A live run and a resumed one build it in the same way."""

import json
from collections.abc import Iterable

from soloncode.agent.schema import loads
from soloncode.events import Compacted, Event, Json, Prompt, Reply, ToolCall, ToolResult
from soloncode.models.request import portable
from soloncode.text import block

_BEGUN = "Interrupted: this call began, and its result is unknown. Check its effects before you repeat it."
_NOT_RUN = "This call was not run."
_DROPPED = "[old output, dropped to save room]"
_SMALL = 200  # characters; dropping less gains nothing


def arguments(call: Json, strict: bool = False) -> Json | None:
    """A call's arguments, or None when they are not a JSON object. `strict` refuses raw line ends."""
    try:
        parsed = loads(call["function"]["arguments"] or "{}", strict)
    except ValueError:
        return None
    return parsed if isinstance(parsed, dict) else None


def _sendable(call: Json) -> Json:
    """Some servers reject a whole request over one broken call in its history."""
    function = call["function"]
    text = function["arguments"] if arguments(call, strict=True) else json.dumps(arguments(call) or {})
    return {**call, "function": {**function, "name": function["name"] or "unnamed", "arguments": text}}


class History:
    def __init__(self, earlier: Iterable[Event] = ()) -> None:
        self.task = ""
        self._entries: list[tuple[Json, str | None]] = []  # each message, and the model that wrote it
        self._open: dict[str, str] = {}  # calls with no result yet, and what to say if none comes
        for event in earlier:
            self.add(event)

    def add(self, event: Event) -> None:
        if isinstance(event, Prompt):
            self._close_calls()
            self._entries.append(({"role": "user", "content": event.text}, None))
            if event.task:
                self.task = event.text
        elif isinstance(event, Reply) and not event.aside:
            self._add_reply(event)
        elif isinstance(event, ToolCall) and event.id in self._open:
            self._open[event.id] = _BEGUN
        elif isinstance(event, ToolResult) and event.id in self._open:
            del self._open[event.id]
            self._add_result(event.id, event.output, event.image)
        elif isinstance(event, Compacted):
            self._compact(event.summary)

    def messages(self, model: str) -> list[Json]:
        """The messages for this model, without what only another model would accept."""
        return [
            message if author in (None, model) else portable([message])[0]
            for message, author in self._entries
        ]

    def _add_reply(self, reply: Reply) -> None:
        self._close_calls()
        message = {key: value for key, value in reply.message.items() if key != "tool_calls"}
        if calls := reply.message.get("tool_calls"):
            message["tool_calls"] = [_sendable(call) for call in calls]
            for call in calls:
                self._open[call["id"]] = "Noted." if call["function"]["name"] == "finish" else _NOT_RUN
        if calls or (message.get("content") or "").strip():  # providers reject an empty message
            self._entries.append((message, reply.model))

    def _add_result(self, call_id: str, text: str, image: Json | None = None) -> None:
        message: Json = {"role": "tool", "tool_call_id": call_id, "content": text or "(empty)"}
        if image:
            message["image"] = image
        self._entries.append((message, None))

    def _close_calls(self) -> None:
        for call_id, text in self._open.items():
            self._add_result(call_id, text)
        self._open = {}

    def old_outputs(self) -> list[Json]:
        """The sizeable tool results that the model has already answered."""
        last = max((index for index, (_, author) in enumerate(self._entries) if author), default=0)
        results = (message for message, _ in self._entries[:last] if message["role"] == "tool")
        return [message for message in results if len(message["content"]) > _SMALL or "image" in message]

    def _compact(self, summary: str | None) -> None:
        for message in self.old_outputs():
            message["content"] = _DROPPED
            message.pop("image", None)
        if summary is not None:
            text = f"{self.task}\n\nYour notes on the work so far:\n{block('notes', summary)}"
            self._entries = [({"role": "user", "content": text}, None)]
