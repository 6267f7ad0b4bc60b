"""Reads a streamed chat completion, with the habits of the many servers that send one."""

import json
from collections.abc import Iterable

from soloncode.events import Json
from soloncode.models import faults
from soloncode.models.prices import Usage
from soloncode.models.reply import (
    Draft,
    assistant_message,
    calls_finish,
    join,
    token_count,
    tool_call,
    why_no_answer,
)
from soloncode.models.request import omit

_TEXTS = ("content", "commentary", "reasoning_content", "reasoning", "refusal")
_BLOCKS = ("thinking_blocks", "reasoning_details")  # Anthropic's through litellm, and OpenRouter's


def read(chunks: Iterable[Json]) -> Draft:
    reader = _Reader()
    for chunk in chunks:
        reader.add(chunk)
    return reader.draft()


class _Call:
    def __init__(self) -> None:
        self.id = self.name = ""
        self.arguments: list[str] = []
        self.extras: Json = {}  # such as Gemini's signature


class _Reader:
    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {name: [] for name in _TEXTS}
        self._reasoning: Json = {}  # in the forms that go back to the provider as they came
        self._calls: list[_Call] = []
        self._open_calls: dict[int | None, _Call] = {}  # by the provider's index
        self._usage: Json = {}
        self._stop_reason = ""

    def add(self, chunk: Json) -> None:
        if chunk.get("error"):
            raise faults.from_event(chunk["error"])
        self._usage = chunk.get("usage") or self._usage
        for choice in (chunk.get("choices") or ())[:1]:
            self._add_stop_reason(choice)
            delta = choice.get("delta") or choice.get("message") or {}  # some servers do not stream
            if "commentary" in (_aside(chunk).get("phase"), _aside(delta).get("phase")):
                delta = omit(delta, "content") | {"commentary": delta.get("content")}
            self._add_delta(delta)

    def draft(self) -> Draft:
        if not self._stop_reason:
            raise faults.cut_short()
        refusal, stop_reason = self._texts["refusal"], self._stop_reason
        calls = [call.extras | tool_call(call.id, call.name, call.arguments) for call in self._calls]
        message = assistant_message(refusal or self._texts["content"], calls) | self._reasoning
        if self._texts["commentary"] and not message["content"] and not calls_finish(calls):
            message |= {"content": join(self._texts["commentary"]), "phase": "commentary"}
            if not calls and not why_no_answer(stop_reason):
                stop_reason = "commentary"
        for name in ("reasoning_content", "reasoning"):
            if self._texts[name]:
                message[name] = join(self._texts[name])
        for block in message.get("thinking_blocks", ()):
            block.pop("index", None)  # a place in the stream, no part of the block
        return Draft(message, "refusal" if refusal else stop_reason, _usage(self._usage))

    def _add_stop_reason(self, choice: Json) -> None:
        """litellm and OpenRouter say "stop" for much that is none, and keep the provider's word aside."""
        reason = choice.get("finish_reason")
        if reason in ("stop", "tool_calls"):
            reason = (_aside(choice) or choice).get("native_finish_reason") or reason
        self._stop_reason = reason or self._stop_reason

    def _add_delta(self, delta: Json) -> None:
        if isinstance(parts := delta.get("content"), list):  # Mistral and Databricks add reasoning this way
            delta = delta | {"content": "".join(map(_text_of, parts))}
        for name in _TEXTS:
            if delta.get(name):
                self._texts[name].append(delta[name])
        for name in _BLOCKS:
            for piece in delta.get(name) or ():
                _add_to_block(self._reasoning.setdefault(name, []), piece)
        if items := delta.get("reasoning_items"):  # the Responses API's through litellm, whole
            self._reasoning.setdefault("reasoning_items", []).extend(items)
        if signatures := _aside(delta).get("thought_signatures"):
            self._reasoning["provider_specific_fields"] = {"thought_signatures": signatures}  # Gemini's
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)

    def _add_to_call(self, piece: Json) -> None:
        call, function = self._open_calls.get(piece.get("index")), piece.get("function") or {}
        if not call or _begins_another_call(piece, call):
            call = self._open_calls[piece.get("index")] = _Call()
            self._calls.append(call)
        call.id = call.id or piece.get("id") or ""
        call.name = call.name or function.get("name") or ""
        call.extras |= {key: value for key, value in omit(piece, "index", "id", "function").items() if value}
        if arguments := function.get("arguments"):
            call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))


def _aside(part: Json) -> Json:
    """Where litellm puts what chat completions has no field for."""
    return part.get("provider_specific_fields") or {}


def _begins_another_call(piece: Json, call: _Call) -> bool:
    """Some servers give every call the same index, or none."""
    if not call.name or not (piece.get("function") or {}).get("name"):
        return False
    if piece.get("id"):
        return bool(piece["id"] != call.id)
    return piece.get("index") is None


def _text_of(part: Json | str) -> str:
    if isinstance(part, str):
        return part
    return part["text"] if part.get("type", "text") in ("text", "output_text") else ""


def _add_to_block(blocks: list[Json], piece: Json) -> None:
    """A block of reasoning arrives in pieces, and its signature or encrypted data closes it."""
    last = blocks[-1] if blocks else {}
    is_open = last and not last.get("signature") and not last.get("data")
    if not is_open or any(last.get(key) != piece.get(key) for key in ("type", "index")):
        blocks.append(dict(piece))
        return
    for key, value in piece.items():
        if value and key in ("thinking", "text", "summary"):
            last[key] = (last.get(key) or "") + value
        elif value:
            last[key] = value


def _usage(counts: Json) -> Usage:
    details = counts.get("prompt_tokens_details")
    billed = None
    if isinstance(counts.get("cost"), int | float):  # OpenRouter's; with the user's own key, only its fee
        billed = float(counts["cost"])
        if counts.get("is_byok"):
            billed += float((counts.get("cost_details") or {}).get("upstream_inference_cost") or 0)
    return Usage(
        sent=token_count(counts, "prompt_tokens"),
        received=token_count(counts, "completion_tokens"),
        cached=token_count(details, "cached_tokens") or token_count(counts, "prompt_cache_hit_tokens"),
        written=token_count(details, "cache_write_tokens")
        or token_count(counts, "cache_creation_input_tokens"),
        billed=billed,
    )
