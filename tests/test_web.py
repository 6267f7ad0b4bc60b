"""`soloncode web` over real HTTP. The page itself is in test_web_page.py, which shares these fixtures."""

import http.client
import json
import os
import re
import signal
import socket
from contextlib import closing
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from harness import alive, wait_for
from hypothesis import given
from hypothesis import strategies as st
from scripted import bash, error, finish

from soloncode.web.view import MAX_MARKDOWN, render

# One child stays in the shell's group, and one leaves it.
LINGER = "$(type -P setsid) sleep 600 & echo $! $$ $PPID > pids.tmp; mv pids.tmp pids; sleep 600"


class Answer(NamedTuple):
    status: int
    text: str
    headers: http.client.HTTPMessage


class Served:
    def __init__(self, solon, *options):
        self.process = solon.start("web", *options)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        self.port, self.token = urlsplit(self.url).port, self.url.partition("?token=")[2]

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120))

    def ask(self, path, body=None, token=True, **headers):
        headers |= {"Authorization": f"Bearer {self.token}"} if token else {}
        with self.connect() as connection:
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request("GET" if body is None else "POST", path, data, headers)
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), response.headers)

    def json(self, path, body=None):
        answer = self.ask(path, body)
        assert answer.status in (200, 201), answer.text
        return json.loads(answer.text)

    def begin(self, text, session_id=None):
        return self.json("/chat/runs", {"input": text, "session_id": session_id})

    def events(self, run, after=0):
        lines = self.ask(f"/chat/runs/{run['id']}/events?after={after}").text.splitlines()
        return [json.loads(line) for line in lines]

    def result(self, text, session_id=None):
        return self.events(self.begin(text, session_id))[-1]

    def close(self):
        self.process.terminate()
        stderr = self.process.communicate(timeout=60)[1]
        assert "Traceback" not in stderr and "internal error" not in stderr, stderr


@pytest.fixture
def web(solon, model):
    with closing(Served(solon)) as served:
        yield served


def lingering(solon):
    wait_for((solon.project / "pids").exists)
    pids = [int(pid) for pid in (solon.project / "pids").read_text().split()]
    assert all(map(alive, pids))
    return pids


def test_commands_are_those_of_list_without_the_cli_only_ones(solon, web):
    solon.command("private", "---\ncli-only: true\n---\nSecret")
    solon.command("team:deploy", "---\ndescription: Ship it\nargument-hint: [env]\n---\nDeploy $1")
    listed, served = json.loads(solon("list", "--json").stdout), web.json("/chat/commands")
    assert {c["name"] for c in listed if c not in served} == {"exit", "clear", "model", "private"}
    assert served == [command for command in listed if not command["cli_only"]]
    assert {"team:deploy", "loop", "ci:test"} <= {command["name"] for command in served}


def test_cli_only_commands_are_refused_when_sent_anyway(solon, model, web):
    solon.command("private", "---\ncli-only: true\n---\nSecret")
    texts = ["/exit", "/clear", "/model openai/gpt-4o-mini", " /private\nx"]
    texts += ["/loop 30s /clear", "/loop /private", '/loop "/model ls"', "/loop --until-pass 1m /exit"]
    for run in [web.begin(text) for text in texts]:
        result = web.events(run)[-1]
        assert result["exit_code"] == 2 and "only on the command line" in result["error"], result
    assert not model.requests and "no loops" in web.result("/loop ls")["result"]


def test_a_cli_only_command_cannot_be_resumed(solon, model, web):
    solon.command("private", "---\ncli-only: true\n---\nSecret")
    model.script(bash("true"))
    assert solon("run", "--max-turns=1", "/private").returncode == 4
    assert "only on the command line" in web.result("/resume")["error"]


def test_every_request_needs_the_token(model, web):
    paths = ["/", "/page/main.js", "/chat/commands", "/chat/sessions", "/chat/runs/x/events", "/nowhere"]
    assert {web.ask(path, token=False).status for path in paths} == {401}
    assert web.ask("/chat/runs", {"input": "hello"}, token=False).status == 401
    for wrong in ("", "x", web.token[:-1], "%C3%A9", "%ff"):
        assert web.ask(f"/?token={wrong}", token=False).status == 401
        assert web.ask("/", token=False, Authorization=f"Bearer {wrong}").status == 401
    assert web.json("/chat/sessions")["sessions"] == []

    page = web.ask(f"/?token={web.token}", token=False)
    cookie = page.headers["Set-Cookie"]
    assert page.status == 200 and "HttpOnly" in cookie and "SameSite=Strict" in cookie
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert web.ask("/chat/commands", token=False, Cookie=cookie.split(";")[0]).status == 200
    assert web.ask("/page/../guard.py").status in (403, 404)


def test_foreign_hosts_and_origins_are_refused_even_with_the_token(web):
    for host in ("example.invalid", f"localhost.example.invalid:{web.port}", "127.0.0.1@example.invalid"):
        assert web.ask("/chat/commands", Host=host).status == 403
    for origin in ("http://example.invalid", "null", f"http://127.0.0.1:{web.port + 1}", ""):
        assert web.ask("/chat/runs", {"input": "hello"}, Origin=origin).status == 403
    assert web.json("/chat/sessions")["sessions"] == []
    forwarded = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert web.ask("/chat/commands", **forwarded).status == 200


@pytest.mark.parametrize("start", ["", "/say ", "/loop 1h ", "/loop 1h /say "])
def test_options_that_widen_access_are_only_text(solon, model, web, start):
    solon.command("say", "Repeat: $ARGUMENTS")
    outside = solon.home / "outside"
    model.script(bash(f"touch {outside}"), finish())
    assert web.result(start + "--sandbox off --help")["status"] == "passed"
    wait_for(lambda: len(model.requests) == 2)
    assert "--sandbox off --help" in json.dumps(model.requests[0]["messages"][-1])
    assert not outside.exists()


def test_lines_pasted_below_a_command_stay_whole(solon, model, web):
    solon.command("say", "[$1] [$2] [$3]")
    model.script(finish("[half a pair](http://x/\ud800)"))
    assert web.result('/say a "b c"\n  if "x":\n\ty')["status"] == "passed"
    assert json.dumps('[a] [b c] [  if "x":\n\ty]')[1:-1] in json.dumps(model.requests[0])


def test_bad_and_oversize_input_starts_nothing(web):
    bodies = ["", "[", "[]", "{}", "[" * 50_000, b"\xff", '{"input": "\\ud800"}']
    bodies += [{"input": value} for value in (" ", 5, None, ["x"], "a\0b")]
    bodies += [{"input": "x", "session_id": value} for value in ("../x", "--sandbox=off", 7, ["x"])]
    assert [web.ask("/chat/runs", body).status for body in bodies] == [400] * len(bodies)
    assert web.ask("/chat/sessions/missing").status == web.ask("/chat/sessions/..%2Fx").status == 400
    assert web.ask("/chat/runs/missing/stop", {}).status == 404

    declared = web.ask("/chat/runs", b"", **{"Content-Length": str(10**10)})  # no body is waited for
    chunked = web.ask("/chat/runs", iter([b" " * 60_000] * 2))
    assert (declared.status, chunked.status) == (413, 413) and "100 KiB" in chunked.text
    assert web.json("/chat/sessions")["sessions"] == []


def test_input_at_the_limit_arrives_whole(model, web):
    model.script(finish())
    text = "word " * 20_470 + "end"
    assert web.result(text)["status"] == "passed"
    assert text in json.dumps(model.requests[0])


def test_twenty_runs_at_once_each_stream_their_own_events(solon, model, web):
    def respond(body):
        [number] = set(re.findall(r"job (\d+)", json.dumps(body)))
        if body["messages"][-1]["role"] == "tool":
            return finish(f"answer {number}")
        return bash(f"touch at-{number}; until [ -e go ]; do sleep .2; done; echo out {number}")

    model.respond = respond
    runs = [web.begin(f"job {n}") for n in range(20)]
    wait_for(lambda: len(list(solon.project.glob("at-*"))) == 20, 120)
    assert [row["status"] for row in web.json("/chat/sessions")["sessions"]] == ["running"] * 20
    solon.write("go", "")
    for n, run in enumerate(runs):
        events = web.events(run)
        [output] = [event["output"] for event in events if event["type"] == "tool_result"]
        assert events[0]["input"] == f"job {n}" and output.startswith(f"out {n}\n")
        assert (events[-1]["status"], events[-1]["result"]) == ("passed", f"answer {n}")
        assert web.events(run, after=2) == events[2:]


def test_a_follow_up_continues_a_session_from_the_command_line(solon, model, web):
    model.script(finish("first answer"), finish("second **answer**", "failed"))
    session = solon.json("first question")["session_id"]
    assert web.result("second question", session)["html"] == "<p>second <strong>answer</strong></p>\n"
    assert "first answer" in json.dumps(model.requests[1])
    assert web.result("/reveiw", session)["exit_code"] == 2  # which no journal records

    runs = web.json(f"/chat/sessions/{session}")
    assert [(run["input"], run["events"][-1]["status"]) for run in runs] == [
        ("first question", "passed"),
        ("second question", "failed"),
        ("/reveiw", "error"),
    ]
    [row] = web.json("/chat/sessions")["sessions"]
    assert (row["id"], row["input"], row["status"]) == (session, "first question", "failed")


def test_resume_and_rewind_are_aimed_at_the_open_session(solon, model, web):
    model.script(bash("echo one > one"), error(400), bash("echo two > two"), error(400), finish("resumed"))
    first, second = web.result("make one")["session_id"], web.result("make two")["session_id"]
    assert web.result("/rewind", first)["files_changed"] == ["one"]
    assert not (solon.project / "one").exists() and (solon.project / "two").exists()
    assert web.result("/resume")["session_id"] == second
    assert [run["input"] for run in web.json(f"/chat/sessions/{second}")] == ["make two", "/resume"]


def test_stop_ends_the_run_and_its_children(solon, model, web):
    model.script(bash(LINGER))
    run = web.begin("linger")
    pids = lingering(solon)
    assert web.ask("/chat/runs", {"input": "more", "session_id": run["session_id"]}).status == 409
    web.json(f"/chat/runs/{run['id']}/stop", {})
    assert web.events(run)[-1]["status"] == "interrupted"
    assert not any(map(alive, pids))


def test_a_run_that_dies_still_has_an_outcome(solon, model, web):
    early = web.begin("stopped before it can say so")
    web.json(f"/chat/runs/{early['id']}/stop", {})
    assert web.events(early)[-1]["exit_code"] == 143

    model.script(bash(LINGER))
    run = web.begin("linger")
    os.kill(lingering(solon)[-1], signal.SIGKILL)
    assert web.events(run)[-1]["exit_code"] == 137


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_ending_the_server_leaves_no_process(solon, model, web, number):
    model.script(bash(LINGER))
    run = web.begin("linger")
    pids = lingering(solon)
    with web.connect() as watcher:
        watcher.request("GET", f"/chat/runs/{run['id']}/events?token={web.token}")
        watcher.getresponse().readline()
        web.process.send_signal(number)
        assert web.process.wait(30) == (-number if number == signal.SIGKILL else 128 + number)
    wait_for(lambda: not any(map(alive, pids)))


def test_a_loop_from_the_page_ends_with_the_server(solon, model, web):
    model.script(bash(LINGER))
    assert web.result("/loop 1h linger")["status"] == "passed"
    pids = lingering(solon)
    web.process.terminate()
    web.process.wait(30)
    assert not any(map(alive, pids))
    assert re.search("stopped|died", solon("/loop", "ls").stdout)


def test_a_port_in_use_is_explained(solon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = solon("web", "--port", str(taken.getsockname()[1]))
    assert (done.returncode, done.stdout) == (2, "") and "already in use" in done.stderr


class _Markup(HTMLParser):
    TAGS = "p a em strong s code pre ul ol li blockquote hr br h1 h2 h3 h4 h5 h6 table thead tbody tr th td"

    def handle_starttag(self, tag, attrs):
        assert tag in self.TAGS.split()
        assert dict(attrs).keys() <= {"href", "title", "target", "rel", "class", "start"}
        assert dict(attrs).get("href", "http:").lower().startswith(("http:", "https:", "mailto:"))


PIECES = ["<script>", "<img src=x onerror=f()>", "[a](", "![a](", ")", "<", ">", '"', "\n", "\n\n", " ", "`"]
PIECES += ["javascript:f()", "jav&#x61;script:", "data:image/png;", "//host", "http://x/", "/chat", "```"]
PIECES += ["[a]: ", "[a]", "|a|\n|-:|\n", "*", "\x1b[1m", "\\"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join))
def test_markdown_gives_only_harmless_markup(text):
    _Markup().feed(render(text))


def test_a_huge_answer_is_shown_whole_as_text():
    assert render("<b>" + "*" * MAX_MARKDOWN) == f"<pre>&lt;b&gt;{'*' * MAX_MARKDOWN}</pre>"


def test_a_key_typed_into_the_page_is_masked_in_its_history(solon, model, web):
    model.script(finish())
    web.result(f"use {solon.env['OPENAI_API_KEY']}", "keyed")
    assert web.json("/chat/sessions/keyed")[0]["input"] == "use [masked:OPENAI_API_KEY]"
