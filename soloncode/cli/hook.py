"""`soloncode hook`: run commands from git hooks."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from soloncode.cli.boundary import report
from soloncode.cli.command_line import CommandLine
from soloncode.cli.output import err, out
from soloncode.cli.perform import perform
from soloncode.config import load_secrets
from soloncode.errors import Failure, UsageError
from soloncode.hooks import HOOKS
from soloncode.hooks.commands import ON_OUTAGE, OUTAGE_CHOICES, HookCommand, split
from soloncode.result import Result
from soloncode.text import plain
from soloncode.workspace.project import find_project

if TYPE_CHECKING:
    from soloncode.hooks.inputs import HookInput
    from soloncode.hooks.install import Installed

_RAW = {"allow_interspersed_args": False}  # every word after HOOK is for `soloncode run`
_hook = click.argument("hook", type=click.Choice(HOOKS), metavar="HOOK")
_on_outage = click.option(
    ON_OUTAGE,
    type=click.Choice(OUTAGE_CHOICES),
    default="block",
    help="What to do when the provider is down.",
)


@click.group("hook", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Run a command from a git hook.

    \b
      soloncode hook install pre-commit /review
      soloncode hook install prepare-commit-msg /commit-msg

    HOOK is pre-commit, prepare-commit-msg, commit-msg or pre-push. SKIP=soloncode skips them all.
    """
    if not context.invoked_subcommand:
        out(context.get_help())


@command.command(context_settings=_RAW)
@_on_outage
@_hook
@click.argument("words", nargs=-1, required=True, metavar="[RUN OPTIONS] /NAME [ARGS]")
def install(on_outage: str, hook: str, words: tuple[str, ...]) -> int:
    """Add a command to HOOK. A hook that is there already is kept."""
    from soloncode.hooks import install as files
    from soloncode.hooks.inputs import NOTHING
    from soloncode.hooks.run import DEFAULTS

    if "--help" in words:
        out(click.get_current_context().get_help())
        return 0
    project = find_project()
    folder, added = files.hooks_folder(project), split(words, on_outage)
    for new in added:  # a mistake shows now, and not at the next commit, which git runs from the top level
        trial = _perform(
            new.words, {**DEFAULTS, "dry_run": True, "quiet": True}, NOTHING, False, project.root
        )
        if trial.exit_code:
            return trial.exit_code
    ours = files.installed(folder).get(hook)
    commands = {_task_of(each.words): each for each in (*(ours.commands if ours else ()), *added)}
    if ours:
        _keep_edits(ours)
    path = files.install(folder, hook, list(commands.values()))
    out(f"{hook} now runs {', then '.join(map(_shown, commands.values()))} ({os.path.relpath(path)})")
    if os.path.lexists(kept := files.kept_path(folder, hook)):
        out(f"The hook that was there is kept as {os.path.relpath(kept)}, and runs first.")
    return 0


@command.command(context_settings=_RAW)
@_hook
@click.argument("words", nargs=-1, metavar="[/NAME]")
def uninstall(hook: str, words: tuple[str, ...]) -> None:
    """Remove one command from HOOK, or all; then put back the hook that ours replaced."""
    from soloncode.hooks import install as files

    if "--help" in words:
        out(click.get_current_context().get_help())
        return
    folder = files.hooks_folder(find_project())
    ours = files.installed(folder).get(hook)
    if not ours:
        out(f"{hook} does not run soloncode; nothing changed")
        return
    named = _task_of(split(words)[0].words) if words else ()
    left = [each for each in ours.commands if _task_of(each.words)[: len(named)] != named]
    if len(left) == len(ours.commands):
        raise UsageError(f"{hook} does not run {' '.join(words)}; see `soloncode hook list`")
    _keep_edits(ours)
    if left:
        files.install(folder, hook, left)
        out(f"{hook} now runs {', then '.join(map(_shown, left))}")
    else:
        files.uninstall(folder, hook)
        out(f"{hook} no longer runs soloncode")


@command.command("list")
def list_() -> None:
    """Show which hooks run which commands."""
    from soloncode.hooks import install as files

    found = files.installed(files.hooks_folder(find_project()))
    for hook, ours in found.items():
        for each in ours.commands:
            out(f"{hook:<20}{_shown(each)}")
    if not found:
        err("No hook runs soloncode. Try `soloncode hook install pre-commit /review`.")


@command.command(context_settings=_RAW)
@click.option("--source", default="", help="prepare-commit-msg: git's second argument.")
@click.option("--remote", default="", help="pre-push: git's first argument.")
@_on_outage
@_hook
@click.argument("words", nargs=-1, required=True, metavar="[RUN OPTIONS] /NAME [ARGS] [MESSAGE_FILE]")
def run(source: str, remote: str, on_outage: str, hook: str, words: tuple[str, ...]) -> int:
    """Do what the installed HOOK does; for hook managers.

    --and divides one command from the next. For commit-msg and prepare-commit-msg, the last word is the
    file that holds the message.
    """
    if "soloncode" in map(str.strip, os.environ.get("SKIP", "").split(",")):
        return 0
    if os.environ.get("SOLONCODE_TASK"):
        _say(f"skipped the {hook} hook, since this is inside a soloncode task")
        return 0
    from soloncode.hooks.run import WRITES_THE_MESSAGE, HookCall, HookRun, action_of

    try:
        code = HookRun(HookCall(hook, words, on_outage, source, remote), _perform, _say).exit_code()
    except (Failure, OSError) as error:
        code = report(error)
    if code and hook == WRITES_THE_MESSAGE:
        _say("no message was written; the commit goes on without one")
        return 0
    if code:
        action = action_of(hook)
        _say(f"the {hook} hook blocked this {action}. To skip it: SKIP=soloncode git {action} ...")
    return code


def _perform(
    words: Sequence[str],
    defaults: dict[str, Any],
    given: "HookInput",
    show_answer: bool,
    cwd: str | None = None,
) -> Result:
    return perform(CommandLine(words), defaults, given.text, show_answer, cwd, given.change)


def _task_of(words: Sequence[str]) -> tuple[str, ...]:
    """A command without its options. A hook holds each once, so installing one again changes its options."""
    return tuple(CommandLine(words).input)


def _keep_edits(ours: "Installed") -> None:
    from soloncode.hooks.install import copy_if_edited

    if copy := copy_if_edited(ours):
        out(f"Our script had been edited, and is kept as {os.path.relpath(copy)}, which does not run.")


def _shown(each: HookCommand) -> str:
    import shlex

    return plain(shlex.join(map(load_secrets().mask, each.spelled())))


def _say(text: str) -> None:
    err(f"soloncode: {text}")
