"""Which variables are secret: a task's processes do not get them, and no text shows their values."""

import os
import re
from collections.abc import Mapping
from functools import cache

SHORTEST = 8  # masking a shorter value would mangle ordinary text
_WORDS = {"KEY", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "CREDS", "DSN", "JWT", "WEBHOOK"}
_ENDINGS = ("TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS")
_ENDINGS += ("APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY")
# What test databases and switches are set to. These words are all over ordinary code.
_STOCK = {"password", "postgres", "changeme", "localhost", "required", "disabled", "development", "database"}


def is_secret(name: str) -> bool:
    if name in ("PWD", "SSH_AUTH_SOCK") or name.startswith("GIT_CONFIG_KEY_"):
        return False
    words = name.upper().replace("-", "_").split("_")
    return any(
        word.rstrip("0123456789") in _WORDS or word.rstrip("0123456789").endswith(_ENDINGS) for word in words
    )


class Secrets:
    def __init__(self, environ: Mapping[str, str], extra: Mapping[str, str] | None = None) -> None:
        self.withheld: set[str] = set()
        # Longest first, since one value may hold another. Replaced whole, as threads read it.
        self._marks: dict[str, str] = {}
        for name, value in environ.items():
            self._consider(name, value)
        for name, value in (extra or {}).items():
            self.add(name, value)

    def add(self, name: str, value: str) -> None:
        self.withheld.add(name)
        # A file of credentials is named by a path, and the path is no secret.
        if not (value.startswith("/") and os.path.exists(value)):
            self._hide(name, value.strip())
            for line in value.splitlines():
                if len(line) >= 32 and not line.startswith("-----"):
                    self._hide(name, line.strip())

    def add_dotenv(self, path: str) -> None:
        """Builds need to read `.env`, so the kernel allows it; what a command prints of it is masked."""
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, encoding="utf-8", errors="replace") as file:
                text = file.read(65536)
            pattern = r"""(?m)^[ \t]*(?:export +)?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(\S*))"""
            for name, *value in re.findall(pattern, text):
                self._consider(name, "".join(value))

    def mask(self, text: str) -> str:
        for value, mark in self._marks.items():
            text = text.replace(value, mark)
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

    def _consider(self, name: str, value: str) -> None:
        if is_secret(name):
            self.add(name, value)
        # A proxy's or a package index's URL has to reach the build, so it is masked but not withheld.
        if "@" in value and "://" in value:
            for password in re.findall(r"://[^/\s:@]*:([^/\s@]+)@", value):
                self._hide(name, password)

    def _hide(self, name: str, value: str) -> None:
        if len(value) >= SHORTEST and value.lower() not in _STOCK and value not in self._marks:
            marks = {**self._marks, value: f"[masked:{name}]"}
            self._marks = dict(sorted(marks.items(), key=lambda item: -len(item[0])))


@cache
def secrets() -> Secrets:
    return Secrets(os.environ)
