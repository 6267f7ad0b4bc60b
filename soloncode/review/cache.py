"""What earlier reviews found in each file's change, so that only what is new is sent.

An entry is named by the hash of the changed lines, their context, the rules and the model. No commit, line
number or folder goes into it, so it survives a rebase and serves any checkout.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from soloncode.events import Json
from soloncode.result import Finding
from soloncode.review.findings import blocking, read_findings
from soloncode.review.judge import Reading
from soloncode.review.subjects import Locator, Subject
from soloncode.settings import Settings
from soloncode.state.store import private
from soloncode.workspace.files import prune, write_atomic
from soloncode.workspace.project import home

VERSION = 1
_MOST_BYTES = 32 << 20


class _Entry(NamedTuple):
    findings: list[
        Json
    ]  # each with the key of its file and its hunk; `line` is counted from the hunk's start
    failures: list[str]  # the model's answers, where it said `failed`
    needs: set[str]  # the entry holds only while the change also has the files with these keys


class ReviewCache:
    def __init__(self, subjects: Sequence[Subject], setup: object, settings: Settings) -> None:
        """`setup` is all that every part has in common: the model, the command and the instructions."""
        self._folder = os.path.join(home(), "cache", "reviews")
        self._settings = settings
        # A condition such as "no test is added" is about the whole change.
        whole = [subject.file.path for subject in subjects] if settings.fail_if else None
        has_messages = any(subject.is_text for subject in subjects)  # as in a push, which is a second look
        common = _hash(VERSION, setup, whole, has_messages)
        self._keys = [_key(subject, common) for subject in subjects]
        self._by_key = dict(zip(self._keys, subjects, strict=True))

    def recall(self, subject: Subject) -> Reading | None:
        path = os.path.join(self._folder, self._keys[subject.number])
        try:
            with open(path, "rb") as file:
                stored = json.load(file)
            if stored["version"] != VERSION or not self._by_key.keys() >= set(stored["needs"]):
                return None
            findings = read_findings([self._at_its_line(finding) for finding in stored["findings"]])
            reading = Reading([subject], findings, "\n".join(stored["failures"]), bool(stored["failures"]))
        except (OSError, ValueError, LookupError, TypeError):
            return None
        with suppress(OSError):
            os.utime(path)
        return reading

    def keep(
        self, readings: Sequence[Reading], unfinished: set[int], locator: Locator, mask: Callable[[str], str]
    ) -> None:
        """`unfinished` holds the numbers of the subjects that were not read to their end."""
        entries: dict[int, _Entry] = defaultdict(lambda: _Entry([], [], set()))
        unfit = set(unfinished)
        for reading in readings:
            homes = [locator.subject_of(finding) for finding in reading.findings]
            if None in homes:  # we could not tell when a file outside the change has been mended
                unfit.update(subject.number for subject in reading.subjects)
            else:
                self._share_out(reading, list(filter(None, homes)), entries)
        with suppress(OSError):  # a full disk costs the next review a request, and no more
            private(self._folder)
            for number in entries.keys() - unfit:
                text = json.dumps({"version": VERSION, **entries[number]._asdict()}, default=sorted)
                if mask(text) == text:
                    write_atomic(os.path.join(self._folder, self._keys[number]), text.encode(), 0o600)
            prune(self._folder, _MOST_BYTES)

    def _share_out(self, reading: Reading, homes: list[Subject], entries: dict[int, _Entry]) -> None:
        """Gives each file its findings. What cannot be laid on one file holds while none changes."""
        involved = {subject.number for subject in (*reading.subjects, *homes)}
        is_failure_explained = not self._settings.fail_if and self._would_fail(reading.findings)
        is_divisible = len(involved) == len(reading.subjects) and (
            is_failure_explained or not reading.has_failed
        )
        for subject in reading.subjects:
            entry = entries[subject.number]
            own = [
                (finding, place)
                for finding, place in zip(reading.findings, homes, strict=True)
                if place.number == subject.number or not is_divisible
            ]
            entry.findings.extend(self._beside_its_hunk(finding, place) for finding, place in own)
            if not is_divisible:
                entry.needs.update(self._keys[number] for number in involved)
            if reading.has_failed and (not is_divisible or self._would_fail([finding for finding, _ in own])):
                entry.failures.append(reading.answer)

    def _would_fail(self, findings: list[Finding]) -> bool:
        return bool(blocking(findings, "critical") or blocking(findings, self._settings.fail_on))

    def _beside_its_hunk(self, finding: Finding, subject: Subject) -> Json:
        starts = [hunk.new_start for hunk in subject.file.hunks] or [0]
        hunk = max((index for index, start in enumerate(starts) if start <= finding["line"]), default=0)
        return {
            **finding,
            "key": self._keys[subject.number],
            "hunk": hunk,
            "line": finding["line"] - starts[hunk],
        }

    def _at_its_line(self, stored: Json) -> Json:
        starts = [hunk.new_start for hunk in self._by_key[stored["key"]].file.hunks] or [0]
        return {**stored, "line": max(starts[stored["hunk"]] + stored["line"], 1)}


def _key(subject: Subject, common: str) -> str:
    file = subject.file
    rules = [(rule.name, rule.severity, rule.text) for rule in subject.rules]
    return _hash(common, file.path, file.old_path, file.facts, [hunk.lines for hunk in file.hunks], rules)


def _hash(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()
