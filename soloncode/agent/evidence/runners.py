"""Recognises a command that tests, builds or lints, from its words alone.

Every `bash` call comes through here, so this module only looks words up: it loads no parser.
"""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

TEST, BUILD, LINT = "test", "build", "lint"
ANY = "check"  # it may be any of the three
COMPILERS = ("cc", "gcc", "g++", "c++", "clang", "clang++", "javac", "rustc")


def _of_kind(kind: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), kind)


# Programs that are a check whatever follows their name.
_PROGRAMS = {
    **_of_kind(TEST, "pytest py.test unittest doctest nose2 tox nox jest vitest mocha ava jasmine ctest"),
    **_of_kind(TEST, "rspec phpunit pest bats prove gotestsum busted"),
    **_of_kind(LINT, "mypy pyright ruff flake8 pylint eslint biome stylelint shellcheck golangci-lint"),
    **_of_kind(LINT, "rubocop phpstan compileall py_compile"),
    **_of_kind(BUILD, "tsc cc gcc g++ c++ clang clang++ javac rustc cmake webpack sphinx-build"),
}
# Programs whose first word that is no option says what they do.
_WITH_SUBCOMMANDS = "cargo go dotnet swift mix deno zig bazel stack cabal flutter dart meson playwright uv"
_WITH_SCRIPTS = "npm pnpm yarn bun composer hatch pdm turbo nx"
# Programs that take a list of goals, and what each does when given none.
_WITH_GOALS = {
    **dict.fromkeys(("make", "gmake", "ninja"), BUILD),
    "rake": ANY,
    **dict.fromkeys(("mvn", "mvnw", "gradle", "gradlew", "sbt", "just", "task", "ant", "lein"), None),
}
# What a word in the name of a goal, a subcommand or a script tells.
_TELLING_WORDS = {
    **_of_kind(TEST, "test tests spec specs nextest runtests unittest unittests e2e"),
    **_of_kind(BUILD, "build compile assemble"),
    **_of_kind(LINT, "lint clippy vet typecheck"),
    **_of_kind(ANY, "check checks verify ci"),
}
_ALSO_BUILDS = {"make": {"all": BUILD}, "mvn": {"package": ANY, "install": ANY}}
_INTERPRETERS = "sh bash dash zsh python pypy node tsx ruby perl php lua Rscript"
_SYNTAX_ONLY = {"sh": "-n", "bash": "-n", "node": "--check", "ruby": "-c", "perl": "-c", "php": "-l"}
# Words that only start the program after them. The first kind leaves its surroundings as they are.
_PREFIXES = "env time command exec nohup nice stdbuf timeout xargs ! if then else do while until"
_LAUNCHERS = "npx bunx uvx xvfb-run"
_TWO_WORD_LAUNCHERS = {
    "run": "uv poetry pipenv pdm hatch pipx conda mamba pixi rye",
    "exec": "bundle npm pnpm yarn",
}
_LAUNCHER_OPTIONS_WITH_VALUE = (
    "-u -s -k -n -p -W -X -C --with --python --extra --group --project --directory --package --prefix "
    "--filter -F -w --workspace --cwd --dir --manifest-path --signal --kill-after -f --file"
)


class Runner(NamedTuple):
    name: str  # the same for every way to start it: "pytest", "cargo test", "npm test", "make", "check.sh"
    kind: str
    arguments: list[str]
    script: str | None = None  # the file that it runs, if it is no runner that we know
    goals: tuple[str, ...] = ()  # the arguments that add work, as make's do; pytest's pick from it

    @property
    def tool(self) -> str:
        return self.name.partition(" ")[0]

    @property
    def builds_to_test(self) -> bool:
        return self.tool in ("make", "mvn", "gradle", "cargo", "go", "dotnet", "swift", "bazel")


# A command that starts with none of these, and with no path or variable, is no check.
_FIRST_WORDS = {
    *_PROGRAMS,
    *_WITH_GOALS,
    *f"{_WITH_SUBCOMMANDS} {_WITH_SCRIPTS} {_INTERPRETERS} {_PREFIXES} {_LAUNCHERS} coverage build".split(),
    *" ".join(_TWO_WORD_LAUNCHERS.values()).split(),
}


def is_check(words: list[str]) -> bool:
    """Whether this simple command starts a runner that we know. A script named `test.sh` is not one."""
    runner = recognise(words)
    return runner is not None and runner.script is None


def may_hold_check(command: str) -> bool:
    """A quick look at a whole shell command, to tell whether it is worth parsing."""
    return any(map(recognise, rough_commands(command)))


def rough_commands(command: str) -> list[list[str]]:
    """The words of each simple command, as far as they can be told without a parser."""
    text = command.replace("\\\n", " ").replace('"', "").replace("'", "")
    pieces = re.split(r"[;&|()`\n]|[{}](?!\S)|sh -[a-z]*c |eval ", text)
    return [piece.split()[:40] for piece in pieces if piece.strip()]


def recognise(words: Sequence[str]) -> Runner | None:
    if not words or (program_name(words[0]) not in _FIRST_WORDS and set(words[0]).isdisjoint("/=$")):
        return None
    if not (words := _launched(words)):
        return None
    program, arguments = program_name(words[0]), words[1:]
    if program in _PROGRAMS:
        return Runner(program.replace("py.test", "pytest"), _PROGRAMS[program], arguments)
    if program == "node" and "--test" in arguments:
        return Runner("node --test", TEST, [word for word in arguments if word != "--test"])
    if program in _WITH_GOALS:
        return _by_goals(program.removesuffix("w").replace("gmake", "make"), arguments)
    if program in _WITH_SUBCOMMANDS.split() or program in _WITH_SCRIPTS.split():
        return _by_subcommand(program, arguments)
    if words[0] == "build":  # Python's module
        return Runner("build", BUILD, arguments)
    if program == "test":  # the shell's, unless it is a file of the project
        return Runner(program, TEST, arguments, words[0]) if words[0].startswith("./") else None
    runner = as_script(words)
    if runner.script and _SYNTAX_ONLY.get(program) in words[1 : words.index(runner.script)]:
        return runner._replace(kind=LINT)
    is_manage_py = runner.name == "manage.py" and bool(runner.arguments)
    kind = kind_named(runner.arguments[0] if is_manage_py else runner.name)
    if runner.name == "configure":
        kind = BUILD
    return runner._replace(kind=kind) if runner.script and kind else None


def as_script(words: Sequence[str]) -> Runner:
    """Any command as a check of unknown kind, with the file that it runs if its words name one."""
    words = _launched(words) or list(words)
    program, arguments = program_name(words[0]), words[1:]
    if is_interpreter(program):
        rest = _after_options(arguments, with_value=("-W", "-X", "-o", "-r", "--require"))
        options = arguments[: len(arguments) - len(rest)]
        if rest and not _gives_code(program, options):
            return Runner(os.path.basename(rest[0]), ANY, [*options, *rest[1:]], rest[0])
        return Runner(program, ANY, arguments)
    return Runner(program, ANY, arguments, words[0] if "/" in words[0] else None)


def prefix_length(words: Sequence[str]) -> int:
    """How many words, such as `CI=1 timeout 60`, come before the program that they start."""
    rest = list(words)
    while rest:
        if "=" in rest[0] and rest[0].partition("=")[0].isidentifier():
            rest = rest[1:]
        elif rest[0] == "command" and rest[1:2] in (["-v"], ["-V"]):
            break
        elif (prefix := os.path.basename(rest[0])) in _PREFIXES.split():
            rest = _after_options(rest[1:], with_value=("-u", "-s", "-k", "-n", "-C", "-I", "-P"))
            rest = rest[1:] if prefix == "timeout" else rest
        else:
            break
    return len(words) - len(rest)


def program_name(word: str) -> str:
    """Without its folder, and for Python without its version."""
    name = os.path.basename(word.strip('"'))
    return "python" if name.startswith("python") and not name[6:].strip("0123456789.") else name


def is_interpreter(program: str) -> bool:
    return program in _INTERPRETERS.split()


def kind_named(name: str) -> str | None:
    """The kind of check that a name such as `test:unit`, `run_tests.sh` or `assembleDebug` suggests."""
    for word in re.findall("[A-Z]?[a-z0-9]+", name):
        if kind := _TELLING_WORDS.get(word.lower()):
            return kind
    return None


def _launched(words: Sequence[str]) -> list[str]:
    """The command that is left after `timeout 60`, `uv run`, `python -m` and their like."""
    rest = list(words[prefix_length(words) :])
    if len(rest) < 2:
        return rest
    program, with_value = program_name(rest[0]), _LAUNCHER_OPTIONS_WITH_VALUE.split()
    if program in _LAUNCHERS.split():
        return _launched(_after_options(rest[1:], with_value))
    if program in _TWO_WORD_LAUNCHERS.get(rest[1], "").split():
        inner = _launched(_after_options(rest[2:], with_value))
        is_own_script = program in _WITH_SCRIPTS.split() and not recognise(inner)
        return rest if is_own_script else inner
    if program in ("pnpm", "yarn") and rest[1] in _PROGRAMS:
        return rest[1:]
    if program in ("python", "coverage") or rest[0].startswith(("$", '"$')):
        options = rest[2:] if program == "coverage" else rest[1:]
        if "-m" in options and not _after_options(options[: options.index("-m")], with_value):
            return _launched(options[options.index("-m") + 1 :])
    return rest


def _after_options(words: list[str], with_value: Sequence[str]) -> list[str]:
    index = 0
    while index < len(words) and words[index].startswith(("-", "+")) and words[index] != "-":
        index += 2 if words[index] in with_value else 1
    return words[index:]


def _gives_code(interpreter: str, options: list[str]) -> bool:
    """Whether the program is on the command line, as in `python -c`, and not in a file."""
    letters = "c" if interpreter.endswith("sh") or interpreter == "python" else "eEpr"
    short = (option for option in options if not option.startswith("--"))
    return "--eval" in options or any(option[-1] in letters for option in short)


def _by_goals(program: str, arguments: list[str]) -> Runner | None:
    folders = ("-C", "-f", "-j", "-l", "-pl", "-x", "-p", "--file", "--directory")
    goals = [
        word
        for before, word in zip(["", *arguments], arguments, strict=False)
        if not word.startswith("-")
        and "=" not in word
        and not (before in folders and not _is_goal(before, word))
    ]
    kinds = {kind_named(goal) or _ALSO_BUILDS.get(program, {}).get(goal) for goal in goals} - {None}
    if program == "make" and not kinds and any("." in goal for goal in goals):  # it names a file
        kinds = {BUILD}
    if not goals:
        kinds = {_WITH_GOALS[program]} - {None}
    if not kinds:
        return None
    return Runner(program, (kinds.pop() if len(kinds) == 1 else None) or ANY, arguments, goals=tuple(goals))


def _is_goal(option: str, word: str) -> bool:
    """make's `-j` may have a number, or not."""
    return option == "-j" and not word.isdigit()


def _by_subcommand(program: str, arguments: list[str]) -> Runner | None:
    with_value = _LAUNCHER_OPTIONS_WITH_VALUE.split()
    rest = _after_options(arguments, with_value)
    options = arguments[: len(arguments) - len(rest)]
    runs_scripts = program in _WITH_SCRIPTS.split()
    if rest[:1] in (["run"], ["run-script"], ["task"]) and (runs_scripts or program == "deno"):
        rest = _after_options(rest[1:], with_value)
    elif rest[:1] == ["ci"]:  # `npm ci` installs
        return None
    subcommand = "test" if rest[:1] == ["t"] else "".join(rest[:1])
    if not (kind := kind_named(subcommand)):
        return None
    if (program, subcommand) == ("cargo", "check"):
        kind = BUILD
    family = "npm" if program in ("pnpm", "yarn") else program
    return Runner(f"{family} {subcommand}", kind, [*options, *rest[1:]])
