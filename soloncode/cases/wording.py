"""What a project told the model in one run. A recording stands only while this stays the same.

It leaves out what soloncode itself says, which an upgrade may reword, and what differs between two runs of
the same thing: timings, clock times and temp paths.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from soloncode.agent.instructions import project_instructions
from soloncode.cases.case import Case
from soloncode.cases.command_line import given_options
from soloncode.commands import registry
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.subagents import subagents
from soloncode.errors import UsageError
from soloncode.events import Event, Nested, Prompt, Start, ToolCall, ToolResult, unnested
from soloncode.workspace.policy import Policy
from soloncode.workspace.project import Project

_SETTINGS_IN_THE_PROMPT = ("fail_if", "verify", "json_schema")
_BLOCK = re.compile(r"(?ms)^<([a-z][\w-]*)(?: [^\n]*)?>\n.*?^</\1>$")
_OUR_LABELS = re.compile(r' (?:status|excerpt)="[^"]*"')  # of a block in a review
_TEMP_PATH = re.compile(r"(?<![\w.-])(?:/private)?(?:/var)?/(?:tmp|folders)/[^\s'\"`:)]*")
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_NUMBER = r"\d+(?:[.,]\d+)?(?:e-\d+)?"
_TIMES = (
    r"\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d[\d:.,+Z-]*",
    rf"\b(?:\w{{3}} )?{_MONTH} +\d\d? {_CLOCK}(?: [A-Z]{{2,5}})*(?: \d{{4}})?",  # from `date` and `ls -l`
    r"\b\d\d?:\d\d:\d\d(?:\.\d+)?\b",
    rf"\b(?:\d+h ?)?(?:\d+m ?)?{_NUMBER} ?(?:[mnµu]?s|secs?|(?:milli)?seconds?)\b",
    r"(?i:\b(?:duration\w*|elapsed\w*|real|user|sys|took|time)\b)[\s:=\"]+\d+\.\d+\b(?! ?[mnµu]?s)",
    r"\bduration_ms\W+[\d.]+",
)
_ADDRESS = r"\b0x[0-9a-f]{6,}\b"


def instructions_in(scratch: Project, policy: Policy) -> list[str]:
    """Read before the run, which might change them."""
    with suppress(UsageError):  # the run reports it
        return _blocks_in("\n".join(project_instructions(scratch, policy))).splitlines()
    return []


def projects_wording(case: Case, events: list[Event], scratch: Project) -> list[str]:
    start = next((event for event in events if isinstance(event, Start)), None)
    if start is None:
        return []
    command = _command(start.command, scratch)
    is_bundled = command is not None and command.source == "bundled"
    own_lines = [] if is_bundled else start.settings.get("own_text", "").splitlines()
    if start.settings.get("review"):
        lines = _review_lines(events, scratch, with_inline_output=not is_bundled)
    else:
        prompt = _blocks_in(_task_prompt(events)) if is_bundled else _without_our_words(events, command)
        written = {*own_lines, *case.stdin.splitlines()}  # where a timing is meant, and never differs
        lines = [line if line in written else _steady(line, scratch) for line in prompt.splitlines()]
    unrendered = [line for line in own_lines if line not in lines]
    return [*_settings(case, start, is_bundled), *lines, *unrendered, *_subagent_lines(events, scratch)]


def _command(name: str | None, scratch: Project) -> MarkdownCommand | None:
    found = registry.find(name, scratch) if name else None
    return found if isinstance(found, MarkdownCommand) else None


def _settings(case: Case, start: Start, is_bundled: bool) -> list[str]:
    """A bundled command's header is ours, so only what the case adds to it counts."""
    settings = dict(given_options(case.run)) if is_bundled else start.settings
    values = {"args": start.settings.get("args")}
    values |= {name: settings.get(name) for name in _SETTINGS_IN_THE_PROMPT}
    return [f"{name}: {json.dumps(value)}" for name, value in values.items() if value]


def _task_prompt(events: list[Event]) -> str:
    return next((event.text for event in events if isinstance(event, Prompt) and event.task), "")


def _blocks_in(text: str) -> str:
    """Our own words stand around the project's, which are in blocks."""
    return "\n".join(match[0] for match in _BLOCK.finditer(text))


def _without_our_words(events: list[Event], command: MarkdownCommand | None) -> str:
    """We speak in a project's command through `${SOLONCODE_...}`, and to say where a skill lives."""
    prompt = _task_prompt(events)
    for text in _inline_outputs(events, of_variables=True):
        prompt = prompt.replace(text, _blocks_in(text))
    if command and command.skill_folder:
        prompt = "\n".join(line for line in prompt.splitlines() if command.skill_folder not in line)
    return prompt


def _inline_outputs(events: list[Event], of_variables: bool) -> list[str]:
    calls = [event for event in events if isinstance(event, ToolCall) and event.name == "inline"]
    wanted = {call.id for call in calls if ("command" not in call.input) == of_variables}
    return sorted(event.output for event in events if isinstance(event, ToolResult) and event.id in wanted)


def _review_lines(events: list[Event], scratch: Project, with_inline_output: bool) -> list[str]:
    """Each rule and diff once, whichever parts they went to. A timing in one of them is meant."""
    prompts = [event.text for event in map(unnested, events) if isinstance(event, Prompt) and event.task]
    blocks = {match[0] for prompt in prompts for match in _BLOCK.finditer(prompt)}
    lines = []
    for text in sorted(_without_temp_paths(block, scratch) for block in blocks):
        opening, *rest = text.splitlines()
        lines += [_OUR_LABELS.sub("", opening), *rest]
    if with_inline_output:
        for output in _inline_outputs(events, of_variables=False):
            *printed, _how_it_ended = output.splitlines()
            lines += [_steady(line, scratch) for line in printed]
    return lines


def _subagent_lines(events: list[Event], scratch: Project) -> Iterator[str]:
    """The text of each agent file and command that the model gave a job to."""
    names = sorted({event.title.partition(": ")[0] for event in events if isinstance(event, Nested)})
    defined = subagents(scratch) if names else {}
    for name in names:
        if name in defined:
            yield from _without_temp_paths(defined[name].text, scratch).splitlines()
        elif name.startswith("/") and (command := _command(name[1:], scratch)):
            yield from [] if command.source == "bundled" else command.file.body.splitlines()


def _steady(line: str, scratch: Project) -> str:
    line = _without_temp_paths(line, scratch)
    for pattern in _TIMES:
        line = re.sub(pattern, "<time>", line)
    return re.sub(_ADDRESS, "<address>", line)


def _without_temp_paths(text: str, scratch: Project) -> str:
    text = text.replace(scratch.root, "<project>")
    temp = os.environ.get("TMPDIR", "").rstrip("/")
    for folder in (os.path.realpath(temp), temp) if temp else ():
        text = re.sub(rf"(?<![\w.-]){re.escape(folder)}/", "/tmp/", text)
    return _TEMP_PATH.sub("<temp>", text)
