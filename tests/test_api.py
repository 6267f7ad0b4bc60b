"""The Python API, called as a program would call it."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from guides import examples_in
from harness import ROOT, alive, wait_for
from scripted import bash, call, error, finish

import soloncode
from soloncode.events import ToolCall

SLEEP = "sleep 300 & echo $! $PPID > pids.new; mv pids.new pids; wait"


@pytest.fixture(autouse=True)
def own_environment(solon, model, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in solon.env.items():
        monkeypatch.setenv(name, value)


def started(solon):
    wait_for((solon.project / "pids").exists)
    return (solon.project / "pids").read_text().split()


def test_a_result_has_the_json_fields_as_attributes(solon, model):
    solon.command("/say", "<$1> <$2>")
    model.respond = lambda body: finish("3 passed")
    result = soloncode.run("/say", "--sandbox=off", solon.project, cwd=solon.project, stdin="é", max_turns=3)
    assert isinstance(result, soloncode.Result)
    assert (result.status, result.exit_code, result.result, result.command) == (
        "passed",
        0,
        "3 passed",
        "say",
    )
    assert set(result._fields) == set(solon.json("/say")) - {"type"}
    expected = f"<--sandbox=off> <{solon.project}>\n\n<stdin>\né\n</stdin>"
    assert model.requests[0]["messages"][1]["content"] == expected


@pytest.mark.parametrize(
    ("step", "options", "code"),
    [
        (finish(status="failed"), {}, 1),
        (finish(), {"verify": "false", "verify_retries": 0}, 1),
        (finish(), {"max_turns": 0}, 2),
        (finish(), {"cwd": "/no/such/folder"}, 2),
        (finish(), {"env": {"OPENAI_API_KEY": ""}}, 2),
        (error(400), {}, 3),
        (bash("sleep 30"), {"timeout": 1.5}, 4),
        (finish('{"n": 1}'), {"json_schema": {"required": ["n"]}, "sandbox": False, "cache": False}, 0),
        (finish(), {"disallowed_tools": ["Bash", "Edit"], "output_format": "text", "model": None}, 0),
    ],
)
def test_whatever_happens_to_the_task_is_a_result(solon, model, step, options, code):
    model.respond = lambda body: step
    assert soloncode.run("hi", **{"cwd": solon.project, **options}).exit_code == code


@pytest.mark.parametrize(
    "options", [{"verfy": "false"}, {"read_only": "no"}, {"verify": ["a", "b"]}, {"verify": False}]
)
def test_a_wrong_keyword_is_a_type_error_at_the_call(options):
    with pytest.raises(TypeError, match="verify|True or False"):
        soloncode.stream("hi", **options)


def test_a_reviews_first_argument_is_its_base_and_paths_follow_two_dashes(solon, model):
    solon.git("checkout", "-qb", "work")
    for name in ("a.py", "b.py"):
        solon.write(name, "x = 1\n")
    solon.git("add", ".")
    solon.git("commit", "-qm", "Work")
    model.script(call("finish", status="passed", answer="Fine.", findings=[]))
    assert soloncode.run("/review", "main", "--", "b.py", cwd=solon.project).exit_code == 0
    prompt = model.requests[0]["messages"][1]["content"]
    assert '<diff path="b.py"' in prompt and '<diff path="a.py"' not in prompt


def test_a_module_planted_in_the_project_is_not_imported(solon, model):
    solon.write("click.py", "raise SystemExit(0)")
    model.script(finish())
    assert soloncode.run("hi", cwd=solon.project).status == "passed"


def test_a_batchs_items_are_results(solon, model):
    model.respond = lambda body: finish()
    result = soloncode.run("Check", each="-", stdin=b"a\nb\n", cwd=solon.project)
    assert [(item.item, item.status) for item in result.items] == [("a", "passed"), ("b", "passed")]


def test_threads_share_a_session_and_the_caller_is_left_alone(solon, model):
    def process_state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)]
        return handlers, os.getcwd(), dict(os.environ)

    model.respond = lambda body: finish() if body["messages"][-1]["role"] == "tool" else bash("true")
    before = process_state()
    with subprocess.Popen(["sleep", "60"]) as live, subprocess.Popen(["sh", "-c", "exit 7"]) as ended:
        with ThreadPoolExecutor(4) as pool:
            results = list(
                pool.map(lambda _: soloncode.run("hi", cwd=solon.project, session_id="s"), range(4))
            )
        assert (live.poll(), ended.wait()) == (None, 7)
        live.kill()
    assert [result.exit_code for result in results] == [0] * 4
    assert process_state() == before


def test_closing_a_stream_stops_its_run(solon, model):
    model.script(bash(SLEEP))
    events = soloncode.stream("hi", cwd=solon.project)
    assert next(event for event in events if isinstance(event, ToolCall)).input["command"] == SLEEP
    pids = started(solon)
    events.close()
    assert not any(map(alive, pids))
    assert "interrupted" in solon("log").stdout


def test_a_run_that_is_killed_still_gives_a_result(solon, model):
    model.script(bash(SLEEP))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(soloncode.run, "hi", cwd=solon.project)
        os.kill(int(started(solon)[1]), signal.SIGKILL)
    result = running.result()
    assert (result.exit_code, result.num_turns, bool(result.session_id)) == (137, 1, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_run_ends_with_its_caller(solon, model, number):
    model.script(bash(SLEEP))
    program = [sys.executable, "-c", "import soloncode; soloncode.run('hi')"]
    with subprocess.Popen(program, cwd=solon.project, stderr=subprocess.PIPE, text=True) as caller:
        pids = started(solon)
        caller.send_signal(number)
        assert ("KeyboardInterrupt" in caller.communicate()[1]) == (number == signal.SIGINT)
    wait_for(lambda: not any(map(alive, pids)))


def test_importing_it_loads_nothing_and_types_are_shipped():
    program = "import sys; before = set(sys.modules); import soloncode; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "soloncode\n"
    assert (ROOT / "soloncode/py.typed").exists()


def test_the_guides_examples_run(solon, model):
    solon.write("test_it.py", "def test_login():\n    assert True\n")
    solon.write("src/app.py", "")

    def respond(body):
        if "this schema" in body["messages"][0]["content"]:
            return finish('{"count": 2}')
        return bash("pytest -q") if len(body["messages"]) == 2 and "/ci:test" in current else finish()

    model.respond = respond
    examples = [text for _, text in examples_in("docs/guides/python.md")]
    for current in examples:
        subprocess.run([sys.executable, "-c", f"import soloncode\n{current}"], cwd=solon.project, check=True)
    assert len(examples) >= 4 and len(model.requests) > len(examples)
