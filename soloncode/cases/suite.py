"""Runs cases side by side, under one budget."""

import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

from soloncode.cases.case import Case
from soloncode.cases.scores import Score
from soloncode.cases.scratch import Scratches
from soloncode.cases.trial import Mode, Trials
from soloncode.parallel import side_by_side
from soloncode.settings import Settings
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets


class Suite(NamedTuple):
    project: Project
    cases: list[Case]
    models: list[str | None]  # None leaves the choice to each run
    runs: int
    passes_needed: int
    mode: Mode
    options: dict[str, Any]  # for every run
    settings: Settings


def run_suite(suite: Suite, secrets: Secrets, report: Callable[[Score | None], None]) -> list[Score]:
    """`report` is called after each trial, with the score that it completes, if any."""
    pairs = [(case, model) for case in suite.cases for model in suite.models]
    scores = [Score([], suite.passes_needed) for _ in pairs]
    lock = threading.Lock()
    with (
        closing(Scratches(suite.project, secrets)) as scratches,
        closing(Trials(suite.mode, suite.options, suite.settings, scratches, secrets)) as trials,
    ):

        def run_one(number: int) -> None:
            trial, score = trials.run(*pairs[number]), scores[number]
            with lock:
                score.trials.append(trial)
                report(score if len(score.trials) == suite.runs else None)

        numbers = [number for number in range(len(pairs)) for _ in range(suite.runs)]
        side_by_side(run_one, numbers, suite.settings.jobs)
    return scores
