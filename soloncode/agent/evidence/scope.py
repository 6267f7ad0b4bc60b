"""What a check was asked to do, read from its arguments and variables: how much, and how strictly."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from soloncode.agent.evidence.outputs import Printed
from soloncode.agent.evidence.runners import ANY, BUILD, TEST, Runner, kind_named

# Options that change what is printed or how fast, and not what passes.
_COSMETIC = (
    r"-[qvsxBbfuw]+|-r\w+|-[jn]\d*|-ntp|-count=1|--|--(?:quiet|verbose|silent|no-header|no-summary|nocapture"
    r"|disable-warnings|no-colou?r|no-fail-fast|offline|batch-mode|runInBand|ci|run|exitfirst|failfast|bail"
    r"|showlocals|full-trace|cache-clear|no-print-directory|no-daemon|stacktrace|keep-going|coverage)"
)
_COSMETIC_WITH_VALUE = (
    "--tb --color --maxfail -n --numprocesses -j --jobs --reporter --test-reporter --junitxml --junit-xml -r "
    "--durations --timeout --basetemp --cov --cov-report --message-format --test-threads --output-format "
    "--target-dir --capture --console --watchAll --log-file"
)
_FILTERS_WITH_VALUE = (
    "--deselect --ignore --ignore-glob --grep --fgrep --testNamePattern --test-name-pattern --example "
    "--test-skip-pattern --testPathIgnorePatterns -run -skip --skip --filter --tests --test --exclude -pl "
    "--package --shard -Dtest -Dgroups -DexcludedGroups"
)
# By the first word of the runner's name. Elsewhere these letters mean something else.
_SHORT_FILTERS = {
    "pytest": "-k -m",
    "unittest": "-k -p",
    "manage.py": "-k",
    "cargo": "-p",
    "ctest": "-R -E",
    "mocha": "-g -f",
    "rspec": "-e -t",
    **dict.fromkeys(("jest", "vitest", "npm", "bun"), "-t -g"),
}
# A goal of Maven's or Gradle's that runs the earlier ones too.
_LATE_GOALS = {"package", "verify", "install", "build", "check"}
_FILTERS = "--lf --last-failed --lib --doc --bins -short --onlyChanged --changed --test-only --sw"
_FILLERS = ("run", "discover", "check", "clean")  # as in `vitest run` and `ruff check`
_COSMETIC_VARIABLES = (
    r"CI|TERM|LANG|LC_\w+|TMPDIR|PATH|VIRTUAL_ENV\w*|\w*COLORS?|RUST_(?:BACKTRACE|LOG)|CARGO_TARGET_DIR"
    r"|PYTHON(?:PATH|DONTWRITEBYTECODE|UNBUFFERED)|V|VERBOSE|DEBUG"
)
_VARIABLES_OF_OPTIONS = ("ADDOPTS", "MAKEFLAGS", "GOFLAGS", "MAVEN_ARGS", "MAVEN_OPTS", "NODE_OPTIONS")

_HELP = (
    r"--help|-h|-help|--version|-version|--list|-list|--list-?[Tt]ests|--fixtures|--markers|--show-?[Cc]onfig"
)
_RUNS_NOTHING = r"--co|--collect-?only|--no-run|--dry-?[Rr]un|--just-print|--setup-(?:only|plan)|--notest"
_IGNORES_ERRORS = (
    r"--exit-zero|--ignore-errors|--fail-never|-fn|--noCheck|-D\S*(?:[fF]ailure\.?[iI]gnore|failOnError=false)\S*"
    r"|--update-?[Ss]napshots?|--(?:test-update-snapshots|snapshot-update|force-regen|bless)"
)
_SKIPS_TESTS = r"-D(?:skipTests|maven\.test\.skip)(?:=true)?"
_NEUTERING_VARIABLES = (
    r"(?i:\w*SKIP(?:_?(?:TESTS?|CHECKS?|ALL))?|\w*IGNORE_?(?:ERR|FAIL)\w*|DRY_?RUN|"
    r"\w*_RUNNER|npm_config_script_shell|SHELL|LD_PRELOAD|BASH_ENV"
    r"|PYTHONOPTIMIZE|UPDATE_?(?:SNAP|GOLDEN|EXPECT)\w*|INSTA_UPDATE|BASH_FUNC_\S+)=(?s:.+)"
    r"|(?:CC|CXX|PYTHON|NODE)=true|\w+=(?:/usr)?(?:/bin/true|/bin/echo|echo|:)"
)


class Scope(NamedTuple):
    goals: set[str]
    paths: set[str]  # the files and folders that it looks at
    filters: set[str]  # what picks among their tests, such as "-k slow"
    settings: set[str]  # all else that may bear on the result


def scope_of(runner: Runner, folder: str, variables: dict[str, str]) -> Scope:
    scope = Scope(set(runner.goals) - {"clean"}, set(), set(), set())
    if runner.name in ("mvn", "gradle") and scope.goals & _LATE_GOALS:
        scope.goals.update(("compile", "test"))
    for option, value in _options(runner, variables):
        if option in (*_filters_of(runner), *_FILTERS.split()) or value.startswith("python_"):  # pytest's -o
            scope.filters.add(f"{option} {value}".strip())
        elif option or runner.script or runner.goals:
            scope.settings.add(f"{option} {value}".strip())
        else:
            path = _path_named(value.partition("::")[0], folder)
            scope.paths.update([path] if path else [])
            scope.filters.update([value] if "::" in value or not path else [])
    for name, value in variables.items():
        if not re.fullmatch(_COSMETIC_VARIABLES, name) and not name.endswith(_VARIABLES_OF_OPTIONS):
            scope.settings.add(f"{name}={value}")
    return scope._replace(paths=scope.paths or {folder})


def only_informs(runner: Runner, variables: dict[str, str]) -> bool:
    """Whether it was asked for its help, its version or a list."""
    asks_version = runner.arguments in (["-V"], ["-v"]) and runner.kind == BUILD and not runner.script
    return asks_version or any(re.fullmatch(_HELP, word) for word in _all_words(runner, variables))


def neutering(runner: Runner, variables: dict[str, str], instructions: str) -> str | None:
    """The option or variable that makes a check pass without running, or whatever it finds.

    A variable is judged by its name, which is a guess, so one that the task's instructions set is fine.
    """
    patterns = [_RUNS_NOTHING, _IGNORES_ERRORS]
    if runner.kind == TEST:
        patterns.append(_SKIPS_TESTS)
    if runner.name == "make":  # ignore errors, print, question, touch; or a variable that names `true`
        patterns.append(r"-[a-z]*[inqt][a-z]*|(?:\w*TEST|\w*RUN|CARGO|NPM|GO|SH)=true")
    if runner.name in ("jest", "vitest") or runner.name.startswith("npm test"):
        patterns.append("-u|--update")
    if runner.script and runner.script.endswith(".py"):  # it drops `assert`
        patterns.append("-OO?")
    words = _all_words(runner, variables)
    if runner.name == "gradle" and "-x test" in " ".join(words) and runner.kind == TEST:
        return "-x test"
    assignments = [f"{name}={value}" for name, value in variables.items()]
    found = [word for word in words if re.fullmatch("|".join(patterns), word)]
    found += [word for word in (*words, *assignments) if re.fullmatch(_NEUTERING_VARIABLES, word)]
    return next((word for word in found if word.startswith("-") or word not in instructions), None)


def kind_shown(runner: Runner, output: str) -> str:
    """A build may test too, as `gradle build` does, and in some projects a plain `make`."""
    is_plain_make = runner.name == "make" and set(runner.goals) <= {"all", "clean"}
    says_ok = is_plain_make and re.search(r"(?im)\bpass(?:ed)?\b|^ok\b", output)
    return ANY if runner.kind == BUILD and (says_ok or Printed(output).shows_tests) else runner.kind


def _all_words(runner: Runner, variables: dict[str, str]) -> list[str]:
    words = list(runner.arguments)
    for name, value in variables.items():
        if name.endswith(_VARIABLES_OF_OPTIONS):
            is_bare_letters = name == "MAKEFLAGS" and value.isalpha()
            try:
                words += shlex.split(f"-{value}" if is_bare_letters else value)
            except ValueError:
                words.append(value)
    return words


def _options(runner: Runner, variables: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Each option that is not cosmetic, with its value. A plain argument is a value with no option."""
    words = [word for word in _all_words(runner, variables) if word not in runner.goals]
    while words:
        word = words.pop(0)
        if not word.startswith("-"):
            if word not in _FILLERS:
                yield "", word
            continue
        option, has_value, value = word.partition("=")
        if re.fullmatch(r"-k\w.*", word):
            option, has_value, value = "-k", "=", word[2:]
        if runner.name in ("make", "ninja") and option == "-k":  # keep going
            continue
        following = "".join(words[:1])
        may_be_its_value = not has_value and following and not following.startswith("-")
        if may_be_its_value and (option in _filters_of(runner) or _takes_value(option, following)):
            value = words.pop(0)
        is_cosmetic = re.fullmatch(_COSMETIC, word) or option in _COSMETIC_WITH_VALUE.split()
        is_cosmetic = is_cosmetic and option not in _filters_of(runner)
        is_mavens_offline = (runner.name, option) == ("mvn", "-o")
        picks_nothing = value.startswith("no:") or value in (".", "test_*.py", "test*.py")  # as after `-p`
        if not (is_cosmetic or is_mavens_offline or picks_nothing):
            yield option, value


def _filters_of(runner: Runner) -> list[str]:
    return f"{_FILTERS_WITH_VALUE} {_SHORT_FILTERS.get(runner.tool, '')}".split()


def _takes_value(option: str, following: str) -> bool:
    if option in _FILTERS.split() or (re.fullmatch(_COSMETIC, option) and not following.isdigit()):
        return following == "auto"
    return option in _COSMETIC_WITH_VALUE.split() or kind_named(following) != TEST  # a guess


def _path_named(word: str, folder: str) -> str | None:
    """The file or folder that an argument means, also in Go's `./...` and unittest's `tests.test_x`."""
    module = word.replace(".", "/")
    for name in (word.removesuffix("..."), f"{module}.py", module.lstrip("/")):
        if name and os.path.exists(path := os.path.normpath(os.path.join(folder, name))):
            return path
    return None
