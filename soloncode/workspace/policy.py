"""What a task may read and write. The file tools ask this class, and the kernel's rules are made from it."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from os.path import realpath

from soloncode.errors import Denied, ToolError, UsageError
from soloncode.settings import Settings
from soloncode.workspace import known_paths, steering
from soloncode.workspace.git import git_folders
from soloncode.workspace.installation import installed_paths
from soloncode.workspace.project import Project, expand_home, home, user_home

HIDE_VARIABLE = "SOLONCODE_HIDE"  # more paths to hide, separated as in PATH
_ENV_TEMPLATES = (".example", ".sample", ".template", ".dist", ".defaults")


def within(path: str, folders: Iterable[str]) -> bool:
    """Whether the path is one of these folders, or under one."""
    return _as_prefix(path).startswith(_as_prefixes(*folders))


def holds_any(folder: str, paths: Iterable[str]) -> bool:
    prefix = _as_prefix(folder)
    return any(path.startswith(prefix) for path in _as_prefixes(*paths))


@lru_cache(maxsize=32)  # setting up the sandbox holds a hundred paths against the same few lists
def _as_prefixes(*folders: str) -> tuple[str, ...]:
    return tuple(map(_as_prefix, folders))


def _as_prefix(folder: str) -> str:
    """What the path of everything below the folder starts with."""
    return (folder.lower() if sys.platform == "darwin" else folder).rstrip("/") + "/"


def _real_paths(paths: Iterable[str]) -> Iterator[str]:
    """`realpath` for many absolute paths, with one look at each folder that they share."""

    @cache
    def real(path: str) -> str:
        folder, _, name = path.rpartition("/")
        if not folder or name in ("", ".", ".."):
            return realpath(path)
        path = f"{real(folder).rstrip('/')}/{name}"
        return realpath(path) if os.path.islink(path) else path

    return map(real, paths)


class Policy:
    """The lists hold real paths, and are worked out on first use: many runs never need them."""

    def __init__(self, project: Project, settings: Settings, spill_folder: str) -> None:
        self.root, self.cwd = realpath(project.root), project.cwd
        self.enabled = settings.sandbox
        self.began = time.time()
        self.added = [self._real(path) for path in settings.add_dir]
        for path in self.added:
            if not os.path.exists(path):
                raise UsageError(f"--add-dir: {path} does not exist; make it first")
        self._runs_own_folders = [spill_folder, *filter(None, [project.commands_root])]
        self._home = realpath(user_home())
        self._asked_read_only = settings.read_only
        self.root_holds_home = within(self._home, [self.root])
        is_too_wide = self.root_holds_home and self.enabled and not within(self.root, self.added)
        self.read_only = settings.read_only or is_too_wide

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
            is_opened = within(real, [added for added in self.added if "/.git" in added])
            if self._is_gits_data(real) and not is_opened:
                raise Denied(f"{path} is git's own data, so use git commands; --add-dir .git lifts this")
        return real

    def why_unreadable(self, real: str) -> str | None:
        stores = [store for store in self.hidden if within(real, [store])]
        if not stores or within(real, self.shown):
            return None
        if within(real, self._hidden_on_request):
            return f"{real} is hidden from this run"
        lift = real if stores[0] == "/dev" else stores[0]
        return f"the sandbox hides {real}, which may hold credentials; --add-dir {lift} opens it"

    def why_unwritable(self, real: str) -> str | None:
        if self._asked_read_only and within(real, self._project) and not self._is_writable(real):
            return (
                f"this run is read-only, so {real} cannot be changed; "
                "drop --read-only, or `read-only` in the command's file"
            )
        if not self.enabled:
            return None
        for installed in self.installation:
            if within(real, [installed]):
                return (
                    f"{installed} holds soloncode itself, so a task may not change it; install soloncode "
                    f"apart from the project, as `uv tool install` and pipx do, or give --add-dir {installed}"
                )
        if self._is_writable(real):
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
        named = [*known_paths.credential_stores(), home()]
        stores = dict.fromkeys(_real_paths([*named, *self._linked_from(named), "/dev"]))
        opened = [*self.added, self.root, os.devnull]  # a variable may say "none" with /dev/null
        closed = [store for store in stores if store not in opened and not within(self._home, [store])]
        return [*closed, *self._hidden_on_request]

    @cached_property
    def shown(self) -> list[str]:
        # Something that holds a store would show all of it, as a symlink named `x.pub` could.
        return [
            path
            for path in [*_real_paths(self._public), *self.added, self.root, *self.writable]
            if within(path, self.hidden)
            and not holds_any(path, self.hidden)
            and not within(path, self._hidden_on_request)
        ]

    @cached_property
    def writable(self) -> list[str]:
        """A rule of the kernel's covers all that is below its path, and can make no exception."""
        project, locked = ([], self._project) if self.read_only else (self._project, [])
        added = [path for path in self.added if not holds_any(path, locked)]
        shared = [path for path in self._shared_folders() if self._is_safe_to_share(path, locked)]
        return [*project, *shared, *added, self.scratch, *known_paths.devices()]

    @cached_property
    def installation(self) -> list[str]:
        """Where soloncode is installed, but for what `--add-dir` names."""
        return [path for path in installed_paths(self.root) if not holds_any(path, self.added)]

    @property
    def exposed_installation(self) -> list[str]:
        """The part that lies in the project or below an `--add-dir`, which Landlock cannot close."""
        return [path for path in self.installation if self._is_writable(path)]

    @cached_property
    def scratch(self) -> str:
        """A private temp folder, which `Shell` makes. It is writable even when the shared ones are not."""
        usable = [realpath(folder) for folder in _temp_folders() if os.access(folder, os.W_OK)]
        base = min(usable, key=lambda folder: within(folder, [self.root]), default="/tmp")
        return os.path.join(base, f"soloncode-{os.urandom(6).hex()}")

    def _is_writable(self, real: str) -> bool:
        return self.enabled and within(real, self.writable)

    def _shared_folders(self) -> Iterator[str]:
        """Those that tools write to, wherever the project is."""
        folders = [*_temp_folders(), "/dev/shm", *known_paths.build_caches()]
        venv = os.environ.get("VIRTUAL_ENV", "")
        if not self.read_only and os.path.isfile(f"{venv}/pyvenv.cfg"):
            folders.append(venv)
        # What lies in the project needs no rule, and a task could have made it a symlink to anywhere.
        return _real_paths(path for path in folders if self.root_holds_home or not within(path, [self.root]))

    def _is_safe_to_share(self, folder: str, locked: list[str]) -> bool:
        kept = [*locked, *self.installation, *self._hidden_on_request]
        return not within(folder, kept) and not holds_any(folder, [*kept, self._home, self._state])

    @cached_property
    def _state(self) -> str:
        return realpath(home())

    @cached_property
    def _hidden_on_request(self) -> list[str]:
        return [realpath(path) for path in os.environ.get(HIDE_VARIABLE, "").split(os.pathsep) if path]

    @cached_property
    def _public(self) -> list[str]:
        """What lies among credentials, and holds none."""
        return [*known_paths.public_ssh_files(), *steering.users_folders(), *self._runs_own_folders]

    def _linked_from(self, stores: list[str]) -> Iterator[str]:
        """Dotfile managers keep a store's files elsewhere, and leave symlinks in it."""
        for store in stores:
            with suppress(OSError), os.scandir(store) as entries:
                for link in (e for e in entries if e.is_symlink() and e.path not in self._public):
                    is_a_folder_at_home = link.is_dir() and within(realpath(link.path), [self._home])
                    if link.is_file() or is_a_folder_at_home:
                        yield link.path

    @cached_property
    def _git_folders(self) -> list[str]:
        return git_folders(self.root)

    @property
    def _project(self) -> list[str]:
        return [self.root, *self._git_folders]

    def _is_gits_data(self, real: str) -> bool:
        names = os.path.relpath(real, self.root).lower().split("/")
        return ".git" in names or within(real, self._git_folders)

    def _real(self, path: str) -> str:
        try:
            return realpath(os.path.join(self.cwd, expand_home(path)))
        except ValueError:
            raise ToolError(f"{path!r} is not a valid path") from None

    def _check_dotenv(self, path: str, real: str) -> None:
        is_dotenv = any(_is_dotenv_name(os.path.basename(each)) for each in (path, real))
        if is_dotenv and real not in self.added and not os.path.isdir(real):
            raise Denied(f"{path} may hold secrets, so the file tools refuse it; --add-dir {path} lifts this")


def _is_dotenv_name(name: str) -> bool:
    return f"{name.lower()}.".startswith(".env.") and not name.lower().endswith(_ENV_TEMPLATES)


def _temp_folders() -> list[str]:
    return [path for path in (os.environ.get("TMPDIR", ""), "/tmp", "/var/tmp") if os.path.isabs(path)]
