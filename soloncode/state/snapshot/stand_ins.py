"""Keeps keys out of stored files: a stand-in takes each one's place, and the key is looked up again later.

A secret that lives in the file alone is not hidden, since it could not be put back.
"""

import os

from soloncode.config import user_config
from soloncode.settings import field
from soloncode.workspace.secrets import Secrets


def _stand_in(name: str) -> bytes:
    """The NUL keeps it apart from any real text."""
    return b"[masked:%b\0]" % os.fsencode(name)


class StandIns:
    def __init__(self, secrets: Secrets) -> None:
        keys = {name: os.environ[name] for name in secrets.withheld.intersection(os.environ)}
        for alias, table in user_config().get("models", {}).items():
            keys |= {f"models.{alias}": str(value) for key, value in table.items() if field(key) == "api_key"}
        longest_first = sorted(keys.items(), key=lambda key: (-len(key[1]), key))
        self._keys = {name: value for name, value in longest_first if secrets.mask(value) != value}

    def hide(self, data: bytes) -> bytes:
        for name, value in self._keys.items():
            data = data.replace(os.fsencode(value.strip()), _stand_in(name))
        return data

    def reveal(self, data: bytes) -> bytes:
        if b"\0]" in data:
            # Any variable may have been secret in that run: an MCP server's, for one.
            for name, value in {**os.environ, **self._keys}.items():
                data = data.replace(_stand_in(name), os.fsencode(value.strip()))
        return data
