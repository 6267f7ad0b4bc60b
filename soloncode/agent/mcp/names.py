"""The names of a server's tools: the one that the model sees, and those by which a rule may know it."""

import re
import zlib
from collections.abc import Container

_LONGEST = 64


def plain(name: str) -> str:
    """Providers take only letters, digits, `_` and `-`."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def spellings(server: str, tool: str = "") -> list[str]:
    """The whole name, with the server's name as it is written and as it is made plain."""
    return [f"mcp__{server}__{tool}", f"mcp__{plain(server)}__{tool}"]


def for_model(server: str, tool: str, taken: Container[str]) -> str:
    exact = f"mcp__{server}__{tool}"
    name = plain(exact)
    if len(name) <= _LONGEST and name not in taken:
        return name
    return f"{name[: _LONGEST - 9]}_{zlib.crc32(exact.encode()):08x}"
