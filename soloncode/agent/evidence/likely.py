"""Works out from a project's files how its tests or its build are likely to be run."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from glob import glob

from soloncode.agent.evidence.runners import TEST
from soloncode.workspace.project import Project

_NODE_MANAGERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_MANAGERS = {"uv.lock": "uv run", "poetry.lock": "poetry run"}
# By the file that marks a project: the commands that test it and build it.
_USUAL = {
    "Cargo.toml": ("cargo test", "cargo build"),
    "go.mod": ("go test ./...", "go build ./..."),
    "mix.exs": ("mix test", "mix compile"),
    "Package.swift": ("swift test", "swift build"),
    "CMakeLists.txt": (None, "cmake -B build && cmake --build build"),
}
_JVM = {  # the first that is there
    "mvnw": ("./mvnw -B test", "./mvnw -B package -DskipTests"),
    "pom.xml": ("mvn -B test", "mvn -B package -DskipTests"),
    "gradlew": ("./gradlew test", "./gradlew assemble"),
}


def likely_commands(project: Project, kind: str) -> list[str]:
    """`kind` is "test" or "build". They come from the nearest folder that has any, from here upwards."""
    for depth in reversed(range(len(project.folders))):
        folder = _Folder(project.folders[: depth + 1])
        if commands := list(folder.commands(kind)):
            way = os.path.relpath(folder.path, project.cwd)
            return commands if way == "." else [f"cd {way} && {command}" for command in commands]
    return []


class _Folder:
    def __init__(self, lineage: tuple[str, ...]) -> None:
        self.path = lineage[-1]
        self._lineage = lineage[::-1]  # a monorepo keeps its lock file and its venv further up

    def commands(self, kind: str) -> Iterator[str]:
        column = 0 if kind == TEST else 1
        if re.search(rf"(?m)^@?{kind}\b[^:\n]*:(?!=)", self._text("justfile", "Justfile", ".justfile")):
            yield f"just {kind}"
        if re.search(rf'"{kind}"\s*:', self._text("package.json")) or (
            kind == TEST and self._has("package.json")
        ):
            manager = self._node_manager()
            # `bun test` is bun's own runner, and not the script.
            yield f"{manager} test" if kind == TEST and manager != "bun" else f"{manager} run {kind}"
        makefile = self._text("Makefile", "makefile", "GNUmakefile")
        if kind == TEST:
            yield from [f"make {goal}" for goal in re.findall(r"(?m)^(test|check) *:", makefile)][-1:]
        elif makefile:
            yield "make build" if re.search(r"(?m)^build *:", makefile) else "make"
        yield from filter(None, (commands[column] for name, commands in _USUAL.items() if self._has(name)))
        yield from [commands[column] for name, commands in _JVM.items() if self._has(name)][:1]
        yield from self._python_tests() if kind == TEST else self._python_build()
        scripts = ("test.sh", "run_tests.sh", "run-tests.sh", "check.sh") if kind == TEST else ("build.sh",)
        for script in filter(self._has, scripts):
            yield f"./{script}" if os.access(f"{self.path}/{script}", os.X_OK) else f"bash {script}"

    def _node_manager(self) -> str:
        for folder in self._lineage:
            declared = re.search(
                r'"packageManager"\s*:\s*"(pnpm|yarn|bun|npm)@', text_of_file(f"{folder}/package.json")
            )
            locked = [name for lock, name in _NODE_MANAGERS.items() if os.path.exists(f"{folder}/{lock}")]
            if declared or locked:
                return declared[1] if declared else locked[0]
        return "npm"

    def _python_tests(self) -> Iterator[str]:
        patterns = ("pyproject.toml", "setup.py", "pytest.ini", "test*.py", "*_test.py", "test*/*.py")
        if not any(glob(pattern, root_dir=self.path) for pattern in patterns):
            return
        managers = [run for lock, run in _PYTHON_MANAGERS.items() if self._nearest(lock)]
        pytest = self._nearest(".venv/bin/pytest")
        if managers and (shutil.which(managers[0].split()[0]) or not pytest):
            yield f"{managers[0]} pytest -q"
        elif pytest:
            yield f"{shlex.quote(os.path.relpath(pytest, self.path))} -q"
        else:
            yield "pytest -q" if shutil.which("pytest") else "python3 -m unittest"

    def _python_build(self) -> Iterator[str]:
        if "[build-system]" in self._text("pyproject.toml"):
            yield "uv build" if self._nearest("uv.lock") else "python3 -m build"

    def _has(self, name: str) -> bool:
        return os.path.isfile(f"{self.path}/{name}")

    def _nearest(self, name: str) -> str | None:
        return next(filter(os.path.isfile, (f"{folder}/{name}" for folder in self._lineage)), None)

    def _text(self, *names: str) -> str:
        return "".join(text_of_file(f"{self.path}/{name}") for name in names)


def text_of_file(path: str) -> str:
    """Its start, or nothing if it cannot be read."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(1 << 20)
    return ""
