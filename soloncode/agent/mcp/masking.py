"""Masks text that may hold JSON, where a secret with a quote or a backslash is spelled differently."""

import json
import re
from typing import Any

from soloncode.workspace.secrets import Secrets

_NAMING = ("required", "$ref")
_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'  # an open one matches too, so that no text is searched twice


def masked_with_json(text: str, secrets: Secrets) -> str:
    def masked_string(match: re.Match[str]) -> str:
        if "\\" not in match[0]:
            return match[0]
        try:
            plain = json.loads(match[0])
        except ValueError:
            return match[0]
        hidden = masked_with_json(plain, secrets)
        return match[0] if hidden == plain else json.dumps(hidden, ensure_ascii=False)

    return secrets.mask(re.sub(_JSON_STRING, masked_string, text))


def masked_schema(schema: Any, secrets: Secrets) -> Any:
    """Only its texts. The names of parameters have to stay as the server knows them."""
    if isinstance(schema, dict):
        return {key: each if key in _NAMING else masked_schema(each, secrets) for key, each in schema.items()}
    if isinstance(schema, list):
        return [masked_schema(each, secrets) for each in schema]
    return secrets.mask(schema) if isinstance(schema, str) else schema
