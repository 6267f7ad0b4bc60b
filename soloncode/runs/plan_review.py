"""Plans a review: which change it is about, and which rules each of its files falls under."""

from typing import NamedTuple

from soloncode.commands.command import MarkdownCommand
from soloncode.commands.lookup import lookup
from soloncode.commands.template import parts, placeholders
from soloncode.config import load_secrets
from soloncode.display import counted
from soloncode.errors import UsageError
from soloncode.events import Events, Start
from soloncode.path_patterns import PathPatterns
from soloncode.review.change import Change
from soloncode.review.rules import Rulebook
from soloncode.review.sources import branch_change, piped_change, repository_of
from soloncode.review.subjects import subjects_of
from soloncode.runs.invocation import Invocation
from soloncode.runs.plan_task import policy_for
from soloncode.runs.plans import ReviewPlan, SkipPlan, TaskPlan

Words = tuple[str, ...]


class _Scope(NamedTuple):
    """`[BASE] [-- PATH...]`"""

    base: str | None
    paths: list[str]


def plan_review(plan: TaskPlan, invocation: Invocation, events: Events) -> ReviewPlan | SkipPlan:
    task = plan.task
    if invocation.change is not None:
        return _plan(plan, invocation.change, events)
    if plan.stdin:
        repository = repository_of(task.project, load_secrets()) if task.project.is_git else None
        return _plan(plan, piped_change(plan.stdin, repository), events)
    bases, paths = _around_the_dashes(task.args, invocation)
    if len(bases) > 1 and not _takes_arguments(plan):
        raise UsageError(f"/{task.command} takes [BASE] [-- PATH...]; put -- before the paths")
    return _plan_from_git(plan, _Scope(next(iter(bases), None), list(paths)), events)


def _around_the_dashes(args: Words, invocation: Invocation) -> tuple[Words, Words]:
    """A `--` before the command's name, as the web page puts there, says nothing about paths."""
    if "--" in args:
        return args[: args.index("--")], args[args.index("--") + 1 :]
    if invocation.literal_words >= len(invocation.words):
        return args, ()
    before = invocation.before_dashes(args)
    return before, args[len(before) :]


def plan_review_again(plan: TaskPlan, start: Start, events: Events) -> ReviewPlan | SkipPlan:
    """For `/resume`. The change is worked out anew, and the cache holds the files that were read."""
    if "scope" not in start.settings:
        raise UsageError(
            "that review's change came from a pipe or a hook, and is not kept; "
            "run it again, with --cache to skip what it has read"
        )
    command = lookup([f"/{start.command}"], plan.task.project, strict=True, from_web=False).command
    assert isinstance(command, MarkdownCommand)
    plan = plan._replace(command=command, forbidden_tools=tuple(start.settings["forbidden_tools"]))
    return _plan_from_git(plan, _Scope(*start.settings["scope"]), events)


def unless_untouched(plan: TaskPlan, change: Change) -> TaskPlan | SkipPlan:
    """Skips a command whose `paths` match no changed file."""
    patterns = plan.task.settings.paths
    matcher = PathPatterns(patterns)
    if not patterns or any(
        matcher.matches(file.path) or matcher.matches(file.old_path) for file in change.all_files
    ):
        return plan
    return SkipPlan(f"Skipped /{plan.task.command}: no changed file matches {', '.join(patterns)}.", Change())


def _plan_from_git(plan: TaskPlan, scope: _Scope, events: Events) -> ReviewPlan | SkipPlan:
    task = plan.task
    if not task.project.is_git:
        raise UsageError(
            "this folder is not in a git repository; run the review in one, or pipe a diff into it"
        )
    change = branch_change(repository_of(task.project, load_secrets()), scope.base, scope.paths)
    task = task._replace(record={"scope": list(scope), "forbidden_tools": plan.forbidden_tools})
    if not _takes_arguments(plan):
        task = task._replace(args=())
    return _plan(plan._replace(task=task), change, events)


def _plan(plan: TaskPlan, change: Change, events: Events) -> ReviewPlan | SkipPlan:
    task = plan.task
    if not change.pieces:
        since = f": nothing differs from {change.base[:12]}" if change.base else ""
        return SkipPlan(f"No change to review{since}.", change)
    if change.all_files and isinstance(skip := unless_untouched(plan, change), SkipPlan):
        return skip
    rulebook = Rulebook(task.project, policy_for(task.project, task.settings))
    review = ReviewPlan(plan._replace(stdin=""), change, subjects_of(change, rulebook.for_file))
    if not review.share:
        where = f" in shard {task.settings.shard}" if review.subjects else ""
        return SkipPlan(f"Nothing to review{where}.", change)
    if change.base:
        files = sum(not subject.is_text for subject in review.share)
        events.notice(f"reviewing {counted(files, 'file')} against {change.base[:12]}")
    return review


def _takes_arguments(plan: TaskPlan) -> bool:
    assert plan.command
    return any(any(placeholders(part)) for _, part in parts(plan.command.file.body, plan.command.syntax))
