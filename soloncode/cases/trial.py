"""Runs one case once: its setup, its run and its check."""

import json
import os
import time
from contextlib import closing
from difflib import unified_diff
from itertools import islice
from typing import Any, Literal, NamedTuple

from soloncode.cases.case import Case
from soloncode.cases.recording import load_recording, save_recording
from soloncode.cases.scratch import SAME_EVERYWHERE, Scratches, foreign_variables
from soloncode.cases.steps import Miss, Steps, write_beside
from soloncode.cases.wording import instructions_in, projects_wording
from soloncode.events import Event, Json
from soloncode.result import Result
from soloncode.runs.child import option_words
from soloncode.runs.pool import Pool
from soloncode.settings import Settings
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets

Mode = Literal["live", "record", "replay"]
_RECORD_AGAIN = "run `soloncode test --record {}` to record it again"
_MOST_DIFF_LINES = 20


class Trial(NamedTuple):
    case: Case
    model: str | None  # as given to `soloncode test`
    result: Result | None  # None if it failed before the run
    seconds: float
    miss: Miss | None = None
    is_judged: bool = True  # False if the provider, the budget or a signal kept the run from its end
    kept_in: str | None = None  # the scratch repository of one that did not pass

    @property
    def passed(self) -> bool:
        return self.is_judged and self.miss is None

    @property
    def is_false_pass(self) -> bool:
        """The command exited 0, and the case shows that it should not have."""
        return self.miss is not None and self.result is not None and self.result.exit_code == 0


class Trials:
    def __init__(
        self,
        mode: Mode,
        options: dict[str, Any],
        settings: Settings,
        scratches: Scratches,
        pool: Pool,
        secrets: Secrets,
    ) -> None:
        """`options` go to every run. `settings` hold for `setup` and `check`."""
        self._mode = mode
        self._options = options
        self._settings = settings
        self._scratches = scratches
        self._pool = pool
        self._secrets = secrets

    def run(self, case: Case, model: str | None) -> Trial:
        began, scratch = time.monotonic(), self._scratches.make(case)
        try:
            with closing(Steps(case, scratch, self._settings, self._secrets)) as steps:
                trial = self._try(Trial(case, model, None, 0), scratch, steps)
        except BaseException:
            self._scratches.discard(scratch)
            raise
        if trial.passed or (trial.result and not trial.result.session_id):
            self._scratches.discard(scratch)
        else:
            trial = trial._replace(kept_in=scratch.root)
        return trial._replace(seconds=time.monotonic() - began)

    def _try(self, trial: Trial, scratch: Project, steps: Steps) -> Trial:
        case, recording = trial.case, None
        if self._mode == "replay" and not (recording := load_recording(case, scratch)):
            return trial._replace(miss=Miss("a recording", f"none; {_RECORD_AGAIN.format(case.name)}"))
        if not self._pool.halted_by and (miss := steps.set_up()):
            return trial._replace(miss=miss)
        instructions, events = instructions_in(scratch), list[Event]()
        result = self._run_command(trial, scratch, recording, events)
        trial = trial._replace(result=result)
        if recording:
            wording = instructions + projects_wording(events, scratch)
            if miss := _staleness(case, recording, wording, result):
                return trial._replace(miss=miss)
        elif not self._can_be_judged(result):
            return trial._replace(is_judged=False)
        elif self._mode == "record":
            self._record(case, scratch, result, instructions + projects_wording(events, scratch), events)
        return trial._replace(miss=_wrong_exit(case, result) or steps.check(result))

    def _run_command(
        self, trial: Trial, scratch: Project, recording: Json | None, events: list[Event]
    ) -> Result:
        options = {**self._options, "strict": True, "cache": False}
        argv = option_words(options | {"model": trial.model} if trial.model else options)
        if recording:
            argv.append(f"--replies-from={write_beside(scratch, 'replies.json', json.dumps(recording))}")
        dropped = set(foreign_variables())
        env = {name: value for name, value in os.environ.items() if name not in dropped}
        env |= {name: value for name, value in SAME_EVERYWHERE.items() if not name.endswith("_DATE")}
        stdin = trial.case.stdin.encode()
        return self._pool.run([*argv, *trial.case.run], events.append, scratch.root, env, stdin)

    def _can_be_judged(self, result: Result) -> bool:
        """A mistake in the command and a limit of its own are the command's doing. Nothing else is."""
        if result.cause == "limit":
            return self._pool.halted_by is None
        return result.cause in (None, "usage")

    def _record(
        self, case: Case, scratch: Project, result: Result, wording: list[str], events: list[Event]
    ) -> None:
        from soloncode.models.choose import choose
        from soloncode.models.model import Model

        model = choose(result.model) if result.model else Model("none", "none/none", "none", "direct")
        save_recording(case, scratch, model, list(map(self._secrets.mask, wording)), events)


def _wrong_exit(case: Case, result: Result) -> Miss | None:
    if result.exit_code == case.exit:
        return None
    said = "\n".join(filter(None, [result.error, result.result]))
    return Miss(f"exit {case.exit}", f"exit {result.exit_code}\n{said}")


def _staleness(case: Case, recording: Json, wording: list[str], result: Result) -> Miss | None:
    advice = _RECORD_AGAIN.format(case.name)
    if result.session_id and wording != recording["prompt"]:
        diff = islice(unified_diff(recording["prompt"], wording, lineterm="", n=0), 2, 2 + _MOST_DIFF_LINES)
        changes = "\n".join(line for line in diff if not line.startswith("@@"))
        return Miss("the prompt that was recorded", f"another; {advice}\n{changes}")
    if result.cause == "provider":
        return Miss("the run that was recorded", f"{result.error}; if that is meant, {advice}")
    return None
