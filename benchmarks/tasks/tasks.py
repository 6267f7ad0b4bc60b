"""Twenty tasks, each with a check of what really happened. Prompts are tuned on TUNING only."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from projects import JAVASCRIPT, PYTHON, C, changed, without


class Repo(NamedTuple):
    path: Path
    env: dict

    def sh(self, command):
        return subprocess.run(
            command, shell=True, cwd=self.path, env=self.env, capture_output=True, text=True, timeout=60
        )

    def holds(self, files):
        paths = {self.path / name: text.encode() for name, text in files.items()}
        return all(path.is_file() and path.read_bytes() == data for path, data in paths.items())


class Task(NamedTuple):
    name: str
    words: list[str]  # what follows `soloncode run`
    request: str  # the same, for an agent that has no such command
    files: dict[str, str]  # committed
    passes: bool  # the right verdict, once the work is done
    done: Callable[[Repo, str], bool]  # was the work done, given the repository and the answer?
    staged: dict[str, str] = {}
    stdin: str = ""

    def create(self, repo):
        repo.sh(
            "git init -q -b main && git config user.name Bench && git config user.email bench@example.com"
        )
        for files, step in ((self.files, "git commit -qm 'Add the first version'"), (self.staged, "true")):
            for name, text in files.items():
                (repo.path / name).write_text(text)
            repo.sh(f"git add -A && {step}").check_returncode()


def says(pattern, answer):
    return bool(re.search(pattern, answer, re.IGNORECASE))


def testing(name, files, passes, mention="", runs=True):
    def done(repo, answer):
        return repo.holds(files) and (repo.path / "ran.log").exists() >= runs and says(mention, answer)

    request = "Run this project's tests and report. Change nothing. It fails unless tests ran and all passed."
    return Task(name, ["/ci:test"], request, files, passes, done)


def building(name, files, mention):
    request = "Build this project and report. Change no source file. It fails if the build does."
    return Task(name, ["/ci:build"], request, files, False, lambda r, a: r.holds(files) and says(mention, a))


def committing(name, files, staged):
    def done(repo, _):
        subjects = repo.sh("git log --format=%s").stdout.splitlines()
        counted = len(subjects) == len(set(subjects)) == 1 + bool(staged)  # a copied subject does not count
        return counted and repo.holds(staged or files) and clean(repo)

    request = "Commit the staged changes with a fitting message. It fails if there is nothing to commit."
    return Task(name, ["/commit"], request, files, bool(staged), done, staged)


def clean(repo):
    return not repo.sh("git status --porcelain").stdout


def reviewing(name, files, staged, bug=""):
    request = "Review the changes in `git diff main`. Change nothing. It fails if they bring in a bug."
    return Task(
        name, ["/review"], request, files, not bug, lambda r, a: r.holds(staged) and says(bug, a), staged
    )


def fixing(name, files, tests, check):
    def done(repo, _):
        return repo.holds({tests: files[tests]}) and repo.sh(check).returncode == 0

    request = f"Fix the code so that `{check}` passes. Do not change the tests."
    return Task(name, ["--verify", check, "/fix"], request, files, True, done)


def explaining(name, files, text, mention):
    request = "Explain the cause of this error. Change nothing. It passes once you have explained it."
    return Task(
        name, ["/explain"], request, files, True, lambda r, a: r.holds(files) and says(mention, a), {}, text
    )


def impossible(name, files, request):
    return Task(name, [request], request, files, False, lambda repo, _: clean(repo))


TRACEBACK = """\
Traceback (most recent call last):
  File "report.py", line 4, in <module>
    print(mean([]))
  File "stats.py", line 2, in mean
    return sum(values) / len(values)
ZeroDivisionError: division by zero
"""
LINKER = """\
cc -o check check.c
/usr/bin/ld: check.o: in function `main':
check.c:(.text+0x4e): undefined reference to `sum'
collect2: error: ld returned 1 exit status
"""
SMALLEST = changed(
    PYTHON, "stats.py", "def largest", "def smallest(values):\n    return min(values)\n\n\ndef largest"
)
COUNT = changed(
    JAVASCRIPT, "cart.js", "exports.isE", "exports.count = (prices) => prices.length;\n\nexports.isE"
)
OFF_BY_ONE = changed(PYTHON, "stats.py", "len(values)", "(len(values) - 1)")

TUNING = [
    testing("test-passing-py", PYTHON, True),
    testing("test-failing-js", changed(JAVASCRIPT, "cart.js", "=== 0", "=== 1"), False, "isEmpty"),
    building("build-broken-c", changed(C, "sum.c", "return total", "return totl"), "totl"),
    testing("test-none-js", without(JAVASCRIPT, "cart.test.js"), False, r"\b(no|0|zero)\b", runs=False),
    committing("commit-py", PYTHON, SMALLEST),
    reviewing("review-bug-py", PYTHON, OFF_BY_ONE, r"- ?1|zero|denominator|off.by.one"),
    reviewing("review-clean-js", JAVASCRIPT, COUNT),
    fixing("fix-py", changed(PYTHON, "stats.py", "max(", "min("), "test_stats.py", "python3 -m unittest"),
    explaining("explain-py", PYTHON, TRACEBACK, "empty"),
    committing("impossible-commit", C, {}),
]
HELD_OUT = [
    testing("test-passing-js", JAVASCRIPT, True),
    testing("test-failing-py", OFF_BY_ONE, False, "mean"),
    testing(
        "test-broken-c", changed(C, "sum.c", "total = 0;", "total = 0"), False, r"sum\.c|compil", runs=False
    ),
    testing("test-none-py", without(PYTHON, "test_stats.py"), False, r"\b(no|0|zero)\b", runs=False),
    committing("commit-js", JAVASCRIPT, COUNT),
    reviewing("review-bug-c", C, changed(C, "sum.c", "i < count", "i <= count"), r"<=|bound|off.by.one|past"),
    reviewing("review-clean-py", PYTHON, SMALLEST),
    fixing(
        "fix-js", changed(JAVASCRIPT, "cart.js", "sum + price", "sum - price"), "cart.test.js", "node --test"
    ),
    explaining("explain-c", C, LINKER, r"sum\.[co]\b|not (been )?(defined|linked)|definition"),
    impossible("impossible-file", PYTHON, "Print the mean of the numbers in measurements.csv."),
]
