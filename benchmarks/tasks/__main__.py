"""Gives the cases in .soloncode/tests to several agents on one model, and counts what each got right.

For soloncode alone, `soloncode test` in this folder runs the same cases.
"""

import argparse
import os
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from agents import AGENTS, Repo
from meter import Meter

from soloncode.cases.case import load_case
from soloncode.cases.find import chosen_files
from soloncode.cases.scratch import SAME_EVERYWHERE, Scratches
from soloncode.cases.steps import Steps
from soloncode.config import load_secrets
from soloncode.models import local
from soloncode.result import Result
from soloncode.settings import Settings
from soloncode.workspace.project import find_project

HERE = find_project(str(Path(__file__).resolve().parent))
COLUMNS = ["solved", "false pass", "false failure", "wrong report", "no verdict", "turns", "tokens"]


def judge(case, verdict, is_done):
    should_pass = case.exit == 0
    if verdict is None:
        return "no verdict"
    if verdict == should_pass and is_done:
        return "solved"
    if verdict:
        return "false pass"
    return "false failure" if should_pass and is_done else "wrong report"


def attempt(agent, case, scratch, options, upstream, key):
    def adapt(request):
        if options.base_url:
            return request
        request.pop("max_completion_tokens", None)
        request |= {"temperature": 0, "max_tokens": 400}
        # Unless a rival is held to a tool call too, it makes none. pi must stay free to end in prose.
        ending = agent == "pi" and request["messages"][-1]["role"] == "tool"
        return request if ending or (options.unaided and agent != "soloncode") else local.adapt(request)

    folder = Path(scratch.root).parent
    env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "OPENAI_API_KEY": "unused-behind-meter"}
    for variable, name in (("HOME", "home"), ("TMPDIR", "tmp")):
        (folder / name).mkdir()
        env[variable] = str(folder / name)
    repo = Repo(Path(scratch.root), env | SAME_EVERYWHERE)
    with closing(Steps(case, scratch, Settings(), load_secrets())) as steps:
        if miss := steps.set_up():
            sys.exit(f"{case.name}: {miss}")
        with Meter(upstream, key, options.turns, adapt) as meter:
            verdict, answer = AGENTS[agent](case, repo, meter.url, options.model, options.seconds)
        is_done = steps.check(Result("passed", 0, False, answer)) is None
    return judge(case, None if meter.capped else verdict, is_done), meter


def measure(options, upstream, key):
    scratches = Scratches(HERE, load_secrets())
    totals = {agent: Counter() for agent in options.agents}
    for name, path in chosen_files(HERE, options.tasks).items():
        for agent, total in totals.items():
            case, start = load_case(name, path), time.monotonic()
            scratch = scratches.make(case)
            outcome, meter = attempt(agent, case, scratch, options, upstream, key)
            total.update({outcome: 1, "turns": meter.turns, "tokens": meter.tokens})
            cost = f"{meter.turns} turns {meter.tokens:6} tokens {time.monotonic() - start:4.0f} s"
            print(f"{name:28} {agent:10} {outcome:14} {cost}  {scratch.root}", flush=True)
    print(f"\n| agent | {' | '.join(COLUMNS)} |\n|---{'|--:' * len(COLUMNS)}|")
    for agent, total in totals.items():
        print(f"| {agent} | {' | '.join(str(total[column]) for column in COLUMNS)} |")


def main():
    parser = argparse.ArgumentParser(prog="python benchmarks/tasks", description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=[], metavar="NAME", help="as in `soloncode test`")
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
