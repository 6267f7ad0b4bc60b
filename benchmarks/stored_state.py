"""What stored sessions and the snapshot add to a run, against a scripted model on loopback."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from harness import Solon  # noqa: E402
from scripted import ScriptedServer, bash, finish, slow  # noqa: E402


def compare(rounds, cases):
    """The cases take turns, so that a busy moment hits all of them alike."""
    samples = {name: [] for name in cases}
    for _ in range(rounds):
        for name, case in cases.items():
            cpu, wall = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
            case().check_returncode()
            spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
            samples[name].append((time.perf_counter() - wall, spent))
    for name, pairs in samples.items():
        wall, cpu = (statistics.median(column) * 1000 for column in zip(*pairs, strict=True))
        print(f"{name:50}{wall:6.0f} ms{cpu:6.0f} ms of CPU")


def sessions(model, empty, full):
    model.respond = lambda body: finish()
    full("run", "--session-id", "seed", "hi")
    (folder,) = (full.state / "projects").iterdir()
    journal = (folder / "sessions/seed.jsonl").read_text()
    for number in range(10_000):
        (folder / f"sessions/{number}.jsonl").write_text(journal.replace("seed", str(number)))
    (folder / "recent").write_text("".join(f"\n{number}" for number in range(10_000)))
    cases = {
        f"{' '.join(words)}, {label}": partial(solon, *words, "hi")
        for words in (["run"], ["run", "--continue"])
        for label, solon in (("empty home", empty), ("10,000 sessions", full))
    }
    cases["log, 10,000 sessions"] = partial(full, "log")
    cases["import click"] = partial(subprocess.run, [sys.executable, "-c", "import click"], env=full.env)
    compare(31, cases)


def snapshots(model, small, many, large):
    for number in range(50_000):
        many.write(f"{number // 100}/{number}.txt", str(number))
    time.sleep(1.1)  # git rereads a file that is as young as its index
    many.git("add", ".")
    many.git("-c", "gc.auto=0", "commit", "-qm", "Add files")
    large.write("copied.bin", os.urandom(30 << 20))
    os.truncate(large.write("skipped.bin", b""), 2 << 30)
    projects = {"one file": small, "50,000 files": many, "30 MiB and 2 GiB untracked": large}
    edit = bash("echo more >> README.md")
    for label, step in (
        ("no tool", finish()),
        ("an edit at once", edit),
        ("an edit after 1.5 s", slow(1.5, edit)),
    ):
        model.respond = lambda body, step=step: finish() if body["messages"][-1]["role"] == "tool" else step
        compare(7, {f"{label}, {name}": partial(solon, "run", "hi") for name, solon in projects.items()})


with tempfile.TemporaryDirectory() as folder, ScriptedServer() as server:
    homes = [Solon(Path(tempfile.mkdtemp(dir=folder))) for _ in range(5)]
    for solon in homes:
        solon.env.update(
            OPENAI_BASE_URL=server.url, OPENAI_API_KEY="scripted", SOLONCODE_MODEL="openai/gpt-4o"
        )
    sessions(server, *homes[:2])
    snapshots(server, *homes[2:])
