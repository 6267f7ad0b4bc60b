"""The `run` fixture: one run that passes, in which the model makes these calls. A string is a command."""

import pytest
from scripted import bash, finish


@pytest.fixture
def run(solon, model):
    def run(*steps, options=()):
        model.script(*(bash(step) if isinstance(step, str) else step for step in steps), finish())
        result = solon.json(*options, "change things")
        assert result["status"] == "passed"
        return result

    return run
