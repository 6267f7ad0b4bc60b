"""`soloncode report`, and the Action's install."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial

from forges import GitHub
from harness import ROOT

from timing.bench import require, stopwatch
from timing.scale import CLICK
from timing.table import Row, within

FORMATS = ("markdown", "annotations", "sarif", "codequality")


def report(bench):
    """Reports.

    Each shard has ten findings in two files, and no `code`, so the lines are read from the checkout.
    `--post` goes to a stand-in for GitHub on loopback, whose own time counts too.
    """
    usual = {}
    for shards in (10, 100):
        place = bench.place()
        with GitHub(place) as github:
            github.push(
                {f"src/{n}.py": "".join(f"step({i})\n" for i in range(200)) for n in range(2 * shards)}
            )
            files = [write_shard(place, shard) for shard in range(shards)]
            cases = {
                f"`--format {name}`": partial(place.cli, "report", *files, "--format", name, expect="breaks")
                for name in FORMATS
            }
            cases["`--post`"] = partial(post, place, github, files)
            click, *figures = bench.medians(place.import_click, *cases.values())
        for name, figure in zip(cases, figures, strict=True):
            measure = f"{name}, {shards * 10:,} findings in {shards} shards"
            if name in usual:
                yield Row(measure, figure, "a tenth as many", usual[name], within(10))
            else:
                usual[name] = figure
                yield Row(measure, figure, CLICK, click)


def write_shard(place, shard):
    message = "`step` breaks when its list is empty, since items[0] is read before the length is checked."
    findings = [
        {"path": f"src/{2 * shard + n % 2}.py", "line": 1 + 10 * n, "severity": "warning", "message": message}
        for n in range(10)
    ]
    result = {"status": "passed", "exit_code": 0, "command": "review", "findings": findings}
    return place.write(place.home / f"{shard}.json", json.dumps(result))


def post(place, github, files):
    github.comments.clear()
    github.notes.clear()
    took = place.cli("report", *files, "--post", env=github.env)
    require(github.comments and github.notes, "nothing was posted")
    return took


def install(bench):
    """The Action's install.

    With empty caches, from the package registries, so this table needs the network.
    """
    uv = shutil.which("uv")
    require(uv and shutil.which("npm"), "uv and npm must be on the PATH")
    without_uv = [folder for folder in os.get_exec_path() if not shutil.which("uv", path=folder)]

    def timed(argv, **env):
        with tempfile.TemporaryDirectory(dir=bench.folder) as temp:
            env = os.environ | env | {"RUNNER_TEMP": temp}
            env |= {name: f"{temp}/cache" for name in ("UV_CACHE_DIR", "PIP_CACHE_DIR", "npm_config_cache")}
            took, done = stopwatch(lambda: subprocess.run(argv, cwd=temp, env=env, capture_output=True))
        require(done.returncode == 0, done.stderr.decode())
        return took

    script = ["bash", ROOT / "scripts/install.sh"]
    python = os.path.join(sys.base_prefix, "bin/python3")
    ours = partial(timed, script, ACTION_PYTHON=python, GITHUB_ACTION_PATH=str(ROOT))
    npm = ["npm", "install", "--prefix", ".", "--no-audit", "--no-fund", "@anthropic-ai/claude-code"]
    claude, with_uv, fetching_uv = bench.medians(
        partial(timed, npm), ours, partial(ours, PATH=os.pathsep.join(without_uv))
    )
    yield Row("On a runner with uv", with_uv, "Claude Code by npm", claude, within(0.5))
    yield Row("Fetching uv first", fetching_uv, "Claude Code by npm", claude, within(0.5))
