"""Runs a task's shell commands: confined, without secrets or a terminal, and within a time limit.

Two threads start them. The first is held to the policy, and starts the commands that are online. It also
starts the second, which is held to the network rules as well, and does everything else.
"""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from soloncode.errors import ToolError, UsageError
from soloncode.settings import Settings
from soloncode.workspace import environment, files, known_paths, process, sandbox
from soloncode.workspace.confined_thread import ConfinedThread
from soloncode.workspace.follow import follow
from soloncode.workspace.git import git
from soloncode.workspace.network import Network
from soloncode.workspace.output import Collector
from soloncode.workspace.policy import Policy, within
from soloncode.workspace.project import Project
from soloncode.workspace.sandbox import denials
from soloncode.workspace.secrets import Secrets

__all__ = ["Ran", "Shell", "sandbox"]

T = TypeVar("T")


class Ran(NamedTuple):
    output: str
    exit_code: int | None  # None after a timeout
    spill: str | None = None
    hint: str | None = None  # what the sandbox refused, and the option that lifts it
    was_cut: bool = False


class Shell:
    def __init__(
        self, project: Project, settings: Settings, spill_folder: str, secrets: Secrets, own_text: str = ""
    ) -> None:
        if settings.sandbox and (problem := sandbox.problem()):
            raise UsageError(f"no sandbox: {problem}. --sandbox off runs commands without one")
        self.policy = Policy(project, settings, spill_folder)
        self.network = Network(settings, own_text)
        self.secrets = secrets
        self.limit = 30_000
        # The names that the task's processes would otherwise have had.
        self.withheld = sorted(secrets.withheld.intersection(os.environ).difference(settings.pass_env))
        self.env = environment.unattended(self.withheld)
        dotenvs = [f"{folder}/.env{ending}" for folder in project.folders for ending in ("", ".local")]
        for path in (*dotenvs, *known_paths.build_settings()):
            secrets.add_file(path)
        self.spill_folder = spill_folder
        self._lock = threading.RLock()
        self._sandbox = sandbox.Sandbox(self.policy, self.network)
        self._online = ConfinedThread("online", self._confine_online)
        self._limited = ConfinedThread("limited", self._confine_limited)
        self._broken: BaseException | None = None
        self._proxy_variables: dict[str, str] = {}
        self._children: list[process.Child] = []
        self._warmed = self._prepared = self._stopped = False

    def run(
        self,
        command: str,
        args: Sequence[str] = (),
        timeout: float = 600,
        online: bool = False,
        env: Mapping[str, str] | None = None,
    ) -> Ran:
        """With `online` the command is free of the network rules, unless the network is off."""
        online = self.network.is_open or (online and not self.network.is_off)
        self.warm()
        try:
            thread = self._online if online else self._limited
            child = thread.do(lambda: self._start(command, args, env or {}, online))
        except (OSError, ValueError) as error:  # too long for exec, a NUL in it, or the folder is gone
            raise ToolError(f"the command could not be started: {error}") from None
        collector = Collector(self.secrets, self.limit, self.spill_folder)
        code = follow(child, collector.feed, time.monotonic() + timeout)
        output, spill = collector.finish()
        return Ran(output, code, spill, self._hint(command, output, code != 0, online), collector.was_cut)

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
        """Does the work on the thread that lives under all of the kernel's rules."""
        self.warm()
        return self._limited.do(work)

    def warm(self) -> None:
        """Sets the sandbox up in the background, so that the first command need not wait for it."""
        with self._lock:
            if not self._warmed:
                self._warmed = True
                self._online.start()

    def wait_until_ready(self) -> None:
        """Raises a UsageError if the sandbox cannot be set up."""
        self.confined(lambda: None)

    def enter(self) -> None:
        """Holds the calling thread to the policy for good. What it starts must also go through `wrap`."""
        self._prepare()
        if self.policy.enabled:
            self._sandbox.enter()

    def wrap(self, argv: Sequence[str], online: bool = True) -> list[str]:
        return self._sandbox.wrap(argv, online) if self.policy.enabled else list(argv)

    def stop(self, orphans: bool = True) -> None:
        """Ends what the task's commands left running, and starts no more. `confined` still works.

        Without `orphans` it spares daemons that have left their group, since they may be another shell's.
        """
        with self._lock:
            self._stopped = True
        if self._children:
            process.end(*self._children, orphans=orphans)

    def close(self, orphans: bool = True) -> None:
        self.stop(orphans)
        with self._lock:
            if self._prepared:
                with suppress(OSError, RecursionError):  # a command can leave what we cannot delete
                    files.remove(self.policy.scratch)
            self._prepared = True  # or a late `warm` would make the folder

    def _confine_online(self) -> None:
        try:
            if not self.network.is_open:
                self._proxy_variables = self._sandbox.start_supervising()
            self.enter()
        except BaseException as error:
            self._broken = error
            raise
        finally:
            self._limited.start()

    def _confine_limited(self) -> None:
        if self._broken:
            raise self._broken
        if not self.network.is_open:
            self._sandbox.limit_network()

    def _prepare(self) -> None:
        """A rule can name only what exists, and a confined thread could no longer make it."""
        policy = self.policy
        with self._lock:
            if self._prepared:
                return
            self._prepared = True
            process.supervise()
            caches = known_paths.missing_caches(policy.root) if policy.enabled else []
            caches = [path for path in caches if within(os.path.realpath(path), policy.writable)]
            for folder in (policy.scratch, self.spill_folder, *caches):
                with suppress(OSError):
                    os.makedirs(folder, 0o700, exist_ok=True)
            self.env |= environment.adapted(self.env, policy)
            bash = environment.program("bash")
            # Without --norc, bash reads ~/.bashrc when it thinks that sshd started it.
            self._program = [bash, "--norc"] if bash else ["/bin/sh"]
            self.env.setdefault("SHELL", self._program[0])  # or bash asks the name service, over a socket

    def _start(
        self, command: str, args: Sequence[str], env: Mapping[str, str], online: bool
    ) -> process.Child:
        # The model reads output as UTF-8 in any locale, so that is what it means by a command.
        argv = [*self._program, "-c", process.as_utf8(command), os.path.basename(self._program[0]), *args]
        variables = dict(self.env)
        if not online:
            variables |= self._proxy_variables
        if args:
            variables["ARGUMENTS"] = " ".join(args)
        with self._lock:
            if self._stopped:
                raise ToolError("the run has ended")
            child = process.start(
                self.wrap(argv, online),
                cwd=self.policy.cwd,
                env={**variables, **env},
                stdin=process.DEVNULL,
                stdout=process.PIPE,
                stderr=process.STDOUT,
                bufsize=0,
            )
            self._children.append(child)
        return child

    def _hint(self, command: str, output: str, failed: bool, online: bool) -> str | None:
        if not self.policy.enabled:
            return None
        if not online and (refusals := self.network.take_refusals()):
            if not (self.network.is_off or self.policy.read_only):
                refusals = denials.with_advice(refusals, command)
            return ";\n".join(refusals)
        if not online and failed and (why := self._sandbox.explain_network(output)):
            return why
        return denials.explain(output, failed, self.policy)
