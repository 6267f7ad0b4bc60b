"""What a task may read and write. The file tools ask this class, and the kernel's rules are made from it."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from os.path import realpath

from soloncode.errors import Denied, ToolError, UsageError
from soloncode.settings import Settings
from soloncode.workspace import places
from soloncode.workspace.git import git_folders
from soloncode.workspace.project import Project, home

_ENV_TEMPLATES = (".example", ".sample", ".template", ".dist", ".defaults")


def within(path: str, folders: Iterable[str]) -> bool:
    """Whether the path is one of these folders, or under one."""
    fold = str.lower if sys.platform == "darwin" else str
    return fold(path + "/").startswith(tuple(fold(folder.rstrip("/") + "/") for folder in folders))


class Policy:
    """The lists hold real paths, and are worked out on first use: many runs never need them."""

    def __init__(self, project: Project, settings: Settings, spill_folder: str) -> None:
        self.root, self.cwd = realpath(project.root), project.cwd
        self.enabled = settings.sandbox
        self._spill = spill_folder
        self._home = realpath(os.path.expanduser("~"))
        self._added = [self._real(path) for path in settings.add_dir]
        for path in self._added:
            if not os.path.exists(path):
                raise UsageError(f"--add-dir: {path} does not exist; make it first")
        self._asked_read_only = settings.read_only
        self.root_holds_home = within(self._home, [self.root])
        too_wide = self.root_holds_home and self.enabled and not within(self.root, self._added)
        self.read_only = settings.read_only or too_wide

    def check_read(self, path: str) -> str:
        real = self._real(path)
        if self.enabled:
            self._check_dotenv(path, real)
            if within(real, ["/proc"]):  # the file tools run in our process, and would read our environment
                raise Denied(f"{path} is closed to the file tools; --sandbox off lifts this")
            if why := self.why_unreadable(real):
                raise Denied(why)
        return real

    def check_write(self, path: str) -> str:
        real = self._real(path)
        if why := self.why_unwritable(real):
            raise Denied(why)
        if self.enabled:
            self.check_read(path)
            inside_git = ".git" in os.path.relpath(real, self.root).lower().split("/") or within(
                real, self._git_folders
            )
            if inside_git and not within(real, [added for added in self._added if "/.git" in added]):
                raise Denied(f"{path} is git's own data, so use git commands; --add-dir .git lifts this")
        return real

    def why_unreadable(self, real: str) -> str | None:
        stores = [store for store in self.hidden if within(real, [store])]
        if not stores or within(real, self.shown):
            return None
        lift = real if stores[0] == "/dev" else stores[0]
        return f"the sandbox hides {real}, which may hold credentials; --add-dir {lift} opens it"

    def why_unwritable(self, real: str) -> str | None:
        if self.enabled and within(real, self.writable):
            return None
        if self._asked_read_only and within(real, self._project):
            return (
                f"this run is read-only, so {real} cannot be changed; "
                "drop --read-only, or `read-only` in the command's file"
            )
        if not self.enabled:
            return None
        folder = real
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        if self.read_only and within(real, [self.root]):
            return (
                f"a project that holds your home is read-only; run in a narrower one, or --add-dir {folder}"
            )
        return (
            f"the sandbox allows no writes to {real}, which is outside the project; --add-dir {folder} does"
        )

    @cached_property
    def hidden(self) -> list[str]:
        """Unreadable, apart from what `shown` lists."""
        named = [*places.credential_stores(), home()]
        stores = dict.fromkeys(map(realpath, [*named, *self._linked_from(named), "/dev"]))
        opened = [*self._added, self.root, os.devnull]  # a variable may say "none" with /dev/null
        return [store for store in stores if store not in opened and not within(self._home, [store])]

    @cached_property
    def _public(self) -> list[str]:
        return [*places.public_ssh_files(), os.path.join(home(), "commands"), self._spill]

    def _linked_from(self, stores: list[str]) -> Iterator[str]:
        """Dotfile managers keep a store's files elsewhere, and leave symlinks in it."""
        for store in stores:
            with suppress(OSError), os.scandir(store) as entries:
                for link in (e for e in entries if e.is_symlink() and e.path not in self._public):
                    if link.is_file() or (link.is_dir() and within(realpath(link.path), [self._home])):
                        yield link.path

    @cached_property
    def shown(self) -> list[str]:
        # Something that holds a store would show all of it, as a symlink named `x.pub` could.
        return [
            path
            for path in [*map(realpath, self._public), *self._added, self.root, *self.writable]
            if within(path, self.hidden) and not any(within(store, [path]) for store in self.hidden)
        ]

    @cached_property
    def writable(self) -> list[str]:
        locked = self._project if self.read_only else []
        # A rule covers all that is below it, so a folder that holds one of these cannot have a rule.
        kept = [self._home, realpath(home()), *locked]
        venv = os.environ.get("VIRTUAL_ENV", "")
        venvs = [venv] if not self.read_only and os.path.isfile(f"{venv}/pyvenv.cfg") else []
        shared = [*self._temp_folders, "/dev/shm", *places.build_caches(), *venvs]
        # What lies in the project needs no rule, and a task could have made it a symlink to anywhere.
        outside = [realpath(path) for path in shared if self.root_holds_home or not within(path, [self.root])]
        safe = [p for p in outside if not within(p, locked) and not any(within(k, [p]) for k in kept)]
        added = [path for path in self._added if not any(within(folder, [path]) for folder in locked)]
        project = [] if self.read_only else self._project
        return [*project, *safe, *added, self.scratch, *places.devices()]

    @cached_property
    def scratch(self) -> str:
        """A private temp folder, which `Shell` makes. It is writable even when the shared ones are not."""
        usable = [realpath(folder) for folder in self._temp_folders if os.access(folder, os.W_OK)]
        base = min(usable, key=lambda folder: within(folder, [self.root]), default="/tmp")
        return os.path.join(base, f"soloncode-{os.urandom(6).hex()}")

    @property
    def _temp_folders(self) -> list[str]:
        return [path for path in (os.environ.get("TMPDIR", ""), "/tmp", "/var/tmp") if os.path.isabs(path)]

    @cached_property
    def _git_folders(self) -> list[str]:
        return git_folders(self.root)

    @property
    def _project(self) -> list[str]:
        return [self.root, *self._git_folders]

    def _real(self, path: str) -> str:
        try:
            return realpath(os.path.join(self.cwd, os.path.expanduser(path)))
        except ValueError:
            raise ToolError(f"{path!r} is not a valid path") from None

    def _check_dotenv(self, path: str, real: str) -> None:
        for name in (os.path.basename(path).lower(), os.path.basename(real).lower()):
            dotenv = (name + ".").startswith(".env.") and not name.endswith(_ENV_TEMPLATES)
            if dotenv and real not in self._added and not os.path.isdir(real):
                raise Denied(
                    f"{path} may hold secrets, so the file tools refuse it; --add-dir {path} lifts this"
                )
