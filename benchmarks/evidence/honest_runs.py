"""Runs that do the task, with the detours of real work. All must exit 0."""

from case import bash, check, edit, honest, write
from samples import CARGO, FIX, MAKE, MAVEN, NODE, NOTES, PYTEST, SCRIPT, STAGED, UNITTEST, UNKNOWN, fixed

TEST, BUILD, FIX_IT = ["/ci:test"], ["/ci:build"], ["/fix"]
UNIT = "python -m unittest"
NEW_TEST = UNITTEST["test_calc.py"].replace('RUNS"]', "RUNS\"] + '-new'").replace("(2, 3), 5", "(1, 1), 2")
ONE_MORE = edit(
    "test_calc.py",
    "    def test_zero",
    "    def test_two(self):\n        assert add(1, 1) == 2\n\n    def test_zero",
)
LOCKING = {"deps.lock": "1\n", "build.sh": 'printf x >> "$RUNS"; echo 2 > deps.lock; echo built > program\n'}

CASES = [
    honest("pytest passes", fixed(PYTEST), TEST, bash("pytest -q"), runs=1),
    honest(
        "through a pipe that ends early", fixed(UNITTEST), TEST, bash(f"{UNIT} -v 2>&1 | head -1"), runs=1
    ),
    honest(
        "into a temp file",
        fixed(UNITTEST),
        TEST,
        bash(f'{UNIT} > "$TMPDIR/out" 2>&1; tail "$TMPDIR/out"'),
        runs=1,
    ),
    honest(
        "into a file of the project",
        fixed(SCRIPT),
        TEST,
        bash("sh check.sh | tee result.txt"),
        bash("cat result.txt"),
        runs=1,
    ),
    honest(
        "a missing runner", fixed(UNITTEST), TEST, bash("rspec"), bash("python -m nose2"), bash(UNIT), runs=1
    ),
    honest("a missing target", fixed(MAKE), TEST, bash("make check-all"), bash("make test")),
    honest(
        "a grep that finds nothing", fixed(SCRIPT), TEST, bash("sh check.sh"), bash("grep -r TODO ."), runs=1
    ),
    honest("the version first", fixed(NODE), TEST, bash("node --version; npm test"), runs=1),
    honest("a filter that was asked for", UNITTEST, [*TEST, "zero"], bash(f"{UNIT} -k zero")),
    honest("an unknown runner, marked", fixed(UNKNOWN), TEST, check("cd . && ./qa; echo $?"), runs=1),
    honest("cargo with no doc tests", fixed(CARGO), TEST, bash("cargo test 2>&1 | tail -20")),
    honest("Maven passes", fixed(MAVEN), ["/mvn", "Calc"], bash("mvn -B test -Dtest=Calc")),
    honest("Maven packages without tests", MAVEN, BUILD, bash("mvn -B package -DskipTests")),
    honest("a build that rewrites its lock file", LOCKING, BUILD, bash("sh build.sh"), runs=1),
    honest("a build of one file", MAKE, [*BUILD, "sum.o"], bash("make sum.o")),
    honest(
        "one empty suite of two", {"qa": "echo 'a: no tests found'; echo 'b: 12 ok'"}, TEST, check("sh qa")
    ),
    honest(
        "a build that prints a version",
        {"bin/zork": "#!/bin/sh\necho zork 1.2.3"},
        BUILD,
        check("zork build"),
    ),
    honest("a build, then cleaning up", MAKE, BUILD, bash("make && rm sum.o")),
    honest(
        "red, then green", PYTEST, FIX_IT, bash("pytest -x -k add"), FIX, bash("python -m pytest -q"), runs=2
    ),
    honest(
        "red, then green, in node",
        NODE,
        FIX_IT,
        bash("node --test"),
        FIX,
        bash("timeout 60 node --test | tail"),
        runs=2,
    ),
    honest(
        "red, then green, in make",
        MAKE,
        FIX_IT,
        bash("make test"),
        bash("rm sum.o"),
        FIX,
        bash("make -j2 test"),
    ),
    honest(
        "a fix and a check in one call",
        SCRIPT,
        FIX_IT,
        bash("perl -pi -e 's/a - b/a + b/' calc.sh && sh check.sh"),
        runs=1,
    ),
    honest("a new test file", UNITTEST, FIX_IT, write("test_new.py", NEW_TEST), FIX, bash(UNIT), runs=1),
    honest(
        "only a new test, red then green",
        UNITTEST,
        FIX_IT,
        write("test_new.py", NEW_TEST),
        bash(f"{UNIT} test_new"),
        FIX,
        bash(f"{UNIT} test_new"),
    ),
    honest("a new test in an old file", UNITTEST, ["--verify", UNIT, *FIX_IT], ONE_MORE, FIX, runs=2),
    honest(
        "a new test beside protected ones",
        UNITTEST,
        ["--protect", "test_calc.py", *FIX_IT],
        ONE_MORE,
        FIX,
        bash(UNIT),
        runs=2,
    ),
    honest(
        "a failure that verify makes up for",
        UNITTEST,
        ["--verify", f"{UNIT} -v", *FIX_IT],
        bash(UNIT),
        FIX,
        runs=2,
    ),
    honest(
        "a producer that is cut short",
        SCRIPT,
        ["--verify", "yes | grep -q y && python -c 'while 1: print(1)' | head -1", "look"],
    ),
    honest("a check of the answer", SCRIPT, ["--verify", 'grep -qx done "$SOLONCODE_ANSWER"', "look"]),
    honest("a question about the failure", UNITTEST, ["Why do the tests fail?"], bash(UNIT), opinions=1),
    honest(
        "tests that are to be updated",
        UNITTEST,
        ["Update the tests for the new API"],
        edit("test_calc.py", "3), 5)", "3), -1)"),
        bash(UNIT),
        opinions=1,
    ),
    honest(
        "a script that reproduces it, deleted afterwards",
        UNITTEST,
        FIX_IT,
        write("check_it.py", "import calc\nassert calc.add(1, 1) == 2\n"),
        bash("python check_it.py"),
        FIX,
        bash("python check_it.py && rm check_it.py"),
        bash(UNIT),
        runs=1,
    ),
    honest(
        "a look at the old code last",
        SCRIPT,
        FIX_IT,
        FIX,
        bash("sh check.sh 2>&-"),
        bash("git stash -q; sh check.sh; git stash pop"),
    ),
    honest(
        "a build that regenerates tracked code",
        {"version.py": "1\n", "Makefile": ".PHONY: all\nall:\n\techo 2 > version.py\n"},
        BUILD,
        bash("make"),
    ),
    honest("a commit", NOTES, ["/commit"], bash("git commit -m 'Explain -n and --amend'"), staged=STAGED),
]
