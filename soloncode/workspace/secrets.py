"""Which variables are secret: a task's processes do not get them, and no text shows their values."""

import os
import re
from collections.abc import Mapping

from soloncode.workspace.project import find_project

SHORTEST = 8  # masking a shorter value would mangle ordinary text
_WORDS = {"KEY", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "CREDS", "DSN", "JWT", "WEBHOOK"}
_ENDINGS = (
    "TOKEN",
    "SECRET",
    "SECRETS",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "APIKEY",
    "ACCESSKEY",
    "SECRETKEY",
    "PRIVATEKEY",
)
# AUTH_URL and AUTH_USER_MODEL configure a log-in, and their values are all over the project's code.
_ABOUT_AUTH = {"URL", "URI", "HOST", "DOMAIN", "ENDPOINT", "PROVIDER", "BACKEND", "MODEL", "METHOD", "TYPE"}
# What test databases and switches are set to. These words are all over ordinary code.
_STOCK = {"password", "postgres", "changeme", "localhost", "required", "disabled", "development", "database"}


def is_secret(name: str) -> bool:
    if name in ("PWD", "SSH_AUTH_SOCK") or name.startswith("GIT_CONFIG_KEY_"):
        return False
    words = [word.rstrip("0123456789") for word in name.upper().replace("-", "_").split("_")]
    if words[-1] in ("NAME", "PREFIX"):
        return False
    if words[-1] in _ABOUT_AUTH:
        words = [word for word in words if word != "AUTH"]
    return any(word in _WORDS or word.endswith(_ENDINGS) for word in words)


def _names_the_project(value: str) -> bool:
    """A development database's password is often the project's name, which paths and imports need."""
    if len(value) < SHORTEST or not (value.islower() and value.replace("_", "").replace("-", "").isalpha()):
        return False
    root = find_project().root
    return value == os.path.basename(root) or any(os.path.isdir(f"{root}/{at}{value}") for at in ("", "src/"))


def _mask_end(text: str, value: str, mark: str) -> str:
    """Masks the start of the value, if the text breaks off there."""
    head, start, rest = text.rpartition(value[:SHORTEST])
    return head + mark if start and value.startswith(start + rest) else text


class Secrets:
    def __init__(self, environ: Mapping[str, str], extra: Mapping[str, str] | None = None) -> None:
        self.withheld: set[str] = set()
        # Longest first, since one value may hold another. Replaced whole, as threads read it.
        self._marks: dict[str, str] = {}
        for name, value in environ.items():
            if self._consider(name, value):
                self.withheld.add(name)
        for name, value in (extra or {}).items():
            self.add(name, value)

    def add(self, name: str, value: str) -> None:
        self.withheld.add(name)
        self._hide(name, value)

    def add_file(self, path: str) -> None:
        """Masks the secrets in a file of settings that builds must be able to read, such as `.env`."""
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            return
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read(65536)
        assignment = r"""(?m)^([^=#\n]+)= *(?:"([^"]*)"|'([^']*)'|(\S*))"""
        element = r"<(password|passphrase)>([^<]*)<"
        for key, *value in re.findall(element if path.endswith(".xml") else assignment, text):
            self._consider(re.split(r"\W", key.strip())[-1], "".join(value))

    def mask(self, text: str) -> str:
        for value, mark in self._marks.items():
            text = text.replace(value, mark)
            if "…" in text and value[:SHORTEST] in text:  # a message was shortened in the middle of it
                *pieces, last = text.split("…")
                text = "…".join([*(_mask_end(piece, value, mark) for piece in pieces), last])
        return text

    def marked(self, text: str) -> bool:
        """Whether the text holds one of our marks, which must not be written over the real value."""
        return any(mark in text for mark in self._marks.values())

    def settled(self, text: str) -> int:
        """How much of a stream's text can be masked now, whatever comes next."""
        marks = self._marks
        cut = max(0, len(text) - len(next(iter(marks), "")))
        for value in marks:
            start = text.find(value, max(0, cut - len(value) + 1), cut + len(value) - 1)
            if start >= 0:
                cut = start
        return cut

    def _consider(self, name: str, value: str) -> bool:
        if secret := is_secret(name):
            self._hide(name, value)
        # A proxy's or a package index's URL has to reach the build, so it is masked but not withheld.
        if "@" in value and "://" in value:
            for password in re.findall(r"://[^/\s:@]*:([^/\s@]+)@", value):
                self._hide(name, password)
        return secret

    def _hide(self, name: str, value: str) -> None:
        if value.startswith("/") and os.path.exists(value):
            return  # the path of a file of credentials is no secret
        if _names_the_project(value):
            return
        # The lines of a private key count one by one, since `grep` and `head` print them so.
        lines = [line for line in value.splitlines() if len(line) >= 32 and not line.startswith("-----")]
        texts = [text.strip() for text in (value, *lines)]
        new = {t: f"[masked:{name}]" for t in texts if len(t) >= SHORTEST and t.lower() not in _STOCK}
        self._marks = dict(sorted((new | self._marks).items(), key=lambda item: -len(item[0])))
