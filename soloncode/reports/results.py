"""Reads result files. They may come from another program or an editor, so every field is checked."""

import json
import math
import posixpath
import re
import sys
from collections.abc import Iterator
from typing import Any, TypeVar

from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.reports.report import STATUSES, Finding, Run
from soloncode.result import Check, Skipped
from soloncode.settings import SEVERITIES
from soloncode.values import share

T = TypeVar("T")

_STATUS_OF_CODE = {0: "passed", 1: "failed", 4: "limit"}
_VERDICT_KEYS = ("status", "exit_code", "findings")
_KINDS = {str: "text", int: "a whole number", bool: "true or false", list: "a list"}
_SPACE = re.compile(r"\s*")
_HOW = "`soloncode run --output-format json` writes one"


def read(path: str) -> list[Run]:
    """The results in a file, or on stdin for `-`: one, a list, several in a row, or the end of a stream."""
    name = "stdin" if path == "-" else path
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read()
        values = list(_json_values(data.decode(json.detect_encoding(data))))
        runs = [parse(value) for value in values if not _is_other_event(value)]
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"{name} is not a JSON result ({error}); {_HOW}") from None
    except ValueError as error:
        raise UsageError(f"{name}: {error}") from None
    if not runs:
        raise UsageError(f"{name} holds no result, so its run may have been killed; {_HOW}")
    if _has_a_stream_cut_short(values):
        raise UsageError(f"{name} holds a run that has no result, so it may have been killed")
    return runs


def parse(result: Any) -> Run:
    if not isinstance(result, dict) or all(result.get(key) is None for key in _VERDICT_KEYS):
        raise ValueError(f"this is not a result, which has a `status`; {_HOW}")
    findings = tuple(map(_finding, _objects(result, "findings")))
    return Run(
        status=_status(result, findings),
        exit_code=_field(result, "exit_code", int),
        command=_text(result, "command"),
        session_id=_text(result, "session_id"),
        item=_as_text(result.get("item")),
        answer=_as_text(result.get("result")),
        error=_text(result, "error"),
        evidence=_text(result, "evidence"),
        head=_text(result, "head"),
        shard=_shard(result),
        turns=_field(result, "num_turns", int),
        duration_ms=_field(result, "duration_ms", int) or 0,
        cost=_cost(result),
        findings=findings,
        skipped=tuple(
            Skipped(path=_text(file, "path"), reason=_text(file, "reason"))
            for file in _objects(result, "skipped")
        ),
        checks=tuple(
            Check(command=_text(check, "command"), exit_code=_field(check, "exit_code", int))
            for check in _objects(result, "checks")
        ),
        files_changed=tuple(map(_as_text, _field(result, "files_changed", list) or ())),
        items=tuple(map(parse, _objects(result, "items"))),
    )


def _json_values(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        yield from value if isinstance(value, list) else [value]


def _is_other_event(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type", "result") != "result"


def _has_a_stream_cut_short(values: list[Json]) -> bool:
    is_running = False
    for value in values:
        if value.get("type") == "start":
            if is_running:
                return True
            is_running = True
        elif not _is_other_event(value):
            is_running = False
    return is_running


def _status(result: Json, findings: tuple[Finding, ...]) -> str:
    status, code = _text(result, "status"), _field(result, "exit_code", int)
    if status and status not in STATUSES:
        raise ValueError(f"`status` must be one of {', '.join(STATUSES)}, not {status!r}")
    if code and status in ("", "passed"):
        return _STATUS_OF_CODE.get(code, "error")
    if not status and code is None and any(finding.severity == "critical" for finding in findings):
        return "failed"
    return status or "passed"


def _finding(finding: Json) -> Finding:
    path, message = _text(finding, "path"), _text(finding, "message")
    severity = _text(finding, "severity").strip().lower()
    if not (path.strip() and message.strip()):
        raise ValueError("every finding needs a `path` and a `message`")
    if severity not in SEVERITIES:
        raise ValueError(f"a finding's `severity` must be one of {', '.join(SEVERITIES)}, not {severity!r}")
    return Finding(
        path=posixpath.normpath(path),
        line=max(_field(finding, "line", int) or 0, 0),
        severity=severity,
        message=message.strip(),
        rule=_text(finding, "rule").strip(),
        fix=_text(finding, "fix"),
        code=_text(finding, "code"),
        in_diff=_field(finding, "in_diff", bool),
        old_line=_field(finding, "old_line", int),
    )


def _shard(result: Json) -> tuple[int, int] | None:
    if not (shard := _text(result, "shard")):
        return None
    try:
        number, total = share(shard).split("/")
    except ValueError as error:
        raise ValueError(f"`shard` {error}") from None
    return int(number), int(total)


def _cost(result: Json) -> float | None:
    cost = result.get("total_cost_usd")
    if cost is not None and not (isinstance(cost, int | float) and 0 <= cost < math.inf):
        raise ValueError("`total_cost_usd` must be a number")
    return cost


def _field(record: Json, key: str, kind: type[T]) -> T | None:
    value = record.get(key)
    if value is not None and not isinstance(value, kind):
        raise ValueError(f"`{key}` must be {_KINDS[kind]}, not {json.dumps(value)[:40]}")
    return value


def _objects(record: Json, key: str) -> list[Json]:
    values = _field(record, key, list) or []
    if not all(isinstance(value, dict) for value in values):
        raise ValueError(f"`{key}` must be a list of objects")
    return values


def _text(record: Json, key: str) -> str:
    return _as_text(_field(record, key, str))


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair
