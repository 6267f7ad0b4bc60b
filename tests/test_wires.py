"""Chat completions, Messages and Responses give the same runs, and each keeps its provider's own rules."""

import hashlib
import json

import pytest
from scripted import (
    SIGNATURE,
    ScriptedServer,
    bash,
    broken_call,
    call,
    commentary,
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
    stream,
    thinking,
    together,
    truncated,
)

CLAUDE, GPT = "claude-sonnet-5-5", "gpt-6.2-sol"
WIRES = {"chat": "gpt-4o", "messages": "claude-haiku-4-5", "responses": GPT}
PASSED = say('{"status": "passed"}')


@pytest.fixture
def server(solon):
    prices = "input-price = 2\noutput-price = 10\ncached-price = 1"
    solon.config("".join(f'[models.{wire}]\nmodel = "{name}"\n{prices}\n' for wire, name in WIRES.items()))
    with ScriptedServer() as server:
        solon.env |= {"OPENAI_BASE_URL": server.url, "ANTHROPIC_BASE_URL": server.root}
        solon.env |= dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "sk-test-0123456789")
        yield server


def last_parts(paths):
    return [path.rpartition("/")[2] for path in paths]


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
    "filtered": (3, say("half")._replace(stop="content_filter")),
    "retries": (0, error(429), bash("true"), html(502), bash("true"), raw(""), finish()),
    "broken streams": (
        0,
        *(cut(finish()), bash("true"), ended(finish()), bash("true"), overloaded(finish()), finish()),
    ),
    "stall": (0, stall(finish("half")), finish()),
    "401": (3, error(401)),
    "long wait": (3, error(429, retry_after=3600)),
    "no quota": (3, error(429, code="insufficient_quota")),
    "proxy page": (3, html(200)),
    "too long": (4, error(400, "prompt is too long")),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_every_wire_gives_the_same_result(solon, server, name):
    exit_code, *steps = SCRIPTS[name]
    results = []
    for wire in WIRES:
        server.requests.clear()
        server.script(*steps)
        stall_time = "0.5" if name == "stall" else "60"
        result = solon.json("--model", wire, "--retry-time", "0.5", "--stall-time", stall_time, "hi")
        assert (result["exit_code"], len(server.requests)) == (exit_code, len(steps)), (wire, result)
        results.append({key: result[key] for key in ("result", "num_turns", "usage", "total_cost_usd")})
    assert results[0] == results[1] == results[2]
    assert list(dict.fromkeys(last_parts(server.paths))) == ["completions", "messages", "responses"]


@pytest.mark.parametrize("name", ["gpt-4o", CLAUDE, GPT])
def test_a_run_keeps_one_connection_and_loads_nothing_that_it_can_do_without(solon, server, name):
    server.script(bash("true"), bash("true"), finish())
    done = solon("run", "--model", name, "hi", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert (done.returncode, server.connections) == (0, 1) and "soloncode.models.direct" in loaded
    assert not loaded & {"soloncode.models.litellm", "http.client", "email", "ssl"}


def test_a_session_goes_on_from_one_wire_to_the_next(solon, server):
    for wire in (*WIRES, "chat"):
        server.script(thinking("private", bash(f"echo on-{wire}")), finish())
        assert solon.json("--model", wire, "--session-id", "one", "hi")["status"] == "passed"
    for body in server.requests[2::2]:
        assert "on-chat" in str(body) and SIGNATURE not in str(body)
    assert {key for message in body["messages"] for key in message} <= {
        *("role", "content", "tool_calls", "tool_call_id", "reasoning_content")
    }


# Anthropic


def test_claude_gets_its_thinking_back_signed_and_its_prompt_cached(solon, server):
    server.script(thinking("because", bash("true")), finish())
    solon.json("--model", CLAUDE, "hi")
    body, headers = server.requests[1], server.headers[1]
    block = {"type": "thinking", "thinking": "because", "signature": SIGNATURE}
    assert body["messages"][1]["content"][0] == block
    marks = ["cache_control" in str(part) for part in (body["system"], *body["messages"])]
    assert marks == [True, False, False, True]
    assert (headers["x-api-key"], headers["anthropic-version"]) == ("sk-test-0123456789", "2023-06-01")
    assert "authorization" not in headers


def test_anthropics_auth_token_goes_as_a_bearer(solon, server):
    server.script(finish())
    solon.json("--model", CLAUDE, "hi", env={"ANTHROPIC_API_KEY": None, "ANTHROPIC_AUTH_TOKEN": "token"})
    assert server.headers[0]["authorization"] == "Bearer token" and "x-api-key" not in server.headers[0]


@pytest.mark.parametrize("ending", ["/gateway/", "/gateway/v1", "/gateway/v1/messages"])
def test_anthropics_base_url_in_the_forms_that_people_give(solon, server, ending):
    server.script(finish())
    solon.json("--model", CLAUDE, "hi", env={"ANTHROPIC_BASE_URL": server.root + ending})
    assert server.paths == ["/gateway/v1/messages"]


def test_a_claude_that_refuses_forced_tools_is_asked_with_a_schema(solon, server):
    server.script(say("answer"), say('{"status": "failed"}'))
    assert solon.json("--model", CLAUDE, "hi")["status"] == "failed"
    assert "tool_choice" not in server.requests[1]
    assert server.requests[1]["output_config"]["format"]["schema"]["additionalProperties"] is False


def test_claudes_blocks_go_back_in_the_order_in_which_they_came(solon, server):
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "one"},
        {"type": "tool_use", "id": "a", "name": "bash", "input": {"command": "true"}},
        {"type": "redacted_thinking", "data": "two"},
        {"type": "text", "text": "Next."},
        {"type": "tool_use", "id": "b", "name": "read", "input": {"path": "README.md"}},
    ]
    whole = {"type": "message", "content": blocks, "stop_reason": "tool_use"}
    server.script(raw(json.dumps(whole), content_type="application/json"), finish())
    assert solon.json("--model", CLAUDE, "hi")["status"] == "passed"
    _, sent, results = server.requests[1]["messages"]
    assert sent["content"] == blocks and [block["tool_use_id"] for block in results["content"]] == ["a", "b"]


def bind_thinking(server):
    """Plays the script as Claude would: a signature holds only after exactly what it was written after."""
    refusals, play = [], server.respond

    def signature(body, turns, thought):
        prefix = json.dumps([body.get("tools"), body.get("system"), turns, thought], sort_keys=True)
        unmarked = prefix.replace('"cache_control": {"type": "ephemeral"}, ', "")
        return hashlib.sha256(unmarked.encode()).hexdigest()

    def respond(body):
        for index, turn in enumerate(body["messages"]):
            block = turn["content"][0]
            if "signature" in block and block["signature"] != signature(
                body, body["messages"][:index], block["thinking"]
            ):
                refusals.append(index)
                return error(400, "Invalid `signature` in `thinking` block. It is bound to a different one.")
        step = play(body)
        return step._replace(signature=signature(body, body["messages"], step.reasoning))

    server.respond = respond
    return refusals


def thoughts(body):
    blocks = (block for turn in body["messages"] for block in turn["content"])
    return [block["thinking"] for block in blocks if block["type"] == "thinking"]


def test_thinking_goes_back_only_under_the_tools_that_it_was_written_under(solon, server):
    refusals = bind_thinking(server)
    fewer_tools = ("--disallowed-tools", "Write")
    for options, thought in ((fewer_tools, "a"), (fewer_tools, "b"), ((), "c")):
        server.script(thinking(thought, bash("true")), thinking(thought.upper(), finish()))
        assert solon.json("--model", CLAUDE, "--session-id", "one", *options, "hi")["status"] == "passed"
    assert not refusals
    assert ["".join(thoughts(body)) for body in server.requests] == ["", "a", "aA", "aAb", "", "c"]


def test_thinking_after_dropped_output_is_left_out_and_what_came_before_is_kept(solon, server):
    refusals = bind_thinking(server)
    server.script(thinking("a", bash("seq 300")), thinking("b", bash("true")))
    server.script(error(400, "prompt is too long"), thinking("c", bash("true")), finish())
    assert solon.json("--model", CLAUDE, "hi")["status"] == "passed"
    assert not refusals and thoughts(server.requests[-1]) == ["a", "c"]


def test_thinking_in_which_a_secret_was_masked_is_left_out(solon, server):
    refusals = bind_thinking(server)
    server.script(thinking(solon.env["ANTHROPIC_API_KEY"], bash("true")), finish())
    assert solon.json("--model", CLAUDE, "hi")["status"] == "passed" and not refusals


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        (CLAUDE, error(400, "messages.1.content.0: Invalid `signature` in `thinking` block")),
        (GPT, error(400, "It could not be verified.", code="invalid_encrypted_content")),
    ],
)
def test_reasoning_that_is_refused_all_the_same_is_given_up_for_good(solon, server, name, refusal):
    old, new = (thinking("hm", bash("true"))._replace(signature=word) for word in ("OLD", "NEW"))
    server.script(old, refusal, new, finish())
    assert solon.json("--model", name, "hi")["status"] == "passed"
    assert ["OLD" in str(body) for body in server.requests] == [False, True, False, False]
    assert "NEW" in str(server.requests[3])


# OpenAI


def test_responses_gets_loose_tools_its_reasoning_and_each_phase_and_stores_nothing(solon, server):
    server.script(thinking("hm", together(commentary("Looking."), bash("echo hi"))), finish())
    assert solon.json("--model", GPT, "hi")["status"] == "passed"
    body = server.requests[1]
    _, reasoning, said, called, output = body["input"]
    assert body["store"] is False and {tool["strict"] for tool in body["tools"]} == {False}
    assert (reasoning["encrypted_content"], said["phase"]) == (SIGNATURE, "commentary")
    assert called["call_id"] == output["call_id"] and "hi" in output["output"]


def test_a_model_that_may_not_reason_is_not_asked_for_its_reasoning(solon, server):
    server.script(finish())
    solon.json("--model", "openai/responses/ft:gpt-4o:acme::1", "hi")
    assert last_parts(server.paths) == ["responses"] and "include" not in server.requests[0]


def test_commentary_is_no_answer(solon, server):
    def message(phase, text):
        return {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}

    both = {"output": [message("commentary", "Nearly there."), message("final_answer", "42")]}
    server.script(
        commentary("I will look."), stream({"type": "response.completed", "response": both}), PASSED
    )
    assert solon.json("--model", GPT, "hi")["result"] == "42"
    assert server.requests[1]["input"][1]["phase"] == "commentary"


def test_an_aliases_parameters_get_the_names_that_responses_has_for_them(solon, server):
    solon.config(f'[models.a]\nmodel = "{GPT}"\nparams = {{ reasoning_effort = "low", max_tokens = 99 }}')
    server.script(finish())
    solon.json("--model", "a", "hi", env={"OPENAI_ORGANIZATION": "org-1"})
    body = server.requests[0]
    assert (body["reasoning"], body["max_output_tokens"]) == ({"effort": "low"}, 99)
    assert not body.keys() & {"reasoning_effort", "max_tokens"}
    assert server.headers[0]["openai-organization"] == "org-1"


@pytest.mark.parametrize("name", ["gpt-4o", GPT, CLAUDE])
def test_extra_headers_are_sent_as_headers_and_an_extra_body_joins_the_body(solon, server, name):
    extras = 'extra_headers = { authorization = "Gate 1", X-Team = "a b" }, extra_body = { top_k = 2 }'
    solon.config(f'[models.a]\nmodel = "{name}"\nparams = {{ {extras} }}')
    server.script(finish())
    assert solon.json("--model", "a", "hi")["status"] == "passed"
    assert (server.headers[0]["authorization"], server.headers[0]["x-team"]) == ("Gate 1", "a b")
    assert server.requests[0]["top_k"] == 2 and not server.requests[0].keys() & {
        "extra_headers",
        "extra_body",
    }


def test_the_sdks_header_variables_go_only_where_the_usual_key_does(solon, server):
    solon.config(f'[models.own]\nmodel = "{CLAUDE}"\nbase-url = "{server.root}"')
    solon.env |= {"ANTHROPIC_CUSTOM_HEADERS": "X-Gate: pass-0123456789\r\nbroken\nX-Team:a"}
    solon.env |= {"OPENAI_ORG_ID": "org-2", "OPENAI_PROJECT_ID": "proj-1\n"}
    server.script(finish(), finish(), bash("env"), finish())
    for name in (GPT, "own", CLAUDE):
        solon.json("--model", name, "hi")
    names = ("openai-organization", "openai-project", "x-gate", "x-team")
    sent = [[headers[name] for name in names if name in headers] for headers in server.headers[:3]]
    assert sent == [["org-2", "proj-1"], [], ["pass-0123456789", "a"]]
    assert "pass-0123456789" not in str(server.requests[3])


def test_a_headers_key_that_a_gateway_echoes_is_masked(solon, server):
    extras = 'extra_headers = { Authorization = "Bearer first-0123456789" }'
    solon.config(f'[models.a]\nmodel = "{CLAUDE}"\nparams = {{ {extras} }}')
    server.script(error(401, "neither first-0123456789 nor second-0123456789"))
    result = solon.json("--model", "a", "hi", env={"ANTHROPIC_CUSTOM_HEADERS": "X-Key: second-0123456789"})
    assert "neither [masked:Authorization] nor [masked:X-Key]" in result["error"]


def test_old_images_are_dropped_once_claude_finds_them_too_many(solon, server):
    solon.write("a.png", b"\x89PNG\r\n\x1a\n" + bytes(30))
    refusal = "At least one of the image dimensions exceed max allowed size for many-image requests"
    server.script(*[call("read", path="a.png")] * 2, error(400, refusal), finish())
    assert solon.json("--model", CLAUDE, "hi")["status"] == "passed"
    assert [str(body).count("image/png") for body in server.requests] == [0, 1, 2, 1]


USE_RESPONSES = "Function tools are not supported in /v1/chat/completions. To use them, use /v1/responses"


@pytest.mark.parametrize(
    ("table", "refusal", "paths"),
    [
        ('model = "openai/prod"', error(400, USE_RESPONSES), ["completions", "responses", "responses"]),
        (f'model = "{GPT}"', html(404), ["responses", "completions", "completions"]),
        (f'model = "{GPT}"\nwire = "responses"', html(404), ["responses"]),
        (f'model = "{GPT}"\nwire = "chat"', error(400, USE_RESPONSES), ["completions"]),
    ],
)
def test_a_server_that_wants_openais_other_api_gets_it_unless_one_was_named(
    solon, server, table, refusal, paths
):
    solon.config(f"[models.a]\n{table}")
    server.script(refusal, bash("true"), finish())
    assert solon.json("--model", "a", "hi")["exit_code"] == (3 if "wire" in table else 0)
    assert last_parts(server.paths) == paths


QUOTA = {"code": "insufficient_quota", "message": "You exceeded your current quota."}
CAP = {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}
FINAL = {
    "Anthropic's monthly cap": (CLAUDE, error(429, **CAP), "credit"),
    "a limit of one's own": (
        CLAUDE,
        error(400, "You have reached your specified API usage limits"),
        "credit",
    ),
    "OpenAI's spend limit": (GPT, error(429, code="project_spend_limit_exceeded"), "credit"),
    "quota in an event": (GPT, stream({"type": "error", **QUOTA}), "credit"),
    "quota nested in an event": (GPT, stream({"type": "error", "error": QUOTA}), "credit"),
    "quota in a failure": (GPT, stream({"type": "response.failed", "response": {"error": QUOTA}}), "credit"),
    "a bad prompt": (GPT, stream({"type": "error", "code": "invalid_prompt", "message": "No"}), "HTTP 400"),
    "a bad request": (CLAUDE, stream({"error": {"type": "invalid_request_error"}}), "HTTP 400"),
    "another wire's reply": (CLAUDE, stream({"choices": []}), "not a Messages reply"),
}


@pytest.mark.parametrize("case", FINAL)
def test_what_waiting_cannot_mend_is_not_retried(solon, server, case):
    name, step, said = FINAL[case]
    server.script(step, finish())
    result = solon.json("--model", name, "hi")
    assert (result["exit_code"], len(server.requests)) == (3, 1) and said in result["error"]


# Open models


def test_thinking_in_the_text_is_neither_the_answer_nor_the_verdict(solon, server):
    server.script(say("<think>Hm.</think>\n\nFix the parser"))
    server.script(say('<think>Is it {"status": "passed"}?</think>{"status": "failed"}'))
    result = solon.json("--model", "chat", "hi")
    assert (result["result"], result["status"]) == ("Fix the parser", "failed")


def test_thinking_in_the_text_goes_back_to_the_model_that_wrote_it(solon, server):
    server.script(together(say("<think>Hm.</think>\n"), bash("true")), finish())
    solon.json("--model", "chat", "hi")
    assert server.requests[1]["messages"][2]["content"] == "<think>Hm.</think>\n"


def test_content_may_be_a_list_of_parts(solon, server):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "4"},
    ]
    choices = [{"delta": {"content": parts}}, {"delta": {"content": "2"}, "finish_reason": "stop"}]
    server.script(stream(*({"choices": [choice]} for choice in choices)), PASSED)
    assert solon.json("--model", "chat", "hi")["result"] == "42"
