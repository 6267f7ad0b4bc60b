"""Reads a streamed reply from Anthropic's Messages API."""

import json
from collections import defaultdict
from collections.abc import Iterable

from soloncode.events import Json
from soloncode.models import faults
from soloncode.models.prices import Usage
from soloncode.models.reply import Draft, assistant_message, join, token_count, tool_call

_THINKING = ("thinking", "redacted_thinking")
_STREAMED_FIELDS = ("text", "thinking", "signature", "partial_json")


def read(events: Iterable[Json]) -> Draft:
    blocks: dict[int, Json] = {}
    pieces: dict[tuple[int, str], list[str]] = defaultdict(list)  # by a block's index, and its field
    counts: Json = {}
    stop_reason = None
    for event in events:
        if event.get("error"):
            raise faults.from_event(event["error"])
        match event["type"]:
            case "message":  # a server that does not stream
                return _draft(event["content"], event["stop_reason"], event.get("usage") or {})
            case "message_start":
                counts = dict(event["message"].get("usage") or {})
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                for field in event["delta"].keys() & _STREAMED_FIELDS:
                    pieces[event["index"], field].append(event["delta"][field])
            case "message_delta":
                stop_reason = event["delta"].get("stop_reason") or stop_reason
                counts |= {name: count for name, count in (event.get("usage") or {}).items() if count}
            case "message_stop":
                break
    if not stop_reason:
        raise faults.cut_short()
    for (index, field), parts in pieces.items():
        blocks[index][field] = join([blocks[index].get(field) or "", *parts])
    return _draft([blocks[index] for index in sorted(blocks)], stop_reason, counts)


def _draft(blocks: list[Json], stop_reason: str, counts: Json) -> Draft:
    thinking = [block for block in blocks if block["type"] in _THINKING]
    texts = [block for block in blocks if block["type"] == "text"]
    uses = [block for block in blocks if block["type"] == "tool_use"]
    message = assistant_message([block["text"] for block in texts], [_call(block) for block in uses])
    if thinking:
        message["thinking_blocks"] = thinking
        if blocks != [*thinking, *texts[:1], *uses]:  # an order that the fields above cannot tell
            message["content_blocks"] = _in_order(blocks)
    cached = token_count(counts, "cache_read_input_tokens")
    written = token_count(counts, "cache_creation_input_tokens")
    sent = token_count(counts, "input_tokens") + cached + written
    return Draft(message, stop_reason, Usage(sent, token_count(counts, "output_tokens"), cached, written))


def _call(block: Json) -> Json:
    arguments = block.get("partial_json") or json.dumps(block.get("input") or {})
    return tool_call(block.get("id"), block["name"], [arguments])


def _in_order(blocks: list[Json]) -> list[Json]:
    """The blocks to send back. A call keeps only its place, since the history may mend its arguments."""
    kept = []
    for block in blocks:
        if block["type"] == "tool_use":
            kept.append({"type": "tool_use"})
        elif block["type"] in _THINKING:
            kept.append(block)
        elif block["type"] == "text" and block["text"].strip():
            kept.append({"type": "text", "text": block["text"]})
    return kept
