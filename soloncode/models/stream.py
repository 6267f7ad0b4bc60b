"""The one stream assembler: chunks in OpenAI's form become a Reply."""

import json
from collections.abc import Iterable
from itertools import count

from soloncode.events import Json, Reply
from soloncode.models import facts, faults
from soloncode.models.faults import Fault
from soloncode.models.model import Model

# Gateways pass on their providers' own words for these.
_ENDED_EARLY = dict.fromkeys(
    ("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"), "length"
) | dict.fromkeys(("content_filter", "safety", "recitation", "refusal"), "content_filter")
_TEXTS = ("content", "reasoning_content", "reasoning", "refusal")
_BLOCKS = ("thinking_blocks", "reasoning_details")  # Anthropic's through litellm, and OpenRouter's
_ABORTS = ("error", "abort", "insufficient_system_resource")  # OpenRouter's, vLLM's and DeepSeek's


def assemble(chunks: Iterable[Json], model: Model, request: Json) -> Reply:
    draft = _Draft()
    try:
        for chunk in chunks:
            draft.add(chunk)
        if not draft.finish:
            raise Fault("the reply was cut short")
        if draft.finish in _ABORTS:
            raise Fault(f"the provider gave up on the reply ({draft.finish})")
        message = draft.message({c["id"] for m in request["messages"] for c in m.get("tool_calls") or ()})
        return Reply(message, model.name, draft.stop(), *_bill(draft.usage, model, request, message))
    except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError):
        raise Fault("the reply is not a chat completion", retry=False) from None


class _Draft:
    def __init__(self) -> None:
        self.texts: dict[str, list[str]] = {}
        self.lists: dict[str, list[Json]] = {}
        self.calls: list[Json] = []
        self.latest: dict[int | None, Json] = {}  # by the provider's index
        self.native: Json = {}
        self.usage: Json = {}
        self.finish: str | None = None

    def add(self, chunk: Json) -> None:
        if chunk.get("error"):
            raise faults.from_event(chunk["error"])
        self.usage = chunk.get("usage") or self.usage
        for choice in (chunk.get("choices") or ())[:1]:
            self.finish = choice.get("finish_reason") or self.finish
            delta = choice.get("delta") or choice.get("message") or {}  # some servers do not stream
            for name in _TEXTS:
                if delta.get(name):
                    self.texts.setdefault(name, []).append(delta[name])
            for name in _BLOCKS:
                for piece in delta.get(name) or ():
                    _extend(self.lists.setdefault(name, []), piece)
            if items := delta.get("reasoning_items"):  # the Responses API's, whole
                self.lists.setdefault("reasoning_items", []).extend(items)
            if signatures := (delta.get("provider_specific_fields") or {}).get("thought_signatures"):
                self.native = {"provider_specific_fields": {"thought_signatures": signatures}}  # Gemini's
            for piece in delta.get("tool_calls") or ():
                self._add_call(dict(piece))

    def _add_call(self, piece: Json) -> None:
        """Some servers give every call the same index, or none, so a new id also starts a new call."""
        index, given, function = piece.pop("index", None), piece.pop("id", ""), piece.pop("function", 0) or {}
        call, name = self.latest.get(index), function.get("name")
        if not call or (name and call["name"] and (given != call["id"] if given else index is None)):
            call = self.latest[index] = {"id": "", "name": "", "arguments": [], "more": {}}
            self.calls.append(call)
        call["id"], call["name"] = call["id"] or given, call["name"] or name or ""
        call["more"] |= {key: value for key, value in piece.items() if value}  # Gemini's signatures
        if arguments := function.get("arguments"):
            call["arguments"].append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def stop(self) -> str:
        if known := _ENDED_EARLY.get(str(self.finish).lower()):
            return known
        return "content_filter" if "refusal" in self.texts else "tool_calls" if self.calls else "stop"

    def message(self, taken: set[str]) -> Json:
        message: Json = {"role": "assistant", "content": None if self.calls else ""}
        message |= {name: _join(parts) for name, parts in self.texts.items()} | self.lists | self.native
        if "refusal" in message:
            message["content"] = message.pop("refusal")
        for block in message.get("thinking_blocks", ()):
            block.pop("index", None)  # a place in the stream, no part of the block
        for call in self.calls:
            name = call["id"]
            if not isinstance(name, str) or not name or name in taken:
                # Nine letters and digits, the only form that Mistral's templates take.
                name = next(name for number in count(1) if (name := f"call{number:05}") not in taken)
            taken.add(name)
            arguments = _join(call["arguments"]) or ("" if self.finish == "length" else "{}")
            function = {"name": _join([call["name"]]), "arguments": arguments}
            whole = call["more"] | {"id": name, "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(whole)
        return message


def _extend(blocks: list[Json], piece: Json) -> None:
    """A block of reasoning arrives in pieces, and its signature or encrypted data closes it."""
    last = blocks[-1] if blocks else {"data": True}
    if (
        last.get("signature")
        or last.get("data")
        or any(last.get(k) != piece.get(k) for k in ("type", "index"))
    ):
        blocks.append(dict(piece))
        return
    for key, value in piece.items():
        if value:
            last[key] = (last.get(key) or "") + value if key in ("thinking", "text", "summary") else value


def _join(parts: list[str]) -> str:
    """An escaped surrogate pair can be split between two chunks."""
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _bill(usage: Json, model: Model, request: Json, message: Json) -> tuple[dict[str, int], float | None]:
    def tokens(reported: int | None, text: Json) -> int:
        """A server that reports nothing gets an estimate, or the budget would never run out."""
        return max(int(reported or 0), 0) or len(json.dumps(text)) // model.bytes_per_token

    sent, received = (
        tokens(usage.get("prompt_tokens"), request),
        tokens(usage.get("completion_tokens"), message),
    )
    details = usage.get("prompt_tokens_details") or {}
    cached = int(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0)
    written = int(details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0)
    cost = 0.0 if model.free else facts.cost(model.facts, sent, received, cached, written)
    if model.provider == "openrouter" and model.route == "direct" and usage.get("cost") is not None:
        upstream = usage.get("is_byok") and (usage.get("cost_details") or {}).get("upstream_inference_cost")
        cost = float(usage["cost"]) + float(upstream or 0)
    return {"input_tokens": sent, "output_tokens": received, "cached_tokens": cached}, cost
