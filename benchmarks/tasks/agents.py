"""How each agent is started, and how its verdict (True, False or None) and its answer are read."""

import json
import re
import subprocess
import sys

# The rivals exit 0 whatever happened, so they are asked for a verdict in words.
ASK = "End your last message with VERDICT: PASSED or VERDICT: FAILED."


def soloncode(task, repo, url, model, seconds):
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
    argv = [sys.executable, "-m", "soloncode", "run", *options, *task.words]
    ran = subprocess.run(argv, cwd=repo.path, env=env, input=task.stdin, capture_output=True, text=True)
    (repo.path.parent / "log").write_text(ran.stderr + ran.stdout)
    return {0: True, 1: False}.get(ran.returncode), json.loads(ran.stdout)["result"] or ""


def pi(task, repo, url, model, seconds):
    provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "unused", "models": [{"id": model}]}
    config = repo.path.parent / "home/.pi/agent/models.json"
    config.parent.mkdir(parents=True)
    config.write_text(json.dumps({"providers": {"bench": provider}}))
    argv = ["pi", "--offline", "--provider", "bench", "--model", model, "-p", prompt(task)]
    ran = confined(argv, repo, seconds, {})
    return verdict(ran, ran.stdout), ran.stdout


def mini(task, repo, url, model, seconds):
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
        prompt(task),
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


def prompt(task):
    return "\n\n".join(filter(None, [task.request, task.stdin, ASK]))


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
