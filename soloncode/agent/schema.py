"""Holds an answer to a JSON schema."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from soloncode.errors import UsageError
from soloncode.events import Json

_MAX_DEPTH = 100


def _finite(word: str) -> float:
    if not math.isfinite(number := float(word)):
        raise ValueError(f"{word} is not a finite number")
    return number


def loads(text: str, strict: bool = True) -> Any:
    """A model's JSON, if we can store it and print it as JSON again. Otherwise a ValueError."""
    with suppress(RecursionError):
        value = json.loads(text, strict=strict, parse_constant=_finite, parse_float=_finite)
        level = [value]
        for _ in range(_MAX_DEPTH):
            nests = (each for each in level if isinstance(each, dict | list))
            level = [item for each in nests for item in (each.values() if isinstance(each, dict) else each)]
            if not level:
                return value
    raise ValueError(f"it is nested over {_MAX_DEPTH} levels deep")


def parse_json(text: str) -> Any:
    """Models like to put JSON in a code fence."""
    fenced = re.fullmatch(r"\s*```\w*\n(.*)```\s*", text, re.DOTALL)
    return loads(fenced[1] if fenced else text)


def _check_references(part: Any, resolver: Any) -> None:
    """A validator finds a broken `$ref` only when an answer reaches it, after the model has been paid."""
    from referencing.exceptions import Unresolvable

    if isinstance(part.contents, dict) and isinstance(reference := part.contents.get("$ref"), str):
        try:
            resolver.lookup(reference)
        except (Unresolvable, ValueError, TypeError):  # the last two, for a path into a list or a number
            raise ValueError(f"it refers to {reference}, which is not inside it") from None
    for each in part.subresources():
        _check_references(each, resolver.in_subresource(each))


def _multiple_of(validator: Any, step: float, value: Any, schema: Json) -> Iterator[Exception]:
    """In binary floats, which the library divides, 19.99 is no multiple of 0.01."""
    from fractions import Fraction

    from jsonschema import ValidationError

    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


class Schema:
    def __init__(self, source: str | Json) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry
        from referencing.jsonschema import DRAFT202012, specification_with

        try:
            self.json: Json = loads(source) if isinstance(source, str) else source
            if not isinstance(self.json, dict):
                raise ValueError("it must be an object")
            if not isinstance(self.json.get("$schema", ""), str):
                raise ValueError("$schema must be a URL")
            kind = validators.validator_for(self.json, default=Draft202012Validator)
            kind.check_schema(self.json)
            root = specification_with(kind.META_SCHEMA["$schema"], DRAFT202012).create_resource(self.json)
            _check_references(root, Registry().resolver_with_root(root))
        except (ValueError, SchemaError) as error:
            raise UsageError(
                f"json-schema is not a valid schema: {getattr(error, 'message', error)}"
            ) from None
        # With a registry of our own, a `$ref` is never fetched from the network.
        exact = validators.extend(kind, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
        self._validator = exact(self.json, registry=Registry())

    def read(self, answer: str) -> Any:
        """The answer's value. A ValueError says what is wrong with it."""
        from jsonschema.exceptions import best_match
        from referencing.exceptions import Unresolvable

        value = parse_json(answer)
        try:
            error = best_match(self._validator.iter_errors(value))
        except Unresolvable as missing:
            raise ValueError(f"the schema refers to {missing.ref}, which is not inside it") from None
        except re.error as problem:  # old drafts let a bad pattern through
            raise ValueError(f"a pattern in the schema cannot be used: {problem}") from None
        except RecursionError:
            raise ValueError("a $ref in the schema leads back to itself without end") from None
        if error:
            raise ValueError(f"{error.json_path}: {error.message[:500]}")
        return value
