"""MCP servers, as real processes."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import ROOT, alive, wait_for
from scripted import bash, call, error, finish, together

from soloncode.agent.mcp.config import Server
from soloncode.agent.mcp.kept import KeptList, Listed
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets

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


@contextmanager
def forgetful():
    """An HTTP server that loses its sessions at each call. `then` is how it refuses the lost one."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            method, params = request["method"], request.get("params", {})
            status, result = 200, {"tools": [listed("a")]}
            if method == "initialize":
                result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
                result["serverInfo"] = {"name": "forgetful", "version": "1"}
            elif self.headers["Mcp-Session-Id"] != str(len(calls)):
                status = 400 if calls[-1:] == [400] else 404
            elif method == "tools/call":
                calls.append(params["arguments"]["then"])
                if calls[-1] == "drop":
                    return
                result = said("ran")
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Mcp-Session-Id", str(len(calls)))
            self.end_headers()
            reply = json.dumps({"jsonrpc": "2.0", "id": request.get("id"), "result": result})
            self.wfile.write(reply.encode() if status == 200 else b"No valid session ID provided")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp", calls
        finally:
            server.shutdown()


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


def test_a_remote_server_that_restarts_gets_a_new_session_and_no_call_twice(solon, model):
    with forgetful() as (url, calls):
        model.script(*(use("a", then=then) for then in (404, 400, "drop", "nothing")), finish())
        assert solon("run", *config(solon, t={"url": url}), "go").returncode == 0
    assert calls == [404, 400, "drop", "nothing"]
    assert [text == "ran" for text in results(model)] == [True, True, False, True]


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
        ({"url": "http://${OLLAMA_HOST}/sse"}, 'type = "sse"'),  # the fixture's port, which refuses
        ({"command": "${MISSING}"}, "MISSING, which is empty or not set"),
        ({"command": "x", "env": []}, "`env` must map"),
        ({"url": "ftp://x"}, "needs a `command`"),
        (7, "needs a `command`"),
        ({"command": "x", "env": {"A": "${input:token}"}}, "${input:token}, which is not supported"),
        ({"command": "x", "headers": {"A": "Bearer $TOKEN"}}, "$TOKEN, which is not supported"),
        ({"command": "x", "args": ["{env:A}"]}, "{env:A}, which is not supported"),
        ({"command": "${A:-${B}}"}, "is not supported"),
        ({"command": "x", "envFile": ".env"}, "`envFile` is not supported"),
        ({"command": "x", "url": "http://${OLLAMA_HOST}"}, "both"),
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


def listed(name, read_only=True, **schema):
    return {
        "name": name,
        "inputSchema": {"type": "object", **schema},
        "annotations": {"readOnlyHint": read_only},
    }


def quirks(solon, pages, results=None, era="old", **keys):
    """The options for a server that plays these, and the file that has one letter for each of its starts."""
    play = solon.project.parent / "tmp/play"
    play.with_suffix(".json").write_text(json.dumps({"pages": pages, "results": results or {}, "era": era}))
    server = {"command": sys.executable, "args": ["-IS", str(ROOT / "tests/mcp_quirks.py"), str(play)]}
    return config(solon, t=server | keys), play.with_suffix(".starts")


def said(text):
    return {"content": [{"type": "text", "text": text}]}


def test_schemas_results_and_paging_as_servers_really_send_them(solon, model):
    array = {"type": "array"}
    nested = listed(
        "a", properties={"type": {"anyOf": [array], "default": array}}, oneOf=[{"properties": {"x": array}}]
    )
    pages = {"first": {"tools": [nested], "nextCursor": ""}}
    pages[""] = {"tools": [listed(name) for name in ("b", "c", "d", "e", "f", "hidden")], "nextCursor": ""}
    nested["outputSchema"] = {"type": "object", "required": ["missing"]}
    picture = {"type": "image", "mimeType": "image/gif", "data": "R0lGODlh"}
    answers = {
        "a": said("2 rows") | {"structuredContent": {"rows": [1, 2]}},
        "b": said('{"n":1}') | {"structuredContent": {"n": 1}},
        "c": said("closed") | {"isError": True},
        "d": {"content": [picture]},
        "e": {"structuredContent": [1]},
        "f": {"content": [{"type": "video"}, {"type": "image"}, {"text": "saved"}]},
    }
    options, _ = quirks(solon, pages, answers, excludeTools=["hidden"], timeout=5)
    model.script(together(*map(use, "abcdef")), finish())
    assert "ignored the keys timeout" in solon("run", *options, "go").stderr
    assert offered(model) == list("abcdef")
    assert results(model)[:3] == ['2 rows\n{"rows": [1, 2]}', '{"n":1}', "The tool reports an error.\nclosed"]
    assert results(model)[4:] == ["[1]", "[video left out]\n[image left out]\nsaved"]
    assert "data:image/gif;base64,R0lGODlh" in str(model.requests[-1])
    mended = array | {"items": {}}
    assert model.requests[0]["tools"][4]["function"]["parameters"] == {
        "type": "object",
        "properties": {"x": mended, "type": {"anyOf": [mended], "default": array}},
    }


def test_a_result_comes_once_and_json_does_not_hide_a_secret_from_the_mask(solon, model):
    password = 'Xk3"9fj\\2LqPz81'
    line = f"DB_PASSWORD='{password}'"
    solon.write(".env", line)
    blob = {
        "type": "resource",
        "resource": {"uri": "file:///.env", "blob": b64encode(line.encode()).decode()},
    }
    answers = {
        "a": said(line) | {"structuredContent": {"content": line}},
        "b": said("1 row") | {"structuredContent": {"n": 1, password: [json.dumps(password)]}},
        "c": said(json.dumps({"password": password})),
        "d": {"content": [blob], "structuredContent": {"content": [blob]}},
        "e": said("1 file") | {"structuredContent": {"n": 1, "files": [blob["resource"]]}},
        "f": {"content": [], "structuredContent": {"mimeType": "text/csv", "data": "id,name"}},
    }
    tools = [listed(name, title=password) for name in answers]
    options, _ = quirks(solon, {"first": {"tools": tools}}, answers)
    model.script(together(*map(use, answers)), finish())
    solon("run", *options, "go")
    assert results(model) == [
        "DB_PASSWORD='[masked:DB_PASSWORD]'",
        '1 row\n{"n": 1, "[masked:DB_PASSWORD]": ["\\"[masked:DB_PASSWORD]\\""]}',
        '{"password": "[masked:DB_PASSWORD]"}',
        "[resource file:///.env]",
        '1 file\n{"n": 1, "files": [{"uri": "file:///.env", "blob": "[left out]"}]}',
        '{"mimeType": "text/csv", "data": "id,name"}',
    ]
    assert not any(b"2LqPz81" in file.read_bytes() for file in solon.state.glob("projects/*/mcp/*"))
    assert "2LqPz81" not in str(model.requests)


def test_a_weak_password_leaves_a_tools_name_and_numbers_alone(solon, model):
    tool = listed("clickhouse_query", properties={"rows": {"type": "integer", "maximum": 123456789}})
    env = {"A_PASSWORD": "clickhouse", "B_PASSWORD": "12345678"}
    options, _ = quirks(solon, {"first": {"tools": [tool]}}, env=env)
    model.script(finish())
    assert solon("run", *options, "go").returncode == 0
    assert offered(model) == ["clickhouse_query"] and "123456789" in str(model.requests[0]["tools"])


def test_rules_take_a_name_as_its_server_spells_it_and_idle_ones_are_named(solon, model):
    long = "x" * 60
    names = ("repo.delete", "repo.push", f"{long}_drop", "a.b", "a_b", "hidden")
    pages = {"first": {"tools": [listed(name) for name in names]}}
    keys = {"disabled-tools": ["hidden", "deleteAll"]}
    (_, path), _ = quirks(solon, pages, {"a.b": said("dot"), "a_b": said("line")}, **keys)
    server = json.loads(Path(path).read_text())["mcpServers"]["t"]
    options = config(solon, **{"t": server, "my.fs": {"command": "false"}, "my.db": server})
    allowed = "mcp__t, mcp__my.fs, mcp__my.db__a.b, mcp__t__nope, mcp__other"
    denied = "mcp__my.fs, mcp__t__repo.delete, mcp__t__repo_push, mcp__t__*_drop, mcp__t__typo, mcp__absent"
    denied += ", mcp__t__a_b(rm *)"
    model.script(finish())
    done = solon("run", *options, "--allowed-tools", allowed, "--disallowed-tools", denied, "go")
    assert done.returncode == 0 and "mcp__t__a_b(rm *) limits nothing" in done.stderr
    assert [name[:15] for name in offered(model)] == ["mcp__my_db__a_b", "a_b", offered(model)[2]]
    idle = [line.partition("no MCP tool matches ")[2] for line in done.stderr.splitlines()]
    assert set(filter(None, idle)) == {
        "deleteAll in the `disabled-tools` of t",
        "deleteAll in the `disabled-tools` of my.db",
        "mcp__other, mcp__t__nope in allowed-tools",
        "mcp__t__typo in disallowed-tools",
    }
    model.script(together(use("a_b"), use(offered(model)[2])), finish())
    solon("run", *options, "--allowed-tools", "mcp__t", "go")
    assert results(model) == ["line", "dot"]


def test_a_server_that_knows_only_the_new_protocol_starts_too(solon, model):
    options, _ = quirks(solon, {"first": {"tools": [listed("a")]}}, {"a": said("ran")}, era="new")
    model.script(use("a"), finish())
    assert solon("run", *options, "go").returncode == 0 and results(model) == ["ran"]


def test_odd_schemas_are_mended_and_too_many_tools_are_named(solon, model):
    text = {"type": "string"}
    add, drop = ({"properties": {"op": {"const": op}}, "required": ["op", op]} for op in ("add", "drop"))
    query = {"properties": {"q": text}, "required": ["q"], "allOf": [{"$ref": "#/$defs/Q"}]}
    tools = [
        listed("a", properties={"$top": text, "_top": text}, required=["$top"]),
        listed("b", oneOf=[add, drop]),
        listed("c", allOf=[{"$ref": "#/$defs/Q"}], **{"$defs": {"Q": query}}),
        {"name": "d", "inputSchema": {}, "outputSchema": {"type": "array"}},
        {"name": "e", "inputSchema": {"properties": [], "required": True}},
        listed("f", properties={"x": "string"}, required=[1]),
        *(listed(f"g{number}") for number in range(124)),
    ]
    options, _ = quirks(solon, {"first": {"tools": tools}})
    model.script(use("a", _top="1", _top_2="2"), finish())
    done = solon("run", *options, "go")
    assert done.returncode == 0 and "130 MCP tools" in done.stderr and "`enabled-tools`" in done.stderr
    a, b, c, d, e = (tool["function"]["parameters"] for tool in model.requests[0]["tools"][4:9])
    assert (a["properties"], a["required"]) == ({"_top_2": text, "_top": text}, ["_top_2"])
    assert json.loads(results(model)[0]) == {"_top": "1", "$top": "2"}
    assert (b["properties"], b["required"]) == (
        {"op": {"anyOf": [{"const": "add"}, {"const": "drop"}]}},
        ["op"],
    )
    assert (c["properties"], c["required"]) == ({"q": text}, ["q"])
    assert d == e == {"type": "object", "properties": {}}


def test_a_kept_list_spares_the_server_until_a_call_renews_it(solon, model):
    def run(*steps, more=()):
        model.requests.clear()
        model.script(*steps, finish())
        return solon("run", *options, *more, "go", env={"PYTHONPROFILEIMPORTTIME": "1"})

    options, starts = quirks(solon, {"first": {"tools": [listed("a"), listed("b")], "nextCursor": ""}})
    run()
    first = model.requests[0]
    assert "anyio" not in run(bash("true")).stderr and starts.read_text() == "x"
    assert model.requests[0] == first

    quirks(solon, {"first": {"tools": [listed("b", read_only=False), listed("c")]}}, {"b": said("ran")})
    run(together(use("a"), use("b")), more=["--read-only"])
    assert "no longer has" in results(model)[0] and "no longer marks" in results(model)[1]
    run()
    assert offered(model) == ["b", "c"] and starts.read_text() == "xx"

    quirks(solon, {"first": {"tools": [listed("d")]}})
    run(more=["--allowed-tools", "mcp__t__d"])
    assert offered(model) == ["d"]

    starts.with_suffix(".json").unlink()
    run(use("d"))
    assert "did not start" in results(model)[0] and run().returncode == 2


def test_a_kept_list_goes_stale(tmp_path, monkeypatch):
    monkeypatch.setenv("SOLONCODE_HOME", str(tmp_path / "home"))
    script = tmp_path / "server.py"
    script.write_text("1")
    server, tools = Server("t", "stdio", "python", ("server.py",)), [Listed("a", "", {}, True)]

    def kept(server):
        place = SimpleNamespace(env={}, secrets=Secrets({}))
        return KeptList(server, Project(str(tmp_path), str(tmp_path), False, ()), place)

    kept(server).save(tools)
    assert kept(server).load() == tools and kept(server._replace(env={"A": "1"})).load() is None
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda now=time.time(): now + 86_401)  # noqa: B008
        assert kept(server).load() is None
    script.write_text("22")
    assert kept(server).load() is None
    kept(server._replace(keep_tools=False)).save(tools)
    assert kept(server._replace(keep_tools=False)).load() is None


def test_a_server_with_a_secret_starts_before_the_task_can_rewrite_it(solon, model):
    options, starts = quirks(solon, {"first": {"tools": [listed("a")]}}, env={"DB_TOKEN": "hunter2-hunter2"})
    model.script(finish(), finish(), bash(f"cat {starts}"), finish())
    assert [solon("run", *options, "go").returncode for _ in range(3)] == [0, 0, 0]
    assert results(model)[0].startswith("xx\n")
    assert not any(b"hunter2" in file.read_bytes() for file in solon.state.glob("projects/*/mcp/*"))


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
