"""The same work on a usual input and on a far larger one."""

import json
import os
import shutil
from functools import partial

from scripted import bash, finish, slow

from timing.bench import ANSWER, Place, require
from timing.table import Row, within

CLICK = '`python -c "import click"`'


def with_commands(bench, count):
    place = bench.place()
    for n in range(1, count):
        header = f"description: Task {n} of the team\nargument-hint: [file] [mode]\nallowed-tools: Bash"
        place.command(f"group{n % 10}:task{n}", f"---\n{header}\n---\n" + "Look at $1, and act on $2.\n" * 20)
    place.commit()
    return place


def commands(bench):
    """Many commands.

    Tab is the process that the completion scripts start.
    """
    for count, bound in ((50, 1.5), (1000, 1.5)):
        place, last = with_commands(bench, count), f"group9:task{count - 1}"
        cases = {
            "Tab": (("completion", "bash", "--rows", "commands"), last, within(bound)),
            "`--help`": (("--help",), "Commands", within(bound)),
            "`list`": (("list",), f"task{count - 1}", within(bound)),
            "`show`": (("show", f"/{last}"), f"Task {count - 1} ", None),
            "`check`": (("check",), "", None),
            "`completion --static`": (("completion", "bash", "--static"), last, None),
        }
        runs = [partial(place.cli, *args, expect=expect) for args, expect, _ in cases.values()]
        click, *figures = bench.medians(place.import_click, *runs)
        for (name, (*_, goal)), figure in zip(cases.items(), figures, strict=True):
            yield Row(f"{name}, {count:,} commands", figure, CLICK, click, goal)
    place.command(last, "---\nmax-turns: many\n---\nText\n")
    place.cli("check", expect=f"task{count - 1}.md:", code=1)  # so it did read that far
    many, few = bench.medians(place.task, with_commands(bench, 5).task)
    yield Row("One turn, 1,000 commands", many, "5 commands", few, within(1.1))


def _edit(place, wait):
    place.play(slow(wait, bash("echo more >> README.md")), finish(ANSWER))
    # Only the snapshot can know what a shell command changed.
    return place.cli("run", "--output-format", "json", "/hello", "x", expect='"files_changed": ["README.md"]')


def _beside_small(bench, large, name):
    small = bench.place()
    for measure, case, goal in (
        ("One turn", Place.task, within(1.1)),
        ("A shell edit", partial(_edit, wait=0), None),
        ("A shell edit, slow model", partial(_edit, wait=1), None),
    ):
        ours, baseline = bench.medians(partial(case, large), partial(case, small))
        yield Row(f"{measure}, {name}", ours, "2 files", baseline, goal)


def files(bench):
    """Many files.

    An edit needs the snapshot, which can overlap the 1 s that the slow model takes to reply.
    """
    for count in (5_000, 50_000):
        place = bench.place()
        for n in range(count):
            place.write(f"src/part{n // 100}/file{n}.py", f"VALUE = {n}\n")
        place.commit()
        place.git("update-index", "--really-refresh")  # else git rereads files as new as the index
        yield from _beside_small(bench, place, f"{count:,} files")


def untracked(bench):
    """A large untracked file.

    Its bytes are random. The smaller file is copied; the larger is over the size that a snapshot keeps.
    The slow model takes 1 s for its first reply.
    """
    for size in (25, 250):
        place = bench.place()
        place.write("data.bin", os.urandom(size << 20))
        yield from _beside_small(bench, place, f"{size} MiB untracked")


def stdin(bench):
    """Large stdin.

    The model is given a context window that holds it. The times include the scripted server's parsing.
    """
    place = bench.place()
    place.config('[models.wide]\nmodel = "openai/gpt-4o"\ncontext-window = 20000000\n')

    def piped(size):
        line, end = b"12:00:01 INFO GET /index.html took 12 ms\n", b"the last line\n"
        data = (line * (size // len(line) + 1))[: size - len(end)] + end
        took = place.task("--model", "wide", "--max-budget-usd", "100", input=data)
        place.heard("the last line")
        return took

    sizes = (1 << 10, (16 << 20) // 10, 16 << 20)
    tiny, usual, large = bench.medians(*(partial(piped, size) for size in sizes))
    yield Row("1.6 MiB", usual, "1 KiB", tiny)
    yield Row("16 MiB", large, "1.6 MiB", usual, within(10))


def turns(bench):
    """A long conversation."""
    place = bench.place()
    short, long = bench.medians(partial(place.task, shell=9), partial(place.task, shell=99))
    yield Row("100 turns", long, "10 turns", short, within(10))
    place.task("--session-id", "long", shell=99)
    click, log = bench.medians(place.import_click, partial(place.cli, "log", "long", expect=ANSWER))
    yield Row("`log ID` of 100 turns", log, CLICK, click)


def sessions(bench):
    """Many sessions.

    The stored sessions are copies of one real run's journal.
    """
    full, empty = bench.place(), bench.place()
    full.task("--session-id", "original", shell=3)
    [original] = full.state.glob("projects/*/sessions/original.jsonl")
    journal, names = original.read_text(), [f"{n:08x}" for n in range(10_000)]
    for name in names:
        original.with_stem(name).write_text(journal.replace('"original"', f'"{name}"'))
    with open(original.parent.parent / "recent", "a") as recent:
        recent.writelines(f"\n{name}" for name in names)
    full.cli("log", "--json", "--limit", "20000")
    require(len(json.loads(full.stdout)) == 10_001, "`log` does not find the copied sessions")

    click, log = bench.medians(full.import_click, partial(full.cli, "log", expect="passed"))
    yield Row("`log`, 10,000 sessions", log, CLICK, click, within(3))

    def afresh():
        shutil.rmtree(empty.state / "projects", ignore_errors=True)
        return empty.task()

    def follow_on(place):
        place.task(shell=1)
        took = place.task("--continue")
        place.heard("step-0.")
        return took

    ours, baseline = bench.medians(full.task, afresh)
    yield Row("One turn, 10,000 sessions", ours, "no sessions", baseline, within(1.1))
    ours, baseline = bench.medians(partial(follow_on, full), partial(follow_on, empty))
    yield Row("`--continue`, 10,000 sessions", ours, "a few sessions", baseline, within(1.1))
