"""The file in each pack that says where it came from, and lets local edits be told from its own files."""

import json
import os
from hashlib import sha256
from typing import NamedTuple

from soloncode.errors import UsageError

NAME = ".soloncode-pack.json"
_VERSION = 1
_LITTER = ("__pycache__", ".DS_Store")  # left by running a script, or by looking at the folder


class Record(NamedTuple):
    url: str
    ref: str | None  # as asked for; None follows the default branch
    commit: str
    files: dict[str, str]  # the digest of each, as it was installed
    plugin_url: str | None = None  # if the marketplace at `url` keeps the plugin in another repository
    plugin_commit: str | None = None

    def encoded(self) -> bytes:
        fields = {name: value for name, value in self._asdict().items() if name != "files"}
        files = dict(sorted(self.files.items()))
        return (json.dumps({"version": _VERSION, **fields, "files": files}, indent=1) + "\n").encode()


def read_record(pack: str) -> Record:
    path = os.path.join(pack, NAME)
    if os.path.islink(pack) or not os.path.isfile(path):
        raise UsageError(f"{pack} was not installed by `pack add`, so it is left as it is")
    try:
        with open(path, "rb") as file:
            fields = json.load(file)
        if fields.pop("version") != _VERSION:
            raise UsageError(f"{path} was written by a newer soloncode; upgrade this one")
        record = Record(**fields)
        texts = [record.url, record.ref or "", record.commit, *record.files.values()]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("a value is not text")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(f"cannot read {path} ({error}); restore it from git") from None
    return record


def digest(content: bytes) -> str:
    """Line ends do not count, since git may change them in a checkout."""
    return sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


def digests_on_disk(pack: str) -> dict[str, str]:
    found = {}
    for folder, inner, names in os.walk(pack):
        for name in (*names, *inner):
            path = os.path.join(folder, name)
            if os.path.isfile(path) and not os.path.islink(path):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, pack)] = digest(file.read())
            elif os.path.islink(path) or not os.path.isdir(path):
                found[os.path.relpath(path, pack)] = "not a file"
    found.pop(NAME, None)
    return {path: found[path] for path in found if not is_litter(path)}


def is_litter(path: str) -> bool:
    return any(name in _LITTER for name in path.split("/"))


def differing(one: dict[str, str], other: dict[str, str]) -> list[str]:
    """The paths that were added, changed or deleted between two sets of digests."""
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))
