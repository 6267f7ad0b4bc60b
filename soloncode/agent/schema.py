"""Holds an answer to a JSON schema."""

import json
import re
from typing import Any

from soloncode.errors import UsageError
from soloncode.events import Json


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def parse_json(text: str) -> Any:
    """Models like to put JSON in a code fence."""
    fenced = re.fullmatch(r"\s*```\w*\n(.*)```\s*", text, re.DOTALL)
    return json.loads(fenced[1] if fenced else text, parse_constant=_refuse_constant)


class Schema:
    def __init__(self, source: str | Json) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        try:
            self.json: Json = json.loads(source) if isinstance(source, str) else source
            if not isinstance(self.json, dict):
                raise ValueError("it must be an object")
            kind = validators.validator_for(self.json, default=Draft202012Validator)
            kind.check_schema(self.json)
        except (ValueError, SchemaError) as error:
            raise UsageError(
                f"json-schema is not a valid schema: {getattr(error, 'message', error)}"
            ) from None
        # With a registry of our own, a `$ref` is never fetched from the network.
        self._validator = kind(self.json, registry=Registry())

    def read(self, answer: str) -> Any:
        """The answer's value. A ValueError says what is wrong with it."""
        from jsonschema.exceptions import best_match
        from referencing.exceptions import Unresolvable

        value = parse_json(answer)
        try:
            error = best_match(self._validator.iter_errors(value))
        except Unresolvable as missing:
            raise ValueError(f"the schema refers to {missing.ref}, which is not inside it") from None
        if error:
            raise ValueError(f"{error.json_path}: {error.message[:500]}")
        return value
