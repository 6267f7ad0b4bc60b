"""`soloncode test`: runs the project's cases."""

import json
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from soloncode.cli.command_line import parse_setting
from soloncode.cli.options import OPTIONS
from soloncode.cli.output import err, is_terminal, out
from soloncode.errors import UsageError

if TYPE_CHECKING:
    from soloncode.cases.scores import Score
    from soloncode.cases.suite import Suite
    from soloncode.cases.trial import Mode
    from soloncode.workspace.project import Project

_AS_IN_RUN = (
    *("jobs", "max_budget_usd", "max_turns", "timeout", "retry_time"),
    *("sandbox", "network", "allow_host", "add_dir", "pass_env", "mcp_config"),
)
_PATHS = ("add_dir", "mcp_config")


@click.command("test", params=[option for option in OPTIONS if option.name in _AS_IN_RUN])
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--model", "models", multiple=True, metavar="NAME", help="Repeat it to compare models.")
@click.option("--runs", type=click.IntRange(1, 1000), default=1, metavar="N", help="Runs of each case. [1]")
@click.option("--min-pass", metavar="N|PERCENT", help="How many of a case's runs must pass; else all.")
@click.option("--record", is_flag=True, help="Save the model's replies beside each case.")
@click.option("--replay", is_flag=True, help="Play the saved replies, with no model.")
@click.option("--junit", type=click.Path(dir_okay=False), metavar="FILE", help="Also write JUnit XML.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(junit: str | None, as_json: bool, **given: Any) -> int:
    """Run the cases in .soloncode/tests, or those with these names or in these folders.

    \b
    Exit codes: 0 passed, 1 a case failed, 2 usage or no cases, 3 provider, 4 budget.
    """
    from soloncode.cases import scores as scoring
    from soloncode.cases import show
    from soloncode.cases.suite import run_suite
    from soloncode.config import load_secrets
    from soloncode.workspace.files import write_atomic

    began, suite = time.monotonic(), _plan(**given)
    scores = run_suite(suite, load_secrets(suite.project), _Progress(suite, err if as_json else out).show)
    if as_json:
        out(json.dumps(scoring.as_json(scores)))
    else:
        if len(suite.models) > 1:
            out(f"\n{show.model_table(scores)}\n")
        out(show.closing(scores, time.monotonic() - began))
    if junit:
        write_atomic(junit, show.junit(scores))
    return scoring.exit_code(scores)


def _plan(
    names: tuple[str, ...],
    models: tuple[str, ...],
    runs: int,
    min_pass: str | None,
    record: bool,
    replay: bool,
    **as_in_run: Any,
) -> "Suite":
    from soloncode.cases.case import load_case
    from soloncode.cases.find import chosen_files
    from soloncode.cases.scores import passes_needed
    from soloncode.cases.suite import Suite
    from soloncode.config import resolve
    from soloncode.workspace.project import find_project

    mode = _mode(record, replay, runs, models)
    project = find_project()
    cases = [load_case(name, path) for name, path in chosen_files(project, names).items()]
    options = {
        name: parse_setting(name, value) for name, value in as_in_run.items() if value not in (None, ())
    }
    for name in options.keys() & _PATHS:  # the runs start in other folders
        options[name] = tuple(os.path.abspath(os.path.expanduser(path)) for path in options[name])
    settings = resolve(options, {}, project, lambda text: err(f"soloncode: {text}"))
    if "jobs" not in options:
        settings = settings._replace(
            jobs=_usual_jobs(models or (settings.model or "",), replay, settings.jobs)
        )
    _check_models(models)
    _isolate(project)
    return Suite(
        project,
        cases,
        list(dict.fromkeys(models)) or [None],
        runs,
        passes_needed(min_pass, runs),
        mode,
        options,
        settings,
    )


def _mode(record: bool, replay: bool, runs: int, models: tuple[str, ...]) -> "Mode":
    if replay:
        if record or models:
            raise UsageError("--replay asks no model, so it cannot go with --record or --model")
        return "replay"
    if record:
        if runs > 1 or len(models) > 1:
            raise UsageError("--record keeps one run of one model; drop --runs, and name one --model at most")
        return "record"
    return "live"


def _isolate(project: "Project") -> None:
    """Every process from here on inherits this. A run that could read its case would know what to say."""
    from soloncode.cases.find import case_folders
    from soloncode.workspace.policy import HIDE_VARIABLE
    from soloncode.workspace.steering import PROJECT_ONLY_VARIABLE

    hidden = [os.environ.get(HIDE_VARIABLE, ""), *case_folders(project), f"{project.root}/.git"]
    os.environ[HIDE_VARIABLE] = os.pathsep.join(filter(None, hidden))
    os.environ[PROJECT_ONLY_VARIABLE] = "1"


def _usual_jobs(models: tuple[str, ...], replay: bool, jobs: int) -> int:
    """Each run of the embedded model loads it, and takes every core."""
    is_embedded = any(name.partition("/")[0] == "local" for name in models)
    return 1 if is_embedded and not replay else jobs


def _check_models(models: tuple[str, ...]) -> None:
    for name in models:
        from soloncode.models.choose import choose

        choose(name)


class _Progress:
    """Prints each case as it ends. On a terminal, a count stands below them."""

    def __init__(self, suite: "Suite", say: Callable[[str], None]) -> None:
        self._say = say
        self._names_model = len(suite.models) > 1
        self._total = len(suite.cases) * len(suite.models) * suite.runs
        self._done = 0
        self._count()

    def show(self, score: "Score | None") -> None:
        from soloncode.cases.show import details, headline

        self._done += 1
        if is_terminal(2):
            err("\r\x1b[K", end="")
        if score:
            self._say("\n".join(filter(None, [headline(score, self._names_model), details(score)])))
        self._count()

    def _count(self) -> None:
        if is_terminal(2) and self._done < self._total:
            err(f"{self._done}/{self._total} runs done", end="")
