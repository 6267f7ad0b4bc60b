"""How an agent ends: it makes a claim with `finish`, and a judge accepts it or objects."""

import json
from typing import NamedTuple, Protocol

from soloncode.agent.tools.tool import declare
from soloncode.events import Json
from soloncode.result import Outcome

STATUS: Json = {"type": "string", "enum": ["passed", "failed"]}


class Claim(NamedTuple):
    answer: str
    status: str | None = None  # None when the model ended with plain text
    arguments: Json = {}  # all that `finish` was given


class Objection(NamedTuple):
    text: str  # goes back to the model, which carries on


class Judge(Protocol):
    def review(self, claim: Claim) -> Outcome | Objection: ...


def declare_finish(more: Json) -> Json:
    """The status comes last, so that the model has written its findings when it chooses one."""
    properties = {"answer": {"type": "string"}, **more, "status": STATUS}
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return declare("finish", "End the task.", parameters)


def status_in(data: object) -> str | None:
    if not isinstance(data, dict):
        return None
    status = str(data.get("status")).strip().lower()
    return status if status in STATUS["enum"] else None


def read_claim(arguments: Json, text: str) -> Claim | None:
    """The claim in a call of `finish`. The reply's text serves as the answer if the call has none."""
    status, answer = status_in(arguments), arguments.get("answer")
    if answer in (None, "") and text.strip():
        answer = text
    if not status or answer is None:
        return None
    if not isinstance(answer, str):
        answer = json.dumps(answer)
    return Claim(answer, status, arguments)
