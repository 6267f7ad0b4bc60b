"""soloncode and Claude Code on the same command file, each with its default settings."""

import json
import os
import sys
from functools import partial

from scripted import call, say

from soloncode.workspace import process
from timing.bench import ANSWER, Place
from timing.table import Goal, Row, within

MODEL = "anthropic/claude-sonnet-4-5"
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}  # else litellm fetches its price table at import
BARE = f"""
import litellm
for chunk in litellm.completion({MODEL!r}, [{{"role": "user", "content": "x"}}], stream=True):
    print(chunk.choices[0].delta.content or "", end="")
"""


class Anthropic(Place):
    def provider(self):
        key = "sk-dummy-0123456789abcdef"
        return {"ANTHROPIC_BASE_URL": self.model.root, "ANTHROPIC_API_KEY": key, "SOLONCODE_MODEL": MODEL}


class Claude(Anthropic):
    def provider(self):
        return super().provider() | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def hello(self, args):
        return [*self.argv, "--allowedTools", "Bash", "-p", "/hello x"]

    def shell_step(self, command):
        return call("Bash", command=command)

    def last_step(self):
        return say(ANSWER)


def _claude(bench):
    place = bench.place(Claude)
    place.argv = [bench.claude]
    place.cli("--version", expect="Claude Code")
    return place, f"Claude Code {place.stdout.split()[0]}"


def _prompt_tokens(place):
    os.environ.update(OFFLINE)
    from litellm import encode

    place.task()
    request = place.model.requests[0]
    parts = [request.get("system", ""), *(m["content"] for m in request["messages"] if m["role"] == "system")]
    system = "".join(part if isinstance(part, str) else "".join(b["text"] for b in part) for part in parts)
    return len(encode(model="gpt-4", text=system + json.dumps(request["tools"], separators=(",", ":"))))


def direct(bench):
    """The direct route.

    Both run `.claude/commands/hello.md` in a git project; our sandbox, journal and snapshot are on.
    Memory is the largest process in ten shell turns. Tokens are the system prompt and the tools as
    compact JSON, counted with cl100k_base.
    """
    ours, (claude, name) = bench.place(), _claude(bench)
    for measure, options, goal, unit in (
        ("One turn", {}, 0.5, "ms"),
        ("10 shell turns", {"shell": 10}, 0.4, "ms"),
        ("Peak memory", {"shell": 10, "peak": True}, 0.25, "MB"),
    ):
        us, them = bench.medians(partial(ours.task, **options), partial(claude.task, **options))
        yield Row(measure, us, name, them, within(goal), unit)
    goal = Goal("under 700, and 1/15", ratio=1 / 15, value=700)
    yield Row("Prompt and tools", _prompt_tokens(ours), name, _prompt_tokens(claude), goal, "tokens")


def litellm(bench):
    """The litellm route.

    Both speak Anthropic's wire format. A warm run finds litellm loaded in the helper process that an
    earlier run left, whose memory is not in any figure here; a cold run has to start that process.
    """
    ours, (claude, name) = bench.place(Anthropic), _claude(bench)
    for measure, shell, goal in (("Warm, one turn", 0, within(1)), ("Warm, 10 shell turns", 10, within(1))):
        us, them = bench.medians(partial(ours.task, shell=shell), partial(claude.task, shell=shell))
        yield Row(measure, us, name, them, goal)

    def cold():
        process.end_all()
        took = ours.task()
        process.end_all()
        return took

    def bare():
        ours.play(say(ANSWER))
        return ours.timed([sys.executable, "-c", BARE], ANSWER, env=OFFLINE)

    us, library, them = bench.medians(cold, bare, claude.task)
    yield Row("Cold, one turn", us, "`import litellm` and one call", library, within(1.1))
    yield Row("Cold, one turn", us, name, them)
