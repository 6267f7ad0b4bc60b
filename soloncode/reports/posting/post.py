"""Posts a report: new findings as comments on their lines, and one summary that is updated in place.

Each comment opens with a hidden marker, from which the next push learns what has been said. That makes
posting safe to repeat, so after a fault it starts again from the top and never sends a write twice.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

from soloncode.display import counted
from soloncode.errors import UsageError
from soloncode.reports import markdown
from soloncode.reports.identity import anchor, digest
from soloncode.reports.posting import hunks
from soloncode.reports.posting.github import GitHub
from soloncode.reports.posting.gitlab import GitLab
from soloncode.reports.posting.hunks import Diff, Placed
from soloncode.reports.posting.rest import ServiceError
from soloncode.reports.posting.service import Comment, Draft, Service
from soloncode.reports.report import Finding, Report

MOST_COMMENTS = 50  # GitLab takes each in a request of its own, and gitlab.com allows 60 a minute
_PAUSES = (1, 4)  # seconds before the second and the third try


def post(report: Report, root: str, env: Mapping[str, str], notice: Callable[[str], None]) -> None:
    """Raises ServiceError, with the code 403 for a token that may not write."""
    for pause in _PAUSES:
        try:
            return _post_once(report, root, _service(env, notice), notice)
        except ServiceError as error:
            if not error.may_pass:
                raise
            notice(f"{error}; trying again in {pause} s")
            time.sleep(pause)
    _post_once(report, root, _service(env, notice), notice, last_try=True)


def _service(env: Mapping[str, str], notice: Callable[[str], None]) -> Service:
    if env.get("CI_API_V4_URL"):
        return GitLab(env, notice)
    if env.get("GITHUB_REPOSITORY"):
        return GitHub(env, notice)
    raise UsageError(
        "--post works in a CI job, and neither GitHub's GITHUB_REPOSITORY nor GitLab's CI_API_V4_URL is set"
    )


def _post_once(
    report: Report, root: str, service: Service, notice: Callable[[str], None], last_try: bool = False
) -> None:
    marker = f"<!-- soloncode 1 {digest(report.name)[:12]}"  # 1 is the version of the markers
    inline: set[Finding] = set()
    try:
        inline = _comment_on_lines(report, root, service, f"{marker} finding ")
    except ServiceError as error:
        # Without the summary, an earlier push's verdict would stand.
        if error.code == 429 or (error.may_pass and not last_try):
            raise
        notice(f"{error}; the findings go in the summary")
    marker += " summary "
    earlier = max(service.summaries(marker), default=None)
    if earlier and _is_on_a_later_push(earlier, service, marker):
        return notice(f"{service.title} has the summary of a later push, which stays")
    text = markdown.summary(report, inline, markdown.COMMENT_SIZE)
    _write_summary(service, earlier, f"{marker}{service.commit} -->\n{text}")
    total = counted(len(report.findings), "finding")
    notice(f"{service.title} has the summary, with {total}; {len(inline):,} on their lines")


def _comment_on_lines(report: Report, root: str, service: Service, marker: str) -> set[Finding]:
    """Gives the findings that now have a comment, new or old. Another diff is tried if lines are refused."""
    inline: set[Finding] = set()
    if not (report.findings and service.head):
        return inline
    same_commit = report.heads in ([], [service.head])
    earlier = service.line_comments(marker)
    refused: list[Draft] = []
    for diff in _diffs(report, root, service, same_commit):
        places = [place for finding in report.findings if (place := hunks.place(finding, diff, same_commit))]
        # The limit counts old comments too, or each push would bring the next fifty.
        places = places[:MOST_COMMENTS]
        said = _already_said(places, earlier, marker)
        inline |= {place.finding for place in said}
        drafts = [
            Draft(place, f"{_opening(marker, place)}\n{markdown.comment(place.finding, service.suggestion)}")
            for place in places
            if place.finding not in inline
        ]
        if drafts and drafts != refused:
            refused = service.add_line_comments(drafts)
        inline |= {draft.place.finding for draft in drafts if draft not in refused}
        if not refused:
            break
    return inline


def _diffs(report: Report, root: str, service: Service, same_commit: bool) -> Iterator[Diff]:
    """The pull request's hunks, from the best source first: the services list only so much."""
    paths = {finding.path for finding in report.findings}
    if service.base:
        with suppress(UsageError):
            yield hunks.from_git(service.base, service.head, paths, root)
    try:
        yield service.listed_diff(paths)
    except ServiceError as error:
        if error.code not in (404, 406, 422):
            raise
        if same_commit:  # a trial merge's numbers would put a suggestion on another line
            yield hunks.as_claimed(report.findings)


def _opening(marker: str, place: Placed) -> str:
    return f"{marker}{anchor(place.finding._replace(code=place.code))} -->"


def _already_said(places: list[Placed], earlier: list[Comment], marker: str) -> set[Placed]:
    """Each earlier comment stands for one finding: the nearest of those on a line with the same text."""
    waiting = defaultdict(list)
    for place in places:
        waiting[_opening(marker, place)].append(place)
    pairs = [
        (abs(place.line - comment.line), comment.id, place)
        for comment in earlier
        for place in waiting[comment.body.splitlines()[0]]
    ]
    said: set[Placed] = set()
    used: set[int] = set()
    for _, comment_id, place in sorted(pairs, key=lambda pair: pair[0]):
        if place not in said and comment_id not in used:
            said.add(place)
            used.add(comment_id)
    return said


def _is_on_a_later_push(summary: Comment, service: Service, marker: str) -> bool:
    """Jobs end in any order, and an old one can be run again."""
    commit = summary.body.removeprefix(marker).partition(" ")[0]
    return commit != service.commit and commit == service.latest_commit()


def _write_summary(service: Service, earlier: Comment | None, body: str) -> None:
    if earlier:
        try:
            return service.update_summary(earlier, body)
        except ServiceError as error:
            if error.code not in (403, 404):  # it is another bot's, or has just been deleted
                raise
    service.add_summary(body)
