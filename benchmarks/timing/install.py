"""What a CI job pays before its first run."""

import itertools
import os
import shutil
import subprocess
import sys

from harness import ROOT

from timing.bench import require, stopwatch
from timing.table import Row, within

CLAUDE = "@anthropic-ai/claude-code"


def install(bench):
    """The Action's install.

    Each install starts with an empty cache, and takes its packages from wherever this machine gets them. The
    last row is the least that any install could take: pip fetches uv, which fetches litellm and nothing else.
    """
    numbers = itertools.count()
    path = [each for each in os.get_exec_path() if not shutil.which("uv", path=each)]

    def timed(script, *first_on_path):
        folder = bench.folder / str(next(numbers))
        folder.mkdir()
        env = os.environ | {
            "PATH": os.pathsep.join([*map(str, first_on_path), *path]),
            "RUNNER_TEMP": str(folder),
            "GITHUB_ACTION_PATH": str(ROOT),
            "ACTION_PYTHON": os.path.realpath(sys.executable),
            "PIP_NO_CACHE_DIR": "1",
            "UV_CACHE_DIR": str(folder / "cache"),
            "npm_config_cache": str(folder / "cache"),
        }
        argv = ["bash", "-ec", script]
        took, done = stopwatch(lambda: subprocess.run(argv, cwd=folder, env=env, capture_output=True))
        require(done.returncode == 0, f"`{script}` failed: {done.stderr.decode()[-500:]}")
        shutil.rmtree(folder)
        return took

    fetch_uv = '"$ACTION_PYTHON" -m pip install -q --no-compile --no-deps uv --target'
    timed(f"{fetch_uv} ../uv")
    action = 'bash "$GITHUB_ACTION_PATH/scripts/install.sh"'
    least = f'{fetch_uv} uv; uv/bin/uv pip install -p "$ACTION_PYTHON" --target . --no-deps litellm'
    theirs, *ours = bench.medians(
        lambda: timed(f"npm install --prefix . --no-audit --no-fund {CLAUDE}"),
        lambda: timed(action),
        lambda: timed(action, bench.folder / "uv/bin"),
        lambda: timed(least),
    )
    names = ("The Action's install", "The same, where uv is installed", "Only uv and litellm's own files")
    for name, figure, goal in zip(names, ours, (within(0.5), None, None), strict=True):
        yield Row(name, figure, "Claude Code by npm", theirs, goal)
