"""Reads one commit of a git repository. Nothing is checked out, so its filters and links have no effect."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from soloncode.errors import UsageError
from soloncode.workspace.git import HOOK_VARIABLES, GitError, git
from soloncode.workspace.project import expand_home
from soloncode.workspace.secrets import Secrets

_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"


class Blob(NamedTuple):
    mode: str
    id: str
    size: int

    @property
    def is_link(self) -> bool:
        return self.mode == _LINK

    @property
    def is_submodule(self) -> bool:
        return self.mode == _SUBMODULE

    @property
    def is_executable(self) -> bool:
        return self.mode == _EXECUTABLE


def full_url(typed: str, cwd: str) -> str:
    """A folder becomes an absolute path, and `owner/name` an address on GitHub."""
    if os.path.exists(path := os.path.join(cwd, expand_home(typed))):
        return os.path.abspath(path)
    return without_shorthand(typed)


def without_shorthand(url: str) -> str:
    return f"https://github.com/{url}" if re.fullmatch(r"\w[\w-]*/[\w.-]+", url) else url


def is_local(url: str) -> bool:
    return url.startswith("file:") or ":" not in url.partition("/")[0]


def without_password(url: str) -> str:
    """The record is committed, so a token in the address must not reach it."""
    return re.sub(r"(?i)^(https?://)[^/]*@", r"\1", url)


class Repository:
    def __init__(self, url: str, ref: str | None, folder: str) -> None:
        """Fetches the commit into `folder`, which must be empty."""
        self.url, self._folder = url, folder
        if url.startswith("-") or (ref and not re.fullmatch(r"[^\s:+*^-][^\s:*]*", ref)):
            raise UsageError(f"{without_password(url)} at {ref or 'HEAD'} is not a repository and a ref")
        self._git("init", "-q", "--bare", "--template=")
        try:
            self.commit = self._fetch(ref or "HEAD")
            self.files = self._list()
        except GitError as error:
            cause = str(error).replace(url, without_password(url))
            raise UsageError(f"cannot fetch {ref or 'HEAD'} from {without_password(url)}: {cause}") from None

    @property
    def name(self) -> str:
        return re.split(r"[/:]", self.url.rstrip("/").removesuffix(".git").rstrip("/"))[-1]

    def read(self, blobs: Iterable[Blob]) -> dict[Blob, bytes]:
        blobs = list(set(blobs))
        if not blobs:
            return {}
        stream = self._git("cat-file", "--batch", input="".join(f"{blob.id}\n" for blob in blobs).encode())
        contents, at = {}, 0
        for blob in blobs:
            at = stream.index(b"\n", at) + 1
            contents[blob] = stream[at : at + blob.size]
            at += blob.size + 1
        return contents

    def _fetch(self, ref: str) -> str:
        fetch = ["-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "-q", "--no-tags"]
        name = "FETCH_HEAD"
        try:
            self._git(*fetch, "--depth=1", "--", self.url, ref)
        except GitError:
            if not re.fullmatch(r"[0-9a-f]{4,64}", ref):
                raise
            # No server takes a shortened commit id, and some take no id at all.
            self._git(*fetch, "--update-shallow", "--", self.url, "+refs/heads/*:refs/heads/*")
            name = ref
        return self._git("rev-parse", "--verify", f"{name}^{{commit}}").decode().strip()

    def _list(self) -> dict[str, Blob]:
        files = {}
        for row in os.fsdecode(self._git("ls-tree", "-r", "-l", "-z", self.commit)).split("\0")[:-1]:
            facts, _, path = row.partition("\t")
            mode, _, blob_id, size = facts.split()
            if {"", ".", "..", ".git"} & set(path.lower().split("/")):
                raise UsageError(f"{without_password(self.url)} holds a path that git forbids: {path}")
            files[path] = Blob(mode, blob_id, 0 if mode == _SUBMODULE else int(size))
        return files

    def _git(self, *args: str, input: bytes | None = None) -> bytes:
        env = {
            **dict.fromkeys(HOOK_VARIABLES),
            "GIT_DIR": self._folder,
            "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",  # `ext::` would run a program
            "GIT_TERMINAL_PROMPT": "0",
        }
        # Nothing is withheld: the user's credential helper may need a token for a private repository.
        return git(*args, cwd=self._folder, secrets=Secrets({}), input=input, env=env)


class Repositories:
    """Fetches each commit once, below one temporary folder."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._fetched: dict[tuple[str, str | None], Repository] = {}

    def get(self, url: str, ref: str | None) -> Repository:
        if (url, ref) not in self._fetched:
            folder = os.path.join(self._folder, os.urandom(6).hex())
            os.mkdir(folder)
            self._fetched[url, ref] = Repository(url, ref, folder)
        return self._fetched[url, ref]
