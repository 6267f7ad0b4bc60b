"""The three APIs that we speak. For each, one module writes the request and one reads the reply."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from soloncode.events import Json, Reply
from soloncode.models.faults import Fault
from soloncode.models.model import Model
from soloncode.models.reply import Draft, complete
from soloncode.models.request import Request


class Wire(NamedTuple):
    reply_name: str  # for a message about something that is not one
    path: str  # below the base URL
    body: Callable[[Model, Request], Json]
    read: Callable[[Iterable[Json]], Draft]  # given the events of a streamed reply

    def reply(self, events: Iterable[Json], model: Model, request: Request) -> Reply:
        try:
            return complete(self.read(events), model, request)
        except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError):
            raise Fault(f"the reply is not {self.reply_name}", retry=False) from None


def wire_of(model: Model) -> Wire:
    """What we write and read for this model. litellm takes chat completions, whatever it speaks itself."""
    if model.route == "direct" and model.wire == "messages":
        from soloncode.models.wires import messages, messages_reply

        return Wire("a Messages reply", "/v1/messages", messages.body, messages_reply.read)
    if model.route == "direct" and model.wire == "responses":
        from soloncode.models.wires import responses, responses_reply

        return Wire("a Responses reply", "/responses", responses.body, responses_reply.read)
    from soloncode.models.wires import chat, chat_reply

    path = "/v1/chat/completions" if model.is_ollama else "/chat/completions"
    return Wire("a chat completion", path, chat.body, chat_reply.read)
