"""Runs one case once: its setup, its run and its check."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import unified_diff
from itertools import islice
from typing import Any, Literal, NamedTuple

from soloncode.agent.replay import RAN_OUT
from soloncode.cases.case import Case
from soloncode.cases.recording import load_recording, save_recording
from soloncode.cases.scratch import NEUTRAL_GIT, Scratches, foreign_variables
from soloncode.cases.steps import Miss, Steps, write_beside
from soloncode.cases.wording import instructions_in, projects_wording
from soloncode.errors import Failure, LimitError, Outage, ProviderError, UsageError
from soloncode.events import Event, Json, Reply, Retry, unnested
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
    """Runs cases from any thread, until `close` stops those that are under way."""

    def __init__(
        self, mode: Mode, options: dict[str, Any], settings: Settings, scratches: Scratches, secrets: Secrets
    ) -> None:
        """`options` go to every run. `settings` hold for `setup` and `check`."""
        self._mode = mode
        self._options = options
        self._settings = settings
        self._scratches = scratches
        self._secrets = secrets
        self._pool = Pool(settings)
        self._under_way: set[Steps] = set()
        self._is_closed = False
        self._changed = threading.Condition()

    def run(self, case: Case, model: str | None) -> Trial:
        began = time.monotonic()
        with self._steps_for(case) as steps:
            trial = self._try(Trial(case, model, None, 0), steps)
        self._refuse_if_closed()  # whatever it missed, it was cut short
        has_nothing_to_show = trial.result is not None and trial.result.session_id is None
        if trial.passed or has_nothing_to_show:
            self._scratches.discard(steps.scratch)
        else:
            self._scratches.keep(steps.scratch)
            trial = trial._replace(kept_in=steps.scratch.root)
        return trial._replace(seconds=time.monotonic() - began)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            under_way = list(self._under_way)
        self._pool.close()
        for steps in under_way:
            steps.close()
        with self._changed:
            self._changed.wait_for(lambda: not self._under_way)

    @contextmanager
    def _steps_for(self, case: Case) -> Iterator[Steps]:
        steps = Steps(case, self._scratches.make(case), self._settings, self._secrets)
        try:
            with self._changed:
                self._refuse_if_closed()
                self._under_way.add(steps)
            yield steps
        finally:
            with self._changed:
                try:
                    steps.close(is_alone=self._under_way <= {steps})
                finally:
                    self._under_way.discard(steps)
                    self._changed.notify_all()

    def _refuse_if_closed(self) -> None:
        if self._is_closed:
            raise Failure("the cases were stopped")

    def _try(self, trial: Trial, steps: Steps) -> Trial:
        case, scratch, recording = trial.case, steps.scratch, None
        if self._mode == "replay" and not (recording := load_recording(case, scratch)):
            return trial._replace(miss=Miss("a recording", f"none; {_RECORD_AGAIN.format(case.name)}"))
        if not self._pool.halted_by and (miss := steps.set_up()):
            return trial._replace(miss=miss)
        instructions, events = instructions_in(scratch, steps.policy), list[Event]()
        result = self._run_command(trial, scratch, recording, events)
        if result.cause == LimitError.cause and _was_retrying(events):
            result = result._replace(cause=Outage.cause)
        trial = trial._replace(result=result)
        if not self._can_be_judged(result):
            return trial._replace(is_judged=False)
        if self._mode != "live":
            wording = [self._secrets.mask(line) for line in instructions]
            wording += map(self._secrets.mask, projects_wording(case, events, scratch))
            if recording is None:
                save_recording(case, scratch, result, wording, events)
            elif miss := _staleness(case, recording, wording, result):
                return trial._replace(miss=miss)
        return trial._replace(miss=_wrong_exit(case, result) or steps.check(result))

    def _run_command(
        self, trial: Trial, scratch: Project, recording: Json | None, events: list[Event]
    ) -> Result:
        argv = option_words({**self._options, "strict": True, "cache": False})
        if trial.model:
            argv.append(f"--model={trial.model}")
        if recording:
            argv.append(f"--replies-from={write_beside(scratch, 'replies.json', json.dumps(recording))}")
        dropped = set(foreign_variables())
        env = {name: value for name, value in os.environ.items() if name not in dropped}
        env |= NEUTRAL_GIT
        stdin = trial.case.stdin.encode()
        return self._pool.run([*argv, *trial.case.run], events.append, scratch.root, env, stdin)

    def _can_be_judged(self, result: Result) -> bool:
        """A mistake in the command, a limit of its own and a recording's end are the project's doing."""
        if result.cause == LimitError.cause:
            return self._pool.halted_by is None
        if result.cause == ProviderError.cause:
            return self._mode == "replay"
        return result.cause in (None, UsageError.cause)


def _was_retrying(events: list[Event]) -> bool:
    """Whether the run's time ran out while the provider was failing."""
    answers = [event for event in map(unnested, events) if isinstance(event, Reply | Retry)]
    return bool(answers) and isinstance(answers[-1], Retry)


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
    if result.cause == ProviderError.cause or RAN_OUT in (result.error or ""):  # or in a second opinion
        return Miss("the run that was recorded", f"{result.error}; if that is meant, {advice}")
    return None
