"""Puts a tool's schema into a form that every provider takes, since one refusal fails the whole request."""

import re
from typing import Any, NamedTuple

from soloncode.events import Json

_NOT_AT_THE_TOP = ("allOf", "anyOf", "oneOf", "not", "enum", "$ref")
_HOLD_SCHEMAS = (
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("items", "prefixItems", "additionalProperties"),
)
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")


class Parameters(NamedTuple):
    schema: Json
    own_names: dict[str, str]  # the server's name for each parameter, by the model's

    def for_server(self, arguments: Json) -> Json:
        return {self.own_names.get(name, name): value for name, value in arguments.items()}


class _Fields(NamedTuple):
    properties: Json
    required: list[str]


def parameters(schema: Json) -> Parameters:
    """One plain object. It may allow more than the server does, which checks each call itself."""
    properties, required = _fields(schema, schema, followed=())
    names = _accepted_names(properties)
    plain = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    plain |= {"type": "object", "properties": {names[name]: properties[name] for name in properties}}
    if required:
        plain["required"] = [names.get(name, name) for name in dict.fromkeys(required)]
    return Parameters(_with_items(plain), {new: own for own, new in names.items()})


def _fields(schema: Any, root: Json, followed: tuple[str, ...]) -> _Fields:
    """Those of an object, with all that it takes from its `$ref`, `allOf`, `anyOf` and `oneOf`."""
    if not isinstance(schema, dict):
        return _Fields({}, [])
    parts = [_fields(part, root, followed) for part in _entry(schema, "allOf", list)]
    if (reference := _entry(schema, "$ref", str)) and reference not in followed:
        parts.append(_fields(_target(reference, root), root, (*followed, reference)))
    parts.append(
        _Fields(_entry(schema, "properties", dict), list(map(str, _entry(schema, "required", list))))
    )
    properties: Json = {}
    for part in parts:
        for name, each in part.properties.items():
            properties[name] = _both(properties.get(name), each)
    required = [name for part in parts for name in part.required]
    for key in ("anyOf", "oneOf"):
        if branches := [_fields(branch, root, followed) for branch in _entry(schema, key, list)]:
            properties = _with_choices(properties, branches)
            required += [name for name in branches[0].required if all(name in b.required for b in branches)]
    return _Fields(properties, required)


def _with_choices(common: Json, branches: list[_Fields]) -> Json:
    """A common property is narrowed only if every branch narrows it."""
    properties = dict(common)
    for name in dict.fromkeys(name for branch in branches for name in branch.properties):
        forms = [branch.properties[name] for branch in branches if name in branch.properties]
        if name not in common or len(forms) == len(branches):
            distinct = [form for index, form in enumerate(forms) if form not in forms[:index]]
            choice = distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
            properties[name] = _both(common.get(name), choice)
    return properties


def _both(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | second
    return second


def _entry(schema: Json, key: str, kind: type) -> Any:
    """An empty one in place of one that is missing or of another kind."""
    return schema[key] if isinstance(schema.get(key), kind) else kind()


def _target(reference: str, root: Json) -> Json:
    """Empty for a reference that leads out of the schema, or nowhere."""
    document, *path = reference.split("/")
    found = root if document == "#" else {}
    for key in path:
        found = _entry(found, key.replace("~1", "/").replace("~0", "~"), dict)
    return found


def _accepted_names(properties: Json) -> dict[str, str]:
    """Anthropic takes as a parameter's name only 1 to 64 letters, digits, `_`, `.` and `-`."""
    names = {name: name for name in properties if re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name)}
    for name in properties:
        if name not in names:
            new = stem = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:60] or "_"
            number = 1
            while new in names.values():
                number += 1
                new = f"{stem}_{number}"
            names[name] = new
    return names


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
