"""Beside Claude Code again, with what real runs have and the headline's lack, and where the time goes."""

import subprocess
import sys
from functools import partial

from scripted import ScriptedServer, self_signed

from timing.bench import ANSWER, HELLO, Bench
from timing.headline import Anthropic, claude_in
from timing.table import Row

_WAIT = 0.5  # seconds


def everyday(bench):
    """Everyday runs beside Claude Code.

    Each makes one shell call, over Messages. The check is a one-line script. Where the model takes half a
    second for its first reply, that time is taken off both figures.
    """
    name = claude_in(bench)[1]

    def row(title, case, files, bench=bench, env=()):
        places = [bench.place(Anthropic), claude_in(bench)[0]]
        for place in places:
            place.env |= dict(env)
            for path, text in files.items():
                place.write(path, text)
            place.commit()
        ours, theirs = bench.medians(*(partial(case, place) for place in places))
        return Row(title, ours, name, theirs)

    few = {"test.sh": "echo ok\n"}
    many = few | {f"src/{number // 20}/{number}.py": f"value = {number}\n" for number in range(3000)}
    listed = {".claude/commands/hello.md": HELLO.replace("---\n", "---\nallowed-tools: Bash(printf:*)\n", 1)}
    yield row("With `allowed-tools`", _call, listed)
    yield row("The call is a check", _check, few)
    yield row("In 3,000 files", _call, many)
    yield row("In 3,000 files, a check", _check, many)
    yield row("In 3,000 files, with a model that takes 0.5 s", _call_after_a_wait, many)

    (folder := bench.folder / "https").mkdir()
    context, certificate = self_signed(folder)
    trust = dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(certificate))
    with ScriptedServer(context) as model:
        yield row("Over HTTPS", _call, few, Bench(folder, model, bench.runs, bench.claude), trust)


def _call(place):
    return place.task(shell=1)


def _call_after_a_wait(place):
    return place.task(shell=1, wait=_WAIT) - _WAIT * 1000


def _check(place):
    place.play(place.shell_step("sh test.sh"), place.last_step())
    return place.timed(place.hello(()), ANSWER)


def profile(bench):
    """Where a run's time goes.

    Each row is a process that does all of the row above, and more. The modules are those that a run with a
    shell call imports.
    """
    place = bench.place(Anthropic)
    place.task()  # only a first run parses the command's header
    place.play(place.shell_step("true"), place.last_step())
    env = place.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        place.hello(()), cwd=place.project, env=env, input="", capture_output=True, text=True
    )
    rows = [
        line.split("|")[-1].strip() for line in done.stderr.splitlines() if line.startswith("import time")
    ]
    ours = [name for name in rows[1:] if name.startswith("soloncode")]
    others = [name for name in rows[1:] if name not in ours]

    def importing(names):
        code = "import gc, os, sys; gc.disable()\nfor name in sys.argv[1:]:\n"
        code += (
            "    try: __import__(name)\n    except ImportError: pass\nos._exit(0)"  # Windows's are tried too
        )
        return partial(place.timed, [sys.executable, "-c", code, *names])

    stages = {
        "Python starts": importing([]),
        "Imports the libraries": importing(others),
        f"Imports our {len(ours)} modules": importing([*others, *ours]),
        "Runs the task, with one shell call": partial(place.task, shell=1),
        "Makes nine more calls": partial(place.task, shell=10),
    }
    figures = bench.medians(*stages.values())
    for stage, figure in zip(stages, figures, strict=True):
        yield Row(stage, figure, "the whole run", figures[-1])
