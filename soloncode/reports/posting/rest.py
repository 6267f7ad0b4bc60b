"""A small REST client that reads every page of a list and waits out rate limits."""

import json
import time
from collections.abc import Callable, Iterator
from email.message import Message
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from soloncode import __version__
from soloncode.errors import Failure, UsageError
from soloncode.events import Json
from soloncode.text import one_line

_PATIENCE = 300  # seconds of waiting for rate limits, in all
_TIMEOUT = 60


class ServiceError(Failure):
    """A request came to nothing. `code` is the HTTP status, or None where there was no usable reply."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code

    @property
    def may_pass(self) -> bool:
        return self.code is None or self.code >= 500


class Rest:
    def __init__(self, url: str, login: dict[str, str], notice: Callable[[str], None]) -> None:
        if not url.startswith(("https://", "http://")):
            raise UsageError(f"the service's address must start with https://, not {url!r}")
        if not all(value.isascii() and value.isprintable() for value in login.values()):
            raise UsageError("the token holds a line break or another character that no token has")
        self._url, self._login, self._notice = url.rstrip("/"), login, notice
        self._waited = 0.0

    def get(self, path: str) -> Json:
        reply = self._request("GET", path, None)[0]
        if not isinstance(reply, dict):
            raise ServiceError(f"GET {self._url}{path} gave no JSON object")
        return reply

    def each(self, path: str, per_page: int = 100) -> Iterator[Json]:
        """Counts the pages itself. To follow a link could take the token to another host."""
        for number in count(1):
            page, headers = self._request("GET", f"{path}?per_page={per_page}&page={number}", None)
            if not isinstance(page, list):
                raise ServiceError(f"GET {self._url}{path} gave no JSON list")
            yield from page
            has_more = 'rel="next"' in headers.get("Link", "") or headers.get("X-Next-Page")
            if not (page and has_more):
                return

    def send(self, method: str, path: str, body: Json) -> None:
        self._request(method, path, body)

    def _request(self, method: str, path: str, body: Json | None) -> tuple[Any, Message]:
        data = None if body is None else json.dumps(body).encode()
        request = Request(self._url + path, data, method=method)
        request.add_header("Accept", "application/json")
        request.add_header("Content-Type", "application/json")
        request.add_header("User-Agent", f"soloncode/{__version__}")
        for name, value in self._login.items():
            request.add_unredirected_header(name, value)
        while True:
            try:
                with urlopen(request, timeout=_TIMEOUT) as response:
                    if response.url != request.full_url:  # a redirected write has become a read
                        raise ServiceError(f"{request.full_url} has moved to {response.url}", 301)
                    return json.loads(response.read() or "null"), response.headers
            except HTTPError as error:
                refusal = self._refusal(error)
                wait = _rate_limit_wait(error, refusal)
                if wait is None:
                    raise ServiceError(f"{method} {request.full_url}: {refusal}", error.code) from None
                self._wait(wait)
            except (OSError, HTTPException, ValueError) as error:
                raise ServiceError(f"{method} {request.full_url}: {error}") from None

    def _refusal(self, error: HTTPError) -> str:
        try:
            text = error.read(2000).decode(errors="replace")
        except (OSError, HTTPException):
            text = ""
        for value in self._login.values():
            text = text.replace(value.split()[-1], "[token]")
        return one_line(f"{error.code} {text}", 400)

    def _wait(self, seconds: float) -> None:
        self._waited += seconds
        if self._waited > _PATIENCE:
            raise ServiceError(f"{self._url} limits our rate, and asks for {seconds:.0f} s more", 429)
        self._notice(f"rate limited; waiting {seconds:.0f} s")
        time.sleep(seconds)


def _rate_limit_wait(error: HTTPError, refusal: str) -> float | None:
    """The seconds to wait, or None if this is no rate limit. GitHub says 403 for a read-only token too."""
    if error.code not in (403, 429):
        return None
    headers = error.headers
    if (seconds := headers.get("Retry-After", "")).isdecimal():
        return max(int(seconds), 1)
    for prefix in ("X-RateLimit", "RateLimit"):  # GitHub's, GitLab's
        reset = headers.get(f"{prefix}-Reset", "")
        if headers.get(f"{prefix}-Remaining") == "0" and reset.isdecimal():
            return max(int(reset) - time.time(), 0) + 1
    return 60 if error.code == 429 or "rate limit" in refusal.lower() else None
