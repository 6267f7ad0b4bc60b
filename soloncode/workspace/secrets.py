"""A run's secrets: a task's processes do not get the variables, and no text shows the values."""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice

from soloncode.errors import ToolError
from soloncode.workspace import secret_shapes, secret_values
from soloncode.workspace.project import Project
from soloncode.workspace.secret_names import credential_files_by_folder, is_secret
from soloncode.workspace.secret_shapes import Found
from soloncode.workspace.secret_values import SHORTEST, SHORTEST_BESIDE_ITS_NAME

__all__ = ["Secrets", "is_secret"]

_UTF16_TEXT = r"[^\0](?:\0[^\0]){7,}+"  # as a command prints it
MARK_OPENS = "[masked:"
REFUSAL = "only stands for a secret, and would replace the real value"
_FOLDERS_AT_START = 20


def mark(label: str) -> str:
    return f"{MARK_OPENS}{label}]"


class Secrets:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.withheld: set[str] = set()
        self._labels: dict[str, str] = {}  # by value. Replaced whole, as threads read it.
        self._short: dict[tuple[str, str], str] = {}  # the same, by what leads up to the value, and the value
        self._labels_from_diffs: set[str] = set()
        self._project: Project | None = None
        self._search: Iterator[list[str]] = iter(())
        self._searching = threading.Lock()
        for name, value in environ.items():
            if is_secret(name):
                self.add(name, value)
            # A proxy's or a package index's URL has to reach the build, so it is masked but not withheld.
            self._hide((name, password) for password in secret_shapes.url_passwords(value))

    def add(self, name: str, value: str) -> None:
        self.withheld.add(name)
        self._hide([(name, value)])

    def add_headers(self, headers: Mapping[str, str]) -> None:
        """Masks those that carry a key, and the token alone of `Bearer TOKEN`."""
        keys = [(name, value) for name, value in headers.items() if is_secret(name)]
        self._hide([*keys, *((name, value.rpartition(" ")[2]) for name, value in keys)])

    def add_file(self, path: str) -> None:
        """Masks the secrets in a file of settings that builds must be able to read, such as `.env`."""
        if os.path.isfile(path):
            from soloncode.workspace.secret_files import secrets_in

            settings = list(secrets_in(path))
            self._hide((setting.name, setting.value) for setting in settings)
            self._short = self._short | {
                (lead, value): name
                for name, value, lead in settings
                if lead and SHORTEST_BESIDE_ITS_NAME <= len(value) < SHORTEST
            }

    def add_project(self, project: Project) -> None:
        """Reads the credential files near the top, which in a small project is all of them."""
        if self._project:
            return
        self._project = project
        self._labels = {value: name for value, name in self._labels.items() if not self._is_a_name(value)}
        self._search = credential_files_by_folder(project, project.folders)
        self._search_on(len(project.folders) + _FOLDERS_AT_START)

    def search_project(self) -> None:
        """Reads the rest of them. It comes before anything from the project's files is shown."""
        self._search_on(None)

    def take_over_search(self, files: list[str], unsearched: list[str]) -> None:
        """For a caller that has walked the project anyway: the files that it found, and the folders left."""
        with self._searching:
            if self._project:
                self._search = chain([files], credential_files_by_folder(self._project, unsearched))

    def mask(self, text: str) -> str:
        found = self.find(text)
        return masked(text, found) if found else text

    def find(self, text: str) -> list[Found]:
        """The secrets in a text, in order. Those that overlap are joined, under the first one's label."""
        if len(text) < SHORTEST:
            return []
        joined: list[Found] = []
        found = [*self._in_plain_text(text), *self._in_utf16(text), *self._in_diff(text)]
        for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
            if joined and secret.start < joined[-1].end:
                joined[-1] = joined[-1]._replace(end=max(secret.end, joined[-1].end))
            else:
                joined.append(secret)
        return joined

    @property
    def reach(self) -> int:
        """How much text on either side of a character can decide whether it is masked."""
        return max([secret_shapes.LONGEST, *map(len, self._labels)])

    def marks_in(self, text: str) -> list[str]:
        """Those of our marks that the text holds."""
        if MARK_OPENS not in text:
            return []
        labels = {
            *self._labels.values(),
            *self._short.values(),
            *self._labels_from_diffs,
            *secret_shapes.LABELS,
        }
        return sorted(each for each in map(mark, labels) if each in text)

    def marked(self, text: str) -> bool:
        return bool(self.marks_in(text))

    def refuse_marks(self, arguments: object) -> None:
        """Stops a tool call that could write a mark where the real value belongs."""
        if marks := self.marks_in(str(arguments)):
            raise ToolError(
                f"Not written: {marks[0]} {REFUSAL}. "
                "Change the lines around it, with edit or sed, or refer to the secret by its variable."
            )

    def _search_on(self, most_folders: int | None) -> None:
        with self._searching:
            for paths in islice(self._search, most_folders):
                for path in paths:
                    self.add_file(path)

    def _in_plain_text(self, text: str) -> list[Found]:
        """The most telling label comes first."""
        return [
            *secret_values.anywhere(text, self._labels),
            *secret_values.beside_their_names(text, self._short),
            *secret_shapes.find(text),
        ]

    def _in_utf16(self, text: str) -> Iterator[Found]:
        if "\0" in text:
            for stretch in re.finditer(_UTF16_TEXT, text):
                for start, end, label in self._in_plain_text(stretch[0][::2]):
                    yield Found(stretch.start() + 2 * start, stretch.start() + 2 * end - 1, label)

    def _in_diff(self, text: str) -> list[Found]:
        if "diff --git " not in text:
            return []
        from soloncode.workspace.secret_files import secrets_in_diff

        found = list(secrets_in_diff(text))
        self._labels_from_diffs = self._labels_from_diffs | {each.label for each in found}
        return found

    def _hide(self, named_values: Iterable[tuple[str, str]]) -> None:
        new: dict[str, str] = {}
        for name, value in named_values:
            if value.startswith(("/", "./")) and os.path.exists(value):
                continue  # the path of a file of credentials is no secret
            # The lines of a private key count one by one, since `grep` and `head` print them so.
            lines = [line for line in value.splitlines() if len(line) >= 32 and not line.startswith("-----")]
            for text in filter(self._is_worth_masking, map(str.strip, (value, *lines))):
                new.setdefault(text, name)
        if new:
            self._labels = new | self._labels

    def _is_worth_masking(self, value: str) -> bool:
        return (
            len(value) >= SHORTEST and value.lower() not in secret_shapes.STOCK and not self._is_a_name(value)
        )

    def _is_a_name(self, value: str) -> bool:
        """A development database's password is often the project's name, which paths and imports need."""
        is_a_plain_word = value.islower() and value.replace("_", "").replace("-", "").isalpha()
        if not (self._project and is_a_plain_word):
            return False
        root = self._project.root
        return value == os.path.basename(root) or any(
            map(os.path.isdir, (f"{root}/{value}", f"{root}/src/{value}"))
        )


def masked(text: str, secrets: list[Found], start: int = 0, end: int | None = None) -> str:
    """A stretch of the text, with a mark in place of each of these secrets, which all lie within it."""
    pieces = []
    for secret in secrets:
        pieces += [text[start : secret.start], mark(secret.label)]
        start = secret.end
    return "".join([*pieces, text[start:end]])
