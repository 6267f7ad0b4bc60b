"""All that one review has learnt so far, from the cache and from its parts."""

from collections.abc import Callable

from soloncode.result import Finding
from soloncode.review.cache import ReviewCache
from soloncode.review.findings import merged, why_ignored
from soloncode.review.judge import Reading
from soloncode.review.parts import Part
from soloncode.review.subjects import Locator, Subject


class Readings:
    def __init__(self, locator: Locator, cache: ReviewCache) -> None:
        self._locator, self._cache = locator, cache
        self.recalled: list[Reading] = []
        self.of_parts: dict[int, Reading] = {}  # by the part's index; the parts' threads add to it
        self.cut_short: list[Reading] = []  # what parts had reported when an error ended them

    def recall(self, subjects: list[Subject]) -> list[Subject]:
        """Takes what the cache knows, and gives the subjects that are left to read."""
        unread = []
        for subject in subjects:
            if reading := self._cache.recall(subject):
                self.recalled.append(reading)
            else:
                unread.append(subject)
        return unread

    def unfinished(self, parts: list[Part]) -> set[int]:
        """The numbers of the subjects that have not been read to their end."""
        left = (part for index, part in enumerate(parts) if index not in self.of_parts)
        return {subject.number for part in left for subject in part.subjects}

    def keep(self, parts: list[Part], mask: Callable[[str], str]) -> None:
        unfinished = self.unfinished(parts)  # first, since a part may yet end on another thread
        if self.of_parts:
            self._cache.keep(list(self.of_parts.values()), unfinished, self._locator, mask)

    def findings(self) -> list[Finding]:
        return [finding for finding in self.reported() if not why_ignored(finding)]

    def reported(self) -> list[Finding]:
        """With those that a comment sets aside. Locating a finding may read its file."""
        return merged(self._locator.located(found) for reading in self._all() for found in reading.findings)

    def remarks(self) -> str:
        """The model's answers, each once."""
        return "\n".join(dict.fromkeys(filter(None, (reading.answer.strip() for reading in self._all()))))

    def has_failed(self) -> bool:
        return any(reading.has_failed for reading in self._all())

    def _all(self) -> list[Reading]:
        finished = [reading for _, reading in sorted(self.of_parts.copy().items())]
        return [*self.recalled, *finished, *self.cut_short]
