"""The GitHub Action's run step: inputs from the environment; outputs and a summary to the runner's files."""

import json
import os
import re
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
from typing import Any

from soloncode.cli.options import CommandLine

MOST = 400_000  # bytes. GitHub takes 1 MiB of summary, and 1 MB of outputs counted as UTF-16.
# Whoever can write these files controls the job's later steps, so the task is not told where they are.
RUNNER_FILES = ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")


def run() -> dict[str, Any]:
    env = {name: value for name, value in os.environ.items() if name not in RUNNER_FILES}
    command, arguments, model, options, stdin_file = (
        env.pop(f"ACTION_{name}") for name in ("COMMAND", "ARGUMENTS", "MODEL", "OPTIONS", "STDIN_FILE")
    )
    if not (command := command.strip()):
        return error("the `command` input is empty; give a /command or a prompt")
    try:
        words = shlex.split(re.sub(r"(?m)^\s*#.*|\\\n", "", options))
    except ValueError as problem:
        return error(f"the `options` input cannot be split into words: {problem}")
    if stray := CommandLine(words).input:  # it would become the prompt
        return error(f"the `options` input holds {stray[0]!r}, which is no option")
    argv = [sys.executable, "-P", "-m", "soloncode", "run", *words, "--output-format=json"]
    argv += [f"--model={model}"] if model else []
    # Before `--`, an option that was written into a /command is refused, and not taken for text.
    argv += [command, "--"] if command.startswith("/") else ["--", command]
    argv += [arguments] if arguments else []
    try:
        with open(stdin_file or os.devnull, "rb") as stdin:
            # The runner reads stdout and stderr apart. Only in one stream is the order of lines certain.
            child = subprocess.Popen(argv, env=env, stdin=stdin, stdout=subprocess.PIPE, stderr=sys.stdout)
    except OSError as problem:
        return error(f"cannot start the command: {problem}")
    for number in (signal.SIGINT, signal.SIGTERM):  # a cancelled job signals only this process
        signal.signal(number, lambda number, _: child.send_signal(number))
    try:
        result: dict[str, Any] = json.loads(child.communicate()[0])
    except ValueError:
        return error(f"soloncode ended with code {child.returncode} and no result", 3)
    return result


def error(text: str, code: int = 2) -> dict[str, Any]:
    return {"status": "error", "exit_code": code, "result": None, "error": text}


def cut(text: str) -> str:
    data = text.encode(errors="replace")
    return data[:MOST].decode(errors="ignore") + ("\n[cut; see result-file]" if len(data) > MOST else "")


def summary(result: dict[str, Any]) -> str:
    facts = [f"exit code {result['exit_code']}"]
    if result.get("num_turns"):
        facts += [f"{result['num_turns']} turn(s)", f"{result['duration_ms'] / 1000:.1f} s"]
        facts += [f"${cost:.4f}"] if (cost := result["total_cost_usd"]) is not None else []
    name = f"/{result['command']}" if result.get("command") else None
    text = cut("\n\n".join(filter(None, (name, result["error"], result["result"]))))
    # In a fence that it cannot close, a model's text loads no image and holds no link.
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"### soloncode: {result['status']}\n\n{', '.join(facts)}\n\n{fence}text\n{text}\n{fence}\n"


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def main() -> int:
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    result = run()
    answer = cut(result["result"] or "")
    print(f"{answer}\n::{resume}::")
    if result["exit_code"]:
        reason = (result["error"] or "the task failed").replace("%", "%25")
        print("::error title=soloncode::" + reason.replace("\r", "%0D").replace("\n", "%0A"))

    with tempfile.NamedTemporaryFile(
        "w", suffix=".json", dir=os.environ["RUNNER_TEMP"], delete=False
    ) as file:
        json.dump(result, file)
    outputs = {
        "status": result["status"],
        "result": answer,
        "exit-code": result["exit_code"],
        "result-file": file.name,
    }
    end = secrets.token_hex(16)  # made after the answer, which so cannot hold it
    append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items()))
    append("GITHUB_STEP_SUMMARY", summary(result))
    return int(result["exit_code"])


if __name__ == "__main__":
    sys.exit(main())
