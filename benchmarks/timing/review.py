"""Reviews of many files, and hooks on large commits."""

import itertools
import json
import shutil
from contextlib import contextmanager
from functools import partial

from reviews import found, lines, paths_in
from scripted import slow

from timing.bench import ANSWER, require
from timing.table import Row, within


@contextmanager
def _answering(model, seconds=0):
    """Answers every request, whatever the script."""
    scripted, model.respond = model.respond, lambda body: slow(seconds, found(answer=ANSWER))
    model.requests.clear()
    try:
        yield
    finally:
        model.respond = scripted


def _with_change(bench, files):
    """Each file has 200 lines, of which the work tree changes 20."""
    place = bench.place()
    names = [f"pkg{number // 10}/file{number}.py" for number in range(files)]
    for name in names:
        place.write(name, lines(200, name))
    place.commit()
    for name in names:
        place.write(name, lines(20, f"new {name}") + lines(200, name).split("\n", 20)[-1])
    return place, names


def _review(place, names, *options, wait=0):
    with _answering(place.model, wait):
        took = place.cli("run", *options, "/review", expect=ANSWER)
    sent = {path for body in place.model.requests for path in paths_in(body)}
    require(sent == set(names), f"{len(sent)} files were sent, where {len(names)} were expected")
    return took


def review(bench):
    """A review of 100 files.

    In each, 20 of 200 lines changed. For the first row the model takes 2 s a request, and each side runs
    once; for the others it answers at once. Tokens are the requests' bytes divided by 4.
    """
    place, names = _with_change(bench, 100)
    side_by_side, in_turn = (_review(place, names, *jobs, wait=2) for jobs in ([], ["--jobs", "1"]))
    yield Row("Behind a model that takes 2 s", side_by_side, "`--jobs 1`", in_turn, within(0.25))

    def tokens(expected):
        _review(place, expected, "--cache")
        return len(json.dumps(place.model.requests)) / 4

    first = tokens(names)
    place.write(names[50], (place.project / names[50]).read_text() + "one more line\n")
    yield Row("After a one-line push", tokens([names[50]]), "the first review", first, within(0.1), "tokens")

    large, usual = bench.medians(partial(_review, *_with_change(bench, 1000)), partial(_review, place, names))
    yield Row("1,000 files", large, "100 files", usual, within(10))


def review_hook(bench):
    """`/review` in a pre-commit hook.

    The installed script is timed on staged files of 100 new lines each, with empty caches.
    """
    numbers = itertools.count()

    def hook_on(files):
        place = bench.place()
        place.cli("hook", "install", "pre-commit", "/review")
        names = {f"file{number}.py" for number in range(files)}

        def run():
            word = f"change {next(numbers)}"
            for name in names:
                place.write(name, lines(100, word))
            place.git("add", "-A")
            shutil.rmtree(place.state / "cache/reviews", ignore_errors=True)
            with _answering(place.model):
                took = place.timed([place.project / ".git/hooks/pre-commit"], ANSWER)
            require(
                {path for body in place.model.requests for path in paths_in(body)} == names, "not all read"
            )
            return took

        return run

    plain, usual, large = bench.medians(bench.place().task, hook_on(5), hook_on(50))
    yield Row("5 staged files", usual, "a plain one-turn `run`", plain)
    yield Row("50 staged files", large, "5 files", usual, within(10))
