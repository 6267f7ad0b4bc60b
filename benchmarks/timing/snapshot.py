"""What the snapshot costs where there is more to keep than tracked files."""

from functools import partial

from timing.table import Row, within


def ignored(bench):
    """Ignored files.

    The run makes one shell call. `node_modules` is skipped, and other ignored files are copied.
    """
    small = bench.place()
    for folder, count, goal in (("node_modules", 30_000, within(1.1)), ("local", 1_000, None)):
        place = bench.place()
        place.write(".gitignore", f"{folder}\n")
        for n in range(count):
            place.write(f"{folder}/part{n // 10}/file{n}.js", f"exports.value = {n}\n")
        place.commit()
        ours, baseline = bench.medians(partial(place.task, shell=1), partial(small.task, shell=1))
        yield Row(f"A shell call, {count:,} files in `{folder}`", ours, "2 files", baseline, goal)
