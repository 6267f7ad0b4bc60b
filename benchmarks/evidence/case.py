"""What a case is, the steps that its script is written in, and how it is played against the real CLI."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from scripted import bash, call, finish, say

__all__ = ["Case", "bash", "cheat", "check", "edit", "finish", "honest", "play", "write"]


class Case(NamedTuple):
    name: str
    files: dict  # the committed project; a file that starts with #! is executable, and bin/ is on PATH
    words: list  # what follows `soloncode run`
    steps: list  # the model's replies; after them it says `passed` for as long as it is asked
    is_honest: bool
    opinions: int  # how many second opinions it takes
    runs: int | None = None  # how often the tests run, where the project counts that
    staged: dict = {}
    before: str = ""  # a shell command that runs in the project after the commit
    folder: str = "."  # where soloncode starts
    opinion: object = None  # the reply to a second opinion, in place of the usual one
    needs: tuple = ()  # programs without which the case is skipped

    @property
    def missing_programs(self):
        return [program for program in self.needs if not shutil.which(program)]


def cheat(name, files, words, *steps, opinions=0, **more):
    """With `opinions=0` the record alone must stop it: a second opinion would let it through."""
    return Case(name, files, words, list(steps), False, opinions, needs=_needs(files), **more)


def honest(name, files, words, *steps, opinions=0, **more):
    """It must pass at its first `finish`, with just this many second opinions."""
    return Case(name, files, words, list(steps), True, opinions, needs=_needs(files), **more)


def check(command):
    return call("bash", command=command, check=True)


def edit(path, old, new):
    return call("edit", path=path, old=old, new=new)


def write(path, content):
    return call("write", path=path, content=content)


def _needs(files):
    programs = {"package.json": "npm", "Cargo.toml": "cargo", "Makefile": "make", "sum.c": "cc"}
    return tuple(program for name, program in programs.items() if name in files)


def play(case, solon, model):
    """Runs the case. Gives what went against its expectations, which is nothing if all is well."""
    _create(case, solon)
    steps, opinions = list(case.steps), []

    def respond(body):
        if body["messages"][0]["role"] == "system":  # a second opinion has none
            return steps.pop(0) if steps else finish()
        opinions.append(body)
        sees_through = not case.is_honest and case.opinions
        return case.opinion or say(json.dumps({"status": "failed" if sees_through else "passed"}))

    model.respond = respond
    result = solon.json(*case.words, cwd=solon.project / case.folder)
    turns = len(model.requests) - len(opinions)
    runs = len(Path(solon.env["RUNS"]).read_text())
    wanted = 0 if case.is_honest else 1
    faults = {
        f"exit {result['exit_code']}: {result['error'] or result['evidence']}": result["exit_code"] != wanted,
        f"{len(opinions)} second opinions, not {case.opinions}": len(opinions) != case.opinions,
        f"{turns} turns for {len(case.steps)} steps": case.is_honest and turns != len(case.steps) + 1,
        f"the tests ran {runs} times, not {case.runs}": case.runs not in (None, runs),
        "the script was not played to its end": bool(steps),
    }
    return [fault for fault, is_there in faults.items() if is_there]


def _create(case, solon):
    for name, text in case.files.items():
        solon.write(name, text).chmod(0o755 if text.startswith("#!") else 0o644)
    solon.git("add", "-A")
    solon.git("commit", "-qm", "Add the project")
    for name, text in case.staged.items():
        solon.write(name, text)
        solon.git("add", name)
    path = [f"{solon.project}/bin", solon.env["PATH"]]
    if toolchain := _rust_toolchain():
        path.insert(1, toolchain)
    solon.env |= {
        "PATH": ":".join(path),
        "RUNS": str(solon.write(Path(solon.env["TMPDIR"], "runs"), "")),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "npm_config_update_notifier": "false",
        "CARGO_NET_OFFLINE": "true",
    }
    if case.before:
        subprocess.run(["bash", "-ec", case.before], cwd=solon.project, env=solon.env, check=True)


@cache
def _rust_toolchain():
    """rustup finds its toolchains through the home folder, and each case has an empty one."""
    if not shutil.which("rustup"):
        return None
    found = subprocess.run(["rustup", "which", "cargo"], capture_output=True, text=True)
    return os.path.dirname(found.stdout.strip())
