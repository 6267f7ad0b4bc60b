"""Run the tasks against one model, and count tasks solved, false passes, false failures, turns and tokens."""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from agents import AGENTS
from meter import Meter
from tasks import HELD_OUT, TUNING, Repo

from soloncode.models import local

SETS = {"all": TUNING + HELD_OUT, "tuning": TUNING, "held-out": HELD_OUT}
SETS |= {task.name: [task] for task in SETS["all"]}
COLUMNS = ["solved", "false pass", "false failure", "wrong report", "no verdict", "turns", "tokens"]


def judge(task, verdict, done):
    if verdict is None:
        return "no verdict"
    if verdict == task.passes and done:
        return "solved"
    if verdict:
        return "false pass"
    return "false failure" if task.passes and done else "wrong report"


def attempt(agent, task, folder, options, upstream, key):
    def adapt(request):
        if options.base_url:
            return request
        request.pop("max_completion_tokens", None)
        request |= {"temperature": 0, "max_tokens": 400}
        # Unless a rival is held to a tool call too, it makes none. pi must stay free to end in prose.
        ending = agent == "pi" and request["messages"][-1]["role"] == "tool"
        return request if ending or (options.unaided and agent != "soloncode") else local.adapt(request)

    for name in ("repo", "home", "tmp"):
        (folder / name).mkdir(parents=True)
    env = {
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        "OPENAI_API_KEY": "unused-behind-meter",
    }
    repo = Repo(folder / "repo", env | {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"})
    task.create(repo)
    with Meter(upstream, key, options.turns, adapt) as meter:
        verdict, answer = AGENTS[agent](task, repo, meter.url, options.model, options.seconds)
    return judge(task, None if meter.capped else verdict, task.done(repo, answer)), meter


def measure(options, upstream, key):
    folder = Path(tempfile.mkdtemp(prefix="soloncode-tasks-"))
    print(f"Repositories and logs are kept in {folder}", flush=True)
    totals = {agent: Counter() for agent in options.agents}
    # Folders are numbered: agents see their path, and a task's name would give its verdict away.
    for number, task in enumerate((task for name in options.tasks for task in SETS[name]), 1):
        for agent, total in totals.items():
            start = time.monotonic()
            outcome, meter = attempt(agent, task, folder / agent / str(number), options, upstream, key)
            total.update({outcome: 1, "turns": meter.turns, "tokens": meter.tokens})
            cost = f"{meter.turns} turns {meter.tokens:6} tokens {time.monotonic() - start:4.0f} s"
            print(f"{number:2} {task.name:18} {agent:10} {outcome:14} {cost}", flush=True)
    print(f"\n| agent | {' | '.join(COLUMNS)} |\n|---{'|--:' * len(COLUMNS)}|")
    for agent, total in totals.items():
        print(f"| {agent} | {' | '.join(str(total[column]) for column in COLUMNS)} |")


def main():
    parser = argparse.ArgumentParser(prog="python benchmarks/tasks", description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=SETS, default=["all"], metavar="SET|NAME")
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=["soloncode"])
    parser.add_argument("--model", default="local", help="an embedded model, or a name that --base-url knows")
    parser.add_argument("--base-url", help="an OpenAI-compatible endpoint; its key is OPENAI_API_KEY")
    parser.add_argument("--turns", type=int, default=8, help="most model requests for a task")
    parser.add_argument("--seconds", type=int, default=300, help="most time for a task")
    parser.add_argument("--unaided", action="store_true", help="do not hold the rivals to tool calls")
    options = parser.parse_args()
    if options.base_url:
        return measure(options, options.base_url.rstrip("/"), os.environ.get("OPENAI_API_KEY", "none"))
    if options.model.partition("/")[0] != "local":
        parser.error("a model other than local needs --base-url")
    with closing(local.serve(options.model, lambda text: print(text, file=sys.stderr))) as server:
        measure(options, server.base_url, server.key)


main()
