"""Sends one request on an open socket, and reads its response as it arrives."""

from collections.abc import Iterator, Mapping
from socket import socket

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

_LONGEST_HEAD = 1 << 20


class BadResponse(OSError):
    """What came is not HTTP."""


class IncompleteResponse(ConnectionError):
    """The server hung up before the response was whole."""


def exchange(sock: socket, start: str, headers: Mapping[str, str], body: bytes = b"") -> "Response":
    """`start` is the method and the target, such as `GET /`."""
    lines = [f"{start} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    if body:
        lines.append(f"Content-Length: {len(body)}")
    sock.sendall("\r\n".join([*lines, "", ""]).encode() + body)
    return Response(sock)


class Response:
    """Has its status and headers once it is made. The parser calls the `on_` methods."""

    def __init__(self, sock: socket) -> None:
        self.status = 0
        self.headers: dict[str, str] = {}  # names in lower case
        self.keeps_alive = False
        self._socket, self._parser = sock, HttpResponseParser(self)
        self._unread: list[bytes] = []
        self._is_whole = False
        size = 0
        while not self.status:
            size += self._receive()
            if size > _LONGEST_HEAD:
                raise BadResponse

    def body(self) -> Iterator[bytes]:
        """What is left of the body, in pieces."""
        while self._unread or not self._is_whole:
            if not self._unread:
                self._receive()
            piece, self._unread = b"".join(self._unread), []
            yield piece

    def read(self, most: int) -> bytes:
        """What is left of the body, cut off once it passes `most` bytes."""
        data = bytearray()
        for piece in self.body():
            data += piece
            if len(data) > most:
                self.keeps_alive = False
                break
        return bytes(data)

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        if self._parser.get_status_code() >= 200:  # one below only announces the response
            self.status, self.keeps_alive = self._parser.get_status_code(), self._parser.should_keep_alive()

    def on_body(self, piece: bytes) -> None:
        self._unread.append(piece)

    def on_message_complete(self) -> None:
        self._is_whole = bool(self.status)

    def _receive(self) -> int:
        data = self._socket.recv(1 << 16)
        if not data:
            ends_by_hanging_up = self.headers.keys().isdisjoint(("content-length", "transfer-encoding"))
            if not (self.status and ends_by_hanging_up):
                raise IncompleteResponse
            self._is_whole = True
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            raise BadResponse from None
        return len(data)
