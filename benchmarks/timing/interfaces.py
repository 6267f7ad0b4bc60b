"""What each way of using soloncode adds to a plain run."""

import http.client
import itertools
import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from harness import wait_for
from scripted import bash, call, error, finish

from timing.bench import ANSWER, ASKED, echo, echoed, require, stopwatch
from timing.scale import CLICK, with_commands
from timing.table import Goal, Row, within

PLAIN = "a plain one-turn `run`"


def sandbox(bench):
    """The sandbox.

    A call's cost is that of a 50-turn run divided by 50, so it includes the request and a share of start-up.
    """
    place = bench.place()
    cases = [partial(place.task, "--sandbox", state, shell=n) for n in (1, 50) for state in ("on", "off")]
    first_on, first_off, on, off = bench.medians(*cases)
    yield Row("A run with one shell call", first_on, "`--sandbox off`", first_off)
    yield Row(
        "Each of 50 shell calls", on / 50, "`--sandbox off`", off / 50, Goal("adds under 5 ms", excess=5)
    )


def hook(bench):
    """A git hook.

    The installed pre-commit script is timed, without the rest of `git commit`.
    """
    place, numbers = bench.place(), itertools.count()
    place.cli("hook", "install", "pre-commit", "/hello", "x")
    run_hook = partial(place.timed, [place.project / ".git/hooks/pre-commit"], ANSWER)

    def new_diff(lines):
        mark = f"change {next(numbers)}"
        place.write("notes.txt", f"{mark}\n" * lines)
        place.git("add", "notes.txt")
        place.play(finish(ANSWER))
        took = run_hook()
        place.heard(f"+{mark}")
        return took

    def same_diff():
        new_diff(100)
        place.play()  # a request would now fail the run
        return run_hook()

    plain, *figures = bench.medians(place.task, partial(new_diff, 100), partial(new_diff, 1000), same_diff)
    for name, figure in zip(
        ("100 staged lines", "1,000 staged lines", "A retry, cached"), figures, strict=True
    ):
        yield Row(name, figure, PLAIN, plain, within(1.3))


def resume(bench):
    """Resuming a task that a provider's error ended."""
    place = bench.place()

    def resumed(count):
        place.play(*(bash(echo(n)) for n in range(count)), error(400))
        place.cli("run", "/hello", "x", code=3)
        place.play(finish(ANSWER))
        took = place.cli("run", "/resume", expect=ANSWER)
        place.heard(ASKED, echoed(count - 1))
        return took

    plain, short, long = bench.medians(place.task, partial(resumed, 9), partial(resumed, 90))
    yield Row("`/resume` after 9 turns", short, PLAIN, plain)
    yield Row("`/resume` after 90 turns", long, PLAIN, plain)


def rewind(bench):
    """Undoing a run's edits."""
    place = bench.place()
    paths = [place.write(f"src/{n}.txt", f"{n}\n") for n in range(1000)]
    place.commit()

    def rewound(count):
        place.play(bash(f"for n in $(seq 0 {count - 1}); do echo more >> src/$n.txt; done"), finish(ANSWER))
        place.cli("run", "/hello", "x", expect=ANSWER)
        require("more" in paths[count - 1].read_text(), "the run edited nothing")
        took = place.cli("run", "/rewind")
        require(not place.git("status", "--porcelain"), "/rewind left edits behind")
        return took

    counts = (10, 100, 1000)
    plain, *figures = bench.medians(place.task, *(partial(rewound, count) for count in counts))
    for count, figure in zip(counts, figures, strict=True):
        yield Row(f"`/rewind` of {count:,} files", figure, PLAIN, plain)


def loop(bench):
    """Loops."""
    place = bench.place()

    def once():
        place.play(finish(ANSWER))
        return place.cli("run", "/loop", "--foreground", "--until-pass", "/hello", "x", expect=ANSWER)

    def start(where):
        where.play(finish(ANSWER))
        took = where.cli("run", "/loop", "2h", "/hello", "x")
        wait_for(lambda: where.cli("run", "/loop", "ls") and "running" not in where.stdout)
        where.heard(ASKED)
        return took

    def cycle():
        return start(place), place.cli("run", "/loop", "stop-all", expect="Stopped 1 loop")

    plain, *figures = bench.medians(place.task, once, lambda: cycle()[0], lambda: cycle()[1])
    for name, figure in zip(
        ("A loop that passes at once", "Starting one", "Stopping one"), figures, strict=True
    ):
        yield Row(name, figure, PLAIN, plain)
    for count in (5, 50):
        crowded = bench.place()
        for _ in range(count):
            start(crowded)
        click, listed = bench.medians(
            place.import_click, partial(crowded.cli, "run", "/loop", "ls", expect="passed")
        )
        crowded.cli("run", "/loop", "stop-all", expect=f"Stopped {count} loops")
        yield Row(f"`/loop ls` of {count}", listed, CLICK, click)


class _Served:
    def __init__(self, place):
        self.server = place.start("web")
        self.url = urlsplit(self.server.stdout.readline().strip())
        require(self.url.port, "`web` printed no URL")

    def ask(self, path, body=None, **query):
        with closing(http.client.HTTPConnection(self.url.netloc)) as connection:
            address = f"{path}?{self.url.query}&{urlencode(query)}"
            connection.request("POST" if body else "GET", address, body and json.dumps(body))
            return connection.getresponse().read().decode()

    def close(self):
        self.server.terminate()
        self.server.communicate()


def web(bench):
    """Web mode.

    A run is timed from its request to the end of its event stream. A search is timed after the first one,
    which reads every journal.
    """
    place = bench.place()

    def start():
        took, served = stopwatch(lambda: _Served(place))
        served.close()
        return took

    def listed(served, count):
        took, reply = stopwatch(lambda: served.ask("/chat/commands"))
        require(f"task{count - 1}" in reply, "a command is missing from /chat/commands")
        return took

    def through_page(count):
        runs = [json.loads(served.ask("/chat/runs", {"input": "/hello x"})) for _ in range(count)]
        return [served.ask(f"/chat/runs/{run['id']}/events") for run in runs]

    def through_cli(count):
        return [run.communicate()[0] for run in [place.start("run", "/hello", "x") for _ in range(count)]]

    def together(way, count):
        place.play(*[finish(ANSWER)] * count)
        took, outputs = stopwatch(lambda: way(count))
        for output in outputs:
            require(ANSWER in output, f"a run gave no answer: {output[-1000:]}")
        return took

    click, started = bench.medians(place.import_click, start)
    yield Row("Start, until the URL is printed", started, CLICK, click)
    for count in (50, 1000):
        crowded = with_commands(bench, count)
        with closing(_Served(crowded)) as served:
            ours, cli = bench.medians(partial(listed, served, count), partial(crowded.cli, "list", "--json"))
        yield Row(f"`GET /chat/commands`, {count:,} commands", ours, "`list --json`", cli)
    with closing(_Served(place)) as served:
        for name, count in (("One run", 1), ("20 runs at once", 20)):
            ours, cli = bench.medians(*(partial(together, way, count) for way in (through_page, through_cli)))
            yield Row(name, ours, "the command line", cli)
    yield from _history(bench)


def _history(bench):
    """History among copies of a one-turn run, and a look for news in an open session."""
    place = bench.place()
    place.play(finish(ANSWER))
    place.cli("run", "--session-id", "SEED", "/hello", "x", expect=ANSWER)
    seed = next(place.state.rglob("SEED.jsonl"))
    journal = seed.read_text()
    for number in range(10_000):
        seed.with_name(f"s{number}.jsonl").write_text(journal.replace("SEED", f"s{number}"))
    (seed.parent.parent / "recent").write_text("".join(f"\ns{number}" for number in range(10_000)))
    *head, result = journal.splitlines(keepends=True)
    step = {"type": "tool_result", "id": "call", "name": "bash", "output": "a line\n" * 700, "at": 1}
    seed.write_text("".join([*head, f"{json.dumps(step)}\n" * 10_000, result]))

    def asked(path, expect, **query):
        took, reply = stopwatch(lambda: served.ask(path, **query))
        require(expect in reply, f"{path} gave {reply[:200]}")
        return took

    with closing(_Served(place)) as served:
        listed = partial(asked, "/chat/sessions", "s9999")
        searched = partial(asked, "/chat/sessions", '"s0"', q="s0")
        followed = partial(asked, "/chat/sessions/SEED/journal", "passed", offset=seed.stat().st_size)
        searched(), followed()
        log, *figures = bench.medians(partial(place.cli, "log", expect="s9999"), listed, searched, followed)
    names = ("History of 10,000 sessions", "A search of them all", "Asking for news of a 56 MB journal")
    for name, figure in zip(names, figures, strict=True):
        yield Row(name, figure, "`soloncode log`", log)


def mcp(bench):
    """An MCP server.

    The server is a few lines on the standard library, so the time is ours and the SDK's.
    """
    place = bench.place()

    def called(count):
        server = {
            "command": sys.executable,
            "args": ["-IS", str(Path(__file__).with_name("mcp_server.py")), str(count)],
        }
        config = place.write(place.home / "mcp.json", json.dumps({"mcpServers": {"bench": server}}))
        place.play(call(f"mcp__bench__shout{count - 1}", text="quiet words"), finish(ANSWER))
        took = place.cli("run", "--mcp-config", config, "/hello", "x", expect=ANSWER)
        place.heard("QUIET WORDS")
        return took

    imported = partial(place.timed, [sys.executable, "-c", "import mcp, os; os._exit(0)"])
    plain, sdk, few, many = bench.medians(place.task, imported, partial(called, 10), partial(called, 100))
    yield Row("One call, 10 tools", few, PLAIN, plain)
    yield Row("One call, 10 tools", few, "`import mcp`", sdk)
    yield Row("One call, 100 tools", many, "10 tools", few)
