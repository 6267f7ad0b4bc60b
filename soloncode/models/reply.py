"""Turns what a wire has read into a Reply: the same stops, call ids and bill for every provider."""

import json
from itertools import count
from typing import NamedTuple

from soloncode.events import Json, Reply
from soloncode.models.faults import Fault
from soloncode.models.model import Model
from soloncode.models.prices import Usage
from soloncode.models.request import FINISH, Request

# Providers' own words for a reply that is no answer. Gateways pass them on, so any wire can bring any.
_STOPS = {
    "length": """length model_length max_tokens max_output_tokens model_context_window_exceeded pause_turn
        compaction continuation repetition""",
    "content_filter": """content_filter content_filtered refusal guardrail_intervened sensitive error_toxic
        safety recitation language other blocklist prohibited_content spii escalation
        no_image image_safety image_prohibited_content image_recitation image_other""",
    "malformed": """malformed_function_call malformed_response unexpected_tool_call too_many_tool_calls
        missing_thought_signature malformed_tool_use malformed_model_output schema_enforcement_failed""",
    "commentary": "commentary",
    "aborted": "error abort network_error insufficient_system_resource",
}
_STOP_BY_WORD = {word: stop for stop, words in _STOPS.items() for word in words.split()}
_THINK_TAGS = {"<think>": "</think>", "[THINK]": "[/THINK]"}


class Draft(NamedTuple):
    """A whole reply, as a wire has read it."""

    message: Json  # in the form of chat completions
    stop_reason: str  # in the provider's words
    usage: Usage


def complete(draft: Draft, model: Model, request: Request) -> Reply:
    stop, message = _stop(draft), draft.message
    # A server that reports no tokens gets an estimate, or the budget would never run out.
    usage = draft.usage._replace(
        sent=draft.usage.sent or len(json.dumps(request)) // model.bytes_per_token,
        received=draft.usage.received or len(json.dumps(message)) // model.bytes_per_token,
    )
    thinking, message["content"] = _split_thinking(message["content"], model)
    if thinking:
        message["inline_thinking"] = thinking
    if calls := message.get("tool_calls"):
        message["content"] = message["content"] or None
        _give_unique_ids(calls, request.messages)
        for call in calls:
            if not call["function"]["arguments"] and stop != "length":
                call["function"]["arguments"] = "{}"
    tokens = {"input_tokens": usage.sent, "output_tokens": usage.received, "cached_tokens": usage.cached}
    return Reply(message, model.name, stop, tokens, model.cost(usage))


def assistant_message(texts: list[str], calls: list[Json]) -> Json:
    message: Json = {"role": "assistant", "content": join(texts)}
    return message | {"tool_calls": calls} if calls else message


def tool_call(call_id: object, name: str, arguments: list[str]) -> Json:
    function = {"name": join([name]), "arguments": join(arguments)}
    return {"id": call_id, "type": "function", "function": function}


def calls_finish(calls: list[Json]) -> bool:
    """OpenAI's commentary is shown as progress. Beside such a call, it could be taken for the answer."""
    return any(call["function"]["name"] == FINISH for call in calls)


def token_count(counts: Json | None, name: str) -> int:
    return max(int((counts or {}).get(name) or 0), 0)


def join(pieces: list[str]) -> str:
    """Joins streamed text. An escaped surrogate pair can be split between two pieces."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def why_no_answer(stop_reason: str) -> str | None:
    """A key of `_STOPS`, or None if the model ended the reply itself."""
    # Gemini's chat completions endpoint says "function_call_filter: MALFORMED_FUNCTION_CALL".
    return _STOP_BY_WORD.get(stop_reason.lower().rpartition(" ")[2])


def _stop(draft: Draft) -> str:
    stop = why_no_answer(draft.stop_reason)
    if stop == "aborted":
        raise Fault(f"the provider gave up on the reply ({draft.stop_reason})")
    return stop or ("tool_calls" if "tool_calls" in draft.message else "stop")


def _split_thinking(text: str, model: Model) -> tuple[str, str]:
    """The reasoning that an open model wrote before its answer, where the server left it in, and the rest."""
    answer = text
    may_be_open = not model.is_claude and model.listing.get("litellm_provider") not in ("openai", "gemini")
    for opening, closing in _THINK_TAGS.items():
        before, closed, after = answer.partition(closing)
        if closed and may_be_open and _was_opened_by_template(before, after, opening):
            answer = after.lstrip()
        while answer.lstrip().startswith(opening):
            answer = answer.partition(closing)[2].lstrip()
    return text[: len(text) - len(answer)], answer


def _was_opened_by_template(before: str, after: str, opening: str) -> bool:
    """Whether a lone closing tag ends reasoning. One in a sentence or in quoted code is only mentioned."""
    line = before.rpartition("\n")[2]
    has_own_line = not line and not after.partition("\n")[0].strip()
    ends_a_sentence = line.endswith((".", "!", "?", "。")) and not line.endswith("...")
    is_quoted = any(count % 2 for count in (before.count("```"), line.count("`"), line.count('"')))
    return (has_own_line or ends_a_sentence) and not is_quoted and opening not in before


def _give_unique_ids(calls: list[Json], history: list[Json]) -> None:
    """Some servers give no ids, or the same ones in every reply."""
    taken = {call["id"] for message in history for call in message.get("tool_calls") or ()}
    for call in calls:
        if not isinstance(call["id"], str) or not call["id"] or call["id"] in taken:
            # Nine letters and digits, the only form that Mistral's templates take.
            call["id"] = next(name for number in count(1) if (name := f"call{number:05}") not in taken)
        taken.add(call["id"])
