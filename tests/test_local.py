"""The embedded model. A tiny SmolLM3 on a mock hub goes through the real converter and llama.cpp."""

import hashlib
import json
import os
import shutil
import signal
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from harness import ROOT, alive, wait_for

from soloncode.events import Events
from soloncode.models import local
from soloncode.models.choose import choose
from soloncode.models.client import Client
from soloncode.models.model import Model
from soloncode.settings import Settings

pytest.importorskip("xllamacpp")

ASK = ("run", "--max-turns", "1", "--model")


@pytest.fixture(scope="module")
def tiny():
    import ml_dtypes
    import numpy as np
    from gguf.vocab import bytes_to_unicode
    from safetensors.numpy import save

    vocab = {text: number for number, text in enumerate([*bytes_to_unicode().values(), "ab"])}
    added = [{"id": len(vocab), "content": "<|im_end|>", "special": True}]
    shapes = {"embed_tokens": (len(vocab) + 1, 64), "norm": (64,)}
    shapes |= {f"layers.0.{name}_layernorm": (64,) for name in ("input", "post_attention")}
    shapes |= {f"layers.0.self_attn.{name}_proj": (64, 64) for name in "qkvo"}
    shapes |= {f"layers.0.mlp.{name}_proj": (64, 64) for name in ("gate", "up", "down")}
    weights = {name: np.full(shape, float("layers" not in name)) for name, shape in shapes.items()}
    # Whatever it reads, it would most like to stop, and failing that to close a string or an object.
    weights["embed_tokens"][[len(vocab), vocab['"'], vocab["}"]]] *= [[4], [3], [2]]
    tensors = {f"model.{name}.weight": data.astype(ml_dtypes.bfloat16) for name, data in weights.items()}
    config = dict(num_hidden_layers=1, num_attention_heads=1, num_key_value_heads=1, hidden_size=64)
    config |= dict(intermediate_size=64, max_position_embeddings=65536, rms_norm_eps=1e-6, rope_theta=1e4)
    documents = {
        "config.json": config | {"vocab_size": len(vocab) + 1, "eos_token_id": len(vocab)},
        "tokenizer.json": {"model": {"vocab": vocab, "merges": [["a", "b"]]}, "added_tokens": added},
        "model.safetensors.index.json": {"weight_map": dict.fromkeys(tensors, "model.safetensors")},
    }
    return {name: json.dumps(data).encode() for name, data in documents.items()} | {
        "model.safetensors": save(tensors)
    }


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        data = self.server.files.get(self.path.rpartition("/")[2])
        self.send_response(404 if data is None else 200)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha256(data or b"").hexdigest())
        self.send_header("Content-Length", str(len(data or b"")))
        self.end_headers()
        return data

    def do_GET(self):
        data = self.do_HEAD()
        self.server.fetched.append(self.path.rpartition("/")[2])
        if self.path.endswith(".safetensors"):
            self.server.open.wait()
        self.wfile.write(data or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(solon, tiny, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.fetched, server.open = dict(tiny), [], threading.Event()
        server.open.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(solon.home / "hf")}
        env["SOLONCODE_HOME"] = str(solon.state)
        solon.env |= env
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        yield server
        server.open.set()
        server.shutdown()


def post(server, key, **body):
    request = local.adapt({"model": "local", "messages": [{"role": "user", "content": "Hi"}], **body})
    headers = {"Authorization": f"Bearer {key}"}
    sent = urllib.request.Request(
        f"{server.base_url}/chat/completions", json.dumps(request).encode(), headers
    )
    with urllib.request.urlopen(sent) as response:
        return json.load(response)


def child_of(run):
    pids = " ".join(path.read_text() for path in Path(f"/proc/{run.pid}/task").glob("*/children")).split()
    return next(
        pid for pid in pids if alive(pid) and b"local.worker" in Path(f"/proc/{pid}/cmdline").read_bytes()
    )


def test_two_first_runs_fetch_once_and_a_mute_model_is_held_to_a_tool_call(hub):
    servers = [local.serve("local", lambda _: None) for _ in range(2)]
    try:
        schema = {"type": "object", "properties": {"status": {"enum": ["failed"]}}, "required": ["status"]}
        tools = [{"type": "function", "function": {"name": "finish", "parameters": schema}}]
        for server in servers:
            assert server.base_url.startswith("http://127.0.0.1:")
            message = post(server, server.key, tools=tools)["choices"][0]["message"]
            assert not message["content"]
            assert json.loads(message["tool_calls"][0]["function"]["arguments"]) == {"status": "failed"}
        assert post(server, server.key, tools=tools, max_tokens=25)["choices"][0]["finish_reason"] == "length"
        with pytest.raises(urllib.error.HTTPError, match="401"):
            post(servers[0], servers[1].key)
    finally:
        for server in servers:
            server.close()
    assert hub.fetched.count("model.safetensors") == 1


@pytest.mark.parametrize(
    ("steps", "forced"),
    [("a1", False), ("a1 b1 a2", False), ("a1 b2 a1", True), ("a1 b1 b2", True), ("a1 b1 c1 d1 e1 f1", True)],
)
def test_a_model_that_repeats_or_wanders_must_finish(steps, forced):
    messages = [{"role": "user", "content": "Go"}]
    for command, result in steps.split():
        messages.append(
            {"role": "assistant", "tool_calls": [{"function": {"name": "bash", "arguments": command}}]}
        )
        messages.append({"role": "tool", "content": result})
    tools = [{"function": {"name": name, "parameters": {}}} for name in ("bash", "finish")]

    def start(messages):
        return local.adapt({"model": "local", "messages": messages, "tools": tools})["messages"][-1][
            "content"
        ]

    assert start(messages).endswith("finish") == forced
    assert not start([*messages, {"role": "user", "content": "The check fails."}]).endswith("finish")


@pytest.mark.skipif(sys.platform != "linux", reason="finds the child in /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_download_ends_with_the_run_and_the_next_run_recovers(solon, hub, number):
    hub.open.clear()
    with solon.start(*ASK, "local", "Hi") as run:
        wait_for(lambda: "model.safetensors" in hub.fetched)
        child = child_of(run)
        run.send_signal(number)
        assert run.wait() in (130, -signal.SIGKILL)
    wait_for(lambda: not alive(child))
    assert not list(solon.home.rglob("*.gguf"))
    hub.open.set()
    assert solon.json(*ASK[1:], "local", "Hi")["usage"]["output_tokens"] > 0


@pytest.mark.parametrize(("target", "wire"), [("anthropic/tiny", "messages"), ("openai/tiny", "responses")])
def test_llama_cpp_takes_our_other_wires_and_we_read_its_calls(hub, target, wire):
    """Once a call is begun for it, llama.cpp's grammar makes even this model complete it."""
    begun = {"role": "assistant", "content": '<tool_call>\n{"name": "'}
    schema = {"type": "object", "properties": {"status": {"enum": ["failed"]}}, "required": ["status"]}
    tools = [
        {"type": "function", "function": {"name": "finish", "description": "End.", "parameters": schema}}
    ]
    params = {"tool_choice": {"type": "any"} if wire == "messages" else "required", "max_tokens": 200}
    messages = [{"role": "system", "content": "Work."}, {"role": "user", "content": "Hi"}]
    with closing(local.serve("local", lambda _: None)) as server:
        model = Model(target, target, target.partition("/")[0], "direct", wire, free=True)
        model = model._replace(base_url=server.base_url, key=server.key, params=params | {"temperature": 0})
        with closing(Client(model, None, Settings(retry_time=0.1), Events(str), "")) as client:
            first = client.ask([*messages, begun], tools)
            [call, *_] = first.message["tool_calls"]
            result = {"role": "tool", "tool_call_id": call["id"], "content": "Once more."}
            second = client.ask([*messages, first.message, result, begun], tools)
    assert json.loads(call["function"]["arguments"]) == {"status": "failed"}
    assert 0 < first.usage["input_tokens"] < second.usage["input_tokens"]


def test_the_clients_of_one_process_share_one_server(hub, monkeypatch):
    started = []

    def serve(*args):
        started.append(local.serve(*args))
        return started[-1]

    def ask(_):
        with closing(Client(choose("local"), None, Settings(), Events(str), "")) as client:
            return client.ask([{"role": "user", "content": "Hi"}], []).stop

    monkeypatch.setattr("soloncode.models.local.transport.serve", serve)
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(ask, range(3))) == ["stop"] * 3
    [server] = started
    server.close()


def test_other_models_come_from_a_path_or_the_hub(solon, hub):
    first = solon(*ASK, "local", "Hi")
    assert "first use" in first.stderr and "llama" not in first.stderr
    [path] = solon.home.rglob("*.gguf")
    hub.files["other.gguf"] = path.read_bytes()
    for name in (f"local/{path}", "local/owner/repo/other.gguf"):
        assert solon.json(*ASK[1:], name, "Hi")["usage"]["output_tokens"] > 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent.gguf", "no file"), ("README.md", "cannot load"), ("owner/repo/absent.gguf", "cannot get")],
)
def test_a_model_that_cannot_be_had_is_a_usage_error(solon, hub, name, cause):
    done = solon(*ASK, f"local/{name}", "Hi")
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_without_the_extra_the_install_line_is_shown(solon):
    code = "import sys; sys.modules['xllamacpp'] = None; from soloncode.cli import main; main()"
    solon.argv = [sys.executable, "-c", code]
    done = solon(*ASK, "local", "Hi")
    assert done.returncode == 2 and "pip install '.[local]'" in done.stderr


@pytest.mark.skipif(
    not os.environ.get("SOLONCODE_TEST_LOCAL"), reason="set SOLONCODE_TEST_LOCAL=1: 6 GB download"
)
def test_the_real_model_reports_on_the_example(solon):
    shutil.copytree(ROOT / "examples/slug", solon.project, dirs_exist_ok=True)
    solon.env |= {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_"))}
    solon.env.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
    assert solon.json("--model", "local", "/ci:test", timeout=3600)["status"] == "passed"
    solon.write("slug.py", (solon.project / "slug.py").read_text().replace(".lower()", ""))
    result = solon.json("--model", "local", "/ci:test", timeout=600)
    assert result["status"] == "failed" and "test_lowers_case" in result["result"]
