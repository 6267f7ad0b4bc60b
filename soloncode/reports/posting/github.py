"""The GitHub pull request that a workflow's variables name."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from soloncode.display import counted
from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.reports.posting.hunks import Diff, from_listing
from soloncode.reports.posting.rest import Rest, ServiceError
from soloncode.reports.posting.service import Comment, Draft


def pull_request(env: Mapping[str, str]) -> Json | None:
    """What the workflow's event says of its pull request: the `number`, and mostly `base` and `head`."""
    event: Json = {}
    if path := env.get("GITHUB_EVENT_PATH"):
        try:
            with open(path, "rb") as file:
                event = dict(json.load(file))
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(f"cannot read the event in GITHUB_EVENT_PATH: {error}") from None
    found: Json = event.get("pull_request") or {}
    if "pull_request" in event.get("issue", {}):  # a comment on one
        found = {"number": event["issue"]["number"]}
    elif listed := event.get("workflow_run", {}).get("pull_requests"):
        # A fork's pull request from our branch is listed too, under its number in the fork.
        here = event.get("repository", {}).get("id")
        found = next((pull for pull in listed if pull["base"]["repo"]["id"] == here), {})
    in_ref = re.match(r"refs/pull/(\d+)/", env.get("GITHUB_REF", ""))
    number = found.get("number") or event.get("number") or (in_ref and in_ref[1])
    return found | {"number": int(number)} if number else None


class GitHub:
    suggestion = "suggestion"

    def __init__(self, env: Mapping[str, str], notice: Callable[[str], None]) -> None:
        pull = pull_request(env)
        if pull is None:
            raise UsageError("--post found no pull request; run it in a workflow that `pull_request` starts")
        token = (env.get("GITHUB_TOKEN") or env.get("GH_TOKEN") or "").strip()
        if not token:
            raise UsageError("--post needs GITHUB_TOKEN, with the permission `pull-requests: write`")
        url = env.get("GITHUB_API_URL") or "https://api.github.com"
        self._rest = Rest(url, {"Authorization": f"Bearer {token}"}, notice)
        self._repository = f"/repos/{env['GITHUB_REPOSITORY']}"
        self._pull = f"{self._repository}/pulls/{pull['number']}"
        self._issue = f"{self._repository}/issues/{pull['number']}"
        self.title = f"pull request #{pull['number']}"
        if "sha" not in pull.get("head", {}):
            pull = self._rest.get(self._pull)
        self.pull: Json = pull
        self.base: str = pull.get("base", {}).get("sha", "")
        self.head: str = pull["head"]["sha"]
        self.commit = self.head

    def latest_commit(self) -> str:
        return str(self._rest.get(self._pull)["head"]["sha"])

    def listed_diff(self, paths: Collection[str]) -> Diff:
        return {
            path: from_listing(file.get("previous_filename") or path, file.get("patch"))
            for file in self._rest.each(f"{self._pull}/files")
            if (path := file["filename"]) in paths
        }

    def line_comments(self, marker: str) -> list[Comment]:
        return self._ours(f"{self._pull}/comments", marker)

    def summaries(self, marker: str) -> list[Comment]:
        return self._ours(f"{self._issue}/comments", marker)

    def add_line_comments(self, drafts: list[Draft]) -> list[Draft]:
        """One review. For one line outside the hunks, GitHub refuses all of it, and does not say which."""
        review = {
            "commit_id": self.head,
            "event": "COMMENT",
            "body": f"soloncode has {counted(len(drafts), 'new finding')}. Its summary has the verdict.",
            "comments": [
                {"path": place.finding.path, "line": place.line, "side": "RIGHT", "body": body}
                for place, body in drafts
            ],
        }
        try:
            self._rest.send("POST", f"{self._pull}/reviews", review)
        except ServiceError as error:
            if error.code != 422:
                raise
            return drafts
        return []

    def add_summary(self, body: str) -> None:
        self._rest.send("POST", f"{self._issue}/comments", {"body": body})

    def update_summary(self, summary: Comment, body: str) -> None:
        self._rest.send("PATCH", f"{self._repository}/issues/comments/{summary.id}", {"body": body})

    def _ours(self, path: str, marker: str) -> list[Comment]:
        return [
            Comment(each["id"], each["body"], each.get("line") or each.get("original_line") or 0)
            for each in self._rest.each(path)
            if (each.get("body") or "").startswith(marker) and self._is_us(each.get("user") or {})
        ]

    def _is_us(self, author: Json) -> bool:
        """A workflow's or an app's token writes as a bot; a personal token writes as its owner."""
        return bool(author) and (author["type"] == "Bot" or author["login"] == self._owner)

    @cached_property
    def _owner(self) -> str | None:
        try:
            return self._rest.get("/user").get("login")
        except ServiceError as error:
            if error.code not in (403, 404):  # as for a token that is no person's
                raise
            return None
