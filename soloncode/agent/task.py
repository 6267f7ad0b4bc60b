"""A task as plain data: all that was settled before anything runs."""

from typing import TYPE_CHECKING, NamedTuple

from soloncode.events import Json
from soloncode.models.model import Model
from soloncode.settings import Settings
from soloncode.workspace.project import Project

if TYPE_CHECKING:
    from soloncode.agent.replay import Replay


class Task(NamedTuple):
    project: Project
    settings: Settings
    model: Model | None  # None only in a dry run
    fallback: Model | None
    schema: Json | None
    system_prompt: str
    began: float  # on the monotonic clock
    command: str | None = None  # "ci:test", or None for a plain prompt
    input: str = ""  # as typed, for the record
    args: tuple[str, ...] = ()
    own_text: str = ""  # what the user vouches for: the command's text, or a plain prompt up to any `--`
    has_stdin: bool = False
    resumed: bool = False
    batch_snapshot: str | None = None  # for an item of a batch: the folder of the snapshot that they share
    replay: "Replay | None" = None  # stands in for the model
    record: Json = {}  # more that `/resume` needs
