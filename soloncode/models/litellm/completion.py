"""Makes one call of `litellm.completion`, in the worker process. No other module imports litellm."""

import re
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

import httpx
import litellm
from litellm.exceptions import BadRequestError

from soloncode.events import Json
from soloncode.models.providers import CLOUDS, CONNECT_TIME, PROVIDERS
from soloncode.models.reply import why_no_answer

litellm.suppress_debug_info = True
litellm.disable_token_counter = True  # its tokenizers take 150 ms to load, and some are downloaded
litellm.disable_streaming_logging = True  # a job in another thread for every chunk
litellm.modify_params = True  # Bedrock rejects a history with tool calls unless a tool is declared

Answer = tuple[str, Any]
_EXTRAS = {"google": "litellm[google]", "vertexai": "litellm[google]", "azure": "azure-identity"}


class _Overheard(threading.local):
    stop_reason: str | None = None


_overheard = _Overheard()


def _overhearing(translate: Callable[[str], str]) -> Callable[[str], str]:
    def map_finish_reason(finish_reason: str) -> str:
        if why_no_answer(str(finish_reason)):
            _overheard.stop_reason = _overheard.stop_reason or str(finish_reason)
        return translate(finish_reason)

    return map_finish_reason


# litellm turns a provider's "error" or "malformed" into "stop", and a stream keeps no trace of it.
for _name, _module in list(sys.modules.items()):
    if _name.startswith("litellm.") and "map_finish_reason" in vars(_module):
        vars(_module)["map_finish_reason"] = _overhearing(_module.map_finish_reason)


def answer(call: Json) -> Iterator[Answer]:
    """Each "chunk", and then "done" or a failure: "unusable", "http", "unreachable", "silence", "fault"."""
    stream = None
    try:
        if problem := _why_unusable(call):
            yield "unusable", problem
            return
        timeout = httpx.Timeout(call["stall_time"], connect=CONNECT_TIME)
        stream = litellm.completion(**call["arguments"] | {"timeout": timeout})
        chunk = None
        for chunk in stream:
            yield "chunk", chunk.model_dump(exclude_none=True)
        if _overheard.stop_reason:
            yield "chunk", {"choices": [{"finish_reason": _overheard.stop_reason}]}
        yield _ending(stream, chunk)
    except Exception as error:
        yield _explain(error, call, began=stream is not None)


def _why_unusable(call: Json) -> str | None:
    provider, model = call["provider"], call["arguments"]["model"]
    if provider in PROVIDERS or provider.startswith(CLOUDS) or call["has_own_endpoint"]:
        return None
    try:
        _, _, key, _ = litellm.get_llm_provider(model)
    except BadRequestError:
        return f"litellm has no provider {provider}; see: soloncode /model help"
    if not key and (missing := litellm.validate_environment(model)["missing_keys"]):
        return f"set {' or '.join(missing)}, or choose another model with --model"
    return None


def _ending(stream: Any, last_chunk: Any) -> Answer:
    """litellm makes up a final "stop" for a body that ended early, and only these attributes tell."""
    if any(getattr(stream, name, True) for name in ("received_finish_reason", "intermittent_finish_reason")):
        return "done", None
    headers = getattr(last_chunk, "hidden_params", {}).get("additional_headers", {})
    if "html" in headers.get("llm_provider-content-type", ""):
        return _fault("the server sent no reply, but: a web page", retry=False)
    return _fault("the reply was cut short", retry=True)


def _explain(error: BaseException, call: Json, began: bool) -> Answer:
    """litellm's exceptions blur the status and the body, so look for what caused them."""
    host = urlsplit(call["arguments"]["api_base"] or "").netloc.rpartition("@")[2] or call["provider"]
    text = re.sub(r"^([\w.]+(Error: |Error - |Exception - ))+", "", str(error))
    text = re.split(r" Original exception: |\nTraceback ", text)[0]
    for cause in _causes(error):
        if isinstance(cause, ModuleNotFoundError) and cause.name and not began:
            package = cause.name.partition(".")[0]
            needed = _EXTRAS.get(package, package)
            return (
                "unusable",
                f"it needs another package; where soloncode is installed: pip install '{needed}'",
            )
        if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            return "unreachable", {"place": host, "reason": str(cause)}
        if isinstance(cause, httpx.TimeoutException):
            return "silence", {"host": host, "seconds": call["stall_time"]}
        if isinstance(cause, httpx.TransportError):
            return _fault(f"the connection to {host} broke ({type(cause).__name__})", retry=True)
        if isinstance(cause, httpx.HTTPStatusError):
            return _http(cause.response.status_code, _body(cause.response) or text, cause.response.headers)
    status = getattr(error, "status_code", 500)
    if status == 401 and not began:
        return "unusable", text
    if began or 400 <= status < 500:
        return _http(status, text, {})
    # Nothing was sent: a setting is missing. litellm calls that a 500, as if time could help.
    return _fault(text, retry=False)


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    return causes


def _body(response: httpx.Response) -> str | None:
    try:
        return response.text
    except httpx.ResponseNotRead:
        return None


def _http(status: int, body: str, headers: Any) -> Answer:
    return "http", {"status": status, "body": body, "headers": dict(headers)}


def _fault(text: str, retry: bool) -> Answer:
    return "fault", {"text": text, "retry": retry}
