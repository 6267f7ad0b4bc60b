import sys

import pytest
from harness import ROOT
from scripted import bash, error, finish, say


def states(done):
    return {line.split()[1]: line.split()[0] for line in done.stdout.splitlines() if not line.startswith(" ")}


def test_all_is_well(solon, model):
    solon.write(solon.home / ".zshrc", 'eval "$(soloncode completion zsh)"\n')
    model.script(say("OK"))
    done = solon("doctor", env={"SHELL": "/bin/zsh"})
    names = ("config", "model", "key", "endpoint", "sandbox", "network", "git", "sessions", "completion")
    assert (done.returncode, states(done)) == (0, dict.fromkeys(names, "ok"))
    assert len(model.requests) == 1
    assert solon.env["OPENAI_API_KEY"] not in done.stdout


@pytest.mark.parametrize("name", ["gpt-4o", "gpt-6.2-sol", "claude-sonnet-5-5"])
def test_its_request_is_a_real_runs_first_one_and_nothing_is_run(solon, model, name):
    solon.env |= {"SOLONCODE_MODEL": name, "ANTHROPIC_BASE_URL": model.root, "ANTHROPIC_API_KEY": "key"}
    model.script(bash("touch ran"), finish())
    assert states(solon("doctor"))["endpoint"] == "ok"
    assert not (solon.project / "ran").exists() and not list(solon.state.rglob("*.jsonl"))
    solon.json("Finish with the word OK.")
    assert model.requests[0] == model.requests[1] and model.paths[0] == model.paths[1]


def test_it_sends_the_mcp_servers_tools_and_fails_where_every_run_would(solon, model):
    solon.config(
        f"[mcp_servers.t]\ncommand = {sys.executable!r}\nargs = [{str(ROOT / 'tests/mcp_server.py')!r}]"
    )
    model.script(finish(), finish())
    assert solon("doctor").returncode == 0 and "mcp__t__repeat" in str(model.requests[0]["tools"])
    solon.config('fallback-model = "claude-haiku-4-5"\n[mcp_servers.t]\ncommand = "no-such-server"')
    done = solon("doctor")
    assert [states(done)[name] for name in ("mcp", "endpoint", "fallback")] == ["FAIL", "ok", "FAIL"]
    assert "no-such-server" in done.stdout and "ANTHROPIC_API_KEY" in done.stdout


def test_a_retired_model_is_noted_and_a_password_in_its_address_is_not_shown(solon, model):
    url = model.url.replace("://", "://me:hunter2@")
    model.script(finish())
    done = solon(
        "doctor", "--model", "deepseek-chat", env={"DEEPSEEK_API_KEY": "k", "DEEPSEEK_API_BASE": url}
    )
    assert (states(done)["model"], states(done)["endpoint"]) == ("note", "ok")
    assert "successor" in done.stdout and model.url in done.stdout and "hunter2" not in done.stdout


def test_no_model_names_the_ways_to_get_one(solon):
    done = solon("doctor", env={"SHELL": "/usr/bin/fish"})
    assert (done.returncode, states(done)["model"], states(done)["sandbox"]) == (1, "FAIL", "ok")
    assert "ANTHROPIC_API_KEY" in done.stdout
    assert "config.fish: soloncode completion fish | source" in done.stdout


def test_a_rejected_key_is_named_and_never_shown(solon, model):
    solon.config(
        f'[models.work]\nmodel = "openai/x"\nbase-url = "{model.url}"\napi-key = "planted-config-key"\n'
    )
    model.script(error(401, "bad key planted-config-key"))
    done = solon("doctor", "--model", "work")
    assert (done.returncode, states(done)["endpoint"]) == (1, "FAIL")
    assert "401" in done.stdout and "planted-config-key" not in done.stdout


def test_an_endpoint_that_is_down(solon, model):
    done = solon("doctor", env={"OPENAI_BASE_URL": f"http://{solon.env['OLLAMA_HOST']}/v1"})
    assert (done.returncode, states(done)["endpoint"]) == (1, "FAIL")
    assert solon.env["OLLAMA_HOST"] in done.stdout


def test_a_broken_config_leaves_the_other_checks(solon, model):
    solon.config("max-turns = 0\n")
    done = solon("doctor")
    assert (done.returncode, states(done)["config"], states(done)["git"]) == (1, "FAIL", "ok")
    assert model.requests == []


def test_a_missing_sandbox(solon):
    hide = (
        "import soloncode.workspace.shell as s, soloncode.cli as c; s.sandbox.problem = lambda: 1; c.main()"
    )
    solon.argv = [sys.executable, "-c", hide]
    done = solon("doctor")
    assert states(done)["sandbox"] == "FAIL" and "--sandbox off" in done.stdout


def test_a_network_rule_that_does_not_hold(solon):
    solon.config('allow-host = ["docs.test"]\n')
    assert "reaches only loopback, docs.test" in solon("doctor").stdout
    broken = "s.Sandbox.limit_network = s.Sandbox.enter; s.Sandbox.wrap = lambda self, argv, online: argv"
    program = f"import soloncode.workspace.sandbox as s, soloncode.cli as c; {broken}; c.main()"
    solon.argv = [sys.executable, "-c", program]
    assert states(solon("doctor"))["network"] == "FAIL"
    solon.config('network = "open"\n')
    assert states(solon("doctor"))["network"] == "note"
