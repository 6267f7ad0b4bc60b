"""Loads and compiles what it takes to judge a check, while we would only wait for it or for the model."""

from importlib import import_module

from soloncode.agent.evidence.check import Check, ending_of
from soloncode.agent.evidence.file_roles import is_runner_config


def rehearse() -> None:
    for module in ("agent.evidence.observing", "state.snapshot.before", "agent.evidence.weighing"):
        import_module(f"soloncode.{module}")
    is_runner_config("")
    ending_of(Check("pytest", ["pytest"], "/"), exit_code=0, output="1 passed")
