"""The GitLab merge request that a pipeline's variables name."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from urllib.parse import quote

from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.reports.posting.hunks import Diff, from_listing
from soloncode.reports.posting.rest import Rest, ServiceError
from soloncode.reports.posting.service import Comment, Draft


class GitLab:
    suggestion = "suggestion:-0+0"

    def __init__(self, env: Mapping[str, str], notice: Callable[[str], None]) -> None:
        number = env.get("CI_MERGE_REQUEST_IID")
        # A fork's pipeline runs in the fork, while its merge request belongs to the target.
        project = env.get("CI_MERGE_REQUEST_PROJECT_ID") or env.get("CI_PROJECT_ID")
        if not (number and project):
            raise UsageError("--post found no merge request; run it in a `merge_request_event` pipeline")
        token = env.get("GITLAB_TOKEN", "").strip()
        if not token:
            raise UsageError("--post needs GITLAB_TOKEN, with the scope `api`; CI_JOB_TOKEN cannot comment")
        self._rest = Rest(env["CI_API_V4_URL"], {"PRIVATE-TOKEN": token}, notice)
        self._request = f"/projects/{quote(project, safe='')}/merge_requests/{quote(number, safe='')}"
        self.title = f"merge request !{number}"
        # These are empty for a moment after a merge request is made. The findings then go in the summary.
        refs = self._rest.get(self._request).get("diff_refs") or {}
        self._commits = {name: refs.get(name) or "" for name in ("base_sha", "start_sha", "head_sha")}
        self.base: str = self._commits["base_sha"]
        self.head: str = self._commits["head_sha"]
        # The first is set only where the second is a trial merge.
        self.commit = env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or env.get("CI_COMMIT_SHA") or self.head

    def latest_commit(self) -> str:
        return self.head

    def listed_diff(self, paths: Collection[str]) -> Diff:
        files = self._rest.each(f"{self._request}/diffs", per_page=30)  # more makes some versions fail
        return {
            file["new_path"]: from_listing(file["old_path"], file.get("diff"))
            for file in files
            if file["new_path"] in paths
        }

    def line_comments(self, marker: str) -> list[Comment]:
        discussions = self._rest.each(f"{self._request}/discussions")
        return self._ours([note for each in discussions for note in each["notes"][:1]], marker)

    def summaries(self, marker: str) -> list[Comment]:
        return self._ours(list(self._rest.each(f"{self._request}/notes")), marker)

    def add_line_comments(self, drafts: list[Draft]) -> list[Draft]:
        refused = []
        for draft in drafts:
            place = draft.place
            position: Json = {"position_type": "text", **self._commits}
            position |= {"old_path": place.old_path, "new_path": place.finding.path, "new_line": place.line}
            if place.old_line is not None:
                position["old_line"] = place.old_line
            discussion = {"body": draft.body, "position": position}
            try:
                self._rest.send("POST", f"{self._request}/discussions", discussion)
            except ServiceError as error:
                if error.code not in (400, 422):
                    raise
                refused.append(draft)
        return refused

    def add_summary(self, body: str) -> None:
        self._rest.send("POST", f"{self._request}/notes", {"body": body})

    def update_summary(self, summary: Comment, body: str) -> None:
        self._rest.send("PUT", f"{self._request}/notes/{summary.id}", {"body": body})

    def _ours(self, notes: list[Json], marker: str) -> list[Comment]:
        return [
            Comment(note["id"], note["body"], (note.get("position") or {}).get("new_line") or 0)
            for note in notes
            if (note.get("body") or "").startswith(marker) and self._is_us(note.get("author"))
        ]

    def _is_us(self, author: Json | None) -> bool:
        return author is not None and self._user in (None, author.get("id"))

    @cached_property
    def _user(self) -> int | None:
        """The token's user, or None for a token that may not ask."""
        try:
            return self._rest.get("/user").get("id")
        except ServiceError as error:
            if error.code not in (403, 404):
                raise
            return None
