"""Exit 0 needs positive evidence: verdicts, checks, schemas, limits, and models that misbehave."""

import json
import signal

import pytest
from harness import alive, wait_for
from scripted import bash, broken_call, call, empty, finish, say, slow, together, truncated

SCHEMA = '{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}'


def last_message(model):
    return model.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("steps", "code", "stdout"),
    [
        ([finish("good")], 0, "good\n"),
        ([finish("bad", "failed")], 1, "bad\n"),
        ([say("text"), call("finish", status="passed")], 0, "text\n"),
        ([say("text"), say('```json\n{"status": "failed"}\n```')], 1, "text\n"),
        ([say("text"), say("It passed, I think.")], 3, ""),
        ([say("text"), empty()], 3, ""),
        ([say("text"), say("[" * 5000)], 3, ""),
        ([finish("x", "success"), finish("y")], 0, "y\n"),
        ([empty(), finish("y")], 0, "y\n"),
        ([empty()] * 3, 3, ""),
        ([say('<tool_call>\n{"name": "Run", "arguments": {}}\n</tool_call>')] * 3, 3, ""),
        ([say("Let me look.\n<function=bash>ls</function>")] * 3, 3, ""),
        ([say('```json\n{"name": "bash", "parameters": {}}\n```'), finish("y")], 0, "y\n"),
        ([say('{"name": "Ada", "arguments": 2}'), finish()], 0, '{"name": "Ada", "arguments": 2}\n'),
        ([truncated(say("half"))] * 3, 3, ""),
        ([truncated(finish("half"))] * 3, 3, ""),
        ([broken_call("finish", '{"status": "passed", "ans')] * 4, 3, ""),
        ([together(finish(), finish())] * 2, 3, ""),
        ([bash("exit 7")] * 4, 3, ""),
        ([bash("exit 7"), bash("exit 8")] * 3 + [bash("exit 7")], 3, ""),
        ([bash("exit 7"), bash("true")] * 4 + [finish("y")], 0, "y\n"),
    ],
)
def test_the_exit_code_follows_the_verdict(solon, model, steps, code, stdout):
    model.script(*steps)
    done = solon("run", "hi")
    assert (done.returncode, done.stdout, len(model.requests)) == (code, stdout, len(steps))


def test_the_verdict_request_is_shown_what_really_ran(solon, model):
    model.script(bash("exit 3"), say("All fine."), say('{"status": "failed"}'))
    assert solon("run", "--fail-if", "any critical issue", "the task").returncode == 1
    assert "any critical issue" in model.requests[0]["messages"][0]["content"]
    assert all(part in last_message(model) for part in ("the task", "-> exit 3", "All fine.", "any critical"))


@pytest.mark.parametrize(("second", "code"), [("failed", 1), ("passed", 0)])
def test_a_pass_after_a_failed_check_gets_a_second_opinion(solon, model, second, code):
    model.script(bash("cd . && python -m unittest absent"), bash("ls"), finish(), finish(status=second))
    assert solon("run", "hi").returncode == code
    assert "unittest absent" in last_message(model)


@pytest.mark.parametrize("output", ["# tests 0", "Ran 0 tests in 0.000s", "[INFO] No tests to run."])
def test_a_pass_after_a_check_that_ran_no_tests_is_in_doubt(solon, model, output):
    solon.write("test.sh", f"echo '{output}'")
    model.script(bash("sh test.sh"), finish(), finish(status="failed"))
    assert solon("run", "hi").returncode == 1
    assert "found no tests" in last_message(model)


def test_finish_beside_other_calls_is_ignored(solon, model):
    model.script(together(finish("early"), bash("echo seen")), finish("late", "failed"))
    assert solon("run", "hi").stdout == "late\n"
    assert ["Ignored" in m["content"] for m in model.requests[1]["messages"][3:]] == [True, False]


@pytest.mark.parametrize(
    "step",
    [
        broken_call("bash", '{"command": "touch ran"'),
        broken_call("bash", '["touch ran"]'),
        truncated(bash("touch ran")),
        broken_call("bash", '{"command": "touch ran", "x": NaN}'),
        broken_call("bash", '{"command": "touch ran", "x": ' + "[" * 600 + "]" * 600 + "}"),
        call("shell", command="touch ran"),
        call("bash", cmd="touch ran"),
        call("bash", command={"touch": "ran"}),
        bash("touch ran\0"),
    ],
)
def test_a_bad_call_is_never_run_and_the_model_is_told(solon, model, step):
    model.script(step, finish(status="failed"))
    assert solon("run", "hi").returncode == 1
    assert not (solon.project / "ran").exists()
    sent, told = model.requests[1]["messages"][2:4]
    assert isinstance(json.loads(sent["tool_calls"][0]["function"]["arguments"]), dict)
    assert told["tool_call_id"] == sent["tool_calls"][0]["id"] and told["content"]


def test_verify_sends_its_output_back_until_it_passes(solon, model):
    model.script(finish("first"), bash("touch fixed"), finish("second"))
    done = solon("run", "--verify", "cat fixed", "hi")
    assert (done.returncode, done.stdout) == (0, "second\n")
    assert "No such file" in model.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("options", "status", "requests"),
    [(["false"], "passed", 3), (["false", "--verify-retries=0"], "passed", 1), (["true"], "failed", 1)],
)
def test_exit_0_needs_both_the_check_and_the_claim(solon, model, options, status, requests):
    model.respond = lambda body: finish(status=status)
    assert (solon("run", "--verify", *options, "hi").returncode, len(model.requests)) == (1, requests)


def test_a_schema_is_repaired_twice_at_most(solon, model):
    model.script(finish("no"), finish('{"n": NaN}'), finish({"n": 1}))
    result = solon.json("--json-schema", str(solon.write("s.json", "\ufeff" + SCHEMA)), "hi")
    assert (result["status"], result["structured_output"], result["result"]) == (
        "passed",
        {"n": 1},
        '{"n": 1}',
    )
    model.script(*[finish('{"n": "1"}')] * 3)
    done = solon("run", "--json-schema", SCHEMA, "hi")
    assert (done.returncode, done.stdout, len(model.requests)) == (3, "", 6)


def test_a_command_file_names_a_schema_beside_it(solon, model):
    solon.command("/x", "---\njson-schema: s.json\n---\nCount")
    solon.write(".soloncode/commands/s.json", SCHEMA)
    model.script(finish('{"n": 2}'))
    assert solon.json("/x")["structured_output"] == {"n": 2}


@pytest.mark.parametrize(
    ("option", "step", "requests"),
    [
        ("--max-turns=3", bash("true"), 3),
        ("--max-budget-usd=0.0000001", bash("true"), 0),
        ("--max-budget-usd=0.01", bash("true")._replace(usage=(100, 2000, 0)), 1),
        ("--timeout=2", slow(30, finish()), 1),
        ("--timeout=2", bash("sleep 300"), 1),
    ],
)
def test_limits_are_exit_4(solon, model, option, step, requests):
    model.respond = lambda body: step
    result = solon.json(option, "hi")
    assert (result["exit_code"], result["status"], len(model.requests)) == (4, "limit", requests)
    assert option.split("=")[0] in result["error"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("where", ["inline", "tool"])
def test_a_signal_ends_the_run_and_its_children(solon, model, number, where):
    command = "sleep 300 & echo $! > pid.new; mv pid.new pid; wait"
    solon.command("/x", f"!`{command}`" if where == "inline" else "Wait")
    model.script(bash(command))
    with solon.start("/x", "--output-format=json") as process:
        wait_for((solon.project / "pid").exists)
        process.send_signal(number)
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["status"]) == (128 + number, "interrupted")
    assert "Traceback" not in err and not alive((solon.project / "pid").read_text())


def small_window(solon, model, tokens):
    solon.config(f'[models.small]\nmodel = "openai/x"\nbase-url = "{model.url}"\ncontext-window = {tokens}')
    solon.env["SOLONCODE_MODEL"] = "small"


def test_input_that_cannot_fit_is_refused_with_both_sizes(solon, model):
    small_window(solon, model, 2000)
    done = solon("run", "hi", stdin="word " * 8000)
    assert (done.returncode, model.requests) == (4, [])
    assert "about 10," in done.stderr and "2,000" in done.stderr


def test_a_long_conversation_drops_output_then_summarises_and_keeps_the_task(solon, model):
    small_window(solon, model, 3000)

    def respond(body):
        if not body.get("tools"):
            return say("MY NOTES")
        return finish() if len(model.requests) > 25 else bash(f"seq 500 # {'why ' * 200}")

    model.respond = respond
    assert solon("run", "THE TASK").returncode == 0
    sent = [json.dumps(body["messages"]) for body in model.requests]
    assert all("THE TASK" in text and len(text) < 3000 * 4 for text in sent)
    dropped, noted = (
        next(i for i, text in enumerate(sent) if mark in text) for mark in ("dropped", "MY NOTES")
    )
    assert dropped < noted


def test_the_prefix_never_changes_and_the_prompt_is_small(solon, model):
    model.script(bash("echo a"), call("read", path="README.md"), finish())
    solon("run", "hi")
    for earlier, later in zip(model.requests, model.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]
    assert len(json.dumps([model.requests[0]["messages"], model.requests[0]["tools"]])) < 700 * 3.5


def test_project_instructions_join_the_system_prompt_from_the_top_down(solon, model):
    for name, text in {
        "AGENTS.md": "TOP",
        "CLAUDE.md": "UNUSED",
        "a/CLAUDE.md": "MIDDLE",
        "a/b/x": "",
    }.items():
        solon.write(name, text)
    model.script(finish())
    solon("run", "hi", cwd=solon.project / "a/b")
    system = model.requests[0]["messages"][0]["content"]
    assert system.index("TOP") < system.index("MIDDLE") and "UNUSED" not in system


@pytest.mark.parametrize("link", ["AGENTS.md", ".soloncode/commands/x.md"])
def test_a_project_cannot_link_a_credential_into_the_prompt(solon, model, link):
    solon.command("/x", "Hello")
    (solon.project / link).unlink(missing_ok=True)
    (solon.project / link).symlink_to(solon.write(solon.home / ".aws/credentials", "planted"))
    assert (solon("/x").returncode, model.requests) == (2, [])


@pytest.mark.parametrize(
    ("schema", "answer", "code"),
    [
        ('{"type": "number"}', "1e999", 3),
        ("{}", "[" * 5000, 3),
        ('{"$ref": "#"}', "1", 3),
        ('{"$schema": []}', "1", 2),
        ('{"properties": {"a": {"$ref": "#/$defs/typo"}}}', "{}", 2),
        ('{"items": {"$ref": "https://example.invalid/item.json"}}', "[]", 2),
    ],
    ids=["infinite", "deep", "endless", "no-url", "dangling", "remote"],
)
def test_json_that_cannot_be_checked_or_printed_never_passes(solon, model, schema, answer, code):
    model.respond = lambda body: finish(answer)
    done = solon("run", "--json-schema", schema, "hi")
    assert (done.returncode, done.stdout) == (code, "")
