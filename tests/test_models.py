"""Which model a name means, what is known about it, and where its key may go."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import ScriptedServer, bash, error, finish, say

from soloncode.errors import NoModel, UsageError
from soloncode.models import catalog, ollama
from soloncode.models.litellm.transport import OFFLINE
from soloncode.models.prices import Usage, cost
from soloncode.models.providers import PROVIDERS

NO_MODEL = {"SOLONCODE_MODEL": None, "OPENAI_API_KEY": None}


@pytest.fixture(scope="module")
def table():
    return json.loads(Path(catalog.litellm_folder(), catalog.MODELS).read_bytes())


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    """`choose` with only these variables set."""
    from soloncode.config import user_config
    from soloncode.models.choose import choose

    def run(name, **environ):
        monkeypatch.setattr("os.environ", {"SOLONCODE_HOME": str(tmp_path), **environ})
        user_config.cache_clear()
        return choose(name)

    yield run
    user_config.cache_clear()


@pytest.fixture
def fake_ollama(solon):
    with ScriptedServer() as server:
        server.pages |= {
            "/api/tags": {"models": [{"name": "big:120b-cloud"}, {"name": "tiny:latest"}]},
            "/api/show": {"capabilities": ["completion", "tools"]},
            "/api/generate": {"done": True},
            "/api/chat": {"done": True},
            "/api/ps": {"models": [{"name": "tiny:latest", "context_length": 4096}]},
        }
        solon.env["OLLAMA_HOST"] = f"0.0.0.0:{server.port}"
        yield server


def test_rows_read_from_the_mapped_table_equal_the_parsed_ones(table):
    for name in {*list(table)[::25], *list(table)[-1:]} - {"sample_spec"}:
        row = dict(table[name])
        assert catalog.row(name) == table.get(row.pop("alias_of", None), {}) | row
    assert catalog.row('gpt-4o": {') == catalog.row("mode") == {}


def test_a_table_in_another_layout_is_still_read(table, tmp_path, monkeypatch):
    (tmp_path / catalog.MODELS).write_text(json.dumps({"gpt-4o": table["gpt-4o"]}))
    monkeypatch.setattr(catalog, "litellm_folder", lambda: str(tmp_path))
    monkeypatch.setattr(catalog, "_models", catalog._models.__wrapped__)
    assert catalog.row("gpt-4o") == table["gpt-4o"] and not catalog.lists_provider("groq")


def test_every_provider_that_litellm_has_can_be_named(chosen):
    code = "import litellm; print(*(getattr(name, 'value', name) for name in litellm.provider_list))"
    names = subprocess.check_output([sys.executable, "-c", code], env=OFFLINE, text=True).split()
    assert len(names) > 100
    for name in set(names) - PROVIDERS.keys():
        key = name.upper().replace("-", "_") + "_API_KEY"
        assert chosen(f"{name}/any", **{key: "key"}).provider == name


def test_the_default_models_are_listed_and_call_tools():
    for provider, found in PROVIDERS.items():
        if found.default:
            assert catalog.listing(provider, found.default.partition("/")[2])["supports_function_calling"]


@pytest.mark.parametrize(
    ("name", "target", "way"),
    [
        ("gpt-4o", "openai/gpt-4o", "direct chat"),
        ("deepseek-flash", "deepseek/deepseek-flash", "direct chat"),
        ("openrouter/any/model:free", "openrouter/any/model:free", "direct chat"),
        ("claude-haiku-4-5", "anthropic/claude-haiku-4-5", "direct messages"),
        ("claude-unreleased-9", "anthropic/claude-unreleased-9", "direct messages"),
        ("gemini-2.5-flash", "vertex_ai/gemini-2.5-flash", "litellm chat"),
        ("groq/anything", "groq/anything", "litellm chat"),
        ("openai/gpt-5.6", "openai/gpt-5.6", "direct responses"),
        ("gpt-99", "openai/gpt-99", "direct responses"),
        ("openai/responses/gpt-4o", "openai/gpt-4o", "direct responses"),
    ],
)
def test_names(chosen, name, target, way):
    model = chosen(name, **{provider.keys[0]: "key" for provider in PROVIDERS.values()})
    assert (model.name, model.target, f"{model.route} {model.wire}") == (name, target, way)


@pytest.mark.parametrize(
    ("name", "url", "wire"),
    [
        (None, "https://eu.api.openai.com/v1", "responses"),
        (None, "https://acme.openai.azure.com/openai/v1", "responses"),
        (None, "http://proxy.invalid/v1", "responses"),
        ("openai/gpt-7-unreleased", "http://proxy.invalid/v1", "responses"),
        ("openai/unreleased", "https://eu.api.openai.com/v1", "responses"),
        ("openai/gpt-35-turbo", "http://proxy.invalid/v1", "chat"),
        ("openai/gpt-oss-120b", "http://proxy.invalid/v1", "chat"),
        ("openai/qwen3-coder", "http://proxy.invalid/v1", "chat"),
    ],
)
def test_openais_reasoning_models_use_responses_on_any_host(chosen, name, url, wire):
    assert chosen(name, OPENAI_API_KEY="key", OPENAI_BASE_URL=url).wire == wire


@pytest.mark.parametrize(
    ("name", "params", "route"),
    [
        ("claude-sonnet-5-5", 'output_config = { effort = "low" }', "direct"),
        ("claude-sonnet-5-5", 'reasoning_effort = "low"', "litellm"),
        ("gpt-6.2-sol", 'reasoning_effort = "low"', "direct"),
        ("gpt-6.2-sol", "drop_params = true", "litellm"),
    ],
)
def test_parameters_that_only_litellm_knows_go_through_it(chosen, tmp_path, name, params, route):
    (tmp_path / "config.toml").write_text(f'[models.a]\nmodel = "{name}"\nparams = {{ {params} }}')
    assert chosen("a", OPENAI_API_KEY="key", ANTHROPIC_API_KEY="key").route == route


def test_what_a_model_tells_of_itself(chosen, tmp_path):
    (tmp_path / "config.toml").write_text('[models.eyes]\nmodel = "openai/qwen-vl"\nsees-images = true')
    listed, unlisted, eyes, free = (
        chosen(name, OPENAI_API_KEY="key") for name in ("gpt-4o", "openai/unlisted", "eyes", "local")
    )
    assert [model.sees_images for model in (listed, unlisted, eyes, free)] == [True, False, True, False]
    assert [model.input_cost(10**6) for model in (listed, unlisted, free)] == [pytest.approx(2.5), None, 0]


@pytest.mark.parametrize(("name", "missing"), [(None, True), ("gpt-4o", True), ("nonsense", False)])
def test_a_missing_model_or_key_is_told_from_a_wrong_name(chosen, solon, name, missing):
    with pytest.raises(UsageError) as raised:
        chosen(name, OLLAMA_HOST=solon.env["OLLAMA_HOST"])
    assert isinstance(raised.value, NoModel) == missing


def test_a_retired_model_is_not_offered_and_its_failure_names_the_successor(solon, model):
    assert "deepseek-chat" not in solon("/model", "ls", "deepseek").stdout
    model.script(error(400, "Model Not Exist"))
    env = {"DEEPSEEK_API_KEY": "key", "DEEPSEEK_API_BASE": model.url}
    assert "its successor is deepseek-" in solon.json("--model", "deepseek-chat", "hi", env=env)["error"]


def test_the_first_provider_with_a_key_is_used_when_none_is_named(chosen):
    assert chosen(None, DEEPSEEK_API_KEY="k", OPENAI_API_KEY=" ").provider == "deepseek"
    assert chosen(None, DEEPSEEK_API_KEY="k", ANTHROPIC_API_KEY="k").provider == "anthropic"


@pytest.mark.parametrize(
    ("name", "env", "said"),
    [
        (None, NO_MODEL, "--model local"),
        ("anthropic/claude-haiku-4-5", {}, "ANTHROPIC_API_KEY"),
        ("gemini/gemini-flash-latest", {}, "GEMINI_API_KEY"),
        ("deepseek-chat", {}, "DEEPSEEK_API_KEY"),
        ("antropic/claude-haiku-4-5", {}, "did you mean anthropic/"),
        ("../nonsense", {}, "unknown model"),
        ("hosted_vllm/x", {}, "HOSTED_VLLM_API_BASE"),
        ("gpt-4o", {"OPENAI_BASE_URL": "localhost:8000"}, "OPENAI_BASE_URL must be a URL"),
        ("gpt-4o", {"OPENAI_BASE_URL": "http://localhost:port"}, "OPENAI_BASE_URL must be a URL"),
        ("gpt-4o", {"OPENAI_API_KEY": "sk-first\nsecond"}, "OPENAI_API_KEY holds"),
    ],
)
def test_a_model_that_cannot_be_used_is_a_usage_error(solon, model, name, env, said):
    done = solon("run", *(["--model", name] if name else []), "hi", env=env)
    assert (done.returncode, model.requests) == (2, [])
    assert said in done.stderr and "sk-first" not in done.stderr


@pytest.mark.parametrize(
    "name", ["openai/http://elsewhere.invalid/x", "local/a/b/c.gguf", "github_copilot/x"]
)
def test_a_project_cannot_choose_an_endpoint_a_download_or_a_login(solon, model, name):
    solon.command("go", f"---\nmodel: {name}\n---\nGo")
    done = solon("run", "/go")
    assert (done.returncode, model.requests) == (2, []) and "--model" in done.stderr


def test_an_alias_sets_the_endpoint_key_prices_and_parameters(solon, model):
    with ScriptedServer() as work:
        solon.config(
            f'[models.work]\nmodel = "openai/qwen3-coder"\nbase-url = "{work.url}?api-version=1"\n'
            'api-key-env = "WORK_LOGIN"\ninput-price = 2\noutput-price = 10.0\ncached-price = 0.5\n'
            "params = { temperature = 0.2 }\n"
        )
        work.script(finish()._replace(usage=(1000, 100, 400)))
        result = solon.json("--model", "work", "hi", env={"WORK_LOGIN": "work-key-0123456789\n"})
    assert (result["model"], result["total_cost_usd"]) == ("work", pytest.approx(0.0024))
    assert work.paths == ["/v1/chat/completions?api-version=1"]
    assert work.headers[0]["authorization"] == "Bearer work-key-0123456789"
    assert (work.requests[0]["model"], work.requests[0]["temperature"]) == ("qwen3-coder", 0.2)
    assert "WORK_LOGIN" in solon("run", "--model", "work", "hi").stderr


def test_an_aliases_key_is_withheld_and_masked_whatever_its_name(solon, model):
    solon.config(
        '[models.a]\nmodel = "gpt-4o"\napi-key-env = "LOGIN"\n'
        '[models.b]\nmodel = "gpt-4o"\napi-key = "second-0123456789"\n'
    )
    solon.write("leak", "first-0123456789 second-0123456789")
    model.script(bash("echo ${LOGIN-unset}; cat leak"), finish())
    solon.json("--model", "a", "hi", env={"LOGIN": "first-0123456789"})
    output = model.requests[1]["messages"][-1]["content"]
    assert "unset" in output and "0123456789" not in output


@pytest.mark.parametrize("name", ["openai/x", "anthropic/x"])
def test_an_alias_with_its_own_server_never_gets_the_usual_key(solon, model, name):
    solon.config(f'[models.own]\nmodel = "{name}"\nbase-url = "{model.root}"\n')
    model.script(finish())
    usual = dict.fromkeys(
        ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "sk-usual-0123456789"
    )
    assert solon.json("--model", "own", "hi", env=usual)["status"] == "passed"
    assert "sk-usual" not in str(model.headers)


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('model = "gpt-4o"\nbaseurl = "http://x"', "unknown key baseurl"),
        ('base-url = "http://x"', "needs a model"),
        ('model = "gpt-4o"\ncontext-window = "8k"', "context-window must be"),
        ('model = "gpt-4o"\ninput-price = 1', "output-price"),
        ('model = "gpt-4o"\nwire = "messages"', "wire must be"),
        ('model = "ollama/x"\nwire = "responses"', "wire applies only"),
        ('model = "gpt-4o"\nparams = { stream = false }', "params must be"),
        ('model = "gpt-4o"\nparams = { extra_body = { stream = false } }', "extra_body must be"),
        ('model = "gpt-4o"\nparams = { extra_headers = { a = "b\\r\\nc: d" } }', "extra_headers must be"),
    ],
)
def test_a_broken_alias_is_refused(solon, model, table, said):
    solon.config(f"[models.work]\n{table}\n")
    done = solon("run", "--model", "work", "hi")
    assert (done.returncode, model.requests) == (2, []) and said in done.stderr


def test_an_unknown_price_is_null_and_cannot_keep_a_budget(solon, model):
    model.script(finish())
    assert solon.json("--model", "openai/unlisted", "hi")["total_cost_usd"] is None
    assert solon.json("--model", "openai/unlisted", "--max-budget-usd", "1", "hi")["exit_code"] == 2


def test_a_reply_without_usage_still_counts_against_the_budget(solon, model):
    model.respond = lambda body: bash("true")._replace(usage=None)
    result = solon.json("--max-budget-usd", "0.004", "hi")
    assert result["status"] == "limit" and 1 <= len(model.requests) <= 4 and result["total_cost_usd"] > 0


def test_cost_follows_cache_prices_and_tiers():
    flat = {"input_cost_per_token": 2, "output_cost_per_token": 10, "cache_read_input_token_cost": 1}
    assert cost(flat | {"cache_creation_input_token_cost": 3}, Usage(100, 1, 50, 20)) == 60 + 50 + 60 + 10
    above = flat | {"input_cost_per_token_above_2k_tokens": 4, "input_cost_per_token_above_2k_tokens_flex": 9}
    assert [cost(above, Usage(sent)) for sent in (2000, 2001)] == [4000, 8004]
    tiers = [flat | {"range": [0, 10]}, flat | {"range": [10, 99], "output_cost_per_token": 50}]
    assert [cost({"tiered_pricing": tiers}, Usage(sent, 1)) for sent in (5, 20)] == [20, 90]


def test_known_names(chosen):
    from soloncode.models.choose import known_names

    chosen("local")
    assert {"local", "anthropic/claude-sonnet-5-5"} <= set(known_names(""))
    assert "openai/gpt-4o" in known_names("openai/gpt-4") and "gpt-4o" in known_names("gpt")
    assert known_names("text-embedding") == known_names('("') == []


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":99", "http://127.0.0.1:99"),
        ("box", "http://box:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box/v1/", "https://box"),
    ],
)
def test_ollama_host_in_all_its_forms(monkeypatch, host, url):
    monkeypatch.setattr("os.environ", {"OLLAMA_HOST": host})
    assert ollama.root() == url


def test_a_running_ollama_is_found_and_is_free(solon, fake_ollama):
    fake_ollama.script(say("hello"), say('{"status": "passed"}'))
    result = solon.json("--max-budget-usd", "1", "hi")
    assert (result["status"], result["model"], result["total_cost_usd"]) == (
        "passed",
        "ollama/tiny:latest",
        0,
    )
    assert fake_ollama.paths == ["/v1/chat/completions"] * 2
    verdict = fake_ollama.requests[1]  # Ollama ignores tool_choice
    assert verdict["response_format"]["type"] == "json_schema" and "tools" not in verdict


@pytest.mark.parametrize("option", ["--model", "--fallback-model"])
def test_input_that_ollama_would_cut_is_never_sent(solon, model, fake_ollama, option):
    """Digits take more tokens than their size suggests, so only Ollama can tell."""
    model.script(error(401))
    fake_ollama.pages["/api/chat"] = error(400, "the input length exceeds the context length")
    result = solon.json(option, "ollama/tiny", "sum up", stdin="1 2 " * 1200)
    assert (result["exit_code"], fake_ollama.requests) == (4, []) and "4,096" in result["error"]


def test_a_model_that_ollama_lacks_names_the_fix(solon, fake_ollama):
    del fake_ollama.pages["/api/generate"]
    assert "ollama pull other" in solon.json("--model", "ollama/other", "hi")["error"]
