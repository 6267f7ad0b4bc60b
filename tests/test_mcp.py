"""MCP servers, as real processes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from harness import ROOT, alive, wait_for
from scripted import call, error, finish, together

SERVER = str(ROOT / "tests/mcp_server.py")
STDIO = {"command": sys.executable, "args": [SERVER]}


def config(solon, **servers):
    return "--mcp-config", str(solon.write("servers.json", json.dumps({"mcpServers": servers})))


def use(tool, /, **arguments):
    return call(f"mcp__t__{tool}", **arguments)


def offered(model):
    names = [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    return [name.removeprefix("mcp__t__") for name in names if name.startswith("mcp__")]


def results(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]


@contextmanager
def listening(kind):
    with subprocess.Popen([sys.executable, SERVER, kind], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{process.stdout.readline().strip()}/{'sse' if kind == 'sse' else 'mcp'}"
        finally:
            process.kill()


def test_stdio_server_from_the_users_config(solon, model):
    solon.config(
        f"[mcp_servers.t]\ncommand = {sys.executable!r}\nargs = [{SERVER!r}]\n"
        "env = { COLOR = '${SHADE:-blue}', DB_TOKEN = 'hunter2-hunter2' }\n"
    )
    model.script(
        together(*(use("variable", name=name) for name in ("COLOR", "DB_TOKEN", "OPENAI_API_KEY"))),
        together(use("picture"), use("save_file", path="made.txt"), use("pid")),
        together(use("repeat", text="é", times=500_000), use("repeat", times="many")),
        finish(),
    )
    result = solon.json("go")
    assert result["status"] == "passed" and result["files_changed"] == ["made.txt"]
    *small, pid, large, invalid = results(model)
    assert small == ["blue", "[masked:DB_TOKEN]", "unset", "[image left out]", "saved"]
    assert len(large.encode()) < 31_000 and "bytes left out" in large
    assert "times" in invalid and not alive(pid)


def test_read_only_goes_by_the_hint_and_the_kernel_backs_it(solon, model):
    model.script(together(use("peek", path="a.txt"), use("save_file", path="b.txt")), finish())
    done = solon("run", *config(solon, t=STDIO), "--read-only", "go")
    assert offered(model) == ["header", "peek", "picture", "pid", "repeat", "variable"]
    assert "left out 3 MCP tool" in done.stderr and "Permission denied" in results(model)[0]
    assert not list(solon.project.glob("?.txt"))


@pytest.mark.parametrize("kind", ["http", "sse"])
def test_remote_server_with_allowed_tools(solon, model, kind):
    model.script(
        together(use("header", name="authorization"), use("die"), use("repeat", text="hi")), finish()
    )
    with listening(kind) as url:
        server = {"type": kind, "url": url, "headers": {"Authorization": "Bearer ${PLAIN}"}}
        options = *config(solon, t=server), "--allowed-tools", "mcp__t__header mcp__t__repeat"
        assert solon("run", *options, "go", env={"PLAIN": "abcdefghijkl"}).returncode == 0
    assert offered(model) == ["header", "repeat"]
    assert results(model)[::2] == ["[masked:Authorization]", "hi"]


def test_a_server_that_hangs_and_then_dies(solon, model):
    model.script(use("hang"), use("repeat", text="alive"), use("die"), use("pid"), finish("no", "failed"))
    done = solon("run", *config(solon, t=STDIO | {"tool-timeout": 1}), "go")
    hung, answered, died, after = results(model)
    assert "MCP server t failed in hang: no answer in 1 s" in hung and answered == "alive"
    assert "out of memory" in died and "MCP server t failed in pid" in after
    assert done.returncode == 1 and "no answer in 1 s" in done.stderr and "out of memory" in done.stderr


def test_a_remote_server_that_dies_is_then_not_there(solon, model):
    model.script(use("die"), use("pid"), finish("no", "failed"))
    with listening("http") as url:
        options = config(solon, t={"url": url})
        assert solon("run", *options, "go").returncode == 1
        assert [text.partition(":")[0] for text in results(model)] == [
            "MCP server t failed in die",
            "MCP server t failed in pid",
        ]


def test_a_signal_ends_the_server(solon, model):
    model.script(use("pid"), use("hang"))
    with solon.start("run", *config(solon, t=STDIO), "go") as run:
        while "hang" not in run.stderr.readline():
            assert run.poll() is None
        run.send_signal(signal.SIGTERM)
        assert run.communicate()[1] == "soloncode: stopped by SIGTERM\n" and run.returncode == 143
    wait_for(lambda: not alive(results(model)[0]))


@pytest.mark.parametrize(
    ("server", "hint"),
    [
        ({"command": "no-such-program"}, "no-such-program"),
        ({"command": "sh", "args": ["-c", "echo bad flag >&2; exit 2"]}, "bad flag"),
        ({"command": "sleep", "args": ["600"], "startup-timeout": 0.2}, "no answer in 0.2 s"),
        ({"url": "http://${OLLAMA_HOST}/mcp"}, "did not start"),  # the fixture's port, which refuses
        ({"command": "${MISSING}"}, "MISSING, which is empty or not set"),
        ({"command": "x", "env": []}, "`env` must map"),
        ({"url": "ftp://x"}, "needs a `command`"),
        (7, "needs a `command`"),
    ],
)
def test_a_server_that_cannot_start_is_a_usage_error(solon, model, server, hint):
    done = solon("run", *config(solon, t=server), "go")
    assert done.returncode == 2 and "MCP server t" in done.stderr and hint in done.stderr
    assert len(done.stderr.splitlines()) <= 2 and model.requests == []


def test_a_refused_token_shows_the_status(solon, model):
    model.respond = lambda body: error(401)
    done = solon("run", *config(solon, t={"url": f"{model.root}/mcp"}), "go")
    assert done.returncode == 2 and "MCP server t did not start: HTTP 401" in done.stderr


@pytest.mark.parametrize(("text", "hint"), [("{", "not JSON"), ("[]", "mcpServers"), (None, "cannot read")])
def test_a_bad_config_file(solon, model, text, hint):
    if text:
        solon.write("servers.json", text)
    done = solon("run", "--mcp-config", "servers.json", "go")
    assert done.returncode == 2 and hint in done.stderr


def test_servers_that_nobody_asked_for_cost_nothing(solon, model):
    marker = {"command": "touch", "args": ["started"]}
    solon.write(".mcp.json", json.dumps({"mcpServers": {"t": marker}}))
    model.respond = lambda body: finish()
    for options in (
        (),
        config(solon, t=marker | {"disabled": True}),
        ("--mcp-config", ".mcp.json", "--allowed-tools", "Bash"),
    ):
        done = solon("run", *options, "go", env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert done.returncode == 0 and "anyio" not in done.stderr
    assert not (solon.project / "started").exists()


@pytest.mark.skipif(not os.environ.get("SOLONCODE_SLOW_TESTS"), reason="installs from the package index")
def test_the_reference_time_server(solon, model, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", tmp_path / "time"]
    subprocess.run([*pip, "mcp-server-time", "tzdata"], check=True)
    server = {"command": sys.executable, "args": ["-S", "-m", "mcp_server_time"]}
    convert = use("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
    model.script(convert, finish())
    done = solon("run", *config(solon, t=server | {"env": {"PYTHONPATH": str(tmp_path / "time")}}), "go")
    assert done.returncode == 0, done.stderr
    assert offered(model) == ["convert_time", "get_current_time"] and "T21:00:00+09:00" in results(model)[0]
