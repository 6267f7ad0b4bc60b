"""The facts about a project that a command's text can ask for, as `${SOLONCODE_TEST_COMMAND}` and so on."""

from collections.abc import Callable
from functools import partial

from soloncode.agent.context import Context
from soloncode.agent.evidence.runners import BUILD, TEST
from soloncode.agent.steps import as_step
from soloncode.agent.tools.tool import Output
from soloncode.text import block

_NOTHING_STAGED = (
    "Nothing is staged. First use git add on the files that belong to the change, leaving out secrets and "
    "build output. If there are none, the task has failed."
)


def variables_for(context: Context, stdin: str) -> dict[str, Callable[[], str]]:
    """None is worked out unless the text holds it."""
    table = {
        "TEST_COMMAND": ("Find the test command", partial(_likely_command, context, TEST)),
        "BUILD_COMMAND": ("Find the build command", partial(_likely_command, context, BUILD)),
        "FILES": ("List the files that matter", partial(_files, context, stdin)),
        "STAGED": ("Read the staged change", partial(_staged, context, stdin)),
        "TO_COMMIT": ("Read the change", partial(_to_commit, context)),
    }
    return {f"SOLONCODE_{name}": partial(_shown, context, *entry) for name, entry in table.items()}


def _shown(context: Context, title: str, work_out: Callable[[], str]) -> str:
    return as_step(context, "inline", {"title": title}, lambda: Output(work_out())).text


def _likely_command(context: Context, kind: str) -> str:
    from soloncode.agent.evidence.likely import likely_commands

    return "\n".join(likely_commands(context.task.project, kind)) or "(unknown; look at the files)"


def _files(context: Context, stdin: str) -> str:
    from soloncode.runs.telling_files import telling_files

    return block("files", telling_files(context, f"{' '.join(context.task.args)}\n{stdin}"))


def _staged(context: Context, stdin: str) -> str:
    """Piped input takes its place."""
    if stdin:
        return ""
    from soloncode.review.sources import repository_of, staged_change

    return _as_diff(staged_change(repository_of(context.task.project, context.shell.secrets)).patch())


def _to_commit(context: Context) -> str:
    from soloncode.review.sources import repository_of, staged_change, uncommitted_change

    repository = repository_of(context.task.project, context.shell.secrets)
    if staged := staged_change(repository).patch():
        return f"These changes are staged. Commit them and add nothing else:\n{_as_diff(staged)}"
    if repository.commit("MERGE_HEAD"):
        return "A merge is staged. Commit it and add nothing else."
    return f"{_NOTHING_STAGED}\n{_as_diff(uncommitted_change(repository).patch())}"


def _as_diff(patch: str) -> str:
    return block("diff", patch) if patch else "(no change)"
