"""Puts a server's schemas and results into the forms that models take."""

import json
from binascii import a2b_base64
from contextlib import suppress
from typing import Any

from soloncode.agent.context import Context
from soloncode.agent.tools.tool import Output, bounded
from soloncode.errors import ToolError
from soloncode.events import Json

_COMBINERS = ("allOf", "anyOf", "oneOf")
_HOLD_SCHEMAS = (*_COMBINERS, "items", "prefixItems", "additionalProperties", "not", "if", "then", "else")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")


def parameters(schema: Json) -> Json:
    """A provider refuses the whole request unless each tool's schema is a plain object at its top."""
    plain = {key: value for key, value in schema.items() if key not in (*_COMBINERS, "not", "enum")}
    properties: Json = {}
    for part in (*(part for key in _COMBINERS for part in schema.get(key) or ()), schema):
        if isinstance(part, dict):
            properties |= part.get("properties") or {}
    mended: Json = _with_items({**plain, "type": "object", "properties": properties})
    return mended


def _with_items(schema: Any) -> Any:
    """OpenAI also refuses an array that does not say what it holds, however deep it lies."""
    if isinstance(schema, list):
        return [_with_items(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    mended = dict(schema)
    for key, value in schema.items():
        if key in _HOLD_SCHEMAS:
            mended[key] = _with_items(value)
        elif key in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            mended[key] = {name: _with_items(each) for name, each in value.items()}
    types = schema.get("type")
    is_array = types == "array" or (isinstance(types, list) and "array" in types)
    if is_array and not isinstance(mended.get("items"), dict):
        mended["items"] = {}
    return mended


def output(result: Json, context: Context) -> Output:
    texts, image = [], None
    for item in result["content"]:
        if item["type"] == "image" and not image and (image := _image(item["data"], context)):
            texts.append("[image]")
        else:
            texts.append(_text(item))
    structured = result.get("structuredContent")
    if structured is not None and not _says_the_same(texts, structured):
        texts.append(json.dumps(structured, ensure_ascii=False))
    if result["isError"]:  # not every provider has a field for this
        texts.insert(0, "The tool reports an error.")
    return bounded("\n".join(texts), context.shell)._replace(is_error=bool(result["isError"]), image=image)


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


def _says_the_same(texts: list[str], structured: Any) -> bool:
    """Most servers repeat their structured result as text. The SDK wraps a plain value in `result`."""
    forms = [structured]
    if isinstance(structured, dict) and list(structured) == ["result"]:
        forms.append(structured["result"])
    parsed = [_parsed(text) for text in texts]
    return any(form in (*texts, *parsed) or (texts and form in (texts, parsed)) for form in forms)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
