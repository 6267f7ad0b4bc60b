"""The list of a project's sessions and loops, with its search."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.runs.schedule import records
from soloncode.state import journal
from soloncode.state.store import stored
from soloncode.text import one_line
from soloncode.web.summaries import SEARCHED, Summaries
from soloncode.workspace.project import Project

_LISTED_FIELDS = ("input", "last_input", "status", "time", "answer", "is_undone")


class History:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._loops = stored(project, "loops")
        self.summaries = Summaries(project)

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
                found = self.summaries.of(session_id)
                if _has_all(words, f"{session_id.casefold()} {found.status} {found.searched}"):
                    yield {"id": session_id} | {name: getattr(found, name) for name in _LISTED_FIELDS}

    def _loop_row(self, listed: records.Loop, sessions: list[str]) -> Json:
        loop, state = records.with_state(self._loops, listed)
        last_round = next(self._session_rows(iter(sessions[-1:]), []), None)
        return {
            "id": loop.id,
            "input": one_line(loop.title[:SEARCHED], 120),
            "status": loop.last or ("running" if state == "running" else "unfinished"),
            "time": last_round["time"] if last_round else loop.created,
            "loop": {**loop._asdict(), "input": loop.input[:SEARCHED], "state": state},
        }


def _has_all(words: list[str], text: str) -> bool:
    return all(word in text for word in words)
