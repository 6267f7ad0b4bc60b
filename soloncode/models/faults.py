"""Reads a provider's failure: whether to try again, and what to tell the user."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any

from soloncode.errors import KeyRefused, Outage, ProviderError
from soloncode.models import catalog
from soloncode.models.model import Model
from soloncode.text import one_line

_TOO_LONG = (
    r"context[_ ]length[_ ]exceeded|maximum context (length|limit)|prompt is too long|exceed context limit"
    r"|exceeds the (available context|context (window|length)|maximum number of tokens)|input (is )?too long"
    r"|longer than the (model's context|maximum model) length|ContextWindowExceeded"
    r"|image.dimensions.(exceed|too.large)"  # Claude's limit on a side drops once a request has 21 images
)
# Gemini says "exceeded your current quota" for a full minute too, so that phrase proves nothing.
_NO_CREDIT = (
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)"
    r"|credit balance is too low|reached your (specified )?(workspace )?API usage limits|PerDay|-per-day"
)
_HICCUP = r"(?i)timed out|reset by peer|EOF|temporary failure"  # in the reason that a connection failed
_NEVER_FITS = "Request too large for"  # more tokens than the account may send in a minute
_BAD_THINKING = r"(?i)\b(signature|data)\b.{0,12}thinking|thinking.{0,40}cannot be modified|encrypted.content"
_PASSING_STATUSES = (408, 409, 424, 429)  # and every 5xx; 424 is Bedrock's word for a fault of the model's
# An error inside a stream has no status, but a type or a code that stands for one.
_STATUS_OF = {
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "insufficient_quota": 429,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}
_REQUESTS_OWN_FAULT = r"^invalid_|image|policy|_mismatch$"  # in a type or a code


class Fault(Exception):
    """One attempt failed."""

    def __init__(self, text: str, retry: bool = True, status: int = 0, wait: float = 0) -> None:
        super().__init__(text)
        self.retry, self.status, self.wait = retry, status, wait

    def failure(self, model: Model) -> ProviderError:
        """How the run ends when we give up."""
        text = f"{model.name}: {self}\n{self._advice(model)}"
        if isinstance(self, Refused):
            return KeyRefused(text)
        is_outage = self.retry or isinstance(self, Unreachable)
        return Outage(text) if is_outage else ProviderError(text)

    def _advice(self, model: Model) -> str:
        if self.status in (400, 404, 410) and (retired := catalog.retirement(model.listing)):
            return f"This model was {retired}."
        if self.status == 404 and model.is_ollama:
            return f"Fetch the model with: ollama pull {model.bare_name}"
        if self.status == 429:
            return "Check the account's limits and credit, try later, or set --fallback-model."
        if self.retry:
            return "Try later, or set --fallback-model."
        return "Check the model's name and parameters, and its server; see: soloncode doctor"


class Overflow(Fault):
    """The request does not fit the model's context."""


class Refused(Fault):
    """The key is wrong or the account has run out, so no other request would fare better."""

    def _advice(self, model: Model) -> str:
        if self.status in (401, 403):
            return f"Check {model.key_env or 'the key'}, and that it may use this model."
        return "Check the account's limits and credit, or set --fallback-model."


class Unreachable(Fault):
    """No connection could be made."""

    def _advice(self, model: Model) -> str:
        return "Check the address and the network, or set --fallback-model."


class Hiccup(Unreachable):
    """A first connection failed in a way that may pass. It may as well be a firewall, so few tries follow."""


class Silence(Fault):
    """The provider sent nothing for the whole stall time."""

    def __init__(self, host: str, seconds: float) -> None:
        super().__init__(f"{host} sent nothing for {seconds:g} s")
        self.seconds = seconds


class BadThinking(Fault):
    """The provider does not accept reasoning that was sent back to it."""


def from_response(status: int, body: str, headers: Mapping[str, str]) -> Fault:
    """`headers` has its names in lower case."""
    text = f"HTTP {status}: {describe(body)}"
    if status == 413 or (status != 429 and re.search(_TOO_LONG, body, re.IGNORECASE)):
        return Overflow(text, retry=False)
    if "API_KEY_INVALID" in body:  # which Gemini sends with a 400
        status = 401
    if status in (401, 402, 403) or re.search(_NO_CREDIT, body):
        return Refused(text, retry=False, status=status)
    if status == 400 and re.search(_BAD_THINKING, body):
        return BadThinking(text, retry=False, status=status)
    may_pass = (status in _PASSING_STATUSES or status >= 500) and status != 501 and _NEVER_FITS not in body
    if headers.get("x-should-retry") in ("true", "false"):  # Anthropic's and OpenAI's own word
        may_pass = headers["x-should-retry"] == "true"
    return Fault(text, may_pass, status, _retry_after(body, headers))


def from_event(error: Any) -> Fault:
    """An error inside a reply that began with 200."""
    status = _implied_status(error) if isinstance(error, dict) else 500
    return from_response(status, json.dumps({"error": error}), {})


def unreachable(place: str, reason: str, retry: bool = False) -> Fault:
    if "CERTIFICATE_VERIFY_FAILED" in reason:
        why = "its certificate is not trusted (SSL_CERT_FILE names the ones that are)"
        return Fault(f"cannot connect to {place}: {why}", retry=False)
    text = f"cannot connect to {place}: {one_line(reason, 200)}"
    return Hiccup(text) if not retry and re.search(_HICCUP, reason) else Unreachable(text, retry)


def cut_short() -> Fault:
    return Fault("the reply was cut short")


def describe(body: str) -> str:
    """The gist of an error's body."""
    if re.match(r"\s*<", body):
        title = re.search(r"<title>([^<]*)", body, re.IGNORECASE)
        return f'a web page titled "{one_line(title[1], 80)}"' if title else "a web page"
    try:
        gist = json.loads(body)
    except (ValueError, RecursionError):
        gist = body
    for key in ("error", "detail", "message"):
        if isinstance(gist, list) and gist:
            gist = gist[0]
        if isinstance(gist, dict) and gist.get(key):
            gist = gist[key]
    return one_line(str(gist), 400) or "no explanation"


def _implied_status(error: dict[str, Any]) -> int:
    code = error.get("code")
    if isinstance(code, int) and 400 <= code < 600:  # OpenRouter's and vLLM's
        return code
    for word in (str(code), str(error.get("type"))):
        if word in _STATUS_OF:
            return _STATUS_OF[word]
        if re.search(_REQUESTS_OWN_FAULT, word):
            return 400
    return 500


def _retry_after(body: str, headers: Mapping[str, str]) -> float:
    """The seconds that the provider asks us to wait. Gemini puts them in the body."""
    value = headers.get("retry-after", "").strip()
    if match := re.fullmatch(r"(\d+(\.\d+)?)", value) or re.search(r'"retryDelay": *"(\d+(\.\d+)?)s', body):
        return float(match[1])
    if not value:
        return 0
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(value).timestamp() - time.time()
    except ValueError:
        return 0
