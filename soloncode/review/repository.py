"""Asks git about the commits and files of one repository."""

from collections.abc import Mapping
from typing import NamedTuple

from soloncode.workspace.git import GitError, git
from soloncode.workspace.secrets import Secrets


class Repository(NamedTuple):
    root: str
    cwd: str  # where git runs, and so where the user's paths start
    secrets: Secrets
    env: Mapping[str, str | None] = {}

    def raw(self, *args: str, input: bytes | None = None) -> bytes:
        # With a split index, git would write half of a temporary index into the repository.
        config = ("-c", "core.quotePath=false", "-c", "core.splitIndex=false")
        return git(*config, *args, cwd=self.cwd, secrets=self.secrets, input=input, env=self.env)

    def text(self, *args: str, input: bytes | None = None) -> str:
        return self.raw(*args, input=input).decode(errors="replace")

    def answer(self, *args: str) -> str | None:
        """None when git says no, which it does with exit code 1."""
        try:
            return self.text(*args).strip()
        except GitError as error:
            if error.code != 1:
                raise
            return None

    def commit(self, name: str) -> str | None:
        """The full id of the commit that a branch, a tag or any other revision names."""
        return self.answer("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def empty_tree(self) -> str:
        """What a first commit is compared with."""
        return self.text("hash-object", "-t", "tree", "--stdin", input=b"").strip()

    def is_shallow(self) -> bool:
        return self.answer("rev-parse", "--is-shallow-repository") == "true"

    def with_index(self, path: str) -> "Repository":
        return self._replace(env={**self.env, "GIT_INDEX_FILE": path})

    def objects(self, names: list[str]) -> list[tuple[str, bytes]]:
        """The kind and the content of each `COMMIT:PATH`, through any symlink that stays in that commit.

        The kind is "blob" or "tree", "symlink" for a link that leads outside, or "missing".
        """
        if not names:
            return []
        asked = "".join(name.replace("\n", "?") + "\n" for name in names).encode(errors="surrogateescape")
        output = self.raw("cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks", input=asked)
        found, start = [], 0
        for _ in names:
            end = output.index(b"\n", start)
            kind, _, size = output[start:end].decode(errors="replace").rpartition(" ")
            if size.isdigit():
                start = end + int(size) + 2
                is_there = kind in ("blob", "tree", "symlink")
                found.append((kind if is_there else "missing", output[end + 1 : start - 1]))
            else:
                start = end + 1
                found.append(("missing", b""))
        return found
