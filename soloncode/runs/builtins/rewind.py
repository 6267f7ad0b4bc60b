"""/rewind: undoes what a task did to the project's files and to its git repository."""

import os
from contextlib import ExitStack, closing, suppress

from soloncode import config
from soloncode.display import moment
from soloncode.errors import UsageError
from soloncode.events import Changed, Events, Rewound
from soloncode.result import Outcome
from soloncode.runs.builtins import BuiltinPlan
from soloncode.runs.builtins.rewind_target import (
    NothingToUndo,
    Target,
    find_target,
    latest_session,
    project_that_lost_its_git,
    refuse_in_place_of_a_gap,
)
from soloncode.state import journal
from soloncode.state.snapshot import crash
from soloncode.state.snapshot.restore import Restoration
from soloncode.state.snapshot.steps import Action, Step
from soloncode.state.store import spill_folder
from soloncode.text import one_line
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets
from soloncode.workspace.shell import Shell

_IN_A_DRY_RUN = {Action.RESTORED: "would restore", Action.REMOVED: "would remove"}


def execute(plan: BuiltinPlan, secrets: Secrets, events: Events) -> Outcome:
    project, named = plan.invocation.project, plan.session_argument()
    settings = config.resolve(plan.invocation.options, {}, project, events.notice)
    dry_run = bool(plan.invocation.options.get("dry_run"))
    if settings.read_only and not dry_run:
        raise UsageError("/rewind writes files, which --read-only forbids")
    with closing(Shell(project, settings, spill_folder(project), secrets)) as shell:
        project = project_that_lost_its_git(shell, project) or project
    with closing(Shell(project, settings, spill_folder(project), secrets)) as shell, ExitStack() as held:
        crash.recover(project, shell, events)
        try:
            session_id = latest_session(project, shell, events) if named is None else named
            is_known = named is not None or journal.exists(project, session_id)
            if is_known and not held.enter_context(journal.held(project, session_id)):
                raise UsageError(f"session {session_id} is running; stop that run, then rewind it")
            crash.settle_session(project, session_id, shell, events)
            target = find_target(project, session_id, shell, last_only=named is None)
            refuse_in_place_of_a_gap(target, dry_run)
        except NothingToUndo as nothing:
            return Outcome(False, str(nothing), reason="nothing was undone")
        return _undo(project, target, events, dry_run)


def _undo(project: Project, target: Target, events: Events, dry_run: bool) -> Outcome:
    steps: dict[str, Step] = {}
    notes = []
    for folder in target.snapshots:
        own = list(Restoration(folder, dry_run).steps())
        for step in own:
            # A dry run has not undone the task's later part, which so looks like an edit.
            if not (dry_run and step.action is Action.EDITED_SINCE and step.name in steps):
                steps[step.name] = step
        if not dry_run and not any(step.action is Action.FAILED for step in own):
            folder.write("rewound")
        if os.path.isdir(displaced := f"{folder.path}/displaced"):
            notes.append(f"What these replaced is in {displaced}")
    ordered = sorted(steps.values(), key=lambda step: (not step.is_file, step.name))
    problem = _problem(ordered)
    text = "\n".join(
        [*(_line(step, dry_run) for step in ordered), *notes, _summary(target, ordered, dry_run)]
    )
    if not dry_run:
        files = [step.name for step in ordered if step.is_undone and step.is_file]
        events.emit(Changed(files))
        if target.start:
            with suppress(OSError):
                undone = Rewound(target.start.time, files, events.mask(text), is_complete=not problem)
                journal.append(project, target.session_id, undone)
    return Outcome(
        not problem, text, reason=problem, structured={"session_id": target.session_id} if dry_run else None
    )


def _problem(steps: list[Step]) -> str | None:
    if any(step.action in (Action.FAILED, Action.LOST) for step in steps):
        return "not everything could be brought back"
    if steps and not any(step.is_undone for step in steps):
        return "nothing was undone"
    return None


def _line(step: Step, dry_run: bool) -> str:
    action = Action.FAILED if step.action is Action.LOST else step.action
    words = _IN_A_DRY_RUN.get(action, action.value) if dry_run else action.value
    return f"{words}: {one_line(step.name)}" + (step.remark and f" ({step.remark})")


def _summary(target: Target, steps: list[Step], dry_run: bool) -> str:
    run = f"run {target.session_id} of {moment(target.snapshots[-1].time)}"
    if target.start:
        run += f": {one_line(target.start.input, 60)}"
    if not steps:
        return f"Every file is already as it was before {run}"
    if not any(step.is_undone for step in steps):
        return f"{'Would undo' if dry_run else 'Undid'} nothing of {run}"
    part = "part of " if not all(step.is_undone for step in steps) else ""
    return f"{'Would undo' if dry_run else 'Undid'} {part}{run}"
