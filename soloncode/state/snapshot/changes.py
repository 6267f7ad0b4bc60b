"""What one run changed, as `changes.json` holds it: all that `/rewind` needs."""

from typing import Any, NamedTuple

from soloncode.state.snapshot.compare import repository_of
from soloncode.state.snapshot.file_state import Entry, Files
from soloncode.state.snapshot.folder import SnapshotFolder, files_from_json, files_to_json


class Changes(NamedTuple):
    files: Files = {}  # each as it was
    after: dict[
        str, str | None
    ] = {}  # the fingerprints that the run left; none for what changed after a crash
    by_products: list[str] = []  # those of `files` that no result lists: new ignored ones, and git's own
    shared: dict[str, list[str]] = {}  # by file: the snapshots of overlapping runs that may have changed it
    folders: dict[str, int] = {}  # those that were deleted, with their modes
    lost: list[str] = []  # deleted folders that were not in the snapshot
    repositories: list[str] = [""]
    git: dict[str, dict[str, Any]] = {}  # `GitChanges`, by repository
    destroyed: list[str] = []  # git folders
    git_files: Files = {}  # what those held
    objects: list[str] = []  # git's objects that vanished

    def write(self, folder: SnapshotFolder) -> None:
        entries = {"files": files_to_json(self.files), "git_files": files_to_json(self.git_files)}
        folder.write("changes", **self._asdict() | entries)


def read_changes(folder: SnapshotFolder) -> Changes:
    data = {field: value for field, value in folder.read("changes").items() if field in Changes._fields}
    for part in ("files", "git_files"):
        data[part] = files_from_json(data.get(part, {}))
    return Changes(**data)


def earlier_content(folder: SnapshotFolder, name: str, before: Entry, repositories: list[str]) -> bytes:
    if not before.blob:
        return folder.saved_content(before)
    repository = repository_of(name, repositories) or ""
    path = name.removeprefix(repository)
    data = folder.git("cat-file", "--filters", f"--path={path}", before.blob, repository=repository)
    return with_old_line_ends(data, before.stamp.size)


def with_old_line_ends(data: bytes, size: int) -> bytes:
    """Git counts a file as unchanged with either kind of line end. Its size tells which it had."""
    if len(data) == size:
        return data
    unix = data.replace(b"\r\n", b"\n")
    return next((form for form in (unix, unix.replace(b"\n", b"\r\n")) if len(form) == size), data)
