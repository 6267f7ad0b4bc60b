"""soloncode and Claude Code on the same command file, each with its default settings."""

import json
import os
import sys
from functools import partial

from scripted import call, say

from soloncode.models.litellm.transport import OFFLINE
from timing.bench import ANSWER, Place
from timing.table import Goal, Row, within

KEY = "sk-dummy-0123456789abcdef"
RELAYED = "anthropic/claude-sonnet-5-5"
BARE_LITELLM = f"""
import litellm
for chunk in litellm.completion({RELAYED!r}, [{{"role": "user", "content": "x"}}], stream=True):
    print(chunk.choices[0].delta.content or "", end="")
"""
# How many shell calls the model makes, and how many times as fast as Claude Code we want to be.
TASKS = {"no shell call": (0, 2.2), "one shell call": (1, 2.2), "ten shell calls": (10, 3)}


class Anthropic(Place):
    """Has only a key, so it runs the provider's default model."""

    def provider(self):
        return {"ANTHROPIC_BASE_URL": self.model.root, "ANTHROPIC_API_KEY": KEY}


class OpenAI(Place):
    def provider(self):
        return {"OPENAI_BASE_URL": self.model.url, "OPENAI_API_KEY": KEY}


class Claude(Anthropic):
    def provider(self):
        return super().provider() | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def hello(self, args):
        return [*self.argv, "--allowedTools", "Bash", "-p", "/hello x"]

    def shell_step(self, command):
        return call("Bash", command=command)

    def last_step(self):
        return say(ANSWER)


def claude_in(bench):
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


def peers(bench):
    """Beside Claude Code.

    Both run `.claude/commands/hello.md` in a git project, over plain HTTP; our sandbox, journal and snapshot
    are on. Chat completions is `gpt-4o`; Messages and Responses are each provider's default model. Memory is
    the largest process in ten shell calls. Tokens are the system prompt and the tools as compact JSON,
    counted with cl100k_base.
    """
    chat, messages, responses = bench.place(), bench.place(Anthropic), bench.place(OpenAI)
    claude, name = claude_in(bench)
    for task, (shell, speed) in TASKS.items():
        cases = (partial(place.task, shell=shell) for place in (chat, messages, responses, claude))
        on_chat, on_messages, on_responses, theirs = bench.medians(*cases)
        goal = Goal(f"{speed:g} times as fast", ratio=1 / speed)
        yield Row(f"Chat completions, {task}", on_chat, name, theirs, goal)
        yield Row(f"Messages, {task}", on_messages, name, theirs, goal)
        yield Row(f"Responses, {task}", on_responses, "chat completions", on_chat, within(1.1))
    ours, theirs = bench.medians(*(partial(place.task, shell=10, peak=True) for place in (messages, claude)))
    yield Row("Peak memory", ours, name, theirs, within(0.25), "MB")
    goal = Goal("under 550", value=550)
    yield Row("Prompt and tools", _prompt_tokens(chat), name, _prompt_tokens(claude), goal, "tokens")


def litellm(bench):
    """The litellm route.

    An alias sends Anthropic's default model through litellm, which each run loads anew.
    """
    ours = bench.place(Anthropic)
    ours.config(
        f'model = "relayed"\nmax-turns = 501\n[models.relayed]\nmodel = "{RELAYED}"\nroute = "litellm"'
    )

    def bare():
        ours.play(say(ANSWER))
        return ours.timed([sys.executable, "-c", BARE_LITELLM], ANSWER, env=OFFLINE)

    one, library = bench.medians(ours.task, bare)
    yield Row("One turn", one, "`import litellm` and one call", library, within(1.1))
    few, many = ours.task(shell=50), ours.task(shell=500)  # once each, since they take so long
    yield Row("500 shell calls, one run", many, "50 shell calls", few, within(10))
