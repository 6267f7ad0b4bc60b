"""/model and /exit, and what all built-ins share."""

import json

import pytest
from scripted import finish

CLI_ONLY = {"model": True, "clear": True, "exit": True, "resume": False, "rewind": False, "loop": False}
CLI_ONLY["help"] = False


def test_builtins_are_listed_like_other_commands(solon):
    listed = json.loads(solon("list", "--json").stdout)
    assert {row["name"]: row["cli_only"] for row in listed if row["source"] == "builtin"} == CLI_ONLY


def test_exit_needs_no_model_and_no_file_overrides_it(solon):
    solon.command("exit", "Do something else.")
    done = solon("/exit")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert solon.json("/exit")["status"] == "passed"


def test_a_switch_holds_for_later_runs(solon, model):
    del solon.env["SOLONCODE_MODEL"]
    solon.config('model = "work"\n[models.work]\nmodel = "openai/gpt-4o"\n')
    assert solon("/model").stdout == "work\n"
    assert solon("/model", "ls").stdout.split()[:3] == ["work", "(active)", "openai/gpt-4o"]
    assert solon("/model", "openai/gpt-4o-mini").returncode == 0
    assert [line for line in solon("/model ls").stdout.splitlines() if "(active)" in line] == [
        "openai/gpt-4o-mini (active)"
    ]
    model.script(finish())
    solon("run", "task")
    assert [request["model"] for request in model.requests] == ["gpt-4o-mini"]


def test_a_switch_that_the_environment_overrules_says_so(solon, model):
    assert "SOLONCODE_MODEL" in solon("/model", "openai/gpt-4o-mini").stderr
    assert solon("/model").stdout == "openai/gpt-4o\n"


@pytest.mark.parametrize("words", [["no-such-model"], ["deepseek/deepseek-chat"], ["one", "two"], [""]])
def test_a_model_that_cannot_be_used_is_not_saved(solon, model, words):
    assert solon("/model", *words).returncode == 2
    assert not (solon.state / "model.json").exists()


def test_list_and_help_work_before_there_is_a_model(solon):
    assert solon("/model").returncode == 2
    listed = solon("/model", "ls")
    assert listed.returncode == 0 and "local" in listed.stdout.split() and "(active)" not in listed.stdout
    assert "deepseek/deepseek-flash" in solon("/model", "ls", "deepseek/").stdout.split()
    assert "base-url" in solon("/model", "help").stdout


@pytest.mark.parametrize("words", ["/clear", "/model local", "/loop look"])
def test_a_dry_run_changes_nothing(solon, model, words):
    model.script(finish())
    solon("run", "task")
    before = set(solon.state.rglob("*"))
    assert solon("run", "--dry-run", words).returncode == 0
    assert set(solon.state.rglob("*")) == before
