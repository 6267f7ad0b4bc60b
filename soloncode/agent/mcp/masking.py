"""Masks text that may hold JSON, where a secret with a quote or a backslash is spelled differently."""

import json
import re

from soloncode.workspace.secrets import Secrets

_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'  # an open one matches too, so that no text is searched twice


def masked(text: str, secrets: Secrets) -> str:
    def masked_string(match: re.Match[str]) -> str:
        if "\\" not in match[0]:
            return match[0]
        try:
            plain = json.loads(match[0])
        except ValueError:
            return match[0]
        hidden = masked(plain, secrets)
        return match[0] if hidden == plain else json.dumps(hidden, ensure_ascii=False)

    return secrets.mask(re.sub(_JSON_STRING, masked_string, text))
