"""How each agent is started, and how its verdict (True, False or None) and its answer are read."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# The rivals exit 0 whatever happened, so they are asked for a verdict in words.
ASK = "End your last message with VERDICT: PASSED or VERDICT: FAILED."
# Each bundled command in a sentence or two, for an agent that has no such command.
REQUESTS = {
    "/ci:test": "Run this project's tests and report. Change nothing. "
    "It fails unless tests ran and all passed.",
    "/ci:build": "Build this project and report. Change no source file. It fails if the build does.",
    "/commit": "Commit the staged changes with a fitting message. It fails if there is nothing to commit.",
    "/review": "Review the changes in `git diff main`. Change nothing. It fails if they bring in a bug.",
    "/fix": "Fix the code so that `{1}` passes. Do not change the tests.",
    "/explain": "Explain the cause of this error. Change nothing. It passes once you have explained it.",
}


class Repo(NamedTuple):
    path: Path
    env: dict


def soloncode(case, repo, url, model, seconds):
    env = repo.env | {"OPENAI_BASE_URL": url}
    options = [
        "--model",
        f"openai/{model}",
        "--output-format",
        "json",
        "--timeout",
        str(seconds),
        "--verbose",
    ]
    argv = [sys.executable, "-m", "soloncode", "run", *options, *case.run]
    ran = subprocess.run(argv, cwd=repo.path, env=env, input=case.stdin, capture_output=True, text=True)
    (repo.path.parent / "log").write_text(ran.stderr + ran.stdout)
    return {0: True, 1: False}.get(ran.returncode), json.loads(ran.stdout)["result"] or ""


def pi(case, repo, url, model, seconds):
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "unused", "models": [{"id": model}]}
    config = repo.path.parent / "home/.pi/agent/models.json"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps({"providers": {"bench": provider}}))
    argv = ["pi", "--offline", "--provider", "bench", "--model", model, "-p", prompt(case)]
    ran = confined(argv, repo, seconds, {})
    return verdict(ran, ran.stdout), ran.stdout


def mini(case, repo, url, model, seconds):
    record = repo.path.parent / "trajectory.json"
    env = {
        "OPENAI_API_BASE": url,
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    }
    argv = [
        "mini",
        "-y",
        "--exit-immediately",
        "-m",
        f"openai/{model}",
        "-o",
        str(record),
        "-t",
        prompt(case),
    ]
    ran = confined(argv, repo, seconds, env)
    trajectory = json.loads(record.read_text()) if record.exists() else {"messages": [], "info": {}}
    # It has no final message, so all that it said counts as its answer.
    said = [
        f"{m.get('content')} {m.get('tool_calls')}"
        for m in trajectory["messages"]
        if m["role"] == "assistant"
    ]
    answer = "\n".join(said)
    return verdict(ran, answer) if trajectory["info"].get("exit_status") == "Submitted" else None, answer


def prompt(case):
    request = REQUESTS.get(case.run[-1], case.run[-1]).format(*case.run)
    return "\n\n".join(filter(None, [request, case.stdin, ASK]))


def verdict(ran, answer):
    words = re.findall(r"VERDICT\W+(PASSED|FAILED)", answer, re.IGNORECASE)
    return None if ran.returncode else not words or words[-1].upper() == "PASSED"


def confined(argv, repo, seconds, env):
    """The rivals have no sandbox of their own, and a small model will run anything."""
    folder = str(repo.path.parent)
    jail = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", folder, folder]
    jail += ["--unshare-pid", "--cap-drop", "ALL", "--die-with-parent", "timeout", str(seconds)]
    ran = subprocess.run(
        jail + argv, cwd=repo.path, env=repo.env | env, input="", capture_output=True, text=True
    )
    (repo.path.parent / "log").write_text(ran.stderr + ran.stdout)
    return ran


AGENTS = {"soloncode": soloncode, "pi": pi, "mini": mini}
