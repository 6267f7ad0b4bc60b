"""Puts a tool's schema into a form that every provider takes."""

from typing import Any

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
