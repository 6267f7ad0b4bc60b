"""How each session stands. A journal is read again only when it has changed, and a live one only in part."""

import os
import threading
from typing import NamedTuple

from soloncode.events import Event, Rewound, Start
from soloncode.result import Result
from soloncode.state import journal, past_runs
from soloncode.state.store import stored
from soloncode.text import one_line
from soloncode.workspace.project import Project

SEARCHED = 1000  # characters of each input


class Summary(NamedTuple):
    """How a session began, and how its last run stands."""

    input: str = ""
    last_input: str = ""
    status: str = "unfinished"
    time: float = 0
    task_time: float = 0  # when the last task began, which a resumed run leaves as it is
    answer: str = ""  # the opening of the last run's answer or error
    is_undone: bool = False
    searched: str = ""
    file: tuple[int, int, int] = (0, 0, 0)  # the journal's inode, size and time of change, when it was read
    offset: int = 0

    def after(self, event: Event) -> "Summary":
        match event:
            case Start():
                text = event.input[:SEARCHED]
                return self._replace(
                    input=self.input or one_line(text, 120),
                    last_input=one_line(text, 120),
                    status="running",
                    time=event.time,
                    task_time=self.task_time if event.settings.get("resumed") else event.time,
                    answer="",
                    is_undone=False,
                    searched=f"{self.searched}\n{text.casefold()}",
                )
            case Result():
                return self._replace(
                    status=event.status, answer=one_line((event.result or event.error or "")[:SEARCHED], 120)
                )
            case Rewound() if event.started == self.task_time and event.files:
                return self._replace(is_undone=True)
        return self


class Summaries:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._sessions = stored(project, "sessions")
        self._summaries: dict[str, Summary] = {}
        self._lock = threading.Lock()

    def of(self, session_id: str) -> Summary:
        with self._lock:
            self._summaries[session_id] = summary = self._refreshed(session_id)
        return summary

    def _refreshed(self, session_id: str) -> Summary:
        info = os.stat(f"{self._sessions}/{session_id}.jsonl")
        file = (info.st_ino, info.st_size, info.st_mtime_ns)
        summary = self._summaries.get(session_id, Summary())
        if summary.file != file:
            has_only_grown = summary.file[0] == info.st_ino and summary.file[1] < info.st_size
            was_under_way = summary.status == "running"  # else it may have been cleared and begun anew
            summary = self._read_on(session_id, summary if has_only_grown and was_under_way else Summary())
        # The lock is tried only while a run seems to last, since /rewind would take our try for a run.
        if summary.status == "running" and not journal.is_running(self._project, session_id):
            last_seen, summary = summary.time, self._read_on(session_id, summary)  # it may have just ended
            if summary.status == "running" and summary.time == last_seen:
                summary = summary._replace(status="unfinished")
        return summary._replace(file=file)

    def _read_on(self, session_id: str, summary: Summary) -> Summary:
        stretch = past_runs.read_from(
            self._project, session_id, summary.offset, types=("start", "result", "rewound")
        )
        for event, _ in stretch.events:
            summary = summary.after(event)
        return summary._replace(offset=stretch.end)
