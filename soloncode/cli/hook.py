"""`soloncode hook`: run a command from a git hook."""

import os
import re
from collections.abc import Sequence

import click

from soloncode.cli.boundary import report
from soloncode.cli.options import CommandLine
from soloncode.cli.output import err, out
from soloncode.cli.run import perform
from soloncode.config import load_secrets
from soloncode.errors import Failure, UsageError
from soloncode.hooks import HOOKS, inputs
from soloncode.result import Result
from soloncode.text import plain
from soloncode.workspace.project import find_project

_DEFAULTS = {"strict": True, "cache": True, "read_only": True, "retry_time": 4}  # a person is waiting
_RAW = {"allow_interspersed_args": False}  # every word after HOOK is for `soloncode run`
_hook = click.argument("hook", type=click.Choice(HOOKS), metavar="HOOK")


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
@_hook
@click.argument("words", nargs=-1, required=True, metavar="[RUN OPTIONS] /NAME [ARGS]")
def install(hook: str, words: tuple[str, ...]) -> int:
    """Make HOOK run a command. A hook that is there already is kept."""
    from soloncode.hooks import install as files

    folder = files.hooks_folder(project := find_project())
    if "--help" in words:
        out(click.get_current_context().get_help())
        return 0
    # A mistake shows now, and not at the next commit, which git runs from the top level.
    defaults = {**_DEFAULTS, "dry_run": True, "quiet": True}
    trial = perform(CommandLine(words), defaults, stdin="", show_answer=False, cwd=project.root)
    if trial.exit_code:
        return trial.exit_code
    _keep_edits(folder, hook)
    path = files.install(folder, hook, words).path
    out(f"{hook} now runs {_shown(words)} ({os.path.relpath(path)})")
    if os.path.lexists(kept := files.kept_path(folder, hook)):
        out(f"The hook that was there is kept as {os.path.relpath(kept)}, and runs first.")
    return 0


@command.command()
@_hook
def uninstall(hook: str) -> None:
    """Remove our HOOK, and put back the one that it replaced."""
    from soloncode.hooks import install as files

    _keep_edits(folder := files.hooks_folder(find_project()), hook)
    removed = files.uninstall(folder, hook)
    out(f"{hook} no longer runs soloncode" if removed else f"{hook} does not run soloncode; nothing changed")


@command.command("list")
def list_() -> None:
    """Show which hooks run which commands."""
    from soloncode.hooks import install as files

    found = files.installed(files.hooks_folder(find_project()))
    for hook, entry in found.items():
        out(f"{hook:<20}{_shown(entry.words)}")
    if not found:
        err("No hook runs soloncode. Try `soloncode hook install pre-commit /review`.")


@command.command(context_settings=_RAW)
@click.option("--source", default="", help="prepare-commit-msg: git's second argument.")
@click.option("--remote", default="", help="pre-push: git's first argument.")
@_hook
@click.argument("words", nargs=-1, required=True, metavar="[RUN OPTIONS] /NAME [ARGS] [MESSAGE_FILE]")
def run(source: str, remote: str, hook: str, words: tuple[str, ...]) -> int:
    """Do what the installed HOOK does; for hook managers.

    For commit-msg and prepare-commit-msg, the last word is the file that holds the message.
    """
    if "soloncode" in map(str.strip, os.environ.get("SKIP", "").split(",")):
        return 0
    if os.environ.get("SOLONCODE_TASK"):
        err(f"soloncode: skipped the {hook} hook, since this is inside a soloncode task")
        return 0
    try:
        if hook == "prepare-commit-msg":
            code = _write_message(words, source or os.environ.get("PRE_COMMIT_COMMIT_MSG_SOURCE", ""))
        else:
            result = _ask(*_to_check(hook, words, remote))
            code = result.exit_code if result else 0
    except (Failure, OSError) as error:
        code = report(error)
    if hook == "prepare-commit-msg":
        if code:
            err("soloncode: no message was written; the commit goes on without one")
        return 0
    if code:
        action = "push" if hook == "pre-push" else "commit"
        err(f"soloncode: the {hook} hook blocked this {action}. To skip it: SKIP=soloncode git {action} ...")
    return code


def _keep_edits(folder: str, hook: str) -> None:
    from soloncode.hooks.install import copy_if_edited

    if copy := copy_if_edited(folder, hook):
        out(f"Our script had been edited, and is kept as {os.path.relpath(copy)}, which does not run.")


def _shown(words: Sequence[str]) -> str:
    import shlex

    return plain(shlex.join(map(load_secrets().mask, words)))


def _to_check(hook: str, words: tuple[str, ...], remote: str) -> tuple[tuple[str, ...], str]:
    if hook == "commit-msg":
        return words[:-1], inputs.message_and_diff(_message(words))
    return words, inputs.pushed_commits(remote) if hook == "pre-push" else inputs.staged_diff()


def _ask(words: tuple[str, ...], text: str, show: bool = True) -> Result | None:
    inputs.leave_commit()
    # A GUI client shows all output in one dialog, where the steps would bury the reason.
    quiet = not os.isatty(2) and "--verbose" not in words
    return perform(CommandLine(words), {**_DEFAULTS, "quiet": quiet}, text, show) if text else None


def _message(words: tuple[str, ...]) -> bytes:
    if len(words) < 2 or not os.path.isfile(words[-1]):
        raise UsageError("this hook needs a command, and then the file that holds the commit message")
    with open(words[-1], "rb") as file:
        return file.read()


def _write_message(words: tuple[str, ...], source: str) -> int:
    if source not in ("", "template"):  # -m, -F, a merge, a squash, --amend
        return 0
    from soloncode.workspace.files import write_atomic

    # Git's comments, a template, a sign-off or an earlier hook's lines, which stay below the answer.
    below = _message(words)
    result = _ask(words[:-1], inputs.staged_diff(), show=False)
    if result is None:
        return 0
    answer = plain(result.result or "").strip()
    if result.exit_code == 1:  # the model's reason, which is no message
        err(answer)
    elif result.exit_code == 0:
        if os.environ.get("GIT_EDITOR") != ":":  # after the editor, git drops each line that starts with #
            answer = re.sub("(?m)^#", " #", answer)
        write_atomic(words[-1], answer.encode(errors="replace") + b"\n\n" + below.lstrip(b"\n"))
    return result.exit_code
