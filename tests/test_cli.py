"""The command line: dispatch, arguments, stdin, and what reaches stdout and stderr."""

import json
import os
import socket
import subprocess
import sys

import pexpect
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import bash, finish, say, slow

from soloncode.cli.command_line import CommandLine
from soloncode.text import block, plain


def prompt(model, request=0):
    return model.requests[request]["messages"][1]["content"]


def test_a_command_prints_its_answer_and_nothing_else(solon, model):
    solon.command("/ci:test", "Test $1")
    model.script(bash("echo hi"), finish("3 passed"))
    done = solon("run", "/ci:test", "Foo")
    assert (done.returncode, done.stdout, done.stderr) == (0, "3 passed\n", "> bash echo hi\n")
    assert prompt(model) == "Test Foo"


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        (["/say", "a", "b c"], "<a> <b c>"),
        (["run", "/say a b"], "<a> <b>"),
        (["run", '/say "a b" it\'s'], "<a b> <it's>"),
        (["run", "/say", "-DskipTests", "--force"], "<-DskipTests> <--force>"),
        (["run", "/say", "-h", "--max-turns", "3", ""], "<-h> <>"),
        (["run", "/say", "--", "--model", "--"], "<--model> <-->"),
        (["--max-turns=3", "/say", "$2", "*"], "<$2> <*>"),
        (["run", "why", "is /say slow?"], "why is /say slow?"),
        (["run", "- a list"], "- a list"),
    ],
)
def test_arguments_arrive_as_the_shell_passed_them(solon, argv, expected):
    solon.command("/say", "<$1> <$2>")
    at = argv.index("--") if "--" in argv else len(argv)
    assert solon(*argv[:at], "--dry-run", *argv[at:]).stdout == expected + "\n"


@given(st.lists(st.text().filter(lambda word: not word.startswith("--"))))
def test_words_that_are_not_our_options_are_never_touched(words):
    assert CommandLine(["/name", *words]).input == ["/name", *words]


def test_an_unknown_name_goes_to_the_agent_unless_strict(solon, model):
    model.script(finish(), finish())
    done = solon("/etc/hosts", "is broken")
    assert (done.returncode, prompt(model)) == (0, "/etc/hosts is broken")
    assert "no command /etc/hosts" in done.stderr
    assert solon("/etc/hosts", "--strict").returncode == 2
    assert solon("/etc/hosts", env={"CI": "true"}).returncode == 2
    assert solon("/etc/hosts", "--no-strict", env={"CI": "true"}).returncode == 0


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("/reveiw", "/review"),
        ("/test", "/ci:test"),
        ("/ci/test", "/ci:test"),
        ("/Fix", "/fix"),
        ("/fxi", "/fix"),
    ],
)
def test_a_near_miss_is_refused(solon, model, typed, meant):
    done = solon(typed, "--no-strict")
    assert (done.returncode, model.requests) == (2, [])
    assert meant in done.stderr


@pytest.mark.parametrize(
    "argv",
    [
        [],
        ["--modle", "x", "hi"],
        ["--max-turns", "0", "hi"],
        ["--timeout", "soon", "hi"],
        ["--max-budget-usd", "nan", "hi"],
        ["--sandbox", "maybe", "hi"],
        ["hi", "--model"],
        ["--read-only=no", "hi"],
        ["--json-schema", "{broken", "hi"],
        ["--json-schema", "absent.json", "hi"],
        ["--model", "openai/unpriced", "--max-budget-usd", "1", "hi"],
        ["--model", "opnai/gpt-4o", "hi"],
        ["--add-dir", "absent", "hi"],
        ["--session-id", "../up", "hi"],
        ["--allowed-tools", "Bash(", "hi"],
        ["--mcp-config", "absent.json", "hi"],
        ["--shard", "3/2", "hi"],
    ],
)
def test_a_usage_error_is_exit_2_in_json_too_and_sends_nothing(solon, model, argv):
    assert solon("run", "--dry-run", *argv).returncode == 2
    result = solon.json(*argv)
    assert (result["exit_code"], result["status"], result["is_error"]) == (2, "error", True)
    assert result["error"] and not model.requests


@pytest.mark.parametrize(
    ("first", "option"),
    [
        ("/explain", ["--sandbox", "off"]),
        ("/explain", ["--add-dir=/"]),
        ("/explain", ["--pass-env", "OPENAI_API_KEY"]),
        ("/explain", ["--verify", "true"]),
        ("/explain", ["--mcp-config", "x.json"]),
        ("/explain", ["--network", "open"]),
        ("/explain", ["--allow-host", "example.invalid"]),
        ("/explain", ["--each", "*.md"]),
        ("/fix", ["--verify=true"]),
        ("explain", ["--sandbox=off"]),
    ],
)
def test_an_option_that_widens_access_works_only_before_the_input(solon, first, option):
    solon.write("x.json", '{"mcpServers": {}}')
    late = solon("run", "--dry-run", first, *option)
    assert (late.returncode, "put it before" in late.stderr) == (2, True)
    assert solon("run", "--dry-run", *option, first).returncode == 0


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["/say", "--verfy", "false"], "--verify"),
        (["/say", "--verfy=false"], "--verify"),
        (["/say --verfy false"], "--verify"),
        (["/say", "-verify", "false"], "--verify"),
        (["/say", "—verify", "false"], "--verify"),
        (["/say", "--readonly"], "--read-only"),
        (["/say", "--Fail-If", "x"], "--fail-if"),
        (["fix", "it", "--require-checks"], "--require-check"),
        (["/say", "--", "--verfy"], None),
        (["/say", "--mode", "fast"], None),
        (["/say", "--force", "-Dverify", "--all", "what is --verfy"], None),
    ],
)
def test_a_slip_for_one_of_our_options_is_refused(solon, words, meant):
    solon.command("/say", "Say $ARGUMENTS; --mode sets the pace")
    done = solon("run", "--dry-run", *words)
    assert done.returncode == (2 if meant else 0)
    assert not meant or f"did you mean {meant}?" in done.stderr


def test_options_between_runs_cannot_come_from_an_argument(solon):
    solon.command("/say", "$ARGUMENTS")
    assert solon("/say", "--dry-run", "--tether=0", "--from-web").stdout == "--tether=0 --from-web\n"


@pytest.mark.parametrize("task", ["/fix", "fix the tests"])
def test_verify_may_follow_a_prompt_or_a_command_that_asks_for_it(solon, model, task):
    model.script(finish())
    assert solon("run", task, "--verify", "false", "--verify-retries", "0").returncode == 1


def test_a_deleted_folder_is_named(solon):
    line = "mkdir gone; cd gone; rmdir ../gone; soloncode run hi"
    done = subprocess.run(
        ["sh", "-c", line], cwd=solon.project, env=solon.env, capture_output=True, text=True
    )
    assert done.returncode == 2 and "deleted" in done.stderr


def test_dry_run_needs_no_model_and_runs_nothing(solon):
    solon.command("/x", "---\nmax-turns: 7\n---\nSee !`touch ran`")
    done = solon("/x", "--dry-run", stdin="piped")
    assert done.stdout == "See !`touch ran`\n\n<stdin>\npiped\n</stdin>\n"
    assert "max-turns: 7" in done.stderr and not (solon.project / "ran").exists()


def test_stdin_is_awaited_however_slow(solon, model):
    model.script(finish())
    with solon.start("run", "sum up", stdin=subprocess.PIPE) as process:
        assert "--no-stdin" in process.stderr.readline()
        process.communicate("late </stdin> words")
    assert prompt(model) == "sum up\n\n<stdin-0>\nlate </stdin> words\n</stdin-0>"


def test_a_stdin_that_is_not_meant_for_us_is_left_alone(solon):
    left, right = socket.socketpair()
    with left, right, solon.start("run", "--dry-run", "hi", stdin=left) as process:
        assert process.communicate()[0] == "hi\n"
    solon.write("list", "a\nb\n")
    loop = 'while read -r x; do soloncode run --dry-run "do $x"; done < list'
    done = subprocess.run(
        ["sh", "-c", loop], cwd=solon.project, env=solon.env, capture_output=True, text=True
    )
    assert done.stdout == "do a\ndo b\n"
    assert solon("run", "--dry-run", "--no-stdin", "hi", stdin="x").stdout == "hi\n"


def test_endless_stdin_is_refused(solon, model):
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as yes:
        with solon.start("run", "hi", stdin=yes.stdout) as process:
            assert "16 MiB" in process.communicate()[1]
        yes.kill()
    assert (process.returncode, model.requests) == (4, [])


def test_json_has_every_field(solon, model):
    solon.command("/x", "Do it")
    model.script(bash("echo 1 > new.txt"), finish("ok"))
    result = solon.json("/x")
    result.pop("evidence")
    varying = {key: result.pop(key) for key in ("session_id", "duration_ms", "usage", "total_cost_usd")}
    assert all(varying.values()) and set(varying["usage"]) == {
        "input_tokens",
        "output_tokens",
        "cached_tokens",
    }
    assert result == {
        "type": "result",
        "status": "passed",
        "exit_code": 0,
        "is_error": False,
        "result": "ok",
        "structured_output": None,
        "error": None,
        "command": "x",
        "model": "openai/gpt-4o",
        "num_turns": 2,
        "files_changed": ["new.txt"],
        **dict.fromkeys(("cause", "base", "head", "shard", "item")),
        **{name: [] for name in ("checks", "findings", "skipped", "items")},
    }


def test_stream_json_prints_events_as_they_happen(solon, model):
    model.script(bash("until [ -e go ]; do sleep 0.02; done"), finish(status="failed"))
    with solon.start("run", "--output-format", "stream-json", "hi") as process:
        assert any(json.loads(line)["type"] == "tool_call" for line in process.stdout)
        solon.write("go", "")
        last = json.loads(process.stdout.readlines()[-1])
    assert (last["type"], last["status"], process.returncode) == ("result", "failed", 1)


def test_a_large_answer_arrives_whole_through_a_non_blocking_pipe(solon, model):
    answer = "é" * 1_000_000
    model.script(finish(answer))
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with solon.start("run", "hi", stdout=writer), open(reader, encoding="utf-8") as pipe:
        os.close(writer)
        assert pipe.read() == answer + "\n"


@pytest.mark.parametrize("form", ["text", "json", "stream-json"])
def test_a_closed_stdout_is_a_silent_141(solon, model, form):
    model.script(finish())
    reader, writer = os.pipe()
    os.close(reader)
    with solon.start("run", "--output-format", form, "hi", stdout=writer) as process:
        os.close(writer)
        assert (process.communicate()[1], process.returncode) == ("", 141)


@pytest.mark.parametrize(("redirect", "code"), [(">&-", 141), ("2>&-", 0), ("<&-", 0), (">/dev/full", 3)])
def test_missing_descriptors(solon, model, redirect, code):
    model.script(bash("true"), finish())
    done = subprocess.run(["sh", "-c", f"soloncode run hi {redirect}"], cwd=solon.project, env=solon.env)
    assert done.returncode == code


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_progress_and_markdown_but_no_foreign_escapes(solon, model, no_color):
    hostile = "\x1b]0;title\x07\x1b[2J\x9b2J"
    model.script(slow(0.5, bash(f"echo '{hostile}'")), finish(f"**bold** List<String> &#27;[2J{hostile}"))
    env = {**solon.env, "TERM": "xterm", "NO_COLOR": no_color}
    screen = pexpect.run("soloncode run --verbose hi", env=env, cwd=solon.project, encoding="utf-8")
    assert all(part in screen for part in ("waiting for the model", "bash echo", "tokens", "List<String>"))
    assert not any(part in screen for part in ("**", "\x1b]", "\x1b[2J", "\x9b", "\x07"))
    assert ("\x1b[32m" in screen) is not bool(no_color)


def test_quiet_prints_only_the_answer(solon, model):
    model.script(bash("false"), say("a\x1b[31mb"), say('{"status": "passed"}'))
    done = solon("run", "--quiet", "hi")
    assert (done.stdout, done.stderr) == ("ab\n", "")


@given(st.text(st.sampled_from("\x1b\x9b\x07[]\\P0;ma\r\n")))
def test_plain_text_holds_no_control_character(text):
    assert plain(text).replace("\n", "").isprintable()


@given(st.lists(st.sampled_from(["</in>", "</in-0>", "</in-1>", "x", "\n"])).map("".join))
def test_text_cannot_close_its_block(text):
    assert block("in", text).splitlines()[-1] not in text


def test_python_dash_m_and_help(solon):
    solon.argv = [sys.executable, "-m", "soloncode"]
    assert solon("--version").stdout.startswith("soloncode 0.")
    assert "completion" in solon("--help").stdout
    assert "--fail-if" in solon("run", "/review", "--help", "--quiet").stdout
    assert "did you mean list?" in solon("lsit").stderr


def test_help_is_an_option_anywhere_but_never_an_options_value(solon, model):
    assert solon("run", "--quiet", "--help", "--verbose").stdout.startswith("Usage:")
    model.script(finish("bad", "failed"))
    done = solon("run", "hi", "--fail-if", "--help")
    assert (done.returncode, done.stdout) == (1, "bad\n")


@pytest.mark.parametrize(
    "argv", [["--quiet", "list"], ["--max-turns", "3", "run", "/review"], ["completion"]]
)
def test_a_misused_subcommand_is_one_line_and_never_a_prompt(solon, model, argv):
    done = solon(*argv)
    assert (done.returncode, len(done.stderr.splitlines()), model.requests) == (2, 1, [])


@pytest.mark.parametrize("reads_on", [False, True])
def test_a_signal_ends_a_run_whose_reader_has_stalled(solon, model, reads_on):
    model.script(say("x" * 3_000_000))
    with solon.start("run", "--output-format", "stream-json", "hi") as process:
        assert any(json.loads(line)["type"] == "request" for line in process.stdout)
        process.stdout.read(1)
        process.terminate()
        if reads_on:
            assert json.loads(process.stdout.readlines()[-1])["status"] == "interrupted"
        assert process.wait(30) == 143


@pytest.mark.parametrize(
    ("answer", "kept", "rendered"),
    [
        ("see __init__.py\n```python\nx = 1\n```", "__init__.py", True),
        ("| a | b |\n|-|-|\n| short | cells |", "cells", True),
        (f"| a | b |\n|-|-|\n| {'src/' * 30}End.java | c |", "End.java", False),
        ("| a | b |\n|-|-|\n| `x || y` | the reason |", "the reason", False),
        ("[1]: http://example.invalid/source", "example.invalid/source", False),
        ("> " * 25 + "deep", "deep", False),
        ("- item\n" * 20_000 + "last", "last", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_terminal_loses_nothing_of_an_answer(solon, model, answer, kept, rendered):
    model.script(finish(f"**bold**\n\n{answer}"))
    env = {**solon.env, "TERM": "xterm"}
    screen = pexpect.run("soloncode run --quiet hi", env=env, cwd=solon.project, encoding="utf-8")
    assert (kept in screen, "**" not in screen) == (True, rendered)


def test_dry_run_shows_the_prompt_that_would_be_sent_and_refuses_what_a_run_would(solon, model):
    done = solon("run", "--dry-run", "a\x1b[31m\x9bb", solon.env["OPENAI_API_KEY"])
    assert done.stdout == "a\x1b[31m\x9bb [masked:OPENAI_API_KEY]\n"
    assert solon("run", "--dry-run", "--json-schema", '{"type": "none"}', "hi").returncode == 2
