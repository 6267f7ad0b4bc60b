"""The `attempt` fixture: one run in which the model makes some tool calls, and what it was told."""

import pytest
from scripted import finish, together


@pytest.fixture
def attempt(solon, model):
    def run(*steps, options=(), status="passed", **process):
        model.script(together(*steps), finish(status=status))
        done = solon("run", *options, "go", **process)
        assert done.returncode == (status != "passed"), done.stderr
        return [
            message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"
        ], done

    return run
