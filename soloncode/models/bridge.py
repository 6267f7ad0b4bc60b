"""The only module that imports litellm. It runs in the helper process, and answers `relay.py`."""

import importlib
import re
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import httpx
import litellm
import pydantic
from litellm.exceptions import BadRequestError

from soloncode.events import Json
from soloncode.models.providers import CLOUDS, CONNECT_TIME, PROVIDERS

litellm.suppress_debug_info = True
litellm.disable_token_counter = True  # its tokenizers take 150 ms to load, and some are downloaded
litellm.disable_streaming_logging = True  # a job in another thread for every chunk
litellm.modify_params = True  # Bedrock rejects a history with tool calls unless a tool is declared


def answer(call: Json) -> Iterator[tuple[str, Any]]:
    """Chunks, then one last message: "done", or what went wrong."""
    stream = None
    try:
        if problem := _unusable(call):
            yield "usage", problem
            return
        stream = litellm.completion(**_arguments(call))
        for chunk in stream:
            yield "chunk", chunk.model_dump(exclude_none=True)
            if stream.sent_stream_usage:  # the last chunk: to find that out, litellm would price it all again
                stream.close()
        yield _ending(stream)
    except Exception as error:
        yield _explain(error, call, began=stream is not None)


def loaded() -> set[str]:
    """Names for what is made on first use, and costs more than a request: modules and pydantic's schemas."""
    names, classes = set(sys.modules), [pydantic.BaseModel]
    while classes:
        kind = classes.pop()
        classes += kind.__subclasses__()
        if kind.__pydantic_complete__:
            names.add(f"{kind.__module__}:{kind.__name__}")
    return names


def preload(name: str) -> None:
    module, _, kind = name.partition(":")
    found = importlib.import_module(module)
    if kind:
        getattr(found, kind).model_rebuild()


def preload_tables() -> None:
    """Both are cached, the certificates by their file: a run with its own SSL_CERT_FILE gets its own."""
    importlib.import_module("litellm.utils").get_bundled_model_cost_map()
    importlib.import_module("litellm.llms.custom_httpx.http_handler").get_ssl_configuration()


def _unusable(call: Json) -> str | None:
    provider, model = call["provider"], call["body"]["model"]
    if provider in PROVIDERS or provider.startswith(CLOUDS) or call["key"] or call["own_server"]:
        return None
    try:
        key = litellm.get_llm_provider(model)[2]
    except BadRequestError:
        return f"litellm has no provider {provider}; see: soloncode /model help"
    missing = [] if key else litellm.validate_environment(model)["missing_keys"]
    return f"set {' or '.join(missing)}, or choose another model with --model" if missing else None


def _arguments(call: Json) -> Json:
    key = call["key"]
    if call["own_server"] and (call["provider"] == "azure" or not call["provider"].startswith(CLOUDS)):
        key = "none"  # given no key, litellm would send the provider's usual one to this other server
    timeout = httpx.Timeout(call["stall_time"], connect=CONNECT_TIME)
    arguments: Json = call["body"]
    return arguments | {"api_base": call["url"], "api_key": key, "timeout": timeout, "max_retries": 0}


def _ending(stream: Any) -> tuple[str, Any]:
    """litellm makes up a final "stop" for a body that held no reply at all."""
    if stream.received_finish_reason or stream.intermittent_finish_reason:
        return "done", None
    if "html" in stream._hidden_params.get("additional_headers", {}).get("llm_provider-content-type", ""):
        return "fault", ["the server sent no reply, but: a web page", False]
    return "fault", ["the reply was cut short", True]


def _explain(error: BaseException, call: Json, began: bool) -> tuple[str, Any]:
    """litellm's exceptions blur the status and the body, so look for what caused them."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    place = urlsplit(call["url"] or "").netloc.rpartition("@")[2] or call["provider"]
    text = re.sub(r"^([\w.]+(Error: |Error - |Exception - ))+", "", str(error))
    text = re.split(r" Original exception: |\nTraceback ", text)[0]
    for cause in causes:
        if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
            return "unreachable", [place, str(cause)]
        if isinstance(cause, httpx.TimeoutException):
            return "fault", [f"{place} sent nothing for {call['stall_time']:g} s", True]
        if isinstance(cause, httpx.TransportError):
            return "fault", [f"the connection to {place} broke ({type(cause).__name__})", True]
        if isinstance(cause, httpx.HTTPStatusError):
            response = cause.response
            body = response.text if hasattr(response, "_content") else text
            return "http", [response.status_code, body, dict(response.headers)]
    status = getattr(error, "status_code", 500)
    if status == 401 and not began:
        return "usage", text
    if began or 400 <= status < 500:
        return "http", [status, text, {}]
    # Nothing was sent: a package or a setting is missing. litellm calls that a 500, as if time could help.
    return "fault", [text, False]
