"""The Action's step before the run: fetches history, and decides what the later steps do.

It is a step of its own because fetching takes the token, which the run must never hold.
"""

import json
import os
from pathlib import PurePosixPath

from checkout import Checkout
from runner import Setup, set_outputs

from soloncode.commands.lookup import lookup, words_of
from soloncode.commands.registry import MarkdownCommand
from soloncode.config import load_secrets
from soloncode.errors import UsageError
from soloncode.events import Json
from soloncode.reports.identity import digest
from soloncode.reports.posting.github import GitHub, pull_request
from soloncode.reports.posting.rest import ServiceError
from soloncode.review.commands_from import with_commands_from
from soloncode.text import one_line
from soloncode.workspace.git import GitError
from soloncode.workspace.project import Project, find_project, home


def given(name: str) -> str:
    return os.environ.get(f"ACTION_{name.upper().replace('-', '_')}", "").strip()


def choice(name: str, *choices: str) -> str:
    """An input with a few values, of which the first is the default."""
    value = given(name).lower() or choices[0]
    if value not in choices:
        raise UsageError(f"the `{name}` input must be {' or '.join(choices)}, not {value!r}")
    return value


def commands_ref(checkout: Checkout, base: str | None) -> str | None:
    """What `--commands-from` gets."""
    wanted = given("commands-from") or "base"
    if wanted == "base":
        return base
    if wanted == "checkout":
        return None
    checkout.fetch_everything()
    return wanted


def with_its_branches(pull: Json) -> Json:
    """The event of a comment has only the pull request's number."""
    if not pull or "base" in pull:
        return pull
    try:
        return GitHub({**os.environ, "GITHUB_TOKEN": given("token")}, notice=print).pull
    except (ServiceError, UsageError) as error:
        raise UsageError(f"cannot read the pull request ({error}); grant `pull-requests: read`") from None


def fetch_base(checkout: Checkout, branch: str, pull: Json) -> str | None:
    if not branch:
        return None
    try:
        return checkout.fetch_base(branch, pull.get("head", {}).get("sha", "HEAD"))
    except GitError as error:
        if given("commands-from") == "checkout":
            return None  # a review will say for itself that it has no base
        raise UsageError(
            f"cannot fetch the base branch {branch} ({error}); grant `contents: read`, "
            "or for another repository's checkout set `commands-from: checkout`"
        ) from None


def is_review(project: Project, ref: str | None) -> bool:
    """Asks the command as the run will find it, or a pull request could turn its own review off."""
    try:
        if ref:
            project = with_commands_from(project, ref, load_secrets(), notice=lambda text: None)
        command = lookup([given("command")], project, strict=True, from_web=False).command
    except UsageError:
        return False  # the run will report it
    return isinstance(command, MarkdownCommand) and bool(command.file.settings.get("review"))


def prepare_review(checkout: Checkout, pull: Json, base: str | None) -> None:
    names_its_base = given("arguments") or len(words_of(given("command").partition(" -- ")[0])) > 1
    if names_its_base or not base:
        checkout.fetch_everything()
    head = pull.get("head", {}).get("sha")
    if base and head and not checkout.holds(head):
        raise UsageError(
            f"the checkout does not hold the pull request's commit {head[:10]}, so a review would miss it; "
            f"check out refs/pull/{pull['number']}/merge, as a `pull_request` workflow does by default"
        )


def report_name() -> str:
    """The same from push to push, so it holds no argument but a review's paths: others may be a commit."""
    command = given("command")
    name = command.split()[0] if command.startswith("/") else "prompt"
    paths = one_line(command.partition(" -- ")[2]) if command.startswith("/") else ""
    workflow = PurePosixPath(os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0]).stem
    job = os.environ.get("GITHUB_JOB", "")
    details = dict.fromkeys([workflow, job, given("matrix-index"), given("directory"), paths])
    telling = [detail for detail in details if detail not in ("", "0", ".", name[1:])]
    return f"{name} ({', '.join(telling)})" if telling else name


def prepare(project: Project, pull: Json) -> Setup:
    checkout = Checkout(project.root, given("token"))
    post, options, review, branch = "auto", [], False, ""
    try:
        post, cache = choice("post", "auto", "true", "false"), choice("cache", "true", "false")
        if given("commands-from") != "checkout" or is_review(project, None):
            pull = with_its_branches(pull)
        branch = os.environ.get("GITHUB_BASE_REF") or pull.get("base", {}).get("ref", "")
        base = fetch_base(checkout, branch, pull) if project.is_git else None
        if ref := commands_ref(checkout, base):
            options.append(f"--commands-from={ref}")
        review = is_review(project, ref)
        if review and cache == "true":
            options.append("--cache")
        if review and project.is_git and not given("stdin-file"):
            prepare_review(checkout, pull, base)
        problem = ""
    except UsageError as error:
        review, problem = review or is_review(project, None), str(error)
    wants_post = post == "true" or (post == "auto" and review)
    return Setup(report_name(), branch, review, wants_post and bool(pull), tuple(options), problem)


def main() -> None:
    setup = prepare(find_project(), pull_request(os.environ) or {})
    outputs = {"setup": json.dumps(setup._asdict())}
    if setup.will_post:
        outputs["post-as"] = setup.name
    if "--cache" in setup.options:
        outputs["cache-path"] = os.path.join(home(), "cache", "reviews")
        outputs["cache-key"] = f"soloncode-reviews-{digest(setup.name)[:12]}-"
        os.makedirs(outputs["cache-path"], mode=0o700, exist_ok=True)  # or saving it would warn
    set_outputs(outputs)


if __name__ == "__main__":
    main()
