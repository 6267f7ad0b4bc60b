"""The GitHub Action's run step: inputs from the environment; outputs and a summary to the runner's files."""

import json
import os
import re
import secrets
import shlex
import signal
import sys
import tempfile
from contextlib import nullcontext

from checkout import Checkout
from runner import Setup, append, set_outputs

from soloncode.cli.command_line import CommandLine
from soloncode.commands.lookup import words_of
from soloncode.errors import UsageError
from soloncode.events import to_json
from soloncode.reports.annotations import annotations, command
from soloncode.reports.markdown import summary
from soloncode.reports.report import merge
from soloncode.reports.results import parse
from soloncode.result import Result
from soloncode.runs.child import ChildRun
from soloncode.runs.tally import ended_by
from soloncode.workspace.project import find_project

OUTPUT_SIZE = 120_000  # bytes; a later step cannot start with more than 128 KiB in one variable
SUMMARY_SIZE = 400_000  # GitHub takes 1 MiB for a step, which may use the Action twice
# Whoever can write these files controls the job's later steps, so the task is not told where they are.
RUNNER_FILES = ("GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")
TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
INPUTS = ("ACTION_COMMAND", "ACTION_ARGUMENTS", "ACTION_MODEL", "ACTION_OPTIONS", "ACTION_STDIN_FILE")


def command_line(setup: Setup) -> list[str]:
    name_or_prompt, arguments = os.environ["ACTION_COMMAND"].strip(), os.environ["ACTION_ARGUMENTS"]
    if not name_or_prompt:
        raise UsageError("the `command` input is empty; give a /command or a prompt")
    try:
        options = shlex.split(re.sub(r"(?m)^\s*#.*|\\\n", "", os.environ["ACTION_OPTIONS"]))
    except ValueError as problem:
        raise UsageError(f"the `options` input cannot be split into words: {problem}") from None
    if stray := CommandLine(options).input:  # it would become the prompt
        raise UsageError(f"the `options` input holds {stray[0]!r}, which is no option")
    if model := os.environ["ACTION_MODEL"]:
        options.append(f"--model={model}")
    return [*setup.options, *options, *input_of(name_or_prompt, arguments, setup.is_review)]


def input_of(name_or_prompt: str, arguments: str, is_review: bool) -> list[str]:
    """Before `--`, an option that was written into a /command is refused, and not taken for text."""
    literal = [arguments] if arguments else []
    if not name_or_prompt.startswith("/"):
        return ["--", name_or_prompt, *literal]
    if not is_review or arguments.startswith("-"):
        return [name_or_prompt, "--", *literal]
    name, _, paths = name_or_prompt.partition(" -- ")  # a review takes [BASE] [-- PATH...]
    return [name, *literal, "--", *words_of(paths)]


def read_stdin_file() -> bytes:
    try:
        with open(os.environ["ACTION_STDIN_FILE"] or os.devnull, "rb") as file:
            return file.read()
    except OSError as problem:
        raise UsageError(f"cannot read the `stdin-file`: {problem}") from None


def run(setup: Setup) -> Result:
    if setup.problem:
        raise UsageError(setup.problem)
    argv, stdin = command_line(setup), read_stdin_file()
    withheld = {*RUNNER_FILES, *INPUTS, "ACTION_SETUP", *(TOKENS if setup.is_review else ())}
    env = {name: value for name, value in os.environ.items() if name not in withheld}
    if setup.base_branch:  # the runner sets it for only two of a pull request's events
        env["GITHUB_BASE_REF"] = setup.base_branch
    with (
        Checkout(find_project().root).without_stored_token() if setup.is_review else nullcontext(),
        # The runner reads stdout and stderr apart. Only in one stream is the order of lines certain.
        ChildRun(argv, env=env, stdin=stdin, progress=sys.stdout) as child,
    ):
        for number in (signal.SIGINT, signal.SIGTERM):  # a cancelled job signals only this process
            signal.signal(number, lambda *_: child.stop())
        return child.result()


def cut(text: str) -> str:
    data = text.encode(errors="replace")
    mark = "\n[cut; see result-file]" if len(data) > OUTPUT_SIZE else ""
    return data[:OUTPUT_SIZE].decode(errors="ignore") + mark


def main() -> int:
    setup = Setup(**json.loads(os.environ.get("ACTION_SETUP") or "{}"))
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", flush=True)
    try:
        result = run(setup)
    except UsageError as error:
        result = ended_by(error)
    answer = cut(result.result or "")
    print(f"{answer}\n::{resume}::")

    report = merge([parse(to_json(result))], setup.name, shard_alone=True)
    if report.findings and not setup.will_post:
        print(annotations(report), end="")
    elif result.exit_code:
        print(command("error", report.results[0].error or "the task failed", title="soloncode"))
    append("GITHUB_STEP_SUMMARY", summary(report, size=SUMMARY_SIZE))

    with tempfile.NamedTemporaryFile(
        "w", suffix=".json", dir=os.environ["RUNNER_TEMP"], delete=False
    ) as file:
        json.dump(to_json(result), file)
    set_outputs(
        {"status": result.status, "result": answer, "exit-code": result.exit_code, "result-file": file.name}
    )
    return result.exit_code


if __name__ == "__main__":
    sys.exit(main())
