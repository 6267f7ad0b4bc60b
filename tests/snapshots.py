"""For the tests of snapshots: what a project holds, and runs that overlap."""

import json
import os
import stat
import time

from harness import wait_for
from scripted import bash, finish


def tree(folder):
    """Every path with its mode and content."""
    found = {}
    for path in folder.rglob("*"):
        if ".git" not in (name := path.relative_to(folder)).parts:
            mode = path.lstat().st_mode
            data = os.readlink(path) if stat.S_ISLNK(mode) else None if path.is_dir() else path.read_bytes()
            found[str(name)] = (mode, data)
    return found


def commit(solon, files):
    for name, content in files.items():
        solon.write(name, content)
    solon.git("add", ".")
    solon.git("commit", "-qm", "Add files")
    time.sleep(0.02)  # a file as young as the snapshot is copied, and these are to come from git


def git_state(solon, cwd=None):
    commands = {
        "refs": "for-each-ref",
        "head": "rev-parse --symbolic-full-name HEAD",
        "stashes": "log --walk-reflogs --ignore-missing --format=%H%gs refs/stash",
        "index": "ls-files --stage",
        "staged": "diff --cached",
        "settings": "config --default= branch.packed.merge",
    }
    return {name: solon.git(*command.split(), cwd=cwd) for name, command in commands.items()}


def waiting_run(solon, model, session, command, then="true"):
    """A run that stays in its shell command until `release` is called."""
    gate = solon.project.parent / "tmp" / session
    model.script(bash(f"{command}; : > {gate}; while [ -e {gate} ]; do sleep 0.02; done; {then}"))
    process = solon.start("run", "--session-id", session, "--output-format", "json", "task")
    wait_for(gate.exists)
    return process


def release(solon, model, session, process):
    model.script(finish())
    (solon.project.parent / "tmp" / session).unlink()
    return json.loads(process.communicate()[0])
