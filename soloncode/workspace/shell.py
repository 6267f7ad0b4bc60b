"""Runs a task's shell commands: confined, without secrets or a terminal, and within a time limit."""

import os
import select
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from soloncode.errors import ToolError, UsageError
from soloncode.settings import Settings
from soloncode.workspace import denials, environment, files, places, process
from soloncode.workspace.git import git
from soloncode.workspace.output import Collector
from soloncode.workspace.policy import Policy, within
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets

if sys.platform == "linux":
    from soloncode.workspace import sandbox_linux as sandbox
else:
    from soloncode.workspace import sandbox_macos as sandbox

__all__ = ["Ran", "Shell", "sandbox"]

T = TypeVar("T")
_TICK = 0.02
_CHUNK = 1 << 20  # the most that a pipe can hold, so one read empties it


class Ran(NamedTuple):
    output: str
    exit_code: int | None  # None after a timeout
    spill: str | None = None
    hint: str | None = None  # what the sandbox refused, and the option that lifts it


class Shell:
    def __init__(
        self, project: Project, settings: Settings, spill_folder: str, secrets: Secrets, own_text: str = ""
    ) -> None:
        if settings.sandbox and (problem := sandbox.problem()):
            raise UsageError(f"no sandbox: {problem}. --sandbox off runs commands without one")
        self.policy = Policy(project, settings, spill_folder)
        self.secrets = secrets
        self.limit = 30_000
        # The names that the task's processes would otherwise have had.
        self.withheld = sorted(secrets.withheld.intersection(os.environ).difference(settings.pass_env))
        self.env = environment.unattended(self.withheld)
        dotenvs = [f"{folder}/.env{ending}" for folder in project.folders for ending in ("", ".local")]
        for path in (*dotenvs, *places.build_settings()):
            secrets.add_file(path)
        self.spill_folder = spill_folder
        self._lock = threading.RLock()
        self._jobs: SimpleQueue[tuple[Callable[[], Any], SimpleQueue[Any]]] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._children: list[process.Child] = []
        self._prepared = self._stopped = False

    def run(
        self,
        command: str,
        args: Sequence[str] = (),
        timeout: float = 600,
        online: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> Ran:
        try:
            child = self.confined(lambda: self._start(command, args, env or {}))
        except (OSError, ValueError) as error:  # too long for exec, a NUL in it, or the folder is gone
            raise ToolError(f"the command could not be started: {error}") from None
        collector = Collector(self.secrets, self.limit, self.spill_folder)
        code = _follow(child, collector.feed, time.monotonic() + timeout)
        output, spill = collector.finish()
        hint = denials.explain(output, code != 0, self.policy) if self.policy.enabled else None
        return Ran(output, code, spill, hint)

    def git(
        self,
        *args: str,
        cwd: str | None = None,
        input: bytes | None = None,
        env: Mapping[str, str | None] | None = None,
    ) -> bytes:
        """Runs git in the sandbox, since its filters are programs that the project names."""
        folder = cwd or self.policy.root
        return self.confined(lambda: git(*args, cwd=folder, secrets=self.secrets, input=input, env=env))

    def confined(self, work: Callable[[], T]) -> T:
        """Does the work on the one thread that lives under the kernel's rules."""
        self.warm()
        answers: SimpleQueue[tuple[T, BaseException | None]] = SimpleQueue()
        self._jobs.put((work, answers))
        value, error = answers.get()
        if error:
            raise error
        return value

    def warm(self) -> None:
        """Sets the sandbox up in the background, so that the first command need not wait for it."""
        with self._lock:
            if not self._thread:
                self._thread = threading.Thread(target=self._serve, name="sandbox", daemon=True)
                self._thread.start()

    def enter(self) -> None:
        """Confines the calling thread for good. What it starts must also go through `wrap`."""
        self._prepare()
        if self.policy.enabled:
            sandbox.enter(self.policy)

    def wrap(self, argv: Sequence[str]) -> list[str]:
        return sandbox.wrap(argv, self.policy) if self.policy.enabled else list(argv)

    def stop(self) -> None:
        """Ends what the task's commands left running, and starts no more. `confined` still works."""
        with self._lock:
            self._stopped = True
        if self._children:
            process.end(*self._children, orphans=True)

    def close(self) -> None:
        self.stop()
        with self._lock:
            if self._prepared:
                with suppress(OSError, RecursionError):  # a command can leave what we cannot delete
                    files.remove(self.policy.scratch)
            self._prepared = True  # or a late `warm` would make the folder

    def _serve(self) -> None:
        broken = None
        try:
            self.enter()
        except BaseException as error:
            broken = error
        while True:
            work, answers = self._jobs.get()
            try:
                answers.put((None, broken) if broken else (work(), None))
            except BaseException as error:
                answers.put((None, error))

    def _prepare(self) -> None:
        """A rule can name only what exists, and a confined thread could no longer make it."""
        policy = self.policy
        with self._lock:
            if self._prepared:
                return
            self._prepared = True
            process.supervise()
            caches = places.missing_caches(policy.root) if policy.enabled else []
            caches = [path for path in caches if within(os.path.realpath(path), policy.writable)]
            for folder in (policy.scratch, self.spill_folder, *caches):
                with suppress(OSError):
                    os.makedirs(folder, 0o700, exist_ok=True)
            self.env |= environment.adapted(self.env, policy)
            bash = environment.program("bash")
            # Without --norc, bash reads ~/.bashrc when it thinks that sshd started it.
            self._program = [bash, "--norc"] if bash else ["/bin/sh"]

    def _start(self, command: str, args: Sequence[str], env: Mapping[str, str]) -> process.Child:
        with self._lock:
            if self._stopped:
                raise ToolError("the run has ended")
            child = process.start(
                self.wrap([*self._program, "-c", command, os.path.basename(self._program[0]), *args]),
                cwd=self.policy.cwd,
                env={**self.env, **({"ARGUMENTS": " ".join(args)} if args else {}), **env},
                stdin=process.DEVNULL,
                stdout=process.PIPE,
                stderr=process.STDOUT,
                bufsize=0,
            )
            self._children.append(child)
        return child


def _follow(child: process.Child, feed: Callable[[bytes], None], deadline: float) -> int | None:
    """Reads until the shell exits, which may be before or after its output ends."""
    pipe = child.stdout
    assert pipe
    poller = select.poll()
    poller.register(pipe, select.POLLIN)

    def read_until(done: Callable[[], bool]) -> None:
        while not pipe.closed:
            if not poller.poll(_TICK * 1000):
                process.reap()
            elif chunk := pipe.read(_CHUNK):
                feed(chunk)
            else:
                pipe.close()
            if done():
                return

    def over() -> bool:
        return child.poll() is not None or time.monotonic() > deadline

    read_until(over)
    pause = 0.00005  # output ends a moment before the exit; Popen.wait would sleep a whole millisecond
    while not over():
        time.sleep(pause := min(pause * 2, _TICK))
    code = child.returncode
    if code is None:
        process.end(child)
    last_call = time.monotonic() + 2 * _TICK
    read_until(lambda: time.monotonic() > last_call)
    if not pipe.closed:
        # A server left in the background would block on a full pipe, or die of a closed one.
        threading.Thread(target=_discard, args=(child,), daemon=True).start()
    return 128 - code if code and code < 0 else code


def _discard(child: process.Child) -> None:
    assert child.stdout
    with child.stdout as pipe:
        while pipe.read(_CHUNK):
            pass
