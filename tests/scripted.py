"""A model that follows a script, served on loopback as chat completions, Messages or Responses, by the path.

Standard library only: the benchmarks use it too.
"""

import contextlib
import itertools
import json
import ssl
import subprocess
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

SIGNATURE = "c2lnbmVk"


class Step(NamedTuple):
    """One reply. Vary it with `_replace`, or with the functions below."""

    text: str = ""
    calls: tuple = ()  # (name, arguments as raw text)
    reasoning: str = ""
    stop: str | None = None  # "length" or "content_filter"
    usage: tuple | None = (100, 20, 0)  # input (cached included), output, cached
    delay: float = 0
    fault: str | None = None  # "cut", "ended", "stall" or "error", halfway through; "hangup" after the end
    http: tuple | None = None  # status, headers, body: sent in place of a reply
    phase: str | None = None  # of the text, on the Responses wire
    signature: str = SIGNATURE  # of the reasoning


def say(text):
    return Step(text=text)


def call(name, /, **arguments):
    return broken_call(name, json.dumps(arguments))


def broken_call(name, arguments):
    return Step(calls=((name, arguments),))


def bash(command):
    return call("bash", command=command)


def finish(answer="done", status="passed"):
    return call("finish", status=status, answer=answer)


def together(*steps):
    text, calls = "".join(step.text for step in steps), sum((step.calls for step in steps), ())
    return Step(text, calls, phase=steps[0].phase if steps else None)


def thinking(reasoning, step):
    return step._replace(reasoning=reasoning)


def commentary(text):
    """What an OpenAI model says on the way to its answer."""
    return Step(text=text, phase="commentary")


def slow(seconds, step):
    return step._replace(delay=seconds)


def empty():
    return Step()


def truncated(step):
    """The model ran out of output tokens."""
    return step._replace(stop="length")


def cut(step):
    """The connection drops."""
    return step._replace(fault="cut")


def ended(step):
    """The HTTP body ends in good order, but the reply does not: a proxy gave up."""
    return step._replace(fault="ended")


def stall(step):
    return step._replace(fault="stall")


def overloaded(step):
    """An error event arrives inside a stream that began with 200."""
    return step._replace(fault="error")


def raw(body, status=200, content_type="text/event-stream", headers=()):
    return Step(http=(status, {"Content-Type": content_type, **dict(headers)}, body))


def stream(*chunks):
    """Exactly these chunks, for a provider's own habits."""
    return raw("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n")


def error(status, message="scripted error", retry_after=None, **fields):
    body = json.dumps({"type": "error", "error": {"type": "api_error", "message": message, **fields}})
    return raw(body, status, "application/json", {"Retry-After": str(retry_after)} if retry_after else ())


def html(status=502):
    return raw("<!DOCTYPE html>\n<html><title>Proxy login</title><p>Sign in</p></html>", status, "text/html")


def _halves(text):
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


def _chat(step, model, ids):
    """A stream's events as (name, data): those before the point where a fault strikes, and the rest."""

    def chunk(choices, **more):
        head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": model}
        return None, head | {"choices": choices} | more

    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": part} for part in _halves(step.reasoning)]
    deltas += [{"content": part} for part in _halves(step.text)]
    for index, (name, arguments) in enumerate(step.calls):
        opening = {"id": f"call_{next(ids)}", "type": "function", "function": {"name": name, "arguments": ""}}
        pieces = [opening, *({"function": {"arguments": part}} for part in _halves(arguments))]
        deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
    stop = step.stop or ("tool_calls" if step.calls else "stop")
    tail = [chunk([{"index": 0, "delta": {}, "finish_reason": stop}])]
    if step.usage:
        sent, received, cached = step.usage
        usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
        tail.append(chunk([], usage=usage | {"prompt_tokens_details": {"cached_tokens": cached}}))
    head = [chunk([{"index": 0, "delta": delta, "finish_reason": None}]) for delta in deltas]
    return head, [*tail, (None, "[DONE]")]


def _messages(step, model, ids):
    def event(kind, **data):
        return kind, {"type": kind, **data}

    def deltas(kind, field, text):
        return [{"type": f"{kind}_delta", field: part} for part in _halves(text)]

    blocks = []
    if step.reasoning:
        signed = {"type": "signature_delta", "signature": step.signature}
        parts = [*deltas("thinking", "thinking", step.reasoning), signed]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, parts))
    if step.text:
        blocks.append(({"type": "text", "text": ""}, deltas("text", "text", step.text)))
    for name, arguments in step.calls:
        opening = {"type": "tool_use", "id": f"call_{next(ids)}", "name": name, "input": {}}
        blocks.append((opening, deltas("input_json", "partial_json", arguments)))
    sent, received, cached = step.usage or (0, 0, 0)
    usage = {"input_tokens": sent - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": f"msg_{id(step)}", "type": "message", "role": "assistant", "model": model, "content": []}
    head = [event("message_start", message=message | {"stop_reason": None, "usage": usage})]
    for index, (opening, parts) in enumerate(blocks):
        head.append(event("content_block_start", index=index, content_block=opening))
        head += [event("content_block_delta", index=index, delta=part) for part in parts]
        head.append(event("content_block_stop", index=index))
    usual = "tool_use" if step.calls else "end_turn"
    stop = {"length": "max_tokens", "content_filter": "refusal", None: usual}[step.stop]
    last = event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": received})
    return head, [last, event("message_stop")]


def _responses(step, model, ids):
    numbers = itertools.count()

    def event(kind, **data):
        return f"response.{kind}", {"type": f"response.{kind}", "sequence_number": next(numbers), **data}

    items = []  # each one as it opens and as it ends, the kind of its deltas, and their text
    if step.reasoning:
        item = {"type": "reasoning", "id": f"rs_{next(ids)}", "summary": []}
        items.append((item, item | {"encrypted_content": step.signature}, None, ""))
    if step.text:
        item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": []}
        item |= {"phase": step.phase} if step.phase else {}
        part = {"type": "output_text", "text": step.text, "annotations": []}
        items.append((item, item | {"content": [part]}, "output_text", step.text))
    for name, arguments in step.calls:
        number = next(ids)
        item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": name}
        whole = item | {"arguments": arguments}
        items.append((item | {"arguments": ""}, whole, "function_call_arguments", arguments))
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": model, "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    head = [event("created", response=response | {"status": "in_progress"})]
    for index, (opening, whole, kind, text) in enumerate(items):
        place = {"output_index": index, "item_id": whole["id"]}
        place |= {"content_index": 0, "logprobs": []} if kind == "output_text" else {}
        head.append(event("output_item.added", output_index=index, item=opening))
        head += [event(f"{kind}.delta", delta=part, **place) for part in _halves(text)]
        head.append(event("output_item.done", output_index=index, item=whole))
    response |= {"output": [whole for _, whole, _, _ in items], "status": "completed"}
    if step.stop:
        reason = {"length": "max_output_tokens", "content_filter": "content_filter"}[step.stop]
        response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    if step.usage:
        sent, received, cached = step.usage
        response["usage"] = {
            "input_tokens": sent,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": 0},
            "output_tokens": received,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sent + received,
        }
    return head, [event(response["status"], response=response)]


WIRES = {"completions": _chat, "messages": _messages, "responses": _responses}  # by a path's last part


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.owner.connections += 1
        with contextlib.suppress(OSError):  # tests kill clients
            super().handle()

    def do_GET(self):
        page = self.server.owner.pages.get(self.path)
        if isinstance(page, Step):
            return self._whole(*page.http)
        self._whole(404 if page is None else 200, {"Content-Type": "application/json"}, json.dumps(page))

    def do_HEAD(self):
        self._whole(200, {}, "")

    def do_POST(self):
        owner, path = self.server.owner, self.path.split("?")[0]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if path in owner.pages or path.endswith("/count_tokens") or path.startswith("/api/"):
            return self.do_GET()
        with owner.lock:
            owner.requests.append(body)
            owner.headers.append({name.lower(): value for name, value in self.headers.items()})
            owner.paths.append(self.path)
        step = owner.respond(body)
        owner.closing.wait(step.delay)
        if step.http:
            return self._whole(*step.http)
        wire = WIRES.get(path.rpartition("/")[2], _chat)
        self._stream(step.fault, *wire(step, body.get("model"), owner.ids))

    def _whole(self, status, headers, body):
        data = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, fault, head, tail):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if fault == "error":
            problem = {"type": "overloaded_error", "message": "Overloaded"}
            head.append((head[0][0] and "error", {"type": "error", "error": problem}))
        frames = b""
        for name, data in head + tail if fault in (None, "hangup") else head:
            text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
            frame = ((f"event: {name}\n" if name else "") + f"data: {text}\n\n").encode(
                errors="backslashreplace"
            )
            frames += b"%x\r\n%b\r\n" % (len(frame), frame)
        self.close_connection = fault in ("cut", "stall", "hangup")
        self.wfile.write(frames if fault in ("cut", "stall") else frames + b"0\r\n\r\n")
        if fault == "stall":
            self.server.owner.closing.wait()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


def self_signed(folder):
    """A server's `tls` for 127.0.0.1, and the path of its certificate. It needs openssl."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate


class ScriptedServer:
    """`requests`, `headers` (names in lower case) and `paths` record every model call.

    Queue replies with `script`, or set `respond` to a function from a request's body to a step.
    `pages` maps any other path to its JSON, or to an `error`. `tls` is a server's ssl.SSLContext.
    """

    def __init__(self, tls=None):
        self.requests, self.headers, self.paths, self.pages = [], [], [], {}
        self.steps, self.ids, self.connections = deque(), itertools.count(1), 0
        self.lock, self.closing = threading.Lock(), threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = self.root + "/v1"

    def script(self, *steps):
        self.steps.extend(steps)
        return self

    def respond(self, body):
        with self.lock:
            return self.steps.popleft() if self.steps else error(400, "the script has no more steps")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
