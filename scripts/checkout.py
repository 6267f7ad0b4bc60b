"""The job's checkout: gives it the history that it lacks, and takes the token out of it."""

import os
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from soloncode.review.repository import Repository
from soloncode.workspace.git import GitError
from soloncode.workspace.secrets import Secrets

_DEEPER = ("--depth=50", "--depth=1000", "--unshallow")


class Checkout:
    def __init__(self, root: str, token: str = "") -> None:
        self._git = Repository(root, root, Secrets(os.environ))
        self._token = token

    def fetch_base(self, branch: str, head: str) -> str:
        """Fetches a pull request's base branch, back to where the change left it, and names its ref."""
        ref = f"refs/remotes/origin/{branch}"
        refspec = f"+refs/heads/{branch}:{ref}"
        if not self._git.is_shallow():
            if not self._git.commit(ref):
                self._fetch("--no-tags", "origin", refspec)
            return ref
        cut_off = self._git.text("rev-list", "--max-parents=0", "HEAD").split()
        for depth in _DEEPER:
            self._fetch("--no-tags", depth, "origin", refspec, *cut_off)
            # HEAD is mostly a trial merge, while comments go on the diff of the pull request's own head.
            ends = ["HEAD", head] if self.holds(head) else ["HEAD"]
            if not self._git.is_shallow() or all(self._git.answer("merge-base", ref, end) for end in ends):
                break
        return ref

    def fetch_everything(self) -> None:
        """For a ref that may be any branch, tag or commit."""
        # Tags are forced too, since actions/checkout makes a plain copy of an annotated one.
        refspecs = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")
        if self._git.is_shallow():
            self._fetch("--unshallow", "origin", *refspecs)
        else:
            with suppress(GitError):  # a whole clone may have them all; the run names any that it lacks
                self._fetch("origin", *refspecs)

    def holds(self, commit: str) -> bool:
        found = self._git.commit(commit)
        return found is not None and self._git.answer("merge-base", found, "HEAD") == found

    @contextmanager
    def without_stored_token(self) -> Iterator[None]:
        """Unless told not to, actions/checkout leaves the token in git's config, for a model to read."""
        stored = self._stored_logins()
        for file, key in {(file, key) for file, key, _ in stored}:
            self._git.text("config", "--file", file, "--unset-all", key)
        try:
            yield
        finally:
            for file, key, value in stored:
                self._git.text("config", "--file", file, "--add", key, value)

    def _stored_logins(self) -> list[tuple[str, str, str]]:
        """The file, key and value of each."""
        where = ("--local", "--includes", "--show-origin", "--null")
        try:
            fields = self._git.text("config", *where, "--get-regexp", r"^http\..*extraheader$").split("\0")
        except GitError:  # there is none
            return []
        logins = []
        for origin, entry in zip(fields[:-1:2], fields[1::2], strict=True):
            key, _, value = entry.partition("\n")
            logins.append((origin.removeprefix("file:"), key, value))
        return logins

    def _fetch(self, *args: str) -> None:
        env = {"GIT_TERMINAL_PROMPT": "0"}
        if self._token and not self._stored_logins():
            # Through the environment, so that the token is in no file and no command line.
            number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
            server = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
            login = b64encode(f"x-access-token:{self._token}".encode()).decode()
            env["GIT_CONFIG_COUNT"] = str(number + 1)
            env[f"GIT_CONFIG_KEY_{number}"] = f"http.{server}/.extraheader"
            env[f"GIT_CONFIG_VALUE_{number}"] = f"Authorization: basic {login}"
        self._git._replace(env=env).text("fetch", "--quiet", "--no-recurse-submodules", *args)
