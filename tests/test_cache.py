"""--cache: a reply is reused for a byte-identical request, and for nothing else."""

import os

from scripted import bash, empty, error, finish, say

from soloncode.events import Reply
from soloncode.models import cache
from soloncode.models.model import Model


def reader(body):
    last = body["messages"][-1]
    return finish(last["content"]) if last["role"] == "tool" else bash("cat README.md")


def entries(solon):
    return [path for path in solon.state.rglob("*") if len(path.name) == 64]


def test_a_repeated_run_sends_nothing_and_costs_nothing(solon, model):
    model.respond = reader
    first, second = solon.json("--cache", "read it"), solon.json("--cache", "read it")
    assert len(model.requests) == 2 and second["result"] == first["result"]
    assert (second["total_cost_usd"], second["usage"]["input_tokens"]) == (0, 0)
    assert [path.stat().st_mode & 0o777 for path in entries(solon)] == [0o600] * 2


def test_a_changed_file_model_or_argument_misses(solon, model):
    model.respond = reader
    solon.json("--cache", "read it")
    solon.write("README.md", "changed")
    assert "changed" in solon.json("--cache", "read it")["result"] and len(model.requests) == 3
    solon.json("--cache", "--model", "gpt-4o-mini", "read it")
    solon.json("--cache", "read it again")
    solon.json("--cache", "read it", env={"OPENAI_BASE_URL": model.url + "beta"})
    assert len(model.requests) == 9


def test_the_cache_is_off_by_default(solon, model):
    model.respond = lambda body: finish()
    solon.json("hi")
    assert not entries(solon)
    solon.json("--cache", "hi")
    solon.json("hi")
    assert len(model.requests) == 3


def test_a_failed_verdict_is_cached_with_its_answer(solon, model):
    model.script(say("two bugs"), say('{"status": "failed"}'))
    assert [solon.json("--cache", "review")["exit_code"] for _ in range(2)] == [1, 1]


def test_a_run_that_ends_in_an_error_leaves_nothing(solon, model):
    model.script(bash("true"), error(401), say("hm"), say("no verdict"), empty(), finish())
    assert [solon.json("--cache", "hi")["exit_code"] for _ in range(2)] == [3, 3] and not entries(solon)
    assert solon.json("--cache", "hi")["exit_code"] == 0 and len(entries(solon)) == 1


def test_a_damaged_entry_is_a_miss(solon, model):
    model.respond = lambda body: finish()
    for damage in ("", "[]", '{"message": 1}'):
        assert solon.json("--cache", "hi")["status"] == "passed"
        entries(solon)[0].write_text(damage)
    assert len(model.requests) == 3


def test_a_reply_that_holds_a_secret_is_not_stored(solon, model):
    model.script(finish(solon.env["OPENAI_API_KEY"]))
    assert solon.json("--cache", "hi")["status"] == "passed" and not entries(solon)


def test_the_least_recently_used_entries_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 2500)
    asked = []

    def run(name):
        def ask():
            asked.append(name)
            return Reply({"content": name * 1000}, "m", "stop", {}, None)

        for path in tmp_path.iterdir():  # the file system's clock is too coarse to order these runs
            os.utime(path, (path.stat().st_mtime - 10,) * 2)
        replies = cache.Cache(str(tmp_path), str)
        replies.reply(Model("m", "openai/m", "openai", "direct"), {"name": name}, ask)
        replies.keep()

    for name in "abacab":
        run(name)
    assert asked == list("abcb")
