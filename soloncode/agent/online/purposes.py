"""What a simple command needs the network for, from its words alone."""

from enum import Enum, auto

from soloncode.agent.evidence.runners import COMPILERS, is_check, prefix_length, program_name, recognise


class Purpose(Enum):
    CHECK = auto()
    INSTALL = auto()
    REMOTE = auto()  # it goes where git's config says


_NODE = "install i ci add remove uninstall update up upgrade dedupe audit outdated"
_PYTHON = "install sync lock add remove update"
_MAVEN = "dependency:resolve dependency:go-offline dependency:tree"
# By program, the subcommands that fetch packages.
_INSTALLS = {
    **dict.fromkeys(("pip", "pip3"), "install download wheel"),
    **dict.fromkeys(("poetry", "pdm", "pipenv"), _PYTHON),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _NODE),
    **dict.fromkeys(("mvn", "mvnw"), _MAVEN),
    **dict.fromkeys(("gradle", "gradlew"), "dependencies"),
    **dict.fromkeys(("dart", "flutter"), "pub"),
    **dict.fromkeys(("make", "just"), "deps install setup"),
    "uv": f"{_PYTHON} venv pip",
    "bundle": "install add update outdated",
    "cargo": "fetch add remove update generate-lockfile vendor tree metadata doc",
    "go": "get mod install",
    "composer": "install update require remove outdated audit",
    "dotnet": "restore add",
    "deno": "install add cache",
    "mix": "deps.get deps.update",
    "pre-commit": "run install-hooks",
    "sbt": "update",
}
_INSTALLS_BY_DEFAULT = ("yarn", "bundle")
_GIT = ("fetch", "pull", "push", "ls-remote")
_GIT_PAIRS = ("submodule update", "remote update", "remote show", "remote prune", "lfs fetch", "lfs pull")
# Not those that publish any file, run programs or show the login: gist, extension, alias, codespace, auth.
_FORGE = ("pr", "mr", "issue", "run", "ci", "workflow", "release", "repo", "api", "search", "label", "status")
_FETCHERS = frozenset([*_INSTALLS, "gh", "glab", *_GIT, "submodule", "remote", "lfs"])


def may_fetch(command: str) -> bool:
    """A quick look at a whole shell command, so that most need not be taken apart."""
    return not _FETCHERS.isdisjoint(command.translate(str.maketrans("/;&|", "    ")).split())


def purpose_of(words: list[str]) -> Purpose | None:
    if is_check(words):
        runner = recognise(words)
        return None if runner and _runs_any_program(runner.name, runner.arguments) else Purpose.CHECK
    first, *arguments = words[prefix_length(words) :] or [""]
    program = program_name(first)
    if program == "python" and arguments[:2] == ["-m", "pip"]:
        program, *arguments = arguments[1:]
    subcommand = next((word for word in arguments if not word.startswith("-")), None)
    if program == "git" and arguments:
        is_remote = arguments[0] in _GIT or " ".join(arguments[:2]) in _GIT_PAIRS
        return Purpose.REMOTE if is_remote else None
    if program in ("gh", "glab") and subcommand in _FORGE:
        return Purpose.REMOTE
    if subcommand in _INSTALLS.get(program, "").split():
        return Purpose.INSTALL
    return Purpose.INSTALL if subcommand is None and program in _INSTALLS_BY_DEFAULT else None


def _runs_any_program(name: str, arguments: list[str]) -> bool:
    # A compiler fetches nothing, and an option can make it run any program.
    return name in COMPILERS or (name == "cmake" and any(word.startswith(("-E", "-P")) for word in arguments))
