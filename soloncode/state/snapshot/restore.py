"""Puts back the files that a snapshot recorded, without losing anything that is there now."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress

from soloncode.state.snapshot import file_state, replace
from soloncode.state.snapshot.changes import earlier_content, read_changes, with_old_line_ends
from soloncode.state.snapshot.compare import repository_of
from soloncode.state.snapshot.file_state import Entry, Files
from soloncode.state.snapshot.folder import Lost, SnapshotFolder
from soloncode.state.snapshot.objects import link_or_copy
from soloncode.state.snapshot.steps import Action, Step, reason
from soloncode.state.store import stored
from soloncode.workspace.git import GitError

_BYTES_AT_ONCE = 64 << 20


class Restoration:
    """Doing it twice does no harm, so one that was killed can be done again."""

    def __init__(self, folder: SnapshotFolder, dry_run: bool) -> None:
        self._folder = folder
        self._dry_run = dry_run
        self._changes = read_changes(folder)

    def steps(self) -> Iterator[Step]:
        """New files go first, as one may stand where a folder was. Git's data comes before what git holds."""
        changes = self._changes
        new: Files = {name: before for name, before in changes.files.items() if not before}
        old = {name: before for name, before in changes.files.items() if before}
        for_git = {name: old.pop(name) for name in list(old) if os.path.basename(name) == ".git"}
        attributes = {name: old.pop(name) for name in list(old) if os.path.basename(name) == ".gitattributes"}
        yield from self._files(new)
        self._make_folders()
        yield from self._git_folders()
        for files in (for_git, attributes, old):
            yield from self._files(dict(files))
        yield from (Step(Action.LOST, name, "it was too large for the snapshot") for name in changes.lost)
        if changes.git:
            from soloncode.state.snapshot.restore_git import GitRestoration

            for repository, data in changes.git.items():
                yield from GitRestoration(self._folder, repository, data, self._dry_run).steps()

    def _make_folders(self) -> None:
        for name, mode in sorted(self._changes.folders.items()):
            path = self._folder.in_project(name)
            if not self._dry_run and file_state.is_direct(os.path.dirname(path)):
                with suppress(OSError):
                    os.mkdir(path)
                    os.chmod(path, mode | 0o700)

    def _git_folders(self) -> Iterator[Step]:
        """A destroyed one comes back whole, whatever is in its place now: a mixture would be of no use."""
        changes, failure = self._changes, None
        try:
            if not self._dry_run:
                self._objects()
                # HEAD is last, since git takes a folder for a repository once it is there.
                for name in sorted(changes.git_files, key=lambda name: name.endswith("/HEAD")):
                    if not self._folder.matches(name, changes.git_files[name]):
                        self._put_back(name, changes.git_files[name])
                for path in map(self._folder.in_project, changes.destroyed):
                    if not os.path.exists(f"{path}/commondir"):
                        for name in ("refs/heads", "refs/tags", "objects/info", "objects/pack"):
                            os.makedirs(f"{path}/{name}", exist_ok=True)
        except (OSError, ValueError) as error:
            failure = reason(error)
        for name in changes.destroyed:
            yield Step(Action.FAILED, name, failure) if failure else Step(Action.RESTORED, name)
        if changes.objects and not (changes.destroyed or changes.files or changes.git):
            yield Step(
                Action.FAILED if failure else Action.RESTORED, "git's objects", failure or "", is_file=False
            )

    def _objects(self) -> None:
        for number, name in enumerate(self._changes.objects):
            path = self._direct_path(name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            if not link_or_copy(f"{self._folder.path}/objects/{number}", path):
                raise ValueError(f"{name} could not be put back")

    def _files(self, files: Files) -> Iterator[Step]:
        fetched = {} if self._dry_run else self._fetch(files)
        for name, before in files.items():
            if self._folder.matches(name, before):
                continue
            if step := self._reason_to_leave(name, before):
                yield step
                continue
            try:
                yield self._undo(name, before, fetched.get(name))
            except Lost as error:
                yield Step(Action.LOST, name, reason(error))
            except (OSError, ValueError, GitError) as error:
                yield Step(Action.FAILED, name, reason(error))

    def _reason_to_leave(self, name: str, before: Entry | None) -> Step | None:
        folder, after = self._folder, self._changes.after
        for other in self._changes.shared.get(name, ()):
            theirs = SnapshotFolder(folder.project, stored(folder.project, "snapshots", other), folder.shell)
            if theirs.has("tree") or (not theirs.has("rewound") and name in read_changes(theirs).files):
                return Step(Action.SHARED, name, f"/rewind {theirs.session_id} undoes it with that run")
        now = file_state.fingerprint(folder.in_project(name))
        was_half_done = now is None and os.path.lexists(replace.displaced_path(folder, name))
        if was_half_done or (name in after and after[name] == now):
            return None
        saved = before and (before.copy or before.link)
        return Step(
            Action.EDITED_SINCE, name, f"as it was before the run: {folder.path}/{saved}" if saved else ""
        )

    def _undo(self, name: str, before: Entry | None, data: bytes | None) -> Step:
        if not self._dry_run:
            self._put_back(name, before, data)
        elif before and not (before.blob or before.copy):
            self._folder.linked_path(before)  # raises if it is lost
        if not before:
            return Step(Action.REMOVED, name)
        if not self._dry_run and os.lstat(self._folder.in_project(name)).st_size != before.stamp.size:
            return Step(Action.RESTORED, name, "as git checks it out, which is not byte for byte")
        return Step(Action.RESTORED, name)

    def _direct_path(self, name: str) -> str:
        if not file_state.is_direct(os.path.dirname(path := self._folder.in_project(name))):
            raise ValueError("a folder above it is a symlink now")
        return path

    def _put_back(self, name: str, before: Entry | None, data: bytes | None = None) -> None:
        folder, path = self._folder, self._direct_path(name)
        if not before:
            with replace.setting_aside(folder, name):
                os.unlink(path)
            with suppress(OSError):  # stops at the first folder that holds something
                while not f"{folder.project.cwd}/".startswith((path := os.path.dirname(path)) + "/"):
                    os.rmdir(path)
        elif before.link:
            with open(folder.linked_path(before), "rb") as source, replace.setting_aside(folder, name):
                replace.write(path, before.stamp, source, keeps_time=True)
        else:
            if data is None:
                data = earlier_content(folder, name, before, self._changes.repositories)
            with replace.setting_aside(folder, name):
                # Git tells by the index's time which of its entries it may trust.
                is_gits = name in self._changes.git_files
                replace.write(path, before.stamp, io.BytesIO(data), keeps_time=is_gits)

    def _fetch(self, files: Files) -> dict[str, bytes]:
        """Most of the files that come from the project's own git, in one call. The rest come one by one."""
        wanted, room = {}, _BYTES_AT_ONCE
        for name, before in files.items():
            fits_a_line = name == name.strip() and name.isprintable()
            is_nested = repository_of(name, self._changes.repositories)
            if before and before.blob and before.stamp.size <= room and fits_a_line and not is_nested:
                wanted[name] = before
                room -= before.stamp.size
        if not wanted:
            return {}
        # Git's own header gives the size before filtering, so a random one divides the files.
        header = os.urandom(16).hex()
        lines = os.fsencode("".join(f"{before.blob} {name}\n" for name, before in wanted.items()))
        with suppress(GitError, ValueError):  # the single calls will tell which file is at fault
            output = self._folder.git("cat-file", "--filters", f"--batch={header}", input=lines)
            parts = zip(wanted, output.split(f"{header}\n".encode())[1:], strict=True)
            return {name: with_old_line_ends(part[:-1], wanted[name].stamp.size) for name, part in parts}
        return {}
