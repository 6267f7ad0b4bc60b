"""A model's replies to one case, in a file that is fit to commit and plays in any folder."""

import json
import re

from soloncode.agent.replay import Speaker
from soloncode.cases.case import Case
from soloncode.errors import UsageError
from soloncode.events import Event, Json, Nested, Prompt, Reply, unnested
from soloncode.models.model import Model
from soloncode.models.request import portable
from soloncode.state.store import check_version, stored
from soloncode.workspace.files import write_atomic
from soloncode.workspace.project import Project

VERSION = 1
_TASK_END = 200  # characters
_RUNS_TEMP_FOLDER = r"/[\w./-]*/soloncode-[0-9a-f]{12}\b"


def save_recording(
    case: Case, scratch: Project, model: Model, prompt: list[str], events: list[Event]
) -> None:
    """The events are masked already."""
    recording = {
        "version": VERSION,
        "model": {name: getattr(model, name) for name in ("name", "target", "provider", "route", "window")},
        "prompt": prompt,
        "agents": [speaker._asdict() for speaker in _speakers(events)],
    }
    text = json.dumps(recording, indent=1, ensure_ascii=False)
    for mark, path in _places(scratch).items():
        text = text.replace(path, mark)
    text = re.sub(_RUNS_TEMP_FOLDER, "${SOLONCODE_TMP}", text)
    write_atomic(case.recording_path, f"{text}\n".encode(errors="replace"))


def load_recording(case: Case, scratch: Project) -> Json | None:
    """With this scratch repository's paths in it. None if the case has no recording."""
    try:
        with open(case.recording_path, encoding="utf-8-sig") as file:
            text = file.read()
        for mark, path in _places(scratch).items():
            text = text.replace(mark, path)
        recording: Json = json.loads(text)
        check_version(recording["version"], VERSION, case.recording_path)
        Model(**recording["model"]), [Speaker(**each) for each in recording["agents"]], recording["prompt"]
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError):
        raise UsageError(f"{case.recording_path} is damaged; --record makes it again") from None
    return recording


def _places(scratch: Project) -> dict[str, str]:
    """The paths that differ from run to run, and what stands for each in the file."""
    return {"{{project}}": scratch.root, "{{state}}": stored(scratch)}


def _speakers(events: list[Event]) -> list[Speaker]:
    speakers: dict[int, Speaker] = {}
    for event in events:
        number, title = (event.agent, event.title) if isinstance(event, Nested) else (0, None)
        match unnested(event):
            case Prompt(text, task=True) if number not in speakers:
                speakers[number] = Speaker(title, text[-_TASK_END:] if title else "", [], [])
            case Reply() as reply:
                speaker = speakers.setdefault(number, Speaker(title, "", [], []))
                [message] = portable([reply.message])
                if not reply.aside:
                    speaker.replies.append(message | {"stop": reply.stop})
                elif not reply.is_summary:
                    speaker.verdicts.append(message)
    return [speakers[number] for number in sorted(speakers)]
