"""Projects to measure in, and a stopwatch that accepts only runs that did their job.

A case is a function that prepares, runs and checks one thing, and gives the milliseconds of the run alone.
"""

import json
import statistics
import subprocess
import sys
import time

from harness import Solon
from scripted import bash, finish, slow

ANSWER = "all-done"
ASKED = "Greet the visitor"
HELLO = f"---\ndescription: Greet someone\nargument-hint: NAME\n---\n{ASKED} $ARGUMENTS\n"
# A child's peak starts from its parent's size, so the parent must be far smaller than this program.
_PEAK = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class NotDone(Exception):
    """A run did not do its job, so its time means nothing."""


def require(condition, problem):
    if not condition:
        raise NotDone(problem)


def stopwatch(action):
    began = time.perf_counter()
    result = action()
    return (time.perf_counter() - began) * 1000, result


class Place(Solon):
    """An empty home and a git project with /hello, in an environment built from scratch."""

    def __init__(self, folder, model):
        super().__init__(folder)
        self.model = model
        self.env = {name: self.env[name] for name in ("PATH", "HOME", "TMPDIR", "LANG")}
        self.env |= self.provider()
        self.write(".claude/commands/hello.md", HELLO)
        self.commit()

    def provider(self):
        key = "sk-dummy-0123456789abcdef"
        return {"OPENAI_BASE_URL": self.model.url, "OPENAI_API_KEY": key, "SOLONCODE_MODEL": "openai/gpt-4o"}

    def commit(self):
        self.git("add", "-A")
        self.git("-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-qm", "More")

    def timed(self, argv, expect="", code=0, env=None, input=None, peak=False):
        """The milliseconds that a program took; with `peak`, the megabytes of its largest process."""
        argv = [*([sys.executable, "-IS", "-c", _PEAK] if peak else []), *map(str, argv)]
        source = {"stdin": subprocess.DEVNULL} if input is None else {"input": input}
        options = {"cwd": self.project, "env": self.env | (env or {}), "capture_output": True, **source}
        # No timeout: Python waits for one by polling, which would round the times up.
        took, done = stopwatch(lambda: subprocess.run(argv, **options))
        self.stdout, stderr = done.stdout.decode(), done.stderr.decode()
        require(
            done.returncode == code and expect in self.stdout,
            f"{argv} exited {done.returncode}, where {code} and {expect!r} were expected:\n"
            f"{self.stdout[-500:]}{stderr[-1000:]}",
        )
        return float(stderr.split()[-1]) if peak else took

    def cli(self, *args, expect="", **options):
        return self.timed([*self.argv, *args], expect, **options)

    def import_click(self):
        return self.timed([sys.executable, "-c", "import click"])

    def play(self, *steps):
        self.model.requests.clear()
        self.model.steps.clear()
        self.model.script(*steps)

    def heard(self, *texts):
        """Checks that the script was played to its end, and that the last request held these."""
        require(not self.model.steps, f"{len(self.model.steps)} replies were never asked for")
        sent = json.dumps(self.model.requests[-1])
        for text in texts:
            require(text in sent, f"the model was never sent {text!r}")

    def task(self, *args, shell=0, wait=0, **options):
        """Runs /hello. The model calls the shell `shell` times; its first reply takes `wait` seconds."""
        first, *rest = [*(self.shell_step(echo(n)) for n in range(shell)), self.last_step()]
        self.play(slow(wait, first), *rest)
        figure = self.timed(self.hello(args), ANSWER, **options)
        self.heard(f"{ASKED} x", *map(echoed, range(shell)))
        return figure

    def hello(self, args):
        return [*self.argv, "run", *args, "/hello", "x"]

    def shell_step(self, command):
        return bash(command)

    def last_step(self):
        return finish(ANSWER)


def echo(n):
    """A command whose output is not in its text, so finding the output proves that it ran."""
    return f"printf 'step-%s.' {n}"


def echoed(n):
    return f"step-{n}."


class Bench:
    def __init__(self, folder, model, runs, claude):
        self.folder, self.model, self.runs, self.claude = folder, model, runs, claude
        self._places = 0

    def place(self, kind=Place):
        self._places += 1
        folder = self.folder / str(self._places)
        folder.mkdir()
        return kind(folder, self.model)

    def medians(self, *cases):
        """Each case's median. The cases take turns, in a rotating order, so drift hits them alike."""
        figures = [[] for _ in cases]
        for turn in range(self.runs + 1):
            for offset in range(len(cases)):
                index = (turn + offset) % len(cases)
                figures[index].append(cases[index]())
        return [statistics.median(own[1:]) for own in figures]
