"""The journal, `--continue`, `--session-id`, `log`, `/clear` and the reply cache."""

import json
import os
import re
import resource
import shutil
import stat
from pathlib import Path

import pytest
from harness import wait_for
from scripted import bash, error, finish, say

VERSION_1 = Path(__file__).parent / "fixtures" / "state-v1"


def folder(solon):
    (found,) = (solon.state / "projects").iterdir()
    return found


def events(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def log(solon, *args):
    return json.loads(solon("log", "--json", *args).stdout)


def sent(model):
    return json.dumps(model.requests[-1]["messages"])


def blocked_run(solon, model, *args):
    """A run that stays in a shell command until the file `go` exists."""
    model.script(bash("touch waiting; until [ -e go ]; do sleep 0.02; done"), finish("first"))
    process = solon.start("run", *args, "wait")
    wait_for((solon.project / "waiting").exists)
    return process


def test_the_journal_is_versioned_private_and_outside_the_project(solon, model):
    model.script(bash("echo hello"), finish())
    session = solon.json("greet")["session_id"]
    lines = events(folder(solon) / "sessions" / f"{session}.jsonl")
    assert lines[0] == {"type": "journal", "version": 1}
    assert (lines[1]["type"], lines[-1]["type"]) == ("start", "result")
    for path in [folder(solon), *(folder(solon) / "sessions").iterdir(), folder(solon) / "recent"]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    assert solon.git("status", "--porcelain", "--ignored") == ""


def test_continue_follows_the_session_that_ran_last(solon, model):
    model.script(finish("apple"), finish("banana"), finish("cherry"), finish())
    solon("run", "--session-id", "one", "first task")
    solon("run", "other task")
    assert "apple" not in sent(model)
    solon("run", "--session-id", "one", "more")
    assert solon.json("--continue", "again")["session_id"] == "one"
    assert all(word in sent(model) for word in ("first task", "apple", "cherry"))
    assert "banana" not in sent(model)


def test_projects_do_not_share_sessions(solon, model, tmp_path):
    other = tmp_path / "elsewhere" / "project"
    other.mkdir(parents=True)
    model.script(finish("apple"), finish())
    solon("run", "task")
    done = solon("run", "--continue", "again", cwd=other)
    assert "no session to continue" in done.stderr and "apple" not in sent(model)


@pytest.mark.parametrize("name", ["../up", "a/b", ".hidden", "x" * 200, "two\nlines"])
def test_a_bad_session_name_is_refused(solon, model, name):
    for args in (("run", "--session-id", name, "task"), ("log", name), ("/clear", name)):
        done = solon(*args)
        assert done.returncode == 2 and "cannot name a session" in done.stderr
    assert not model.requests


def test_64_runs_at_once(solon, model):
    model.respond = lambda body: finish(re.search(r"task-\d+", json.dumps(body))[0])
    runs = [solon.start("run", "--output-format", "json", f"task-{n}") for n in range(64)]
    for n, process in enumerate(runs):
        result = json.loads(process.communicate()[0])
        assert (result["status"], result["result"]) == ("passed", f"task-{n}")
        assert (
            events(folder(solon) / "sessions" / f"{result['session_id']}.jsonl")[-1]["result"] == f"task-{n}"
        )
    assert (len(log(solon)), len(log(solon, "-n", "100"))) == (20, 64)


def test_a_second_run_waits_for_its_session(solon, model):
    first = blocked_run(solon, model, "--session-id", "shared")
    model.script(finish("second"))
    second = solon.start("run", "--session-id", "shared", "next")
    assert "waiting for" in second.stderr.readline()
    assert [row["status"] for row in log(solon)] == ["running"]
    solon.write("go", "")
    assert (first.communicate()[0], second.communicate()[0]) == ("first\n", "second\n")
    kinds = [event["type"] for event in log(solon, "shared")]
    assert [kind for kind in kinds if kind in ("start", "result")] == ["start", "result"] * 2
    assert "first" in sent(model)


def test_a_torn_last_line_loses_nothing_earlier(solon, model):
    model.script(finish("apple"), finish("banana"))
    solon("run", "--session-id", "torn", "task")
    with open(folder(solon) / "sessions" / "torn.jsonl", "a") as file:
        file.write('{"type": "prompt", "text": "half a li')
    assert solon("run", "--continue", "again").returncode == 0
    assert "apple" in sent(model)
    assert [row["input"] for row in log(solon)] == ["again", "task"]


def test_a_journal_that_cannot_grow_does_not_stop_the_run(solon, model):
    model.script(finish("apple"), bash("seq 1500"), finish("banana"), finish())
    solon("run", "--session-id", "full", "task")
    room = (folder(solon) / "sessions" / "full.jsonl").stat().st_size + 3000
    process = solon.start(
        "run",
        "--continue",
        "again",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    out, err = process.communicate()
    assert (process.returncode, out, err.count("the rest is not recorded")) == (0, "banana\n", 1)
    assert solon("run", "--continue", "third").returncode == 0
    assert "apple" in sent(model) and "again" in sent(model)


def test_a_home_that_cannot_be_written_does_not_stop_the_run(solon, model):
    model.script(bash("seq 50000; echo x > made"), finish())
    blocker = solon.write(solon.home / "file", "")
    done = solon("run", "--output-format", "json", "task", env={"SOLONCODE_HOME": str(blocker / "state")})
    assert done.returncode == 0 and "not recorded" in done.stderr
    assert json.loads(done.stdout)["files_changed"] == ["made"]
    assert not list(Path(solon.env["TMPDIR"]).glob("soloncode-state-*"))


def test_log_lists_runs_and_shows_a_transcript(solon, model):
    assert solon("log").stdout == "This project has no runs yet.\n" and log(solon) == []
    model.script(bash(r"printf '\033[31mred\n'; exit 3"), finish("it \x1b[2Jbroke", "failed"), error(400))
    failed = solon.json("check\nthis")
    solon("run", "second")
    header, newest, oldest = solon("log").stdout.splitlines()
    assert header.split() == ["ID", "STARTED", "STATUS", "TIME", "COST", "INPUT"]
    assert re.search(r"error +\S+ +- +second$", newest)
    assert re.search(rf"^{failed['session_id']} .* failed .* \$0\.\d+ +check this$", oldest)
    assert log(solon)[1]["total_cost_usd"] == failed["total_cost_usd"]
    transcript = solon("log", failed["session_id"]).stdout
    assert re.search(r"(?s)task:.*> bash printf.*\| red.*\| it broke.*failed after", transcript)
    assert "\x1b" not in transcript
    assert solon("log", "unknown").returncode == 2


def test_state_of_version_1_still_opens(solon, model):
    model.script(finish())
    solon("run", "make the folder")
    shutil.copytree(VERSION_1, folder(solon), dirs_exist_ok=True)
    assert [(row["session_id"], row["status"]) for row in log(solon)] == [
        ("old", "crashed"),
        ("old", "passed"),
    ]
    assert "| one" in solon("log", "old").stdout
    assert "ended (passed)" in solon("/loop", "ls").stdout
    notes = solon.write("notes.txt", "one\n")
    notes.chmod(0o644)
    assert solon("/rewind", "old").returncode == 0
    assert notes.read_text() == "zero\n"
    model.script(finish("resumed"))
    journal = folder(solon) / "sessions" / "old.jsonl"
    journal.write_text(journal.read_text().replace("/project", str(solon.project)))
    assert solon("/resume").stdout == "resumed\n"
    assert "second task" in sent(model)


def test_a_journal_of_a_later_release_is_left_untouched(solon, model):
    model.script(finish())
    solon("run", "--session-id", "new", "task")
    path = solon.write(folder(solon) / "sessions" / "new.jsonl", '{"type": "journal", "version": 2}\n')
    done = solon("run", "--continue", "again")
    assert done.returncode == 2 and "upgrade soloncode" in done.stderr
    assert len(events(path)) == 1


def stored_files(solon):
    return {path for path in folder(solon).rglob("*") if path.is_file()}


def test_clear_removes_what_belongs_to_a_session(solon, model):
    def leave_traces(name):
        model.script(bash(f"seq 50000; echo {name} | tee -a README.md"), finish())
        solon("run", "--cache", "--session-id", name, name)
        return stored_files(solon)

    first, both = leave_traces("one"), leave_traces("two")
    kinds = {path.relative_to(folder(solon)).parts[0] for path in both - first}
    assert kinds == {"sessions", "snapshots", "spill", "cache"}
    assert solon("/clear", "two").returncode == 0
    assert stored_files(solon) == first
    assert solon("/clear", "two").returncode == 2
    assert solon("/clear").stdout == "Cleared 1 session.\n"
    assert stored_files(solon) == set() and log(solon) == []


def test_clear_with_session_id_clears_only_that_one(solon, model):
    model.script(finish(), finish())
    for name in ("one", "two"):
        solon("run", "--session-id", name, "task")
    assert solon("/clear", "").returncode == 2
    solon("run", "--session-id", "two", "/clear")
    assert [row["session_id"] for row in log(solon)] == ["one"]


def test_a_running_session_is_not_cleared_resumed_or_rewound(solon, model):
    process = blocked_run(solon, model, "--session-id", "busy")
    for name in ("/clear", "/resume", "/rewind"):
        done = solon(name, "busy")
        assert done.returncode == 2 and "running" in done.stderr
    assert "running: busy" in solon("/clear").stdout
    solon.write("go", "")
    process.communicate()
    assert [row["status"] for row in log(solon)] == ["passed"]


def test_the_cache_misses_on_a_changed_file_model_or_argument(solon, model):
    def requests(*args):
        before = len(model.requests)
        assert solon("run", "--cache", *args).stdout == "fine\n"
        return len(model.requests) - before

    model.respond = lambda body: (
        finish("fine") if body["messages"][-1]["role"] == "tool" else bash("cat README.md")
    )
    solon.command("look", "Look at $1")
    assert [requests("/look", "a"), requests("/look", "a"), requests("/look", "b")] == [2, 0, 2]
    assert requests("--model", "openai/gpt-4o-mini", "/look", "a") == 2
    solon.write("README.md", "changed")
    assert requests("/look", "a") == 1


def test_an_error_is_never_cached(solon, model):
    model.script(say("an answer"), error(400), error(400), error(400))
    assert solon("run", "--cache", "task").returncode == 3
    model.respond = lambda body: finish("fresh")
    assert solon("run", "--cache", "task").stdout == "fresh\n"


def test_prune_deletes_the_oldest_files(tmp_path):
    from soloncode.workspace.files import prune

    for age, name in enumerate("cab"):
        (tmp_path / name).write_bytes(b"x" * 10)
        os.utime(tmp_path / name, (100 - age, 100 - age))
    prune(str(tmp_path), 25)
    assert sorted(os.listdir(tmp_path)) == ["a", "c"]


def test_clear_with_continue_takes_only_the_last_session(solon, model):
    model.script(finish(), finish())
    for name in ("older", "last"):
        solon("run", "--session-id", name, "task")
    assert solon("run", "--continue", "/clear").returncode == 0
    assert [path.stem for path in solon.state.glob("projects/*/sessions/*")] == ["older"]
