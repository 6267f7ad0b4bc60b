"""The direct route and litellm give the same results, and litellm's helper keeps runs apart."""

import json
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest
from harness import Solon, alive, wait_for
from scripted import (
    SIGNATURE,
    ScriptedServer,
    bash,
    broken_call,
    call,
    cut,
    empty,
    ended,
    error,
    finish,
    html,
    overloaded,
    raw,
    say,
    stall,
    thinking,
    together,
    truncated,
)

linux = pytest.mark.skipif(sys.platform != "linux", reason="the helper stays resident only on Linux")
ROUTES = {
    "direct": 'model = "openai/gpt-4o"',
    "openai": 'model = "openai/gpt-4o"\nroute = "litellm"',
    "anthropic": 'model = "anthropic/claude-haiku-4-5"',
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One home for all these tests, so that litellm loads once."""
    solon = Solon(tmp_path_factory.mktemp("routes"))
    solon.env["SOLONCODE_LITELLM_IDLE"] = "60"
    prices = "input-price = 2\noutput-price = 10\ncached-price = 1"
    solon.config("".join(f"[models.{name}]\n{table}\n{prices}\n" for name, table in ROUTES.items()))
    yield solon
    shutil.rmtree(solon.state)


@pytest.fixture
def server(shared):
    with ScriptedServer() as server:
        shared.env.update(
            OPENAI_BASE_URL=server.url, ANTHROPIC_BASE_URL=server.root, GEMINI_API_BASE=server.root
        )
        shared.env |= {f"{name}_API_KEY": "sk-test-0123456789" for name in ("OPENAI", "ANTHROPIC", "GEMINI")}
        yield server


def helpers(solon):
    """The resident helper, then its forks."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        try:
            if f"{solon.state}/run/".encode() in (path / "cmdline").read_bytes():
                found.append((os.getsid(int(path.name)) != int(path.name), int(path.name)))
        except OSError:
            continue
    return [pid for _, pid in sorted(found)]


def events(*items):
    return raw("".join(f"data: {json.dumps(item)}\n\n" for item in items))


SCRIPTS = {
    "tools": (
        0,
        thinking("hm", together(say("Two."), bash("echo é"), call("read", path="README.md")))._replace(
            usage=(900, 50, 600)
        ),
        finish("ünïcode 🙂"),
    ),
    "failed": (1, finish("no", "failed")),
    "verdict": (0, say("answer"), call("finish", status="passed")),
    "bad replies": (0, broken_call("bash", '{"command": "ls'), empty(), truncated(say("half")), finish()),
    "retries": (0, error(429), bash("true"), html(502), bash("true"), raw(""), finish()),
    "broken streams": (
        0,
        cut(finish()),
        bash("true"),
        ended(finish()),
        bash("true"),
        overloaded(finish()),
        finish(),
    ),
    "stall": (0, stall(finish("half")), finish()),
    "401": (3, error(401)),
    "long wait": (3, error(429, retry_after=3600)),
    "no quota": (3, error(429, code="insufficient_quota")),
    "proxy page": (3, html(200)),
    "too long": (4, error(400, "prompt is too long")),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_every_route_gives_the_same_result(shared, server, name):
    exit_code, *steps = SCRIPTS[name]
    results = []
    for route in ROUTES:
        server.requests.clear()
        server.script(*steps)
        stall_time = "1" if name == "stall" else "60"
        result = shared.json("--model", route, "--retry-time", "0.5", "--stall-time", stall_time, "hi")
        assert (result["exit_code"], len(server.requests)) == (exit_code, len(steps)), (route, result)
        results.append({key: result[key] for key in ("result", "num_turns", "usage", "total_cost_usd")})
    assert results[0] == results[1] == results[2]


def test_litellm_sends_what_the_direct_route_sends(shared, server):
    for route in ("direct", "openai"):
        server.ids = iter(range(9))
        server.script(thinking("because", bash("echo hi")), finish())
        shared.json("--model", route, "hi")
    direct, relayed = server.requests[1], server.requests[3]
    assert direct["messages"][2]["reasoning_content"] == "because"
    relayed["messages"][2].setdefault("content", None)
    assert direct == relayed


def test_claude_gets_its_thinking_back_signed_and_its_prompt_cached(shared, server):
    server.script(thinking("because", bash("true")), finish())
    shared.json("--model", "anthropic", "hi")
    body = server.requests[1]
    assert body["messages"][1]["content"][0] == {
        "type": "thinking",
        "thinking": "because",
        "signature": SIGNATURE,
    }
    assert ["cache_control" in str(part) for part in (body["system"], *body["messages"])] == [
        True,
        False,
        False,
        True,
    ]


def test_a_claude_that_refuses_forced_tools_is_asked_with_a_schema(shared, server):
    server.script(say("answer"), say('{"status": "failed"}'))
    assert shared.json("--model", "claude-sonnet-5-5", "hi")["status"] == "failed"
    assert "tool_choice" not in server.requests[1] and "json_schema" in str(server.requests[1])


def test_gemini_gets_its_signature_back_and_a_fallback_does_not(shared, server):
    part = {"functionCall": {"name": "bash", "args": {"command": "true"}}, "thoughtSignature": SIGNATURE}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 5, "totalTokenCount": 14}
    server.script(events({"candidates": [candidate], "usageMetadata": usage}), error(403), finish())
    result = shared.json("--model", "gemini/gemini-3.8-flash", "--fallback-model", "direct", "hi")
    assert result["status"] == "passed"
    assert server.requests[1]["contents"][1]["parts"][0]["thoughtSignature"] == SIGNATURE
    assert SIGNATURE not in str(server.requests[2])  # litellm hides it in the call's id


def test_openais_responses_api_gets_its_reasoning_back(shared, server):
    def response(name, arguments):
        thought = {"type": "reasoning", "id": f"rs_{name}", "summary": [], "encrypted_content": SIGNATURE}
        item = {"type": "function_call", "id": "fc_1", "call_id": name, "name": name, "arguments": ""}
        text, at = json.dumps(arguments), {"output_index": 1, "item_id": "fc_1"}
        whole = {"id": "resp_1", "created_at": 1, "object": "response", "model": "m", "status": "completed"}
        usage = {"input_tokens": 9, "output_tokens": 5, "total_tokens": 14}
        output = [thought, item | {"arguments": text}]
        return events(
            {"type": "response.created", "response": whole | {"output": [], "status": "in_progress"}},
            {"type": "response.output_item.added", "output_index": 0, "item": thought},
            {"type": "response.output_item.done", "output_index": 0, "item": thought},
            {"type": "response.output_item.added", "item": item, **at},
            {"type": "response.function_call_arguments.delta", "delta": text, **at},
            {"type": "response.output_item.done", "item": output[1], **at},
            {"type": "response.completed", "response": whole | {"output": output, "usage": usage}},
        )

    server.script(
        response("bash", {"command": "true"}), response("finish", {"status": "passed", "answer": "ok"})
    )
    result = shared.json("--model", "gpt-5.5-pro", "--retry-time", "0.1", "hi")
    assert (result["result"], result["usage"]["input_tokens"], server.paths[0]) == ("ok", 18, "/v1/responses")
    assert [item.get("encrypted_content") for item in server.requests[1]["input"]].count(SIGNATURE) == 1


def test_a_refused_connection_is_not_retried(shared, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        done = shared("run", "--model", "anthropic", "hi", env=env)
    assert done.returncode == 3 and "cannot connect" in done.stderr and "trying again" not in done.stderr


def test_a_provider_never_gets_another_providers_key(shared, server):
    server.respond = lambda body: finish()
    env = {"GALADRIEL_API_BASE": server.url}
    for own in ({}, {"GALADRIEL_API_KEY": "its-own"}):
        done = shared("run", "--model", "galadriel/anything", "hi", env=env | own)
        assert (done.returncode == 0) == bool(own) and "trying again" not in done.stderr
    assert [headers["authorization"] for headers in server.headers] == ["Bearer its-own"]


def test_anthropics_auth_token_goes_as_a_bearer(shared, server):
    server.script(finish())
    shared.json(
        "--model", "anthropic", "hi", env={"ANTHROPIC_API_KEY": None, "ANTHROPIC_AUTH_TOKEN": "token"}
    )
    assert server.headers[0]["authorization"] == "Bearer token" and "x-api-key" not in server.headers[0]


def test_a_setting_that_litellm_lacks_is_not_retried_as_a_500(shared, server):
    done = shared("run", "--model", "azure/deployment", "hi")
    assert done.returncode in (2, 3) and "trying again" not in done.stderr and "AZURE" in done.stderr.upper()


def test_a_reply_without_usage_is_not_free_through_litellm(shared, server):
    server.script(finish()._replace(usage=None))
    result = shared.json("--model", "openai", "hi")
    assert result["total_cost_usd"] > 0 and result["usage"]["input_tokens"] > 100


def test_a_litellm_that_does_not_load_is_not_retried_for_minutes(solon, model, tmp_path):
    (tmp_path / "httpx.py").write_text("raise ImportError")
    solon.config(f"[models.work]\n{ROUTES['openai']}")
    result = solon.json("--model", "work", "hi", env={"PYTHONPATH": str(tmp_path)})
    assert result["exit_code"] == 3 and "litellm does not load" in result["error"]


def test_the_direct_route_does_not_load_litellm(solon, model):
    model.script(finish())
    done = solon("run", "hi", env={"PYTHONPROFILEIMPORTTIME": "1", "SOLONCODE_LITELLM_IDLE": "9"})
    assert "soloncode.models.direct" in done.stderr and "litellm" not in done.stderr
    assert not (solon.state / "run").exists()


@linux
def test_runs_share_one_helper_but_no_keys(shared, server):
    server.respond = lambda body: finish()
    runs = [
        shared.start("run", "--model", "anthropic", f"task {n}", env={"ANTHROPIC_API_KEY": f"sk-of-run-{n}"})
        for n in range(4)
    ]
    assert [run.communicate()[0] for run in runs] == ["done\n"] * 4
    for headers, body in zip(server.headers, server.requests, strict=True):
        assert f"task {headers['x-api-key'][-1]}" in str(body["messages"])
    wait_for(lambda: len(helpers(shared)) == 1)
    assert b"sk-" not in Path(f"/proc/{helpers(shared)[0]}/environ").read_bytes()


@linux
def test_a_task_cannot_read_the_token_and_the_helper_needs_it(shared, server, monkeypatch):
    server.script(bash("cat $SOLONCODE_HOME/run/token"), finish())
    shared.json("--model", "anthropic", "hi")
    assert (shared.state / "run/token").read_text() not in str(server.requests)
    monkeypatch.chdir(shared.state / "run")
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(next(Path().glob("litellm-*")).name)
        channel.sendall(json.dumps({"token": "", "environ": {}, "cwd": "/"}).encode() + b"\n")
        channel.settimeout(30)
        assert channel.recv(1) == b""


@linux
def test_a_killed_run_takes_its_fork_along_and_a_killed_fork_is_replaced(shared, server):
    server.script(stall(finish()), stall(finish()), finish())
    with shared.start("run", "--model", "anthropic", "hi") as run:
        wait_for(lambda: server.requests)
        run.kill()
    wait_for(lambda: len(helpers(shared)) == 1)
    with shared.start("run", "--model", "anthropic", "hi") as run:
        wait_for(lambda: len(server.requests) == 2)
        os.kill(helpers(shared)[1], signal.SIGKILL)
        assert run.communicate()[0] == "done\n"


@linux
def test_the_helper_ends_when_idle_or_when_its_socket_goes(shared, server):
    server.respond = lambda body: finish()
    shared.json("--model", "anthropic", "hi")
    first = helpers(shared)[0]
    next(shared.state.glob("run/litellm-*")).unlink()
    wait_for(lambda: not alive(first))
    assert shared.json("--model", "anthropic", "hi", env={"SOLONCODE_LITELLM_IDLE": "0.5"})["exit_code"] == 0
    wait_for(lambda: not helpers(shared))


def test_without_a_resident_helper_litellm_is_silent_and_reads_no_env_file(solon, model):
    solon.write(".env", f"GROQ_API_KEY=from-the-file\nGROQ_API_BASE={model.url}\n")
    done = solon("run", "--model", "groq/anything", "hi", env={"GROQ_API_BASE": model.url})
    assert (done.returncode, done.stdout, model.requests) == (2, "", [])
    assert "GROQ_API_KEY" in done.stderr and not (solon.state / "run").exists()
