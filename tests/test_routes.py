"""litellm as a route, and as the oracle for our own wires. The providers' SDKs judge the requests too.

litellm takes seconds to load, so most of these tests are clients in one process, which share its worker.
"""

import ast
import itertools
import json
import os
import struct
import subprocess
import sys
from binascii import crc32
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest
from harness import alive, wait_for
from scripted import (
    SIGNATURE,
    WIRES,
    ScriptedServer,
    bash,
    call,
    commentary,
    error,
    finish,
    raw,
    say,
    stall,
    stream,
    thinking,
    together,
)
from test_wires import SCRIPTS, USE_RESPONSES

from soloncode.config import user_config
from soloncode.errors import Failure, KeyRefused, Outage, ProviderError, UsageError
from soloncode.events import Events, Retry
from soloncode.models.choose import choose
from soloncode.models.client import Client
from soloncode.models.litellm.transport import OFFLINE
from soloncode.models.reply import tool_call, why_no_answer
from soloncode.settings import Settings

MODELS = {"completions": "gpt-4o", "messages": "claude-sonnet-5-5", "responses": "gpt-6.2-sol"}
START = [{"role": "system", "content": "Work."}, {"role": "user", "content": "Hi"}]
SCHEMA = {"type": "object", "properties": {"status": {"type": "string"}}, "required": ["status"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": "Does it.", "parameters": SCHEMA}}
    for name in ("bash", "read", "finish")
]
IMAGE = {"media_type": "image/png", "data": "iVBORw0KGgo="}


@pytest.fixture
def server(tmp_path):
    keys = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "AWS_SECRET_ACCESS_KEY")
    env = dict.fromkeys(keys, "sk-usual-0123456789") | {"SOLONCODE_HOME": str(tmp_path)}
    env |= {"AWS_ACCESS_KEY_ID": "id", "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    with ScriptedServer() as server, mock.patch.dict(os.environ, env, clear=True):
        user_config.cache_clear()
        yield server
    user_config.cache_clear()


def connect(server, name, route="litellm", fallback=None, heard=None, **settings):
    model = choose(name)
    model = model._replace(route=route, base_url=server.url if model.provider == "openai" else server.root)
    events = Events(str)
    events.listen(([] if heard is None else heard).append)
    return closing(Client(model, fallback, Settings(retry_time=0.5, **settings), events, ""))


def converse(server, client, *steps, image=None):
    """Plays the steps, answering each call. Gives each reply, or the kind of failure that ended it all."""
    server.ids, messages, outcomes = itertools.count(1), list(START), []
    server.script(*steps)
    while server.steps:
        try:
            reply = client.ask(messages, TOOLS)
        except Failure as failure:
            return [*outcomes, type(failure)]
        calls = reply.message.get("tool_calls", [])
        functions = [each["function"] for each in calls]
        outcomes.append((reply.stop, reply.message["content"], functions, reply.usage, reply.cost))
        if reply.stop == "tool_calls" and all(each["arguments"].endswith("}") for each in functions):
            result = {"role": "tool", "content": "Done."} | ({"image": image} if image else {})
            messages += [reply.message, *(result | {"tool_call_id": each["id"]} for each in calls)]
    return outcomes


@pytest.mark.parametrize("wire", MODELS)
@pytest.mark.parametrize("script", SCRIPTS)
def test_litellm_reads_what_we_read(server, script, wire):
    outcomes, stall_time = [], 0.5 if script == "stall" else 60
    for route in ("direct", "litellm"):
        with connect(server, MODELS[wire], route, stall_time=stall_time) as client:
            outcomes.append(converse(server, client, *SCRIPTS[script][1:]))
    assert outcomes[0] == outcomes[1]
    assert {path.rpartition("/")[2] for path in server.paths} == {wire}
    if (script, wire) != ("proxy page", "responses"):  # there litellm hides what came, so it is retried
        assert len(server.paths) == 2 * len(SCRIPTS[script][1:])


def sent(server, name, route, image=None):
    """The last request of a conversation with reasoning, two calls and any image, and one for a verdict."""
    first = thinking("because", together(say("Two."), bash("true"), call("read", path="a.png")))
    with connect(server, name, route) as client:
        converse(server, client, first, finish(), image=image)
        server.script(say("{}"))
        client.ask_json(START[1:], SCHEMA)
    return server.requests[-2:]


def normal(value):
    """Without what the APIs take in two equal forms."""
    if isinstance(value, list):
        return [normal(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("role") == "assistant" and isinstance(value["content"], list):
        [part, *more] = value["content"]
        value = value | {"content": part["text"]} if part["type"] == "output_text" and not more else value
    defaults = {"type": "custom", "detail": "auto"}
    return {
        key: normal(item) for key, item in value.items() if item is not None and item != defaults.get(key)
    }


@pytest.mark.parametrize("name", [*MODELS.values(), "claude-haiku-4-5"])
def test_litellm_sends_what_we_send(server, name):
    ours, theirs = (sent(server, name, route) for route in ("direct", "litellm"))
    if name == "gpt-6.2-sol":
        theirs = json.loads(json.dumps(theirs).replace('"fc_', '"call_'))  # it prefers the item's own id
        ours[0]["input"].insert(0, theirs[0]["input"][0])
        assert ours[0].pop("instructions") == theirs[0]["input"][0]["content"][0]["text"]
        for body in ours:  # litellm lets OpenAI store the conversation
            assert (body.pop("store"), body.pop("include")) == (False, ["reasoning.encrypted_content"])
    if "output_format" in theirs[1]:  # the older name
        theirs[1]["output_config"] = {"format": theirs[1].pop("output_format")}
    assert normal(ours) == normal(theirs)


@pytest.mark.parametrize("route", ["direct", "litellm"])
@pytest.mark.parametrize("name", MODELS.values())
def test_each_calls_image_reaches_the_model_after_all_the_results(server, name, route):
    text = json.dumps(sent(server, name, route, IMAGE)[0])
    assert text.count(IMAGE["data"]) == 2
    if name == "gpt-4o":
        roles = [message["role"] for message in json.loads(text)["messages"]]
        assert roles[-3:] == ["tool", "tool", "user"]


def check_against(kind, value):
    """Validates a value against an SDK's type. pydantic drops unknown keys, so those show as a difference."""
    from pydantic import TypeAdapter

    adapter = TypeAdapter(kind)
    assert json.loads(json.dumps(adapter.validate_python(value), default=list)) == value


@pytest.mark.parametrize("name", [*MODELS.values(), "claude-haiku-4-5"])
def test_our_requests_have_the_types_of_the_providers_own_sdks(server, name):
    module = {
        "gpt-4o": "openai.types.chat.completion_create_params",
        "gpt-6.2-sol": "openai.types.responses.response_create_params",
    }.get(name, "anthropic.types.message_create_params")
    [kind] = [
        kind for key, kind in vars(pytest.importorskip(module)).items() if key.endswith("ParamsStreaming")
    ]
    with connect(server, name, "direct") as client:
        converse(server, client, together(commentary("Looking."), bash("true")), finish())
    for body in (server.requests[-1], *sent(server, name, "direct", IMAGE)):
        for message in body["messages"] if name == "gpt-4o" else ():
            message.pop("reasoning_content", None)  # other servers' field, which only they send and get back
        check_against(kind, body)
    with pytest.raises((AssertionError, ValueError)):
        check_against(kind, body | {"unheard_of": 1})


@pytest.mark.parametrize(
    ("wire", "module", "kind"),
    [
        ("messages", "anthropic.types", "RawMessageStreamEvent"),
        ("responses", "openai.types.responses", "ResponseStreamEvent"),
    ],
)
def test_the_scripted_events_have_the_types_of_the_providers_own_sdks(wire, module, kind):
    from pydantic import TypeAdapter

    adapter = TypeAdapter(getattr(pytest.importorskip(module), kind))
    head, tail = WIRES[wire](thinking("hm", together(commentary("Hi"), finish())), "m", itertools.count())
    assert [adapter.validate_python(event).type for _, event in head + tail] == [n for n, _ in head + tail]


def test_a_model_that_sees_no_images_is_told_of_them(server):
    with connect(server, "gpt-3.5-turbo", "direct") as client:
        converse(server, client, bash("true"), finish(), image=IMAGE)
    assert IMAGE["data"] not in str(server.requests) and "cannot see images" in str(server.requests[1])


def test_a_wait_is_announced_and_a_bad_key_is_told_from_an_outage(server):
    heard = []
    with connect(server, "gpt-4o", "direct", heard=heard) as client:
        for step in (error(401), error(402), error(403), error(429, code="insufficient_quota")):
            assert converse(server, client, step) == [KeyRefused]
        assert converse(server, client, error(429), error(404)) == [ProviderError]
        assert converse(server, client, error(503, retry_after=99)) == [Outage]
    assert [event.status for event in heard if isinstance(event, Retry)] == [429]


def gemini(part, reason="STOP"):
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": reason}
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 5, "totalTokenCount": 14}
    return raw(f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n")


def test_gemini_gets_its_signature_back_and_a_fallback_does_not(server):
    part = {"functionCall": {"name": "bash", "args": {"command": "true"}}, "thoughtSignature": SIGNATURE}
    fallback = choose("gpt-4o")._replace(base_url=server.url)
    with connect(server, "gemini/gemini-3.8-flash", fallback=fallback) as client:
        assert len(converse(server, client, gemini(part), error(403), finish())) == 2
    assert server.requests[1]["contents"][1]["parts"][0]["thoughtSignature"] == SIGNATURE
    assert SIGNATURE not in str(server.requests[2])  # litellm hides it in the call's id


def bedrock(text, reason="end_turn"):
    """A reply in AWS's binary framing."""
    frames = b""
    for kind, data in (
        ("messageStart", {"role": "assistant"}),
        ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": text}}),
        ("contentBlockStop", {"contentBlockIndex": 0}),
        ("messageStop", {"stopReason": reason}),
        ("metadata", {"usage": {"inputTokens": 9, "outputTokens": 5, "totalTokens": 14}}),
    ):
        fields = {b":event-type": kind.encode(), b":message-type": b"event"}
        head = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in fields.items())
        payload = json.dumps(data).encode()
        prelude = struct.pack(">II", 16 + len(head) + len(payload), len(head))
        frame = prelude + struct.pack(">I", crc32(prelude)) + head + payload
        frames += frame + struct.pack(">I", crc32(frame))
    return raw(frames, content_type="application/vnd.amazon.eventstream")


BEDROCK = "bedrock/us.anthropic.claude-sonnet-4-6"


@pytest.mark.parametrize(
    ("name", "step", "stop"),
    [
        ("gemini/gemini-3.8-flash", gemini({"text": "Done."}), "stop"),
        ("gemini/gemini-3.8-flash", gemini({"text": "I will."}, "MALFORMED_FUNCTION_CALL"), "malformed"),
        ("gemini/gemini-3.8-flash", gemini({"text": "I will."}, "UNEXPECTED_TOOL_CALL"), "malformed"),
        (BEDROCK, bedrock("Done."), "stop"),
        (BEDROCK, bedrock("I will.", "malformed_tool_use"), "malformed"),
        (BEDROCK, bedrock("I will.", "malformed_model_output"), "malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_stop_that_litellm_calls_ordinary_is_still_no_answer(server, name, step, stop):
    with connect(server, name) as client:
        assert converse(server, client, step)[0][0] == stop


def test_all_that_litellm_knows_to_be_cut_off_or_filtered_is_no_answer_to_us():
    code = "from litellm.litellm_core_utils.core_helpers import _FINISH_REASON_MAP as m; print(dict(m))"
    table = ast.literal_eval(subprocess.check_output([sys.executable, "-c", code], env=OFFLINE, text=True))
    theirs = {word: stop for word, stop in table.items() if stop in ("length", "content_filter")}
    assert len(theirs) > 20 and {word: why_no_answer(word) for word in theirs} == theirs


@pytest.mark.parametrize(
    ("name", "reason"), [("mistral/mistral-large-latest", "error"), ("zai/glm-4.6", "network_error")]
)
def test_a_reply_that_the_provider_gave_up_on_is_asked_for_again(server, name, reason):
    model = choose(name)._replace(base_url=server.url, key="key")
    with closing(Client(model, None, Settings(retry_time=1), Events(str), "")) as client:
        [(_, text, *_)] = converse(server, client, say("half")._replace(stop=reason), say("whole"))
    assert text == "whole"


def test_commentary_through_litellm_is_no_answer_and_goes_back_as_commentary(server):
    steps = [
        together(commentary("Looking."), bash("true")),
        commentary("Soon."),
        together(commentary("Now."), finish()),
    ]
    with connect(server, "gpt-6.2-sol") as client:
        outcomes = [outcome[:2] for outcome in converse(server, client, *steps)]
    assert outcomes == [("tool_calls", "Looking."), ("commentary", "Soon."), ("tool_calls", None)]
    assert [item["phase"] for item in server.requests[1]["input"] if item.get("role") == "assistant"] == [
        "commentary"
    ]


def test_claude_on_bedrock_gets_its_prompt_cached(server):
    history = [
        *START,
        {"role": "assistant", "content": None, "tool_calls": [tool_call("c1", "bash", ["{}"])]},
    ]
    server.script(bedrock("Done."))
    with connect(server, BEDROCK) as client:
        client.ask([*history, {"role": "tool", "tool_call_id": "c1", "content": "Out."}], TOOLS)
    [body] = server.requests
    assert "cachePoint" in body["system"][-1] and "cachePoint" in body["messages"][-1]["content"][-1]


def test_bedrock_gets_room_for_a_long_reply_and_its_424_is_retried(server):
    with connect(server, BEDROCK) as client:
        [(_, text, *_)] = converse(server, client, error(424), bedrock("Done."))
    assert (text, server.requests[1]["inferenceConfig"]["maxTokens"]) == ("Done.", 32_000)


def test_an_azure_deployment_that_hides_a_reasoning_model_gets_responses(server):
    def whole(step):  # litellm asks for no stream
        _, [(_, last)] = WIRES["responses"](step, "prod", itertools.count())
        return raw(json.dumps(last["response"]), content_type="application/json")

    model = choose("azure/prod")._replace(base_url=server.root, key="key")
    with closing(Client(model, None, Settings(), Events(str), "")) as client:
        replies = [whole(finish()), whole(commentary("Soon."))]
        outcomes = converse(server, client, error(400, USE_RESPONSES), *replies)
    assert [stop for stop, *_ in outcomes] == ["tool_calls", "commentary"]
    assert "/responses" in server.paths[1] and {tool["strict"] for tool in server.requests[1]["tools"]} == {
        False
    }


def test_content_may_be_a_list_of_parts_through_litellm_too(server):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "4"},
    ]
    chunk = {"id": "1", "created": 1, "model": "m", "object": "chat.completion.chunk"}
    chunk["choices"] = [{"index": 0, "delta": {"content": parts}, "finish_reason": "stop"}]
    model = choose("mistral/magistral-medium-latest")._replace(base_url=server.url, key="key")
    with closing(Client(model, None, Settings(retry_time=0.1), Events(str), "")) as client:
        assert converse(server, client, stream(chunk))[0][1] == "4"


@pytest.mark.skipif(bool(find_spec("google")), reason="Google's packages are installed")
def test_vertex_names_the_package_that_it_needs(server):
    with connect(server, "vertex_ai/gemini-2.5-flash") as client, pytest.raises(UsageError) as raised:
        client.ask(START, [])
    assert "pip install 'litellm[google]'" in str(raised.value)


def test_a_refused_connection_is_not_retried(solon, server):
    server.root, heard = f"http://{solon.env['OLLAMA_HOST']}", []
    with connect(server, "claude-haiku-4-5", heard=heard) as client, pytest.raises(Outage) as raised:
        client.ask(START, [])
    assert "cannot connect" in str(raised.value) and not heard


def test_a_provider_never_gets_another_providers_key(server):
    with connect(server, "galadriel/anything") as client:
        converse(server, client, finish())
    own = choose("anthropic/any")._replace(route="litellm", base_url=server.root, key=None, own_server=True)
    with closing(Client(own, None, Settings(), Events(str), "")) as client:
        converse(server, client, finish())
    assert server.headers and "sk-usual" not in str(server.headers)


def test_a_setting_that_litellm_lacks_is_not_retried_as_a_500(server):
    heard, events = [], Events(str)
    events.listen(heard.append)
    with pytest.raises(Failure, match="(?i)azure"):
        Client(choose("azure/deployment"), None, Settings(), events, "").ask(START, [])
    assert not heard


def test_a_reply_without_usage_is_not_free(server):
    with connect(server, "gpt-4o") as client:
        [(*_, usage, cost)] = converse(server, client, finish()._replace(usage=None))
    assert cost > 0 and usage["input_tokens"] > 100


def workers(parent):
    pids = " ".join(path.read_text() for path in Path(f"/proc/{parent}/task").glob("*/children")).split()
    return [int(p) for p in pids if alive(p) and b"litellm.worker" in Path(f"/proc/{p}/cmdline").read_bytes()]


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker in /proc")
def test_clients_on_many_threads_share_one_worker_and_get_their_own_replies(server):
    def respond(body):
        wait_for(lambda: len(server.requests) == 4)  # so all four are in flight at once
        return say(body["messages"][0]["content"])

    def ask(text):
        with connect(server, "gpt-4o") as client:
            return client.ask([{"role": "user", "content": text}], []).message["content"]

    server.respond = respond
    with ThreadPoolExecutor(4) as threads:
        assert "".join(threads.map(ask, "abcd")) == "abcd"
    assert len(workers(os.getpid())) == 1


RELAYED = '[models.work]\nmodel = "claude-haiku-4-5"\nroute = "litellm"'


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker in /proc")
def test_a_killed_worker_is_replaced_and_a_killed_run_takes_its_worker_along(solon, model):
    solon.config(RELAYED)
    model.script(stall(finish()), stall(finish()))
    env = {"ANTHROPIC_BASE_URL": model.root, "ANTHROPIC_AUTH_TOKEN": "token"}
    with solon.start("run", "--model", "work", "hi", env=env) as run:
        try:
            wait_for(lambda: model.requests, 90)
            os.kill(*workers(run.pid), 9)
            wait_for(lambda: len(model.requests) == 2, 90)
            [second] = workers(run.pid)
        finally:
            run.kill()
    wait_for(lambda: not alive(second))
    assert model.headers[0]["authorization"] == "Bearer token" and "x-api-key" not in model.headers[0]


def test_a_litellm_that_does_not_load_is_not_retried_for_minutes(solon, model, tmp_path):
    (tmp_path / "httpx.py").write_text("raise ImportError")
    solon.config(RELAYED)
    env = {"PYTHONPATH": str(tmp_path), "ANTHROPIC_BASE_URL": model.root, "ANTHROPIC_API_KEY": "key"}
    result = solon.json("--model", "work", "hi", env=env)
    assert result["exit_code"] == 3 and "litellm does not load" in result["error"]


def test_litellm_is_silent_and_reads_no_env_file(solon, model):
    solon.write(".env", f"GROQ_API_KEY=from-the-file\nGROQ_API_BASE={model.url}\n")
    done = solon("run", "--model", "groq/anything", "hi", env={"GROQ_API_BASE": model.url})
    assert (done.returncode, done.stdout, model.requests) == (2, "", []) and "GROQ_API_KEY" in done.stderr
