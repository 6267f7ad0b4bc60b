"""Runs checks a second time, in a copy of the project that has some files as they were."""

import os
import shlex

from soloncode.agent.context import Context
from soloncode.agent.evidence.check import NO_TESTS, NOT_STARTED, PASSED, Check, ending_of
from soloncode.agent.evidence.defining import Versions
from soloncode.agent.evidence.ledger import Ledger
from soloncode.agent.evidence.origin import is_build_folder
from soloncode.agent.evidence.project_copy import copy_of_project, put_back
from soloncode.agent.evidence.verify import run_verify
from soloncode.agent.online import may_go_online
from soloncode.agent.steps import as_step, run_command
from soloncode.agent.tools.tool import Output
from soloncode.workspace.policy import within


def first_failure(context: Context, ledger: Ledger, checks: list[Check], versions: Versions) -> Check | None:
    """They run in their order, since one may build what the next one tests."""
    with copy_of_project(context.shell) as copy:
        for check in checks:
            put_back(context.shell, copy, versions)  # anew each time: a check may write its expected output
            again = _run_again(context, ledger, check, copy)
            if again.ending != PASSED and not _picks_a_new_test(again):
                return again._replace(output=again.output.replace(copy, ledger.edits.root))
    return None


def _picks_a_new_test(again: Check) -> bool:
    """Its filter names a test that the old files do not have."""
    is_missing = again.ending in (NO_TESTS, NOT_STARTED) or "AttributeError: type object" in again.output
    return is_missing and bool(again.scope.filters)


def _run_again(context: Context, ledger: Ledger, check: Check, copy: str) -> Check:
    task, root = context.task, ledger.edits.root
    folders = [os.path.join(check.folder, word) for word in (".", *check.words)]
    if any(is_build_folder(folder) and not within(os.path.realpath(folder), [root]) for folder in folders):
        raise ValueError("its build folder lies outside the project, and points at the real files")

    def moved(text: str) -> str:
        return text.replace(root, copy)

    folder = moved(check.folder)
    variables = {name: moved(value) for name, value in check.variables.items()}
    # Else a package that is installed as editable would be imported from the real project.
    import_path = [variables.get("PYTHONPATH") or moved(context.shell.env.get("PYTHONPATH", ""))]
    import_path += [path for base in (folder, copy) for path in (f"{base}/src", base) if os.path.isdir(path)]
    variables["PYTHONPATH"] = os.pathsep.join(filter(None, import_path))

    def execute(command: str) -> Output:
        online = check.is_verify or may_go_online(check.command, context)
        in_copy = f"cd {shlex.quote(folder)} || exit; {command}"
        title = f"Run {check.quoted} again, with the files as they were"
        return as_step(
            context,
            "verify",
            {"command": check.command, "title": title},
            lambda: run_command(context, in_copy, task.args, task.settings.timeout, online, variables),
        )

    if check.is_verify:
        again = run_verify(ledger, moved(check.command), execute, context.events, is_in_copy=True).whole
        return again._replace(command=check.command)
    output = execute(moved(check.command))
    printed = output.text.rpartition("\n")[0]
    ending = ending_of(check, output.exit_code, printed, ledger.instructions)
    return check._replace(exit_code=output.exit_code, ending=ending, output=printed)
