"""A command's output, in flat memory: masked as it arrives, cut to a head and a tail, spilled to a file."""

import codecs
import os
import re
from contextlib import suppress

from soloncode.errors import LimitError
from soloncode.workspace import files
from soloncode.workspace.secrets import Secrets

MAX_LINES = 2000
SPILL_BYTES = 16 << 20
SPILL_FOLDER_BYTES = 128 << 20


def uncut(text: str, spill: str | None) -> str | None:
    """All of an output that was cut, for a prompt, where a missing part would go unnoticed."""
    if spill:
        with open(spill, "rb") as file:
            data = file.read()
        if len(data) >= SPILL_BYTES:
            raise LimitError("an inline command printed over 16 MiB; make it print less")
        return data.decode().rstrip("\n")
    if re.search(r"(?m)^\[[\d,]+ of [\d,]+ bytes left out\]$", text):
        raise LimitError(
            "an inline command's long output cannot be stored; free space, or set SOLONCODE_HOME"
        )
    return None


class Collector:
    def __init__(self, secrets: Secrets, limit: int, spill_folder: str) -> None:
        self._secrets, self._limit, self._folder = secrets, limit, spill_folder
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""  # may be the start of a secret
        self._head = b""
        self._tail = b""
        self._size = self._lines = 0
        self._draft: str | None = None

    def feed(self, chunk: bytes) -> None:
        text = self._held + self._decoder.decode(chunk)
        cut = self._secrets.settled(text)
        self._held = text[cut:]
        self._keep(text[:cut])

    def finish(self) -> tuple[str, str | None]:
        """The text for the model, and the spill file if that text is not all."""
        self._keep(self._held + self._decoder.decode(b"", final=True))
        if not self._overflows():
            return self._head.decode(), None
        spill = self._publish()
        half = self._limit // 2
        head = b"".join(self._head[:half].splitlines(keepends=True)[: MAX_LINES // 2])
        tail = b"".join(self._tail[-half:].splitlines(keepends=True)[-MAX_LINES // 2 :])
        head = head[: head.rfind(b"\n", len(head) // 2) + 1 or None]
        tail = tail[tail.find(b"\n", 0, len(tail) // 2) + 1 :] if len(tail) == half else tail
        part = "all of it is" if self._size <= SPILL_BYTES else f"the first {SPILL_BYTES >> 20} MB are"
        note = f"[{self._size - len(head) - len(tail):,} of {self._size:,} bytes left out"
        note += f"; {part} in {spill}]" if spill else "]"
        # A cut may fall inside a character.
        start, end = head.decode(errors="ignore").removesuffix("\n"), tail.decode(errors="ignore")
        return f"{start}\n{note}\n{end}", spill

    def _overflows(self) -> bool:
        return self._size > self._limit or self._lines > MAX_LINES

    def _keep(self, text: str) -> None:
        data = self._secrets.mask(text).encode()
        before, overflowed = self._size, self._overflows()
        self._size += len(data)
        if not overflowed:
            self._lines += data.count(b"\n")
            self._head += data
            if self._overflows():
                self._draft = os.path.join(self._folder, f"draft-{os.urandom(6).hex()}")
                self._spill(self._head[:SPILL_BYTES])
        elif before < SPILL_BYTES:
            self._spill(data[: SPILL_BYTES - before])
        self._tail = (self._tail + data)[-self._limit :]

    def _spill(self, data: bytes) -> None:
        if self._draft:
            try:
                os.makedirs(self._folder, 0o700, exist_ok=True)
                with open(self._draft, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                    file.write(data)
            except OSError:  # a full disk costs the spill file, not the command
                with suppress(OSError):
                    os.unlink(self._draft)
                self._draft = None

    def _publish(self) -> str | None:
        """Names the file by its content, so that the same output makes the same, cacheable, request."""
        import hashlib

        if self._draft:
            with suppress(OSError), open(self._draft, "rb") as file:
                path = os.path.join(
                    self._folder, hashlib.file_digest(file, "sha256").hexdigest()[:16] + ".txt"
                )
                os.replace(self._draft, path)
                files.prune(self._folder, SPILL_FOLDER_BYTES)
                return path
        return None
