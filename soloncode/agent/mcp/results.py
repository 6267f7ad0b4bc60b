"""Turns the result of a server's tool into what the model reads."""

import json
import re
from binascii import a2b_base64
from contextlib import suppress
from typing import Any

from soloncode.agent.context import Context
from soloncode.agent.mcp.masking import masked_with_json
from soloncode.agent.tools.tool import Output, bounded
from soloncode.errors import ToolError
from soloncode.events import Json

_BASE64 = r"(?:data:[^,]*base64,)?[\w+/\r\n-]{8,}=*\s*"


def output(result: Json, context: Context) -> Output:
    content, is_error = _content(result), bool(result.get("isError"))
    texts, image = [], None
    for item in content:
        if item.get("type") == "image" and not image and (image := _image(str(item.get("data")), context)):
            texts.append("[image]")
        else:
            texts.append(_text(item))
    structured = result.get("structuredContent")
    if structured is not None and not _repeats(structured, content):
        texts.append(json.dumps(_without_media(structured), ensure_ascii=False))
    if is_error:  # not every provider has a field for this
        texts.insert(0, "The tool reports an error.")
    text = masked_with_json("\n".join(texts), context.shell.secrets)
    return bounded(text, context.shell)._replace(is_error=is_error, image=image)


def _content(result: Json) -> list[Json]:
    """The items, also from a server that sends none, or one without a list, or bare text."""
    content = result.get("content") or []
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, dict) else {"text": item} for item in items]


def _text(item: Json) -> str:
    inner = item["resource"] if isinstance(item.get("resource"), dict) else item
    text = inner.get("text")
    if text is None:
        return f"[{item.get('type', 'content')} {inner.get('uri', 'left out')}]"
    return text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)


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
        if is_media and isinstance(value.get(key), str) and re.fullmatch(_BASE64, value[key]):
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
