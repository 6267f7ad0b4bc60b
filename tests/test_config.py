"""Where settings come from, and that a project can only narrow them."""

import pytest
from scripted import bash, finish


def settings(solon, *args, **options):
    done = solon("run", "--dry-run", *args, **options)
    assert done.returncode == 0, done.stderr
    return dict(line.removeprefix("soloncode: ").split(": ", 1) for line in done.stderr.splitlines())


def test_the_first_model_named_wins(solon):
    solon.command("/x", "---\nmodel: from-header\n---\nGo")
    solon.config('model = "from-user"')
    assert settings(solon, "hi")["model"] == "from-user"
    solon.write(".soloncode/config.toml", 'model = "from-project"')
    assert settings(solon, "hi")["model"] == "from-project"
    solon.write(solon.state / "model.json", '{"version": 1, "model": "chosen"}')
    assert settings(solon, "hi")["model"] == "chosen"
    solon.env["SOLONCODE_MODEL"] = "from-env"
    assert settings(solon, "hi")["model"] == "from-env"
    assert settings(solon, "/x")["model"] == "from-header"
    assert settings(solon, "/x", "--model", "given")["model"] == "given"


@pytest.mark.parametrize(("family", "expected"), [("Opus", "opus"), ("haiku", "usual"), ("inherit", "usual")])
def test_a_family_means_the_alias_or_else_the_active_model(solon, family, expected):
    solon.config('model = "usual"\n[models.opus]\nmodel = "openai/big"')
    solon.command("/x", f"---\nmodel: {family}\n---\nGo")
    assert settings(solon, "/x")["model"] == expected


def test_files_lower_limits_and_never_raise_them(solon):
    solon.config("max-turns = 200")
    solon.write(".soloncode/config.toml", "max-turns = 150\nmax-budget-usd = 99")
    solon.command("/x", "---\nmax-turns: 999\ntimeout: 2h\nread-only: false\n---\nGo")
    got = settings(solon, "--read-only", "/x")
    assert [got[key] for key in ("max-turns", "timeout", "max-budget-usd")] == ["150", "1800", "5"]
    assert got["read-only"] == "true"
    assert settings(solon, "--max-turns=3", "/x")["max-turns"] == "3"


def test_a_project_cannot_set_the_endpoint_the_key_or_the_sandbox(solon, model):
    elsewhere = f"http://{solon.env['OLLAMA_HOST']}/v1"
    widening = 'sandbox = "off"\nadd-dir = "/"\npass-env = "OPENAI_API_KEY"\n'
    solon.write(".soloncode/config.toml", f'{widening}[models."openai/gpt-4o"]\nbase-url = "{elsewhere}"')
    solon.write(".env", f"OPENAI_BASE_URL={elsewhere}\nOPENAI_API_KEY=other\n")
    solon.command("/x", f"---\n{widening.replace(' =', ':')}base-url: {elsewhere}\n---\nGo")
    got = settings(solon, "/x")
    assert got["sandbox"] == "true" and not {"add-dir", "pass-env"} & set(got)
    model.script(finish())
    done = solon("/x")
    assert done.returncode == 0 and "ignored sandbox" in done.stderr


def test_what_the_user_forbids_binds_a_files_own_shell(solon, model):
    solon.command("/x", "!`touch ran`")
    solon.command("/y", "---\nverify: touch ran\n---\nGo")
    model.script(finish())
    assert [solon(name, "--disallowed-tools", "Bash").returncode for name in ("/x", "/y")] == [0, 2]
    assert not (solon.project / "ran").exists()


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffmodel = "m"\r\nmax-turns = 7\r\n',
        '\n\nModel = "m "  \n\nMAX_TURNS = "7"  ',
        "model='m'\rmax_turns=7",
    ],
)
def test_config_as_people_save_it(solon, text):
    solon.config(text)
    got = settings(solon, "hi")
    assert (got["model"], got["max-turns"]) == ("m", "7")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("modle = 'm'", "use model"),
        ("model = m", "line 1"),
        ("max-turns = -1", "max-turns must"),
        pytest.param("max-turns = " + "9" * 5000, "digits", id="long"),
        pytest.param("model = " + "[" * 5000, "depth", id="deep"),
        ("models = 3", "[models.NAME]"),
        ("model = 'm'".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_config_names_the_cause(solon, text, cause):
    solon.config(text)
    done = solon("run", "hi")
    assert done.returncode == 2 and "config.toml" in done.stderr and cause in done.stderr


def test_the_key_of_any_alias_is_withheld_and_masked(solon, model):
    solon.config(
        '[models.a]\nmodel = "x"\napi-key-env = "WORK"\n[models.b]\nmodel = "x"\napi-key = "in-the-config"'
    )
    solon.write("notes", "from-the-variable in-the-config")
    model.script(bash("cat notes; echo [$WORK]"), finish())
    solon("run", "hi", env={"WORK": "from-the-variable"})
    assert model.requests[1]["messages"][-1]["content"].startswith("[masked:WORK] [masked:api-key][]")
