"""Gives a tool's arguments their declared types. Models often send the right value in the wrong JSON type."""

import json
import math
import shlex
from typing import Any

from soloncode.errors import ToolError
from soloncode.events import Json
from soloncode.values import flag

JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}
# What models send for an optional argument that they do not want.
_LEFT_OUT: tuple[object, ...] = (None, "", "null", "None", [])


def typed_arguments(given: Json, required: dict[str, type], optional: dict[str, type]) -> Json:
    if missing := [name for name in required if given.get(name) is None]:
        parameters = ", ".join(required | optional)
        raise ToolError(f"Not run: {', '.join(missing)} is missing. The parameters are {parameters}.")
    kinds = required | {name: kind for name, kind in optional.items() if given.get(name) not in _LEFT_OUT}
    values = {}
    for name, kind in kinds.items():
        try:
            values[name] = _typed(name, given, kind)
        except UnicodeError:
            raise ToolError(f"Not run: {name} holds half of a surrogate pair, which is no text.") from None
        except (TypeError, ValueError, OverflowError):
            raise ToolError(f"Not run: {name} must be of type {JSON_TYPES[kind]}.") from None
    return values


def _typed(name: str, given: Json, kind: type) -> Any:
    value = given[name]
    if name == "content" and isinstance(value, dict | list):
        return _file_text(value, str(given.get("path")))
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if name == "command" and isinstance(value, list):
        return shlex.join(value)
    if kind is bool:
        return flag(value)
    if kind is int:
        return math.ceil(float(str(value)))
    if isinstance(value, int):  # but no fraction, whose spelling is lost: 3.10 has become 3.1
        return json.dumps(value)
    if not isinstance(value, str):
        raise TypeError
    value.encode()
    return value


def _file_text(value: Json | list[Any], path: str) -> str:
    is_a_list_of_lines = isinstance(value, list) and not path.endswith(".json")
    if is_a_list_of_lines:
        return "".join(str.removesuffix(line, "\n") + "\n" for line in value)
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
