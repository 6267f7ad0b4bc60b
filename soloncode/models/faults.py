"""What a provider's failure means: whether to try again, and what to tell the user."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

from soloncode.models.model import Model
from soloncode.text import one_line

_TOO_LONG = (
    r"context[_ ]length[_ ]exceeded|maximum context (length|limit)|prompt is too long|exceed context limit"
    r"|exceeds the (available context|context (window|length)|maximum number of tokens)|input (is )?too long"
    r"|longer than the (model's context|maximum model) length|ContextWindowExceeded"
)
# Gemini says "exceeded your current quota" for a full minute too, so that phrase proves nothing.
_HOPELESS = r"insufficient_quota|Request too large for|PerDay|-per-day"


class Fault(Exception):
    """One attempt failed."""

    def __init__(self, text: str, retry: bool = True, status: int = 0, wait: float = 0) -> None:
        super().__init__(text)
        self.retry, self.status, self.wait = retry, status, wait

    def advice(self, model: Model) -> str:
        if self.status in (401, 403):
            return f"Check {model.key_env or 'the key'}, and that it may use this model."
        if self.status == 404 and model.is_ollama:
            return f"Fetch the model with: ollama pull {model.target.partition('/')[2]}"
        if self.status in (402, 429):
            return "Check the account's limits and credit, try later, or set --fallback-model."
        if self.retry:
            return "Try later, or set --fallback-model."
        return "Check the model's name and parameters, and its server; see: soloncode doctor"


class Overflow(Fault):
    """The request does not fit the model's context."""


def from_response(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    """`headers` has its names in lower case."""
    text = f"HTTP {status}: {describe(body)}"
    if status == 413 or (status != 429 and re.search(_TOO_LONG, body, re.IGNORECASE)):
        return Overflow(text, retry=False)
    retry = (status in (408, 429) or status >= 500) and not re.search(_HOPELESS, body)
    return Fault(text, retry, status, _retry_after(body, headers))


def from_event(error: Any) -> Fault:
    """An error inside a reply that began with 200. OpenRouter and vLLM put the real status in `code`."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else 500
    return from_response(status, json.dumps({"error": error}), {})


def unreachable(place: str, reason: str, retry: bool = False) -> Fault:
    if "CERTIFICATE_VERIFY_FAILED" in reason:
        reason = "its certificate is not trusted (SSL_CERT_FILE names the ones that are)"
    return Fault(f"cannot connect to {place}: {one_line(reason, 200)}", retry)


def describe(body: str) -> str:
    """The gist of an error's body."""
    if re.match(r"\s*<", body):
        title = re.search(r"<title>([^<]*)", body, re.IGNORECASE)
        return "a web page" + (f' titled "{one_line(title[1], 80)}"' if title else "")
    try:
        gist = json.loads(body)
    except (ValueError, RecursionError):
        gist = body
    for step in (0, "error", "detail", "message"):
        if isinstance(gist, list) and gist:
            gist = gist[0]
        elif isinstance(gist, dict) and gist.get(step):
            gist = gist[step]
    return one_line(str(gist), 400) or "no explanation"


def _retry_after(body: str, headers: Mapping[str, str]) -> float:
    value = headers.get("retry-after", "").strip()
    if match := re.fullmatch(r"(\d+(\.\d+)?)", value) or re.search(r'"retryDelay": *"(\d+(\.\d+)?)s', body):
        return float(match[1])
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0
