"""What posting needs from GitHub or GitLab."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from soloncode.reports.posting.hunks import Diff, Placed


class Comment(NamedTuple):
    """One that is on the pull request already."""

    id: int
    body: str
    line: int = 0


class Draft(NamedTuple):
    place: Placed
    body: str


class Service(Protocol):
    title: str  # "pull request #7"
    suggestion: str  # the language of a code block that can be applied
    base: str
    head: str  # the commit whose diff takes the comments
    commit: str  # the pull request's last commit when this job was started

    def latest_commit(self) -> str:
        """The pull request's last commit now."""

    def listed_diff(self, paths: Collection[str]) -> Diff:
        """The hunks of these files as the service lists them. It leaves out those of a large file."""

    def line_comments(self, marker: str) -> list[Comment]:
        """Our comments on lines that start with the marker. Anyone can type one, so the author counts too."""

    def summaries(self, marker: str) -> list[Comment]:
        """The same, for comments on the whole pull request."""

    def add_line_comments(self, drafts: list[Draft]) -> list[Draft]:
        """Gives back those that the service would not take on their lines."""

    def add_summary(self, body: str) -> None: ...

    def update_summary(self, summary: Comment, body: str) -> None: ...
