"""What it costs to watch a check, and to run one again with its files as they were."""

from functools import partial

from scripted import bash, finish

from timing.bench import ANSWER
from timing.table import Row


def checks(bench):
    """Checks.

    The check is a one-line script, so only our own time shows. The second run copies the project.
    """
    for files in (1_000, 10_000):
        place = bench.place()
        place.write("check.sh", "true\n")
        for number in range(files):
            place.write(f"src/{number % 100}/{number}.py", f"value = {number}\n")
        place.commit()

        def run(command, place=place):
            place.git("checkout", "-q", "check.sh")
            place.play(bash(command), finish(ANSWER))
            return place.cli("run", "Look.", expect=ANSWER)

        commands = ("cat check.sh", "sh check.sh", "echo : >> check.sh; sh check.sh")
        plain, watched, twice = bench.medians(*(partial(run, command) for command in commands))
        yield Row(f"One check, {files:,} files", watched, "a call that is no check", plain)
        yield Row(f"A changed check, run again, {files:,} files", twice, "one check", watched)
