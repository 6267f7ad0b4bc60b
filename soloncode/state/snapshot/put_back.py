"""Puts the guarded files back as they were when the run began, and says so. Harmless git settings stay."""

import os
import stat
from contextlib import suppress

from soloncode.display import some_of
from soloncode.events import Events
from soloncode.state.snapshot import file_state, git_config
from soloncode.state.snapshot.guarded import Guarded, Held, Places
from soloncode.state.snapshot.steps import reason
from soloncode.text import one_line
from soloncode.workspace.files import remove, write_atomic
from soloncode.workspace.git import GitError, own_folders
from soloncode.workspace.policy import within
from soloncode.workspace.shell import Shell


class PutBack:
    def __init__(self, before: Guarded, places: Places, now: dict[str, Held], shell: Shell) -> None:
        self._before = before
        self._places = places
        self._now = now
        self._shell = shell
        self._root = shell.policy.root

    def changed(self) -> list[str]:
        """A symlink that took a folder's place sorts before what the folder held."""
        paths = self._before.files.keys() | self._now.keys()
        return sorted(path for path in paths if self._before.files.get(path) != self._now.get(path))

    def matters(self, path: str) -> bool:
        """Whether the change could make git run a program, or talk to another host."""
        if not self._is_plain_config(path):
            return True
        try:
            before, now = self._settings(path)
        except GitError:
            return True
        keys = git_config.changed_keys(before, now)
        return any(key.endswith(".url") or git_config.is_dangerous(key, before, now, path) for key in keys)

    def run(self, opened: list[str], events: Events, whose: str, until: float) -> None:
        """`opened` holds the paths that `--add-dir` named."""
        done, failed = [], []
        for path in self.changed():
            if self._is_opened(path, opened) or not self._is_ours_to_mend(path):
                continue
            if self._is_a_hook_from_after(path, until):
                continue
            name = one_line(path.removeprefix(self._root + "/"))
            try:
                if what := self._mend(path):
                    done.append(f"{name} ({what})")
            except (OSError, GitError, ValueError) as error:
                failed.append(f"{name} ({reason(error)})")
        if done:
            events.notice(
                f"put back what {whose} changed in files that start programs later: {some_of(done, 20)}. "
                "--add-dir .git lets a task change git's hooks and config",
                loud=True,
            )
        if failed:
            events.notice(
                f"could not put back {some_of(failed, 20)}; look there before you run git", loud=True
            )

    def _is_opened(self, path: str, opened: list[str]) -> bool:
        if within(path, self._places.installations):
            return False
        outside = [folder for folder in self._before.places.git_folders if not within(folder, [self._root])]
        if any(folder in opened for folder in (f"{self._root}/.git", *outside)):
            return True
        guarded = [*self._places.git_folders, *self._places.hooks, *self._places.configs]
        return within(path, [each for each in opened if within(each, guarded)])

    def _is_a_hook_from_after(self, path: str, time: float) -> bool:
        """Both times count: a task can set the first ahead, and a mere `chmod` or `mv` renews the second."""
        hooks = [*(f"{folder}/hooks" for folder in self._places.git_folders), *self._places.hooks]
        if path not in self._now or not within(path, hooks):
            return False
        with suppress(OSError):
            status = os.lstat(path)
            return min(status.st_mtime, status.st_ctime) > time
        return False

    def _is_ours_to_mend(self, path: str) -> bool:
        """A repository that is gone altogether starts nothing, and is for `/rewind` to bring back."""
        if not within(path, self._shell.policy.writable) and not within(
            path, [self._root, *own_folders(self._root)]
        ):
            return False
        if os.path.basename(path) == ".git":
            return path in self._now and not self._points_to_a_guarded_folder(path)
        if os.path.basename(path) == "commondir" and path in self._now and path not in self._before.files:
            is_a_new_worktree = os.path.dirname(path) not in self._before.places.git_folders
            return not (is_a_new_worktree and self._now[path].data == b"../..\n")
        homes = [folder for folder in self._places.git_folders if within(path, [folder])]
        if not homes:
            return True
        home = max(homes, key=len)
        return file_state.is_direct(home) and os.path.lexists(f"{home}/HEAD")

    def _points_to_a_guarded_folder(self, pointer: str) -> bool:
        folders = own_folders(os.path.dirname(pointer))
        is_as_before = pointer not in self._before.places.pointers or pointer not in self._before.files
        is_the_projects_own = pointer == f"{self._root}/.git"
        return is_as_before and not is_the_projects_own and set(folders) <= set(self._places.git_folders)

    def _is_plain_config(self, path: str) -> bool:
        versions = [held for held in (self._before.files.get(path), self._now.get(path)) if held]
        is_readable = all(stat.S_ISREG(held.mode) and held.data is not None for held in versions)
        return is_readable and path in self._now and path in self._places.config_files()

    def _settings(self, path: str) -> tuple[git_config.Settings, git_config.Settings]:
        before, secrets = self._before.files.get(path, Held(0, b"")), self._shell.secrets
        return git_config.parse(before.data or b"", secrets), git_config.parse(
            self._now[path].data or b"", secrets
        )

    def _mend(self, path: str) -> str | None:
        """What was undone, in a few words."""
        if self._is_plain_config(path):
            with suppress(GitError):  # git cannot read it, so it comes back whole
                return self._mend_config(path)
        before, now = self._before.files.get(path), self._now.get(path)
        kept = self._set_aside(path, now) if now else ""
        _write(path, before)
        if before and now:
            return "edited" + kept
        return "deleted" if before else "new" + kept

    def _mend_config(self, path: str) -> str | None:
        """The harmless changes are made again on the old text, so nothing else of the new one survives."""
        before, now = self._settings(path)
        keys = git_config.changed_keys(before, now)
        dangerous = [key for key in keys if git_config.is_dangerous(key, before, now, path)]
        if not dangerous:
            return None
        _write(path, self._before.files.get(path) or Held(self._now[path].mode, b""))
        dropped = tuple(
            key.removesuffix("url") for key in dangerous if key.endswith(".url") and key not in before
        )
        for key in keys:
            if key not in dangerous and not key.startswith(dropped):
                with suppress(GitError):
                    git_config.assign(path, key, before.get(key, []), now.get(key, []), self._shell.secrets)
        settings = [f"{key}={now[key][-1]}" if key in now else f"{key} unset" for key in dangerous]
        return some_of([one_line(self._shell.secrets.mask(each), 120) for each in settings])

    def _set_aside(self, path: str, now: Held) -> str:
        """The user may have made this change, while the run went on or after it crashed."""
        target = f"{self._shell.spill_folder}/{os.path.basename(path).lstrip('.')}-{os.urandom(4).hex()}"
        with suppress(OSError):
            if now.data:
                text = self._shell.secrets.mask(now.data.decode(errors="surrogateescape"))
                write_atomic(target, text.encode(errors="surrogateescape"), 0o600)
                return f", kept as {target}"
        return ""


def _write(path: str, held: Held | None) -> None:
    folder = os.path.dirname(path)
    if not file_state.is_direct(folder):
        raise ValueError("a folder above it is a symlink now")
    if held and (held.data is None or b"[masked:" in held.data and b"\0]" in held.data):
        raise ValueError("it is too large, or it held a key that is not set now")
    if os.path.isdir(folder) and not os.access(folder, os.W_OK):
        os.chmod(folder, os.stat(folder).st_mode | stat.S_IRWXU)
    remove(path)  # first, since a full disk may refuse the rest
    if held and held.data is not None:
        os.makedirs(folder, exist_ok=True)
        if stat.S_ISLNK(held.mode):
            os.symlink(os.fsdecode(held.data), path)
        else:
            write_atomic(path, held.data, stat.S_IMODE(held.mode))
