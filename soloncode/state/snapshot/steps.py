"""What a rewind did with each file or ref, or would do."""

from enum import Enum
from typing import NamedTuple


class Action(Enum):
    RESTORED = "restored"
    REMOVED = "removed"
    EDITED_SINCE = "left alone, edited since"
    SHARED = "left alone, another run may have changed it"
    STAYS = "left alone, holds the run's commits"
    FAILED = "not restored"  # another try may work
    LOST = "lost"


class Step(NamedTuple):
    action: Action
    name: str
    remark: str = ""
    is_file: bool = True  # and not something of git's, such as "branch main"

    @property
    def is_undone(self) -> bool:
        return self.action in (Action.RESTORED, Action.REMOVED)


def reason(error: BaseException) -> str:
    return getattr(error, "strerror", None) or str(error)
