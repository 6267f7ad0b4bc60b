"""What subagents, and an MCP server that is never called, add to a run."""

import json
import sys
from functools import partial
from pathlib import Path

from scripted import call, finish, slow, together

from timing.bench import ANSWER, require
from timing.table import Row


def subagents(bench):
    """Subagents.

    All are started by one reply, and each answers in one turn. Eight work at a time.
    """
    place = bench.place()

    def delegated(count, wait=0):
        jobs = [call("task", prompt=f"Job {number}") for number in range(count)]
        place.play(together(*jobs), *[slow(wait, finish("job-done"))] * count, finish(ANSWER))
        took = place.cli("run", "Use subagents.", expect=ANSWER)
        place.heard("job-done")
        return took

    cases = [
        partial(delegated, 4),
        partial(delegated, 40),
        partial(delegated, 1, 1),
        partial(delegated, 8, 1),
    ]
    plain, few, many, one_slow, eight_slow = bench.medians(place.task, *cases)
    yield Row("4 subagents", few, "a plain run", plain)
    yield Row("40 subagents", many, "4 subagents", few)
    yield Row("8 subagents, a model that takes 1 s", eight_slow, "1 subagent", one_slow)


def idle_mcp(bench):
    """An MCP server that is never called.

    From the second run on, when its list of tools is kept.
    """
    place = bench.place()

    def offered(count):
        script = str(Path(__file__).with_name("mcp_server.py"))
        server = {"command": sys.executable, "args": ["-IS", script, str(count)]}
        config = place.write(place.home / "mcp.json", json.dumps({"mcpServers": {"bench": server}}))
        took = place.task("--mcp-config", config)
        require(f"mcp__bench__shout{count - 1}" in str(place.model.requests), "a tool was not offered")
        return took

    plain, few, many = bench.medians(place.task, partial(offered, 10), partial(offered, 100))
    yield Row("10 tools", few, "a plain run", plain)
    yield Row("100 tools", many, "a plain run", plain)
