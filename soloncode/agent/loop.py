"""The agent: ask, act, and repeat until a claim stands."""

import json
import re
from collections import Counter

from soloncode.agent.claim import Claim, Judge, read_claim
from soloncode.agent.conversation import Conversation
from soloncode.agent.history import arguments
from soloncode.agent.workbench import Call, Workbench
from soloncode.errors import ProviderError
from soloncode.events import Events, Json, Prompt, Reply, ToolResult
from soloncode.result import Outcome
from soloncode.text import one_line

_PATIENCE = 3  # unusable replies in a row, or repeats of one failing call
# What is left when a server cannot parse a model's call. As an answer, it would pass for work done.
_CALL_AS_TEXT = (
    r"\A(?:<tool_call>|<function=|\[TOOL_CALLS])|</(?:tool_call|function)>\Z"
    r'|\A(?:```\w*\s*)?\[?\s*\{\s*"name":\s*'
    r'"(?:bash|read|edit|write|search|task|fetch|finish|mcp__[^"]*)",\s*"(?:arg|par)'
)
_NO_ANSWERS = {  # by the reason that a reply stopped: what it was, and what to do about it
    "length": ("cut off", "Nothing in it was run. Work in smaller steps, or say less."),
    "malformed": ("a malformed tool call", "Nothing in it was run. Make it again, with valid arguments."),
    "commentary": ("only commentary", "Carry on: call a tool, or finish."),
}
_FINISH_ALONE = "Ignored: call finish alone, after you have read the other results."
_FINISH_FORM = 'finish needs valid JSON with an answer, and a status of "passed" or "failed".'


class Agent:
    def __init__(
        self, conversation: Conversation, workbench: Workbench, judge: Judge, events: Events
    ) -> None:
        self._conversation = conversation
        self._workbench = workbench
        self._judge = judge
        self._events = events
        self._unusable_replies = 0
        self._failed_calls: Counter[str] = Counter()

    def work(self) -> Outcome:
        while True:
            reply = self._conversation.next_reply()
            if self._is_usable(reply) and (claim := self._act(reply.message)):
                verdict = self._judge.review(claim)
                if isinstance(verdict, Outcome):
                    return verdict
                self._events.emit(Prompt(verdict.text))

    def _is_usable(self, reply: Reply) -> bool:
        calls, text = reply.message.get("tool_calls"), (reply.message.get("content") or "").strip()
        if reply.stop == "content_filter":
            raise ProviderError("the provider's content filter stopped the reply")
        if reply.stop in _NO_ANSWERS:
            fault, advice = _NO_ANSWERS[reply.stop]
        elif not calls and not text:
            fault, advice = "empty", "Call a tool, or finish."
        elif not calls and re.search(_CALL_AS_TEXT, text):
            fault, advice = "a tool call written as text", "It was not run. Make it a real call."
        else:
            self._unusable_replies = 0
            return True
        self._unusable_replies += 1
        if self._unusable_replies >= _PATIENCE:
            raise ProviderError(
                f"the model's reply was {fault} {_PATIENCE} times in a row; try another model"
            )
        self._events.emit(Prompt(f"Your reply was {fault}. {advice}"))
        return False

    def _act(self, message: Json) -> Claim | None:
        text = message.get("content") or ""
        calls = [
            Call(call["id"], call["function"]["name"], arguments(call))
            for call in message.get("tool_calls") or ()
        ]
        if not calls:
            return Claim(text)
        for call in calls:
            if call.name == "finish":
                if len(calls) == 1 and (claim := read_claim(call.arguments or {}, text)):
                    return claim
                refusal = _FINISH_FORM if len(calls) == 1 else _FINISH_ALONE
                self._events.emit(ToolResult(call.id, "finish", refusal, is_error=True))
                self._note_failure(call)
        for call, output in self._workbench.carry_out([call for call in calls if call.name != "finish"]):
            if output.is_error:
                self._note_failure(call)
            else:  # it may have changed things, which gives the failing calls a new chance
                self._failed_calls.clear()
        return None

    def _note_failure(self, call: Call) -> None:
        written = json.dumps([call.name, call.arguments], sort_keys=True)
        self._failed_calls[written] += 1
        if self._failed_calls[written] > _PATIENCE:
            raise ProviderError(f"the model keeps repeating a failing call: {one_line(written, 120)}")
