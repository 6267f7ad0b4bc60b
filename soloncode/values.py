"""Reads a setting's value as people type it. Each function raises a ValueError that says what it takes."""

import math
import re
from collections.abc import Callable
from typing import Any


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be text, and not empty")
    return value.strip()


def flag(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("must be true or false (on or off)")
    return word in ("true", "yes", "on", "1")


def _number(pattern: str, units: dict[str, int], expected: str) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        match = re.fullmatch(pattern, str(value).strip().lower())
        if not match or not 0 < float(match[1]) < math.inf or match[2] not in units:
            raise ValueError(f"must be {expected}")
        return float(match[1]) * units[match[2]]

    return parse


_UNITS = {"": 1} | {
    name: size
    for word, short, size in (("second", "sec", 1), ("minute", "min", 60), ("hour", "hr", 3600))
    for name in (word[0], short, short + "s", word, word + "s")
}
seconds = _number(r"(\d{0,7}\.?\d{1,12})\s*([a-z]*)", _UNITS, "a time above zero, such as 90, 30s, 5m or 2h")
dollars = _number(r"\$?(\d*\.?\d+(?:e-\d+)?)()", {"": 1}, "an amount above zero, such as 0.50")


def whole(least: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        if not re.fullmatch(r"\d{1,9}", str(value).strip()) or int(value) < least:
            raise ValueError(f"must be a whole number, {least} or more")
        return int(value)

    return parse


def texts(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in items):
        raise ValueError("must be text, or a list of texts")
    return tuple(items)


def tool_list(value: Any) -> tuple[str, ...]:
    """One list, as one string. Lists from several places stay apart, since each of them must agree."""
    return (", ".join(texts(value)),)


def one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        word = str(value).strip().lower()
        if word not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return word

    return parse


def share(value: Any) -> str:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", str(value).strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError("must be a share counted from 1, such as 2/8")
    return match[0]


def schema(value: Any) -> Any:
    return value if isinstance(value, dict) else text(value)
