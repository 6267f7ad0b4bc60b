"""The list of a project's sessions and loops. A journal is read once, and then only where it has grown."""

import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from soloncode.errors import UsageError
from soloncode.events import Event, Json, Rewound, Start
from soloncode.result import Result
from soloncode.runs.schedule import records
from soloncode.state import journal
from soloncode.state.store import stored
from soloncode.text import one_line
from soloncode.workspace.project import Project

_SEARCHED = 1000  # characters of each input
_LISTED_FIELDS = ("input", "last_input", "status", "time", "answer", "is_undone")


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
                text = event.input[:_SEARCHED]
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
                    status=event.status, answer=one_line((event.result or event.error or "")[:_SEARCHED], 120)
                )
            case Rewound() if event.started == self.task_time and event.files:
                return self._replace(is_undone=True)
        return self


class History:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._sessions = stored(project, "sessions")
        self._loops = stored(project, "loops")
        self._summaries: dict[str, Summary] = {}
        self._lock = threading.Lock()

    def summary(self, session_id: str) -> Summary:
        with self._lock:
            self._summaries[session_id] = summary = self._refreshed(session_id)
        return summary

    def rows(self, query: str, limit: int) -> list[Json]:
        """The latest sessions and loops that have every word of `query`. A loop stands for its rounds."""
        words = query.casefold().split()
        rows, rounds = [], Counter[str]()
        for loop in records.every(self._loops):
            sessions = records.sessions_of(self._loops, loop)
            rounds.update(sessions)
            with suppress(FileNotFoundError):  # cleared a moment ago
                row = self._loop_row(loop, sessions)
                if _has_all(words, f"{loop.id} {row['status']} {loop.title.casefold()}"):
                    rows.append(row)
        rows += islice(self._session_rows(journal.recent(self._project, rounds), words), limit)
        return sorted(rows, key=lambda row: -row["time"])[:limit]

    def loop(self, loop_id: str, limit: int) -> Json:
        """A loop with its latest rounds, newest first."""
        if not (named := records.find(self._loops, loop_id)):
            raise UsageError(f"this project has no loop {one_line(loop_id, 40)}")
        sessions = records.sessions_of(self._loops, named)
        numbers = {session_id: number for number, session_id in enumerate(sessions, 1)}
        rounds = islice(self._session_rows(reversed(numbers), []), limit + 1)
        shown = [row | {"number": numbers[row["id"]]} for row in rounds]
        row = self._loop_row(named, sessions)
        return row | {"rounds": shown[:limit], "more": len(shown) > limit, "now": time.time()}

    def _session_rows(self, session_ids: Iterator[str], words: list[str]) -> Iterator[Json]:
        for session_id in session_ids:
            with suppress(UsageError, FileNotFoundError):  # cleared, or written by a later release
                found = self.summary(session_id)
                if _has_all(words, f"{session_id.casefold()} {found.status} {found.searched}"):
                    yield {"id": session_id} | {name: getattr(found, name) for name in _LISTED_FIELDS}

    def _loop_row(self, listed: records.Loop, sessions: list[str]) -> Json:
        loop, state = records.with_state(self._loops, listed)
        last_round = next(self._session_rows(iter(sessions[-1:]), []), None)
        return {
            "id": loop.id,
            "input": one_line(loop.title[:_SEARCHED], 120),
            "status": loop.last or ("running" if state == "running" else "unfinished"),
            "time": last_round["time"] if last_round else loop.created,
            "loop": {**loop._asdict(), "input": loop.input[:_SEARCHED], "state": state},
        }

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
        stretch = journal.read_from(
            self._project, session_id, summary.offset, types=("start", "result", "rewound")
        )
        for event, _ in stretch.events:
            summary = summary.after(event)
        return summary._replace(offset=stretch.end)


def _has_all(words: list[str], text: str) -> bool:
    return all(word in text for word in words)
