"""Many runs from one: `--each`, `soloncode test` and the Python API."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

from scripted import bash, finish

from timing.bench import ANSWER, stopwatch
from timing.table import Row, within

PLAIN = "a plain run"


def _answer_everything(place, shell=False):
    def respond(body):
        place.model.requests.clear()
        return bash("true") if shell and len(body["messages"]) == 2 else finish(ANSWER)

    place.model.respond = respond
    return lambda: place.cli("run", "/hello", "x", expect=ANSWER)


def each(bench):
    """A batch.

    Each item is one turn, in a project of 1,000 files. Memory is that of the largest process. The batches are
    timed once.
    """
    place, peaks = bench.place(), []
    [plain] = bench.medians(_answer_everything(place))
    for number in range(1000):
        place.write(f"src/{number:03}.py", "")
    place.commit()
    for count, pattern in ((100, "src/0*.py"), (1000, "src/*.py")):
        argv = ("run", "--quiet", "--each", pattern, "/hello")
        took, peak = stopwatch(lambda argv=argv: place.cli(*argv, expect="src/099.py (passed)", peak=True))
        peaks.append(peak)
        yield Row(f"`--each`, one of {count:,} items", took / count, PLAIN, plain, within(1))
    yield Row("`--each`, memory for 1,000 items", peaks[1], "100 items", peaks[0], within(1.2), "MB")


def cases(bench):
    """Replayed cases.

    Each case has a setup, one shell call and a check. The plain runs make the same call, as many at once as
    there are cores.
    """
    place = bench.place()
    plain = _answer_everything(place, shell=True)
    case = "run = ['/hello', 'x']\nsetup = 'echo text > input'\ncheck = 'test -s \"$SOLONCODE_ANSWER\"'\n"
    first = place.write(".soloncode/tests/0.toml", case)
    place.cli("test", "--record")
    for count in (50, 500):
        for number in range(1, count):
            place.write(f".soloncode/tests/{number}.toml", case)
            place.write(
                f".soloncode/tests/{number}.replies.json", first.with_suffix(".replies.json").read_text()
            )
        place.commit()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            spread, _ = stopwatch(lambda count=count: list(pool.map(lambda _: plain(), range(count))))
        replayed = place.cli("test", "--replay", expect=f"{count} passed, 0 failed")
        yield Row(f"`test --replay`, {count} cases", replayed, f"{count} plain runs", spread, within(1.25))


def api(bench):
    """The Python API.

    The calls are made by one program, whose own start-up is in the figure.
    """
    place = bench.place()
    plain = _answer_everything(place)
    for count in (2, 20):
        program = f"import soloncode\nfor _ in range({count}): print(soloncode.run('/hello', 'x').result)"
        calls, one = bench.medians(
            lambda code=program: place.timed([sys.executable, "-c", code], ANSWER), plain
        )
        yield Row(f"`soloncode.run`, one of {count} calls", calls / count, PLAIN, one)
