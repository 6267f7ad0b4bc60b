"""Adds trials up: by case, by model, and into an exit code."""

import math
import re
from typing import NamedTuple

from soloncode.cases.trial import Trial
from soloncode.errors import LimitError, NoModel, ProviderError, UsageError
from soloncode.events import Json, to_json


def passes_needed(given: str | None, runs: int) -> int:
    """`--min-pass` is a number of runs, or a share of them: 4, 4/5, 80% or 0.8."""
    if given is None:
        return runs
    from fractions import Fraction

    text = given.strip()
    if re.fullmatch(r"\d{1,9}", text):
        needed = int(text)
    elif re.fullmatch(r"\d{1,9}/[1-9]\d{0,8}|\d{0,9}\.?\d{1,9}%?", text):
        share = Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        needed = math.ceil(share * runs)
    else:
        needed = 0
    if not 1 <= needed <= runs:
        raise UsageError(f"--min-pass must come to between 1 and the {runs} run(s), as in 4, 4/5 or 80%")
    return needed


class Score(NamedTuple):
    """The trials of one case on one model."""

    trials: list[Trial]
    needed: int

    @property
    def name(self) -> str:
        return self.trials[0].case.name

    @property
    def model(self) -> str | None:
        return self.trials[0].model

    @property
    def passes(self) -> int:
        return sum(trial.passed for trial in self.trials)

    @property
    def status(self) -> str:
        """It is an error, and no failure, while the runs that could not be judged might have saved it."""
        if self.passes >= self.needed:
            return "passed"
        unjudged = sum(not trial.is_judged for trial in self.trials)
        return "error" if self.passes + unjudged >= self.needed else "failed"

    @property
    def first_bad(self) -> Trial | None:
        wanted_judged = self.status != "error"
        return next((t for t in self.trials if not t.passed and t.is_judged == wanted_judged), None)


def cost_of(trials: list[Trial]) -> float | None:
    """None if a model's price is not known."""
    costs = [trial.result.total_cost_usd for trial in trials if trial.result and trial.result.num_turns]
    return None if None in costs else round(sum(filter(None, costs), 0.0), 10)


def exit_code(scores: list[Score]) -> int:
    errors = [score.first_bad for score in scores if score.status == "error"]
    causes = {trial.result.cause for trial in errors if trial and trial.result}
    if causes - {LimitError.cause, NoModel.cause}:
        return ProviderError.exit_code
    if LimitError.cause in causes:
        return LimitError.exit_code
    if NoModel.cause in causes:
        return NoModel.exit_code
    return int(any(score.status == "failed" for score in scores))


def model_totals(scores: list[Score]) -> list[Json]:
    by_model: dict[str | None, list[Trial]] = {}
    for score in scores:
        by_model.setdefault(score.model, []).extend(score.trials)
    return [{"model": model, **_totals(trials)} for model, trials in by_model.items()]


def _totals(trials: list[Trial]) -> Json:
    return {
        "passed": sum(trial.passed for trial in trials),
        "runs": len(trials),
        "false_passes": sum(trial.is_false_pass for trial in trials),
        "total_cost_usd": cost_of(trials),
        "duration_ms": round(sum(trial.seconds for trial in trials) * 1000),
    }


def as_json(scores: list[Score]) -> Json:
    code = exit_code(scores)
    return {
        "status": {0: "passed", 1: "failed", 4: "limit"}.get(code, "error"),
        "exit_code": code,
        "total_cost_usd": cost_of([trial for score in scores for trial in score.trials]),
        "models": model_totals(scores),
        "cases": [
            {
                "name": score.name,
                "model": score.model,
                "status": score.status,
                **_totals(score.trials),
                "trials": [_trial_json(trial) for trial in score.trials],
            }
            for score in scores
        ],
    }


def _trial_json(trial: Trial) -> Json:
    return {
        "passed": trial.passed,
        "expected": trial.miss and trial.miss.expected,
        "got": trial.miss and trial.miss.got,
        "folder": trial.kept_in,
        "result": trial.result and to_json(trial.result),
    }
