"""Whatever was written as a check or a restriction takes effect, or is refused. None is dropped."""

import pytest
from scripted import bash, finish, say

from soloncode.errors import LimitError
from soloncode.workspace.output import Collector, read_whole
from soloncode.workspace.secrets import Secrets


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("---\nverify:  # must pass\n  false\n---\nx", 1),
        ("---\nverify: # todo\n---\nx", 2),
        ("---\nverify: true # first\n  && false\n---\nx", 2),
        ("---\nverify: |\n  false\n  true\n---\nx", 1),
        ("---\nverify: |\n  # both\n  true\n  true\n---\nx", 0),
        ("<!-- a -->\n<!-- b -->\n---\nverify: false\n---\nx", 1),
        ("\ufeff\ufeff\u200b---\nverify: false\n---\nx", 1),
        ("# Title\n\n---\nverify: false\n---\nx", 2),
        ("#!/usr/bin/env soloncode\n---\nread-only: true\n---\nx", 2),
        ("---yaml\nverify: false\n---\nx", 2),
        ("+++\nverify = 'false'\n+++\nx", 2),
        ("---\ndescription: a\n---\n---\nverify: false\n---\nx", 2),
        ("Write this:\n```\n---\nverify: false\n---\n```", 0),
        ("Steps\n\n---\nVerify: the result\n---\nx", 0),
    ],
)
def test_in_a_command_file(solon, model, text, code):
    solon.command("x", text)
    model.respond = lambda body: finish()
    assert solon("/x").returncode == code


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["--verify", "false", "--verify=true", "x"], 2),
        (["--fail-if", "a", "x", "--fail-if", "b"], 2),
        (["/fix --verify false"], 2),
        (["/explain 'what does --verify do'"], 0),
        (["--", "/explain --verify"], 0),
    ],
)
def test_on_the_command_line(solon, model, words, code):
    model.respond = lambda body: finish()
    assert solon("run", *words).returncode == code


def test_fail_if_adds_to_the_files(solon, model):
    model.script(finish())
    solon("/ci:test", "--fail-if", "coverage is low")
    assert "no test ran; or coverage is low" in model.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(("second", "code"), [("make lint", 1), ("make test", 0)])
def test_only_the_same_check_makes_up_for_a_failed_one(solon, model, second, code):
    solon.write("Makefile", "test:\n\tcat fixed\nlint:\n\ttrue\n")
    model.script(bash("make test"), bash(f"touch fixed; {second}"), finish(), say('{"status": "failed"}'))
    assert solon("run", "hi").returncode == code


@pytest.mark.parametrize("reason", ["model_length", "MAX_TOKENS", "SAFETY"])
def test_a_cut_reply_is_no_answer_under_any_name(solon, model, reason):
    model.respond = lambda body: say('{"status": "passed"}')._replace(stop=reason)
    assert solon("run", "hi").returncode == 3


def test_inline_output_that_cannot_be_whole_is_refused(solon, model):
    solon.command("x", "!`yes | head -c 20000000`")
    assert (solon("/x").returncode, model.requests) == (4, [])
    collector = Collector(Secrets({}), 100, spill_folder="/dev/null/unwritable")
    collector.feed(b"line\n" * 100)
    with pytest.raises(LimitError):
        read_whole(collector.finish()[1])
    assert collector.was_cut


@pytest.mark.parametrize(("answer", "code"), [("19.99", 0), ("19.995", 3)])
def test_multiple_of_is_decimal(solon, model, answer, code):
    model.respond = lambda body: finish(answer)
    assert solon("run", "--json-schema", '{"multipleOf": 0.01}', "hi").returncode == code
