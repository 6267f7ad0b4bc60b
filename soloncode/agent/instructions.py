"""The files in which a project or its user speaks to the model, such as `AGENTS.md`."""

import os
import re
from collections.abc import Iterator

from soloncode.errors import ToolError, UsageError
from soloncode.markup import mentions
from soloncode.text import block
from soloncode.workspace.policy import Policy, within
from soloncode.workspace.project import Project, expand_home
from soloncode.workspace.steering import CLAUDE_INSTRUCTIONS, CLAUDE_RULES, users_files_count, users_path

MAX_FILE_BYTES = 1 << 20
MAX_IMPORT_DEPTH = 5
_HEADER = r"\s*---[ \t]*\n((?:[\w-]+:.*\n)(?:.*\n)*?)---[ \t]*(?:\n|\Z)"
_PATHS_KEY = r"(?m)^paths:(.*(?:\n[ \t\]-].*)*)"


def project_instructions(project: Project, policy: Policy, with_rules: bool = True) -> list[str]:
    """One block a file: the user's, then those of each folder from the project's root down."""
    return list(Instructions(project, policy).blocks(with_rules))


class Instructions:
    def __init__(self, project: Project, policy: Policy) -> None:
        self._folders = project.command_folders
        self._policy = policy
        self._seen: set[str] = set()
        self.imported: list[str] = []  # the files that the project's instructions name with `@`
        self.left_out: list[tuple[str, int, str]] = []  # an import's file and line, and the reason

    def blocks(self, with_rules: bool) -> Iterator[str]:
        if users_files_count():
            for path in self._files(users_path(CLAUDE_INSTRUCTIONS), users_path(CLAUDE_RULES), with_rules):
                yield from self._blocks(path, is_users=True)
        for folder in self._folders:
            usual = [os.path.join(folder, name) for name in ("AGENTS.md", "CLAUDE.md")]
            first = [path for path in usual if os.path.isfile(path)][:1]
            more = self._files(f"{folder}/{CLAUDE_INSTRUCTIONS}", f"{folder}/{CLAUDE_RULES}", with_rules)
            for path in (*first, *more):
                yield from self._blocks(path, is_users=False)

    def _files(self, instructions: str, rules: str, with_rules: bool) -> list[str]:
        paths = [instructions]
        if with_rules and os.path.isdir(rules):
            paths += sorted(markdown_under(rules))
        return [path for path in paths if os.path.isfile(path)]

    def _blocks(self, path: str, is_users: bool, depth: int = 0) -> Iterator[str]:
        """A file's block, then those of the files that it imports. No file comes twice."""
        real = os.path.realpath(path)
        if real in self._seen:
            return
        self._seen.add(real)
        whole = text = self.text_of(path, is_users)
        name = path if is_users else os.path.relpath(path, self._folders[0])
        is_rule = depth == 0 and f"/{CLAUDE_RULES}/" in path
        if is_rule and (header := re.match(_HEADER, text)):
            text = text[header.end() :]
            scope = re.search(_PATHS_KEY, header[1])
            if scope and (patterns := " ".join(word for word in scope[1].split() if word != "-")):
                yield f"Before you work on files that match {patterns}, read and follow {path}"
                return
        yield block("user-instructions" if is_users else "project-instructions", text, path=name)
        yield from self.imports(whole, path, is_users, depth)

    def text_of(self, path: str, is_users: bool) -> str:
        """People share Markdown through symlinks, but a project's link must not fetch just any file."""
        if is_users:
            return project_text(path)
        text, real = project_text(path, self._policy), os.path.realpath(path)
        if not (real.lower().endswith(".md") or within(real, [os.path.realpath(self._folders[0])])):
            raise UsageError(
                f"{path} is a symlink to {real}, which is outside the project and not a .md file"
            )
        return text

    def imports(self, text: str, path: str, is_users: bool, depth: int = 0) -> Iterator[str]:
        """The blocks of the files that this file's text names with `@`."""
        for offset, imported in mentions(text):
            try:
                yield from self._imported(imported, path, is_users, depth + 1)
            except UsageError as error:  # the mention stays as text
                self.left_out.append((path, text.count("\n", 0, offset) + 1, f"@{imported}: {error}"))

    def _imported(self, written: str, importer: str, is_users: bool, depth: int) -> Iterator[str]:
        expanded = expand_home(written)
        starts = [os.path.dirname(importer)] if is_users else [os.path.dirname(importer), self._folders[0]]
        places = [os.path.normpath(os.path.join(start, expanded)) for start in starts]
        path = next(filter(os.path.isfile, places), None)
        if path is None:
            if written.endswith(".md"):  # otherwise it may be a person, or a package
                raise UsageError("there is no such file")
            return
        if not is_users and not within(os.path.realpath(path), [os.path.realpath(self._folders[0])]):
            raise UsageError("it is outside the project")
        if depth > MAX_IMPORT_DEPTH:
            raise UsageError(f"imports go {MAX_IMPORT_DEPTH} files deep at most")
        yield from self._blocks(path, is_users, depth)
        if not is_users and within(path, self._folders[:1]):
            self.imported.append(path)


def markdown_under(top: str) -> Iterator[str]:
    """People share rules through symlinks to folders, so these are followed, each folder once."""
    visited = set()
    for folder, inner, names in os.walk(top, followlinks=True):
        if os.path.realpath(folder) in visited:
            inner.clear()
            continue
        visited.add(os.path.realpath(folder))
        yield from (f"{folder}/{name}" for name in names if name.lower().endswith(".md") and name[0] != ".")


def project_text(path: str, policy: Policy | None = None) -> str:
    """A file that the project hands to the model. A symlink must not make that a credential store."""
    try:
        with open(policy.check_read(path) if policy else path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UsageError(f"{path} is over the limit of 1 MiB")
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8") from None
    except (OSError, ToolError) as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
