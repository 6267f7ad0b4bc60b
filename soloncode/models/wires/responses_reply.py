"""Reads a streamed reply from OpenAI's Responses API. Each item also comes whole, so deltas are skipped."""

from collections.abc import Iterable

from soloncode.events import Json
from soloncode.models import faults
from soloncode.models.prices import Usage
from soloncode.models.reply import Draft, assistant_message, calls_finish, token_count, tool_call
from soloncode.models.request import omit


def read(events: Iterable[Json]) -> Draft:
    finished: list[Json] = []
    for event in events:
        if event.get("object") == "response":  # a server that does not stream
            return _draft(event, [])
        if event.get("error"):
            raise faults.from_event(event["error"])
        match event["type"]:
            case "error":
                raise faults.from_event(event)
            case "response.output_item.done":
                finished.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                status = event["type"].removeprefix("response.")
                return _draft({"status": status} | event["response"], finished)
    raise faults.cut_short()


def _draft(response: Json, finished: list[Json]) -> Draft:
    if response.get("error") or response["status"] not in ("completed", "incomplete"):
        raise faults.from_event(response.get("error") or f"the response is {response['status']}")
    items = response.get("output") or finished  # some proxies do not repeat them at the end
    calls = [
        tool_call(item.get("call_id"), item["name"], [item.get("arguments") or ""])
        for item in items
        if item["type"] == "function_call"
    ]
    said = [item for item in items if item["type"] == "message"]
    answers = [item for item in said if item.get("phase") != "commentary"]
    is_final = answers or calls_finish(calls)
    message = assistant_message(["\n\n".join(map(_text, answers if is_final else said))], calls)
    message["output_items"] = _to_send_back(items)
    if response["status"] == "incomplete":
        was_filtered = (response.get("incomplete_details") or {}).get("reason") == "content_filter"
        stop_reason = "content_filter" if was_filtered else "length"
    elif any(part["type"] == "refusal" for item in said for part in item["content"]):
        stop_reason = "refusal"
    elif said and not answers and not calls:
        stop_reason = "commentary"
    else:
        stop_reason = "stop"
    return Draft(message, stop_reason, _usage(response.get("usage") or {}))


def _text(item: Json) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])


def _to_send_back(items: list[Json]) -> list[Json]:
    """The items as input. A call keeps only its place, since the history may mend its arguments."""
    kept: list[Json] = []
    for item in items:
        if item["type"] == "function_call":
            kept.append({"type": "function_call"})
        elif item["type"] == "message":
            phase = {"phase": item["phase"]} if item.get("phase") else {}
            kept.append({"type": "message", "role": "assistant", "content": _text(item), **phase})
        # By its id alone the server could not find reasoning, since nothing is stored there.
        elif item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):
            kept.append({key: value for key, value in omit(item, "status").items() if value is not None})
    while kept and kept[-1]["type"] == "reasoning":  # it is refused without the item that it led to
        kept.pop()
    return kept


def _usage(counts: Json) -> Usage:
    details = counts.get("input_tokens_details")
    return Usage(
        sent=token_count(counts, "input_tokens"),
        received=token_count(counts, "output_tokens"),
        cached=token_count(details, "cached_tokens"),
        written=token_count(details, "cache_write_tokens"),
    )
