"""No fault of a provider reaches exit 0 or hangs. The same ones go through litellm in test_routes.py."""

import contextlib
import http.client
import itertools
import json
import shutil
import socket
import subprocess
import threading
import time
from email.utils import formatdate

import pytest
from harness import wait_for
from hypothesis import given
from hypothesis import strategies as st
from scripted import (
    WIRES,
    ScriptedServer,
    bash,
    cut,
    ended,
    error,
    finish,
    html,
    overloaded,
    raw,
    say,
    self_signed,
    slow,
    stall,
    stream,
    thinking,
    together,
)

from soloncode.models import faults
from soloncode.models.http.connection import Connection
from soloncode.models.model import Model
from soloncode.models.request import Request
from soloncode.models.wires import wire_of

QUICK = ("--retry-time", "0.3", "--stall-time", "0.5")
MODEL = Model("m", "openai/m", "openai", "direct")


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def assembled(*chunks, model=MODEL, messages=()):
    return wire_of(model).reply(chunks, model, Request(list(messages)))


PASSING = {
    "408": error(408),
    "424": error(424),
    "429": error(429),
    "500": error(500),
    "529": error(529),
    "gateway page": html(502),
    "cut": cut(finish("half")),
    "ended": ended(finish("half")),
    "stall": stall(finish("half")),
    "silence": slow(30, finish("late")),
    "error event": overloaded(finish("half")),
    "no body": raw(""),
    "torn event": raw('data: {"choices": [{"del'),
    "DeepSeek out of resources": stream(chunk("insufficient_system_resource", content="half")),
    "vLLM abort": stream(chunk("abort", content="half")),
    "told to retry": raw("{}", 400, headers={"x-should-retry": "true"}),
    "OpenRouter error": stream(chunk("error", content="half")),
}
LASTING = {
    "400": (error(400, "bad parameter"), "bad parameter"),
    "401": (error(401), "OPENAI_API_KEY"),
    "Gemini's bad key": (error(400, details=[{"reason": "API_KEY_INVALID"}]), "OPENAI_API_KEY"),
    "402": (error(402), "credit"),
    "403": (error(403), "HTTP 403"),
    "404": (error(404), "HTTP 404"),
    "redirect": (raw("", 307, headers={"Location": "/elsewhere"}), "HTTP 307"),
    "told not to retry": (raw("{}", 500, headers={"x-should-retry": "false"}), "HTTP 500"),
    "long wait": (error(429, retry_after=3600), "3600 s"),
    "long wait as a date": (error(503, retry_after=formatdate(time.time() + 9999, usegmt=True)), "wait"),
    "no quota": (error(429, code="insufficient_quota"), "credit"),
    "more than a minute's tokens": (
        error(429, "Request too large for gpt-4o on tokens per min"),
        "too large",
    ),
    "proxy page": (html(200), "Proxy login"),
    "other JSON": (raw("[1]", content_type="application/json"), "not a chat completion"),
    "binary": (raw(b"\x1b[2J\xff\x00"), "no reply"),
    "status inside a 200": (stream({"error": {"code": 402, "message": "Out of credit"}}), "Out of credit"),
}


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_fault_is_retried_with_the_same_request(solon, model, name):
    model.script(PASSING[name], finish("whole"))
    done = solon("run", *QUICK, "hi")
    assert (done.returncode, done.stdout) == (0, "whole\n") and "trying again" in done.stderr
    assert model.requests[0] == model.requests[1]


@pytest.mark.parametrize("name", ["500", "cut", "stall"])
def test_retries_end(solon, model, name):
    model.respond = lambda body: PASSING[name]
    result = solon.json(*QUICK, "hi")
    assert (result["exit_code"], result["result"]) == (3, None) and 2 <= len(model.requests) <= 6


@pytest.mark.parametrize("name", LASTING)
def test_a_lasting_fault_is_reported_at_once(solon, model, name):
    step, said = LASTING[name]
    model.script(step, finish())
    result = solon.json("hi")
    assert (result["exit_code"], len(model.requests)) == (3, 1)
    assert said in result["error"] and result["error"].count("\n") == 1 and "\x1b" not in result["error"]


def test_a_silence_far_longer_than_the_retry_time_is_not_sat_through_twice(solon, model):
    model.script(stall(finish()), finish())
    result = solon.json("--stall-time", "0.5", "--retry-time", "0.04", "hi")
    assert (result["cause"], len(model.requests)) == ("outage", 1)


def test_a_short_retry_after_is_waited_out(solon, model):
    model.script(error(429, retry_after=1), finish())
    done = solon("run", "hi")
    assert done.returncode == 0 and "in 1.0 s" in done.stderr


def test_the_time_limit_holds_while_waiting(solon, model):
    model.script(error(429, retry_after=100), stall(finish()))
    assert [solon.json("--timeout", "1", "hi")["exit_code"] for _ in range(2)] == [4, 4]


def test_a_refused_connection_is_not_retried(solon, model):
    done = solon("run", "hi", env={"OPENAI_BASE_URL": f"http://{solon.env['OLLAMA_HOST']}/v1"})
    assert done.returncode == 3 and "cannot connect" in done.stderr and "trying again" not in done.stderr


def test_a_first_connection_that_is_dropped_gets_three_tries(solon, model):
    def drop_each():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    tries.append(client.recv(10))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        tries, url = [], f"https://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=drop_each, daemon=True).start()
        env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "key"}
        result = solon.json("--model", "gpt-4o", "--retry-time", "2", "hi", env=env)
    assert (result["cause"], len(tries)) == ("outage", 3) and "Check the address" in result["error"]


def test_a_key_that_the_provider_echoes_is_masked(solon, model):
    key = solon.env["OPENAI_API_KEY"]
    model.script(error(401, f"Incorrect API key: {key}"))
    done = solon("run", "hi")
    assert "Incorrect API key" in done.stderr and key not in done.stderr


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 8192 tokens.",
        "prompt is too long: 210000 tokens > 200000 maximum",
        "Your input exceeds the context window of this model.",
        "The input token count (9) exceeds the maximum number of tokens allowed (8).",
        "request (9000 tokens) exceeds the available context size (8192 tokens)",
    ],
)
def test_too_long_is_a_limit_and_no_reason_to_switch(solon, model, message):
    model.script(error(400, message))
    result = solon.json("--fallback-model", "gpt-4o-mini", "hi")
    assert (result["exit_code"], len(model.requests)) == (4, 1)


def test_the_fallback_takes_over_without_the_first_models_reasoning(solon, model):
    model.script(thinking("private", bash("true")), error(401), bash("true"), finish())
    result = solon.json("--fallback-model", "gpt-4o-mini", "hi")
    assert (result["status"], result["model"]) == ("passed", "gpt-4o-mini")
    assert [body["model"] for body in model.requests] == ["gpt-4o"] * 2 + ["gpt-4o-mini"] * 2
    assert ["private" in str(body) for body in model.requests] == [False, True, False, False]


def test_when_the_fallback_fails_too(solon, model):
    model.script(error(401), error(404))
    result = solon.json("--fallback-model", "gpt-4o-mini", "hi")
    assert result["exit_code"] == 3 and "gpt-4o-mini: HTTP 404" in result["error"]


def test_one_connection_serves_all_turns(solon, model):
    model.script(bash("true"), bash("true"), finish())
    assert solon.json("hi")["status"] == "passed" and model.connections == 1


def test_a_connection_that_the_server_closed_between_turns_is_no_fault(solon, model):
    model.script(bash("sleep 0.1")._replace(fault="hangup"), finish())
    done = solon("run", "hi")
    assert (done.returncode, model.connections) == (0, 2) and "trying again" not in done.stderr


def test_text_that_is_not_unicode_is_sent_as_valid_json(solon, model):
    model.script(finish())
    assert solon.json("caf\udce9 é")["status"] == "passed"
    assert model.requests[0]["messages"][-1]["content"].encode().endswith("é".encode())


def test_a_verdict_request_that_is_rejected_is_asked_plainly(solon, model):
    model.script(say("answer"), error(400, "tool_choice is not supported"), say('{"status": "passed"}'))
    assert solon.json("hi")["status"] == "passed"
    assert model.requests[1]["tool_choice"]["function"] == {"name": "finish"}
    assert not model.requests[2].keys() & {"tools", "tool_choice", "response_format"}


def test_deepseek_gets_reasoning_on_every_turn_and_no_forced_tool(solon, model):
    env = {"DEEPSEEK_API_KEY": "key", "DEEPSEEK_API_BASE": model.url}
    model.script(thinking("why", bash("true")), bash("true"), say("answer"), say('{"status": "passed"}'))
    assert solon.json("--model", "deepseek-flash", "hi", env=env)["status"] == "passed"
    turns = [m["reasoning_content"] for m in model.requests[2]["messages"] if m["role"] == "assistant"]
    assert turns == ["why", " "] and model.requests[3]["response_format"] == {"type": "json_object"}


def test_openrouter_marks_claudes_prompt_returns_its_reasoning_and_states_the_cost(solon, model):
    env = {"OPENROUTER_API_KEY": "key", "OPENROUTER_API_BASE": model.url}
    piece = {"type": "reasoning.text", "index": 0, "format": "anthropic-claude-v1"}
    pieces = [piece | more for more in ({"text": "a"}, {"text": "b"}, {"signature": "sig"})]
    call = {"index": 0, "id": "c", "function": {"name": "bash", "arguments": '{"command": "true"}'}}
    usage = {"usage": {"prompt_tokens": 9, "completion_tokens": 9, "cost": 0.25}}
    thoughts = (chunk(reasoning_details=[piece]) for piece in pieces)
    last = {"id": "d", "function": {"name": "finish", "arguments": '{"status": "passed", "answer": "ok"}'}}
    model.script(stream(*thoughts, chunk("tool_calls", tool_calls=[call]), usage))
    model.script(stream(chunk("tool_calls", tool_calls=[last]), usage))
    result = solon.json("--model", "openrouter/anthropic/claude-x", "--max-budget-usd", "1", "hi", env=env)
    messages = model.requests[1]["messages"]
    assert result["total_cost_usd"] == 0.5
    assert ["cache_control" in str(message) for message in messages] == [True, False, False, True]
    assert messages[2]["reasoning_details"] == [piece | {"text": "ab", "signature": "sig"}]


def test_a_server_that_ignores_stream_and_one_with_other_framing(solon, model):
    whole = {"choices": [{"message": {"content": "plain"}, "finish_reason": "stop"}]}
    verdict = json.dumps(chunk("stop", content='{"status": "passed"}'))
    model.script(raw(json.dumps(whole, indent=1), content_type="application/json"))
    model.script(raw(f": keep-alive\r\n\r\nevent: message\r\ndata:{verdict}\r\n\r\n"))
    assert solon("run", "hi").stdout == "plain\n"


def test_gemini_says_quota_for_a_full_minute_and_puts_the_wait_in_the_body():
    def fault(quota):
        details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "7s"}]
        body = [{"error": {"message": "You exceeded your current quota", "details": details}}]
        return faults.from_response(429, json.dumps(body), {})

    minute, day = fault("GenerateRequestsPerMinutePerProject"), fault("GenerateRequestsPerDayPerProject")
    assert (minute.retry, minute.wait, day.retry) == (True, 7, False)
    assert str(day) == "HTTP 429: You exceeded your current quota"


@pytest.mark.parametrize(
    "heads",
    [
        [{"index": 0, "id": "a"}, {"index": 0, "id": "b"}],
        [{}, {}],
        [{"index": 0, "id": "old"}, {"index": 1, "id": "old"}],
    ],
)
def test_calls_stay_apart_whatever_their_indexes_and_ids(heads):
    calls = [head | {"function": {"name": "read", "arguments": {"path": n}}} for n, head in enumerate(heads)]
    reply = assembled(chunk("stop", tool_calls=calls), messages=[{"tool_calls": [{"id": "old"}]}])
    calls = reply.message["tool_calls"]
    assert [call["function"]["arguments"] for call in calls] == ['{"path": 0}', '{"path": 1}']
    assert reply.stop == "tool_calls" and len({call["id"] for call in calls} - {"old"}) == 2


def test_a_refusal_is_not_an_answer():
    assert assembled(chunk("stop", refusal="No.")).stop == "content_filter"


@given(st.text(min_size=1), st.data())
def test_where_a_stream_is_split_makes_no_difference(text, data):
    units = text.encode("utf-16-le")
    units = "".join(chr(int.from_bytes(units[i : i + 2], "little")) for i in range(0, len(units), 2))
    at = data.draw(st.integers(0, len(units)))
    pieces = [
        chunk(content=part, tool_calls=[{"index": 0, "function": {"name": "f", "arguments": part}}])
        for part in (units[:at], units[at:])
    ]
    message = assembled(*pieces, chunk("tool_calls")).message
    assert message["content"] == text == message["tool_calls"][0]["function"]["arguments"]


NAMES = "choices delta content tool_calls function name arguments index id usage prompt_tokens error type"
ANYTHING = st.recursive(
    st.none() | st.floats() | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES.split()), inner),
    max_leaves=8,
)


@given(ANYTHING)
def test_any_json_gives_a_reply_or_a_fault(value):
    for odd in (
        value,
        {"usage": value},
        chunk(content=value),
        chunk(tool_calls=[value, {"function": value}]),
    ):
        with contextlib.suppress(faults.Fault):
            assert isinstance(assembled(odd, chunk("stop")).message["content"], str | None)


@given(st.sampled_from(["messages", "responses"]), ANYTHING, st.data())
def test_any_json_anywhere_in_the_other_wires_gives_a_reply_or_a_fault(wire, value, data):
    head, tail = WIRES[wire](thinking("hm", together(say("Hi"), finish())), "m", itertools.count())
    holder = events = json.loads(json.dumps([event for _, event in head + tail]))
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list)) or data.draw(st.integers(0, 4)) == 4:
            break
        holder = holder[key]
    holder[key] = value
    with contextlib.suppress(faults.Fault):
        assert isinstance(assembled(*events, model=MODEL._replace(wire=wire)).message["content"], str | None)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>a</think>b", "b"),
        ("\n<think>\na\n</think>\n\nb </think>", "b </think>"),
        ("[THINK]a[/THINK]b", "b"),
        ("The template opened it.\n</think>\n\nb", "b"),
        ("The template opened it.</think>b", "b"),
        ("<think>a</think>\n<think>and more</think>b", "b"),
        ("<think>never closed", ""),
        ('A line like "ok.</think>" breaks it', None),
        ("It strips <reasoning>...</think> too", None),
        ("Match `.*?</think>` lazily", None),
        ("Strip <think>a</think> from replies", None),
        ("Handle a lone </think> too", None),
        ("It ends with:\n```\n</think>\n```", None),
    ],
)
def test_only_thinking_that_comes_first_is_taken_out_of_the_text(text, answer):
    assert assembled(chunk("stop", content=text)).message["content"] == (text if answer is None else answer)


@pytest.mark.parametrize(
    "change", [{"target": "openrouter/anthropic/claude"}, {"listing": {"litellm_provider": "openai"}}]
)
def test_a_model_that_has_no_such_tags_only_mentions_one(change):
    text = "The log ends so.</think>Then it stops."
    assert assembled(chunk("stop", content=text), model=MODEL._replace(**change)).message["content"] == text


@pytest.mark.parametrize(
    "choice",
    [
        {"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"},
        {"finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL"},
        {"finish_reason": "malformed_tool_use"},
    ],
)
def test_a_reply_that_stopped_at_a_malformed_call_is_no_answer(solon, model, choice):
    model.script(stream({"choices": [choice | {"delta": {"content": "I will run it."}}]}), finish("whole"))
    assert solon.json("hi")["result"] == "whole"


@contextlib.contextmanager
def answering(response):
    """A server that sends exactly these bytes to one request, one at a time, and hangs up."""

    def serve():
        with listener.accept()[0] as client, client.makefile("rb") as request, contextlib.suppress(OSError):
            request.read(int(http.client.parse_headers(request.readline() and request)["Content-Length"]))
            for byte in response:
                client.sendall(bytes([byte]))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        (b"HTTP/1.0 200 OK\r\n\r\nbody", "body"),
        (b"HTTP/1.1 103 Hints\r\nLink: x\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nbody", "body"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nbo\r\n2\r\ndy\r\n0\r\n\r\n", "body"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nbody", "broke (IncompleteResponse)"),
        (b"HTTP/1.1 200 O", "broke (IncompleteResponse)"),
        (b"SSH-2.0-OpenSSH\r\n", "broke (BadResponse)"),
    ],
)
def test_each_way_to_frame_a_response(response, outcome):
    with answering(response) as url, contextlib.closing(Connection(url, {}, 30, own=True)) as connection:
        try:
            heard = b"".join(connection.request("/", b"{}")).decode()
        except faults.Fault as fault:
            heard = str(fault)
    assert heard.endswith(outcome)


@pytest.fixture
def secure(solon, tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    context, certificate = self_signed(tmp_path)
    with ScriptedServer(context) as server:
        server.respond = lambda body: finish()
        solon.env.update(SSL_CERT_FILE=str(certificate), OPENAI_BASE_URL=server.url, OPENAI_API_KEY="key")
        solon.env.update(ANTHROPIC_BASE_URL=server.root, ANTHROPIC_API_KEY="key")
        yield server


@contextlib.contextmanager
def tunnel(port):
    """A proxy for one CONNECT, which leads to `port` whatever it asks for."""
    heard = []

    def pump(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)

    def serve():
        with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
            heard.append(near.recv(65536).decode())
            near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=pump, args=(far, near), daemon=True).start()
            pump(near, far)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://me:p%40ss@127.0.0.1:{listener.getsockname()[1]}", heard


@pytest.mark.parametrize("name", ["gpt-4o", "claude-haiku-4-5"])
def test_https_proxy_no_proxy_and_ssl_cert_file(solon, secure, name):
    solon.env.update(SOLONCODE_MODEL=name)
    with tunnel(secure.port) as (proxy, heard):
        assert solon.json("hi", env={"HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1"})["status"] == "passed"
        assert not heard
        assert solon.json("hi", env={"HTTPS_PROXY": proxy})["status"] == "passed"
    assert (
        wait_for(lambda: heard)[0].startswith(f"CONNECT 127.0.0.1:{secure.port}")
        and "bWU6cEBzcw==" in heard[0]
    )
    result = solon.json("hi", env={"SSL_CERT_FILE": None})
    assert result["exit_code"] == 3 and "SSL_CERT_FILE" in result["error"]


def test_a_folder_of_certificates_is_trusted_and_no_more(solon, secure, tmp_path):
    folder, certificate = tmp_path / "trusted", solon.env.pop("SSL_CERT_FILE")
    folder.mkdir()
    solon.env.update(SOLONCODE_MODEL="gpt-4o", SSL_CERT_DIR=str(folder))
    (folder / "00000000.0").write_text("")
    assert "not trusted" in solon.json("hi")["error"]
    name = subprocess.check_output(["openssl", "x509", "-hash", "-noout", "-in", certificate], text=True)
    shutil.copy(certificate, folder / f"{name.strip()}.0")
    assert solon.json("hi")["status"] == "passed"
    other_name = {"OPENAI_BASE_URL": secure.url.replace("127.0.0.1", "localhost")}
    assert "not trusted" in solon.json("hi", env=other_name)["error"]


def test_http_proxy_gets_the_whole_url(solon, model):
    model.script(finish())
    url = f"http://{solon.env['OLLAMA_HOST']}/v1"
    assert solon.json("hi", env={"http_proxy": model.root, "OPENAI_BASE_URL": url})["status"] == "passed"
    assert model.paths == [f"{url}/chat/completions"]
