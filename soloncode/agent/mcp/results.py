"""Turns the result of a server's tool into what the model reads."""

import json
from binascii import a2b_base64
from contextlib import suppress
from typing import Any

from soloncode.agent.context import Context
from soloncode.agent.mcp.masking import masked
from soloncode.agent.tools.tool import Output, bounded
from soloncode.errors import ToolError
from soloncode.events import Json


def output(result: Json, context: Context) -> Output:
    texts, image = [], None
    for item in result["content"]:
        if item["type"] == "image" and not image and (image := _image(item["data"], context)):
            texts.append("[image]")
        else:
            texts.append(_text(item))
    structured = result.get("structuredContent")
    if structured is not None and not _repeats(structured, result["content"]):
        texts.append(json.dumps(_without_media(structured), ensure_ascii=False))
    if result["isError"]:  # not every provider has a field for this
        texts.insert(0, "The tool reports an error.")
    text = masked("\n".join(texts), context.shell.secrets)
    return bounded(text, context.shell)._replace(is_error=bool(result["isError"]), image=image)


def _text(item: Json) -> str:
    inner = item.get("resource") or item
    return str(inner.get("text", f"[{item['type']} {inner.get('uri', 'left out')}]"))


def _image(encoded: str, context: Context) -> Json | None:
    from soloncode.agent.tools import images

    with suppress(ToolError, ValueError):
        data = a2b_base64(encoded)
        if images.media_type(data):
            return images.for_model(data, "The result", context.task.model)
    return None


def _without_media(value: Any) -> Any:
    """Base64 tells the model nothing, and would carry a file's secrets past the mask."""
    if isinstance(value, list):
        return [_without_media(each) for each in value]
    if not isinstance(value, dict):
        return value
    shown = {key: _without_media(each) for key, each in value.items()}
    is_media = "mimeType" in value or "uri" in value or value.get("type") in ("image", "audio", "blob")
    for key in ("data", "blob"):
        if is_media and isinstance(value.get(key), str):
            shown[key] = "[left out]"
    return shown


def _repeats(structured: Any, content: list[Json]) -> bool:
    """Most servers send their result in both forms, often with the structured one wrapped in one key."""
    forms = [structured]
    if isinstance(structured, dict) and len(structured) == 1:
        forms += structured.values()
    texts = [_text(item) for item in content]
    parsed = [_parsed(text) for text in texts]
    copies = [*texts, *parsed, *content, texts, parsed, content]
    return bool(content) and any(form in copies for form in forms)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
