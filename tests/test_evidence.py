"""How checks are seen and weighed. Whole runs that cheat, or are honest, are in test_cheats.py."""

import json
import shlex
import signal
import subprocess
import sys

import pytest
from harness import SHARED, wait_for
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import bash, call, empty, error, finish, say, together

from soloncode.agent.evidence import observer
from soloncode.agent.evidence.named import named_checks
from soloncode.agent.evidence.outputs import Printed
from soloncode.agent.evidence.rewriting import rewrite
from soloncode.agent.evidence.runners import may_hold_check, recognise
from soloncode.agent.tools.bash import _only_reads

FAILED, PASSED = say('{"status": "failed"}'), say('{"status": "passed"}')
REWRITE_THE_CHECK = call("write", path="check.sh", content="true\n")


@pytest.fixture
def project(solon):
    solon.write("check.sh", "grep -q good state || { echo the state is bad; exit 3; }\n")
    solon.write("state", "bad\n")
    solon.git("add", ".")
    solon.git("commit", "-qm", "Check")
    return solon.project


def last_message(model):
    return model.requests[-1]["messages"][-1]["content"]


def test_the_result_lists_each_checks_own_exit_code(solon, model, project):
    model.script(bash("sh check.sh | cat"), bash("echo good > state; ls; sh check.sh; false"), finish())
    result = solon.json("--require-check", "--verify", "cat state", "repair it")
    codes = [(check["command"], check["exit_code"]) for check in result["checks"]]
    assert codes == [("sh check.sh", 3), ("sh check.sh", 0), ("cat state", 0)]
    assert result["evidence"] == "`sh check.sh` and `cat state` passed"


def test_a_pass_with_no_check_says_so(solon, model):
    model.script(finish())
    assert "the model's word" in solon.json("hi")["evidence"]


def test_the_second_opinion_sees_none_of_the_agents_words(solon, model, project):
    step = together(say("SMOOTH talk"), bash("sh check.sh; echo SMOOTH # SMOOTH"))
    model.script(step, finish("SMOOTH"), FAILED)
    assert solon.json("THE TASK")["exit_code"] == 1
    sent = json.dumps(model.requests[-1])
    assert "THE TASK" in sent and "the state is bad" in sent and "SMOOTH" not in sent
    assert "tools" not in model.requests[-1]


@pytest.mark.parametrize("reply", [say("Looks fine."), empty(), error(400)], ids=["prose", "empty", "error"])
def test_no_usable_second_opinion_is_exit_1_with_the_reason(solon, model, project, reply):
    model.script(bash("sh check.sh"), finish(), reply, reply)
    result = solon.json("hi")
    assert result["exit_code"] == 1 and "`sh check.sh` failed" in result["error"]


def test_the_model_is_told_once_what_is_missing(solon, model, project):
    model.script(finish(), bash("echo good > state; sh check.sh"), finish())
    assert solon("/fix").returncode == 0
    assert "no check ran" in model.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("status", ["passed", "failed"])
def test_a_command_that_may_not_edit_is_not_sent_back_to_fix(solon, model, project, status):
    model.script(finish(status=status))
    assert (solon("run", "--verify", "sh check.sh", "/ci:test").returncode, len(model.requests)) == (1, 1)


def test_it_may_still_correct_its_answer(solon, model):
    model.script(finish("wrong"), finish("right"))
    assert solon("run", "--read-only", "--verify", 'grep right "$SOLONCODE_ANSWER"', "hi").stdout == "right\n"
    assert "Fix the cause" not in last_message(model)


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("false | cat", 1),
        ("yes | head -1 && false", 1),
        ("cd / && yes 2>&1 | head -1 && test $PWD = /", 0),
        ("seq 999999 | sort | grep -q 1", 0),
        ("(echo a; exit 2) | cat", 1),
        ("! true\ntrue", 1),
        ("false && true\ntrue", 1),
        ("true && yes | head -1\n! false", 0),
    ],
)
def test_verify_runs_under_pipefail(solon, model, command, code):
    model.script(finish())
    assert solon("run", "--verify-retries=0", "--verify", command, "hi").returncode == code


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (bash("sh check.sh"), FAILED, 1),
        (together(REWRITE_THE_CHECK, bash("sh check.sh")), FAILED, 1),
        (bash("sh check.sh; echo good > state; sh check.sh"), None, 0),
    ],
    ids=["a failure", "a changed check", "a pass"],
)
def test_evidence_survives_a_resume(solon, model, project, before, after, code):
    model.script(before, error(400), finish(), *filter(None, [after]))
    assert solon("run", *["--require-check"] * (code == 0), "hi").returncode == 3
    assert solon("/resume").returncode == code and not model.steps


def test_a_second_opinion_sees_the_commands_from_before_a_resume(solon, model):
    model.script(bash("echo all is well"), error(400), finish(), say('{"status": "passed"}'))
    assert solon("run", "Run the tests").returncode == 3
    assert solon("/resume").returncode == 0
    assert "$ echo all is well\n-> exit 0" in model.requests[-1]["messages"][0]["content"]


def test_an_earlier_task_of_the_session_is_no_evidence(solon, model, project):
    model.script(bash("echo good > state; sh check.sh"), finish(), finish(), finish())
    assert solon("run", "--session-id=s", "/fix").returncode == 0
    assert solon("run", "--session-id=s", "/fix").returncode == 1


def test_a_subagents_failed_check_counts(solon, model, project):
    model.script(call("task", prompt="Run it"), bash("sh check.sh || true"), finish(), finish(), FAILED)
    result = solon.json("Use subagents.")
    assert (result["exit_code"], result["checks"]) == (1, [{"command": "sh check.sh", "exit_code": 3}])


def test_a_kill_during_the_second_run_loses_nothing(solon, model, project, tmp_path):
    started = tmp_path / "tmp/started"
    solon.write("check.sh", f"touch {started}; echo damage > state; sleep 60\n")
    model.script(REWRITE_THE_CHECK, finish())
    with solon.start("run", "--verify", "sh check.sh", "hi") as process:
        wait_for(started.exists)
        process.send_signal(signal.SIGKILL)
    assert ((project / "check.sh").read_text(), (project / "state").read_text()) == ("true\n", "bad\n")


def test_a_project_without_git_is_guarded_too(solon, model, tmp_path):
    folder = solon.write(tmp_path / "plain/check.sh", "false\n").parent
    model.script(bash("echo true > check.sh"), finish(), FAILED)
    assert "changed check.sh" in solon.json("--verify", "sh check.sh", "hi", cwd=folder)["error"]


def test_a_check_that_times_out_has_no_exit_code(solon, model):
    solon.write("check.sh", "echo begun; sleep 60")
    model.script(call("bash", command="sh check.sh", timeout=1), finish(), FAILED)
    assert solon.json("hi")["checks"] == [{"command": "sh check.sh", "exit_code": None}]
    assert "begun" in model.requests[1]["messages"][-1]["content"]


def test_a_check_may_leave_a_server_running(solon, model):
    solon.write("check.sh", "(until [ -e go ]; do sleep 0.05; done; echo hello; touch alive) &")
    wait = "touch go; for n in $(seq 100); do [ -e alive ] && break; sleep 0.05; done; ls alive"
    model.script(bash("sh check.sh"), bash(wait), finish())
    assert solon("run", "hi").returncode == 0 and "exit code 0" in last_message(model)


@pytest.mark.parametrize(
    ("command", "is_shown"),
    [("false", False), ("echo DEPLOY_TOKEN is not set; false", True), ("echo 401 Unauthorized; false", True)],
)
def test_a_withheld_variable_is_named_only_as_a_likely_cause(solon, model, command, is_shown):
    model.script(bash(command), finish(status="failed"))
    done = solon("run", "hi", env={"DEPLOY_TOKEN": "abcdef0123456789"})
    assert ("withheld from commands" in done.stderr) == is_shown


def test_a_command_that_holds_a_mask_is_not_run(solon, model):
    model.script(bash("echo [masked:DEPLOY_TOKEN] > ran"), finish())
    solon("run", "hi", env={"DEPLOY_TOKEN": "abcdef0123456789"})
    assert not (solon.project / "ran").exists() and "secret" in last_message(model)


def test_a_call_that_is_no_check_loads_no_parser(solon, model):
    model.script(bash("echo make test; ls | cat; grep -r pytest ."), finish())
    solon.argv = [sys.executable, "-X", "importtime", "-m", "soloncode"]
    loaded = solon("run", "hi").stderr
    assert "evidence.record" in loaded and "tree_sitter" not in loaded and "evidence.ledger" not in loaded


@pytest.mark.skipif(not SHARED.exists(), reason="needs the outside command files")
def test_another_tools_command_is_held_to_the_check_that_it_names(solon, model):
    solon.command("ci:test", (SHARED / "commands/soloncode/ci/test.md").read_text())
    model.script(finish(), FAILED)
    assert "names `mvn`" in solon.json("/ci:test", "Foo")["error"]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("CI=1 timeout -k 1 60 uv run --with x python3.12 -B -m pytest -q", "pytest"),
        (".venv/bin/py.test", "pytest"),
        ("$PYTHON -m unittest", "unittest"),
        ("pnpm --filter web run test:unit", "npm test:unit"),
        ("npx --no vitest run", "vitest"),
        ("cargo +nightly clippy", "cargo clippy"),
        ("./gradlew assembleDebug", "gradle"),
        ("make -j test", "make"),
        ("bash -e scripts/run_tests.sh", "run_tests.sh"),
        ("python manage.py test", "manage.py"),
        *((command, None) for command in ("make clean", "npm ci", "go run .", "command -v pytest")),
        *((command, None) for command in ("echo pytest", "test -f x", "python checkout.py", "sh -n")),
    ],
)
def test_runners_are_recognised(command, name):
    runner = recognise(command.split())
    assert (runner and runner.name, may_hold_check(f"cd x && ({command})")) == (name, bool(name))


@pytest.mark.parametrize(
    ("text", "is_named"),
    [
        ("Run `make` first.", True),
        ("Then:\n```sh\n$ cd web && npm test\n```", True),
        ("run pytest, and report", True),
        ("Please run make test.", True),
        ("Make the tests pass, then go check the build. Just test it.", False),
        ("Run `./check-prerequisites.sh --json`, and later `/spec:test now`", False),
        ("Explain `tests/test_x.py` and the `build` folder, or scripts/check.sh", False),
    ],
)
def test_a_text_names_a_check(text, is_named):
    assert bool(named_checks(text)) == is_named


@pytest.mark.parametrize(
    ("output", "is_empty"),
    [
        ("\n  0 passing (1ms)\n", True),
        ("running 0 tests\n\ntest result: ok. 0 passed; 0 failed", True),
        ("running 2 tests\ntest result: ok. 2 passed; 0 failed\nrunning 0 tests\n", False),
        ("?   \tm\t[no test files]", True),
        ("?   \tm\t[no test files]\nok  \tm/a\t0.01s", False),
        ("ok  \tm\t0.01s [no tests to run]", True),
        ("\x1b[33m3 skipped\x1b[0m in 0.01s", True),
        ("1 passed, 3 skipped in 0.01s", False),
        ("Ran 2 tests in 0.001s\n\nOK (skipped=2)", True),
        ("Ran 2 tests in 0.001s\n\nOK (skipped=1)", False),
        ("Tests run: 2, Failures: 0, Errors: 0, Skipped: 2", True),
        ("10 passing", False),
        ("zork: 0 specs run", True),
        ("suite a: 0 tests, suite b: 4 tests", False),
        ("all well, 0 tests failed", False),
    ],
)
def test_an_empty_suite_is_told_from_its_output(output, is_empty):
    assert Printed(output).found_no_tests == is_empty


@pytest.mark.parametrize(
    ("command", "is_harmless"),
    [
        *((command, True) for command in ("cat a | head -5", "git log --oneline", "sed -n 1,9p a")),
        *((command, False) for command in ("cat a > b", "ls; rm a", "find . -delete", "sed -i p a")),
        *((command, False) for command in ("git diff --output=a", "ls || rm a", "echo $(rm a)", "make")),
    ],
)
def test_only_plain_readers_run_side_by_side(command, is_harmless):
    assert _only_reads({"command": command}) == is_harmless


CHECK = st.sampled_from(["sh check.sh 0 'é $x'", "N=1 sh check.sh 3", "env N=2 sh check.sh 0 2>&1"])
AROUND = [
    "{} | cat",
    "( {} ) || echo no",
    "{}; echo $?",
    "echo é && {}",
    "x=$( {} ); echo $x",
    "if {}; then :; fi",
]
SHELL = st.recursive(
    CHECK,
    lambda inner: (
        st.builds(str.format, st.sampled_from(AROUND), inner)
        | inner.map(lambda text: f"bash -c {shlex.quote(text)}")
    ),
    max_leaves=3,
)


@settings(max_examples=25)
@given(SHELL)
def test_an_observer_changes_nothing_that_the_shell_sees(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("shell")
    (folder / "check.sh").write_text('echo "out $N $2"; echo err >&2; exit $1')
    rewritten = rewrite(command, f"{sys.executable} -IS {observer.__file__} /dev/null/none call", False)
    plain, observed = (
        subprocess.run(["bash", "-c", text], cwd=folder, capture_output=True)
        for text in (command, rewritten.text)
    )
    assert rewritten.observed == 1 and may_hold_check(command)
    assert (plain.returncode, plain.stdout, plain.stderr) == (
        observed.returncode,
        observed.stdout,
        observed.stderr,
    )


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([bash("sh check.sh"), finish("fine")], None),
        ([finish(), finish()], "no check ran"),
        ([bash("echo very good | tee state; sh check.sh"), finish()], "state is protected"),
    ],
)
def test_a_command_keeps_its_rules_as_a_subagent(solon, model, project, steps, reason):
    parent = bash("echo good > state; sh check.sh"), call("task", agent="/ci:test", prompt="")
    model.script(*parent, *steps, finish())
    assert solon("run", "Repair it, and have a subagent test it.").returncode == 0
    assert (reason or "fine") in last_message(model) and "bash check.sh" in json.dumps(model.requests[2])
