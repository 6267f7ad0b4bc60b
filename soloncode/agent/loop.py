"""The agent: ask, act, and repeat until a claim stands."""

import json
import re
from collections import Counter

from soloncode.agent.conversation import Conversation
from soloncode.agent.history import arguments
from soloncode.agent.tool import declare
from soloncode.agent.verdict import STATUS, Claim, Judge, status_in
from soloncode.agent.workbench import Workbench
from soloncode.errors import ProviderError
from soloncode.events import Events, Json, Outcome, Prompt, Reply, ToolResult
from soloncode.text import one_line

# The answer comes first, so that the model has written its findings when it chooses the status.
FINISH = declare(
    "finish",
    "End the task.",
    {
        "type": "object",
        "properties": {"answer": {"type": "string"}, "status": STATUS},
        "required": ["answer", "status"],
    },
)
_PATIENCE = 3  # unusable replies in a row, or repeats of one failing call
# What is left when a server cannot parse a model's call. As an answer, it would pass for work done.
_CALL_AS_TEXT = (
    r"\A(?:<tool_call>|<function=|\[TOOL_CALLS])|</(?:tool_call|function)>\Z"
    r'|\A(?:```\w*\s*)?\[?\s*\{\s*"name":\s*"(?:bash|read|edit|write|search|finish|mcp__[^"]*)",\s*"(?:arg|par)'
)


class Agent:
    def __init__(self, conversation: Conversation, bench: Workbench, judge: Judge, events: Events) -> None:
        self._conversation, self._bench, self._judge, self._events = conversation, bench, judge, events
        self._unusable = 0
        self._failures: Counter[str] = Counter()

    def work(self) -> Outcome:
        while True:
            reply = self._conversation.next_reply()
            if not (self._is_usable(reply) and (claim := self._act(reply.message))):
                continue
            verdict = self._judge.review(claim)
            if isinstance(verdict, Outcome):
                return verdict
            self._events.emit(Prompt(verdict))

    def _is_usable(self, reply: Reply) -> bool:
        calls, text = reply.message.get("tool_calls"), (reply.message.get("content") or "").strip()
        if reply.stop == "content_filter":
            raise ProviderError("the provider's content filter stopped the reply")
        if reply.stop == "length":
            fault, advice = "cut off", "Nothing in it was run. Work in smaller steps, or say less."
        elif not calls and not text:
            fault, advice = "empty", "Call a tool, or finish."
        elif not calls and re.search(_CALL_AS_TEXT, text):
            fault, advice = "a tool call written as text", "It was not run. Make it a real call."
        else:
            self._unusable = 0
            return True
        self._unusable += 1
        if self._unusable >= _PATIENCE:
            raise ProviderError(
                f"the model's reply was {fault} {_PATIENCE} times in a row; try another model"
            )
        self._events.emit(Prompt(f"Your reply was {fault}. {advice}"))
        return False

    def _act(self, message: Json) -> Claim | None:
        calls, text = message.get("tool_calls") or [], message.get("content") or ""
        if not calls:
            return Claim(text)
        for call in calls:
            name, given = call["function"]["name"], arguments(call)
            if name != "finish":
                failed = self._bench.call(call["id"], name, given).is_error
            elif len(calls) > 1:
                self._refuse(call, "Ignored: call finish alone, after you have read the other results.")
                failed = True
            elif claim := _claim(given or {}, text):
                return claim
            else:
                self._refuse(
                    call, 'finish needs valid JSON with an answer, and a status of "passed" or "failed".'
                )
                failed = True
            self._count(json.dumps([name, given], sort_keys=True), failed)
        return None

    def _refuse(self, call: Json, why: str) -> None:
        self._events.emit(ToolResult(call["id"], "finish", why, is_error=True))

    def _count(self, call: str, failed: bool) -> None:
        """A call that works may have changed things, so it gives the failing ones a new chance."""
        if not failed:
            self._failures.clear()
            return
        self._failures[call] += 1
        if self._failures[call] > _PATIENCE:
            raise ProviderError(f"the model keeps repeating a failing call: {one_line(call, 120)}")


def _claim(given: Json, text: str) -> Claim | None:
    status, answer = status_in(given), given.get("answer")
    if answer is None or answer == "":
        answer = text if text.strip() else answer
    if not status or answer is None:
        return None
    return Claim(answer if isinstance(answer, str) else json.dumps(answer), status)
