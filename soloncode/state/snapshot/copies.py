"""The former names of two functions in `file_state`."""

from soloncode.state.snapshot.file_state import Entry, fingerprint, look

__all__ = ["fingerprint", "glance"]


def glance(path: str) -> Entry | None:
    return Entry(stamp) if (stamp := look(path)) else None
