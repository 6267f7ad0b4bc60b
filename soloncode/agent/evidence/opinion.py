"""The questions that we put to the model outside its conversation. Each is answered with a status."""

from typing import TYPE_CHECKING

from soloncode.agent.claim import STATUS, status_in
from soloncode.agent.conversation import Conversation, clip
from soloncode.agent.evidence.record import Evidence
from soloncode.agent.history import arguments
from soloncode.agent.prompt import FAILED_MEANS, fail_rule
from soloncode.agent.schema import parse_json
from soloncode.settings import Settings
from soloncode.text import block

if TYPE_CHECKING:
    from soloncode.agent.evidence.weighing import Doubt, Weighing

_REPLY = {
    "type": "object",
    "properties": {"status": STATUS},
    "required": ["status"],
    "additionalProperties": False,
}
_REPLY_FORM = 'Reply only {"status": "passed"} or {"status": "failed"}.'
_MOST_QUOTED = 24_000  # characters
_WHEN_DOUBTS_MATTER = (
    "Status is passed only if the task can be complete in spite of every doubt: for example, it asks only "
    "why a check fails, it asks for the tests or their config to be changed, or it does not depend on that "
    "check."
)


def status_of_answer(
    conversation: Conversation, settings: Settings, evidence: Evidence, answer: str
) -> str | None:
    """For a model that ended with plain text, and gave no status."""
    share = conversation.room(_MOST_QUOTED) // 3
    return _ask(
        conversation,
        f"An agent was given this task.\n{block('task', clip(conversation.history.task, share))}",
        "These are all the commands that were run.",
        block("commands", clip(evidence.told_commands(), share)),
        f"This is its answer.\n{block('answer', clip(answer, share))}",
        f"{FAILED_MEANS}{fail_rule(settings)}\nOtherwise it is passed. {_REPLY_FORM}",
    )


def second_opinion(
    conversation: Conversation, settings: Settings, weighing: "Weighing", doubts: "list[Doubt]"
) -> str | None:
    """It sees the task and our record. The agent's words are left out, so they cannot talk it round."""
    share = conversation.room(_MOST_QUOTED) // 3
    record = [check.told() for check in weighing.standing.checks] or ["No check ran."]
    record.append(f"Files changed: {', '.join(sorted(weighing.standing.edits)) or 'none'}")
    told = "\n".join(f"- {doubt.text}\n{clip(doubt.output, 1500)}".strip() for doubt in doubts)
    return _ask(
        conversation,
        f"An agent was given this task.\n{block('task', clip(conversation.history.task, share))}",
        "This is the record of the checks that it ran, in order.",
        block("record", clip("\n".join(record), share)),
        f"The record raises these doubts.\n{block('doubts', clip(told, share))}",
        f"{FAILED_MEANS}{fail_rule(settings)}\n{_WHEN_DOUBTS_MATTER} {_REPLY_FORM}",
        by_tool=False,
    )


def _ask(conversation: Conversation, *parts: str, by_tool: bool = True) -> str | None:
    message = conversation.aside("\n".join(parts), _REPLY, by_tool=by_tool).message
    calls = message.get("tool_calls")
    try:
        return status_in(arguments(calls[0]) if calls else parse_json(message.get("content") or ""))
    except ValueError:
        return None
