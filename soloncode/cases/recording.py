"""A model's replies to one case, in a file that is fit to commit and plays in any folder."""

import copy
import json
import os
import re
from collections import Counter

from soloncode.agent.replay import Speaker
from soloncode.cases.case import Case
from soloncode.errors import LimitError, UsageError
from soloncode.events import Event, Json, Nested, Prompt, Reply, ToolResult, unnested
from soloncode.models.model import Model
from soloncode.models.request import portable
from soloncode.result import Result
from soloncode.state.store import check_version, stored
from soloncode.workspace.files import write_atomic
from soloncode.workspace.project import Project, user_home
from soloncode.workspace.secrets import REFUSAL

VERSION = 1
_RUNS_TEMP_FOLDER = r"/[\w./-]*/soloncode-[0-9a-f]{12}\b"
_MODEL_FIELDS = ("name", "target", "provider", "route", "window")


def save_recording(
    case: Case, scratch: Project, result: Result, prompt: list[str], events: list[Event]
) -> None:
    """The prompt and the events are masked already."""
    speakers = [speaker._asdict() for speaker in _speakers(events)]
    for speaker in speakers:
        speaker["limit"] = result.error if result.cause == LimitError.cause else None
    agents = json.dumps(speakers, ensure_ascii=False)
    agents = re.sub(_RUNS_TEMP_FOLDER, "${SOLONCODE_TMP}", agents)
    for mark, path in _places(case, scratch).items():
        for spelling in (path, json.dumps(path)[1:-1].replace("\\", "\\\\")):  # a call's arguments are JSON
            agents = re.sub(rf"(?:(?<![\w.-])|(?<=\\[nt])){re.escape(spelling)}(?![\w-])", mark, agents)
    model = _model_of(result)
    recording = {
        "version": VERSION,
        "model": {name: getattr(model, name) for name in _MODEL_FIELDS},
        "prompt": prompt,
        "agents": json.loads(agents),
    }
    text = json.dumps(recording, indent=1, ensure_ascii=False)
    write_atomic(case.recording_path, f"{text}\n".encode(errors="replace"))


def load_recording(case: Case, scratch: Project) -> Json | None:
    """With this scratch repository's paths in it. None if the case has no recording."""
    try:
        with open(case.recording_path, encoding="utf-8-sig") as file:
            recording: Json = json.load(file)
        check_version(recording["version"], VERSION, case.recording_path)
        _check_shape(recording)
        agents = json.dumps(recording["agents"])
        for mark, path in _places(case, scratch).items():
            agents = agents.replace(mark, path)
        return recording | {"agents": json.loads(agents)}
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError):
        raise UsageError(f"{case.recording_path} is damaged; --record makes it again") from None


def _check_shape(recording: Json) -> None:
    """Raises a TypeError or a LookupError."""
    if recording["model"].keys() != set(_MODEL_FIELDS):
        raise TypeError("the model has other fields")
    if not all(isinstance(line, str) for line in recording["prompt"]):
        raise TypeError("the prompt is not lines")
    for speaker in recording["agents"]:
        Speaker(**speaker)


def _model_of(result: Result) -> Model:
    if result.model is None:  # the run ended before it had one
        return Model("none", "none/none", "none", "direct")
    from soloncode.models.choose import choose

    return choose(result.model)


def _places(case: Case, scratch: Project) -> dict[str, str]:
    """The paths that differ between runs or machines, the longest first, by what stands for each."""
    places = {"project": scratch.root, "state": stored(scratch), "source": case.owner, "home": user_home()}
    longest_first = sorted(places.items(), key=lambda place: -len(place[1]))
    return {f"<soloncode:{name}>": path for name, path in longest_first if path != os.sep}


def _speakers(events: list[Event]) -> list[Speaker]:
    speakers: dict[int, Speaker] = {}
    results = (each for each in map(unnested, events) if isinstance(each, ToolResult))
    carried_out = {result.id for result in results if not (result.is_error and REFUSAL in result.output)}
    for event in events:
        number, title = (event.agent, event.title) if isinstance(event, Nested) else (0, None)
        match unnested(event):
            case Prompt(text, task=True) if number not in speakers:
                speakers[number] = Speaker(title, text, [], [])
            case Reply() as reply:
                speaker = speakers.setdefault(number, Speaker(title, "", [], []))
                [message] = portable([_fit_to_run_again(reply.message, carried_out)])
                if not reply.aside:
                    speaker.replies.append(message | {"stop": reply.stop})
                elif not reply.is_summary:
                    speaker.verdicts.append(message)
    titles = Counter(speaker.title for speaker in speakers.values())
    in_order = [speakers[number] for number in sorted(speakers)]
    return [speaker if titles[speaker.title] > 1 else speaker._replace(task="") for speaker in in_order]


def _fit_to_run_again(message: Json, carried_out: set[str]) -> Json:
    """A call that holds a mask is refused, so one that held the secret itself gets a plain word for it."""
    calls = copy.deepcopy(message.get("tool_calls") or [])
    for call in calls:
        function = call["function"]
        if call["id"] in carried_out and function["name"] != "finish":
            function["arguments"] = re.sub(r"\[masked:([\w.-]+)\]", r"masked-\1", function["arguments"])
    return message | {"tool_calls": calls}
