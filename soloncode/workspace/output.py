"""A command's output, in flat memory: masked as it arrives, cut to a head and a tail, spilled to a file."""

import codecs
import os
from contextlib import suppress

from soloncode.errors import LimitError
from soloncode.workspace import files
from soloncode.workspace.secrets import Secrets, masked

MAX_LINES = 2000
SPILL_BYTES = 16 << 20
SPILL_FOLDER_BYTES = 128 << 20
_REACHES_AT_ONCE = 12  # the context on both sides is searched twice, so it should be a small part


def read_whole(spill: str | None) -> str:
    """All of an output that was cut, for a prompt, where a missing part would go unnoticed."""
    if not spill:
        raise LimitError(
            "an inline command's long output cannot be stored; free space, or set SOLONCODE_HOME"
        )
    with open(spill, "rb") as file:
        data = file.read()
    if len(data) >= SPILL_BYTES:
        raise LimitError("an inline command printed over 16 MiB; make it print less")
    return data.decode().rstrip("\n")


class MaskedStream:
    """Masks text that arrives in pieces as it would be masked whole, by holding back what is undecided."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._text = ""
        self._given = 0  # how much of `_text` was given out already, and stays only as context

    def feed(self, chunk: bytes) -> str:
        self._text += self._decoder.decode(chunk)
        reach = self._secrets.reach
        if len(self._text) < _REACHES_AT_ONCE * reach:
            return ""
        return self._give(len(self._text) - reach)

    def finish(self) -> str:
        self._text += self._decoder.decode(b"", final=True)
        return self._give(len(self._text))

    def _give(self, end: int) -> str:
        found = [secret for secret in self._secrets.find(self._text) if self._given < secret.end]
        found = [secret for secret in found if secret.start < end]
        if found:
            end = max(end, found[-1].end)
        text = masked(self._text, found, self._given, end)
        dropped = max(0, end - self._secrets.reach)
        self._text, self._given = self._text[dropped:], end - dropped
        return text


class Collector:
    def __init__(self, secrets: Secrets, limit: int, spill_folder: str) -> None:
        secrets.search_project()
        self._stream = MaskedStream(secrets)
        self._limit = limit
        self._folder = spill_folder
        self._head = b""
        self._tail = b""
        self._size = self._lines = 0
        self._draft: str | None = None

    def feed(self, chunk: bytes) -> None:
        if text := self._stream.feed(chunk):
            self._keep(text)

    def finish(self) -> tuple[str, str | None]:
        """The text for the model, and the spill file if that text is not all."""
        self._keep(self._stream.finish())
        if not self.was_cut:
            return self._head.decode(), None
        spill = self._publish()
        head, tail = self._ends()
        note = f"{self._size - len(head) - len(tail):,} of {self._size:,} bytes left out"
        if spill and self._size <= SPILL_BYTES:
            note += f"; all of it is in {spill}"
        elif spill:
            note += f"; the first {SPILL_BYTES >> 20} MB are in {spill}"
        # A cut may fall inside a character.
        start, end = head.decode(errors="ignore").removesuffix("\n"), tail.decode(errors="ignore")
        return f"{start}\n[{note}]\n{end}", spill

    @property
    def was_cut(self) -> bool:
        return self._size > self._limit or self._lines > MAX_LINES

    def _ends(self) -> tuple[bytes, bytes]:
        """The head and the tail that fit, in whole lines where that loses less than half of them."""
        half = self._limit // 2
        head = b"".join(self._head[:half].splitlines(keepends=True)[: MAX_LINES // 2])
        tail = b"".join(self._tail[-half:].splitlines(keepends=True)[-MAX_LINES // 2 :])
        if (last_break := head.rfind(b"\n", len(head) // 2)) >= 0:
            head = head[: last_break + 1]
        if len(tail) == half:
            tail = tail[tail.find(b"\n", 0, half // 2) + 1 :]
        return head, tail

    def _keep(self, text: str) -> None:
        data = text.encode()
        before, overflowed = self._size, self.was_cut
        self._size += len(data)
        if not overflowed:
            self._lines += data.count(b"\n")
            self._head += data
            if self.was_cut:
                self._draft = os.path.join(self._folder, f"draft-{os.urandom(6).hex()}")
                self._spill(self._head[:SPILL_BYTES])
        elif before < SPILL_BYTES:
            self._spill(data[: SPILL_BYTES - before])
        self._tail = (self._tail + data)[-self._limit :]

    def _spill(self, data: bytes) -> None:
        if self._draft:
            try:
                os.makedirs(self._folder, 0o700, exist_ok=True)
                with open(self._draft, "ab", opener=files.open_privately) as file:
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
