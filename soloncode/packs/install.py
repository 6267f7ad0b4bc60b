"""Writes packs to disk: all of them or none, and never over a local edit."""

import os
import shutil
from contextlib import ExitStack, suppress
from typing import NamedTuple

from soloncode.display import some_of
from soloncode.errors import UsageError
from soloncode.packs import record
from soloncode.packs.record import Record, differing, digests_on_disk, read_record
from soloncode.workspace.files import remove


class File(NamedTuple):
    content: bytes
    is_executable: bool


class Download(NamedTuple):
    """One pack, ready to be written."""

    folder: str
    record: Record
    files: dict[str, File]
    notes: list[str]  # what was left out


class Installed(NamedTuple):
    download: Download
    before: Record | None
    changed: list[str]  # by the update, or all files of a new pack
    kept_edits: list[str]


def install(downloads: list[Download]) -> list[Installed]:
    """Each pack is built in a hidden folder beside its place, and then all are renamed in."""
    planned = [_plan(download) for download in downloads]
    try:
        with ExitStack() as cleanup, ExitStack() as undo:
            drafts = {}
            for each in planned:
                if each.download.record != each.before:
                    _make_folders(os.path.dirname(each.download.folder), cleanup)
                    draft = drafts[each.download.folder] = _hidden_beside(each.download.folder, cleanup)
                    _build(each, draft)
            for folder, draft in drafts.items():
                if os.path.lexists(folder):
                    _rename(folder, _hidden_beside(folder, cleanup), undo)
                _rename(draft, folder, undo)
            undo.pop_all()
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot write the pack, so nothing was changed: {error}") from None
    return planned


def uninstall(folders: list[str]) -> None:
    for folder in folders:
        installed, on_disk = read_record(folder).files, digests_on_disk(folder)
        if edits := [path for path in differing(installed, on_disk) if path in on_disk]:
            raise UsageError(
                f"{os.path.basename(folder)} has local edits, in {some_of(edits, 8)}; "
                f"move them out, or delete {folder} yourself"
            )
    for folder in folders:
        remove(folder)
        with suppress(OSError):  # other packs are still there
            os.rmdir(os.path.dirname(folder))


def _plan(download: Download) -> Installed:
    new = download.record.files
    if not os.path.lexists(download.folder):
        return Installed(download, None, sorted(new), [])
    before, on_disk = read_record(download.folder), digests_on_disk(download.folder)
    unlike_new = set(differing(on_disk, new))
    edits = [path for path in differing(before.files, on_disk) if path in unlike_new]
    changed = [path for path in differing(before.files, new) if path in unlike_new]
    if clashes := [edit for edit in edits if any(_overlap(edit, path) for path in changed)]:
        raise UsageError(
            f"{os.path.basename(download.folder)} has local edits that this update would overwrite, in "
            f"{some_of(clashes, 8)}; nothing was changed. Move your edits out of the pack, and try again"
        )
    return Installed(download, before, changed, edits)


def _overlap(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or other.startswith(f"{one}/")


def _build(planned: Installed, draft: str) -> None:
    download = planned.download
    if planned.before:
        shutil.copytree(download.folder, draft, symlinks=True)
        present = digests_on_disk(draft)  # a record's own paths are never followed
        for path in present.keys() & planned.changed:
            os.unlink(os.path.join(draft, path))
            with suppress(OSError):  # the folder holds more; the record keeps the pack's own
                os.removedirs(os.path.dirname(os.path.join(draft, path)))
        os.unlink(os.path.join(draft, record.NAME))
    files = {path: download.files[path] for path in planned.changed if path in download.files}
    for path, file in {**files, record.NAME: File(download.record.encoded(), False)}.items():
        place = os.path.join(draft, path)
        os.makedirs(os.path.dirname(place), exist_ok=True)
        mode = 0o777 if file.is_executable else 0o666
        with open(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as written:
            written.write(file.content)
    for path in download.files.keys() - {*planned.changed, *planned.kept_edits}:
        if download.files[path].is_executable:  # it may have become so with no other change
            place = os.path.join(draft, path)
            os.chmod(place, os.stat(place).st_mode | 0o100)


def _make_folders(folder: str, cleanup: ExitStack) -> None:
    """Those that end up empty are taken away again."""

    def remove_if_empty() -> None:
        with suppress(OSError):
            os.rmdir(folder)

    if not os.path.isdir(folder):
        _make_folders(os.path.dirname(folder), cleanup)
        os.mkdir(folder)
        cleanup.callback(remove_if_empty)


def _hidden_beside(folder: str, cleanup: ExitStack) -> str:
    path = os.path.join(os.path.dirname(folder), f".soloncode-{os.urandom(6).hex()}")
    cleanup.callback(remove, path)
    return path


def _rename(source: str, target: str, undo: ExitStack) -> None:
    os.rename(source, target)
    undo.callback(os.rename, target, source)
