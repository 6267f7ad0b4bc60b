"""What a project told the model in one run. A recording stands only while this stays the same.

It leaves out what soloncode itself says, which an upgrade may reword, and what differs between two runs of
the same thing: timings, clock times and temp paths.
"""

import json
import os
import re
from collections.abc import Iterator

from soloncode.commands import registry
from soloncode.events import Event, Nested, Prompt, Start
from soloncode.workspace.project import Project
from soloncode.workspace.steering import INSTRUCTIONS

_SETTINGS_IN_THE_PROMPT = ("args", "fail_if", "verify", "json_schema")
_BLOCK = re.compile(r"(?ms)^<([a-z][\w-]*)(?: [^\n]*)?>\n.*?^</\1>$")
_PASSING = {
    r"(?:/private)?(?:/var)?/(?:tmp|folders)/[^\s'\"`:)]*": "<temp>",
    r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.+Z-]*|\b\d\d?:\d\d:\d\d(?:\.\d+)?\b": "<time>",
    r"\b\d+(?:[.,]\d+)? ?(?:[mnµu]?s|secs?|seconds?)\b|(?<=duration_ms)\W+[\d.]+": "<time>",
    r"\b0x[0-9a-f]{6,}\b": "<address>",
}


def instructions_in(scratch: Project) -> list[str]:
    """Read before the run, which might change them."""
    lines = []
    for path in (os.path.join(scratch.root, name) for name in INSTRUCTIONS):
        if os.path.isfile(path) and not os.path.islink(path):
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                lines += file.read().splitlines()
    return lines


def projects_wording(events: list[Event], scratch: Project) -> list[str]:
    start = next((event for event in events if isinstance(event, Start)), None)
    if start is None:
        return []
    command = registry.find(start.command, scratch) if start.command else None
    is_bundled = command is not None and command.source == "bundled"
    own_lines = [] if is_bundled else start.settings.get("own_text", "").splitlines()
    settings = ("args",) if is_bundled else _SETTINGS_IN_THE_PROMPT
    lines = [f"{name}: {json.dumps(start.settings[name])}" for name in settings if start.settings.get(name)]
    is_review = bool(start.settings.get("review"))
    for prompt in sorted(_prompts(events, is_review)):
        if is_bundled or is_review:  # our own words stand around the project's, which are in blocks
            prompt = "\n".join(match[0] for match in _BLOCK.finditer(prompt))
        lines += [line if line in own_lines else _steady(line, scratch) for line in prompt.splitlines()]
    return lines + [line for line in own_lines if line not in lines]


def _prompts(events: list[Event], is_review: bool) -> Iterator[str]:
    """A review's parts get theirs from the project, whereas a subagent gets its prompt from the model."""
    for event in events:
        if isinstance(event, Nested) and is_review:
            event = event.event
        if isinstance(event, Prompt) and event.task:
            yield event.text


def _steady(line: str, scratch: Project) -> str:
    line = line.replace(scratch.root, "<project>").replace(
        os.path.dirname(os.path.dirname(scratch.root)), "/tmp/"
    )
    for pattern, mark in _PASSING.items():
        line = re.sub(pattern, mark, line)
    return line
