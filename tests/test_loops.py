"""/loop: its schedule, its endings, and the life of its process."""

import os
import re
import signal
import time
from pathlib import Path

import pexpect
import pytest
from harness import alive, wait_for
from scripted import bash, error, finish

from soloncode.errors import UsageError
from soloncode.runs.builtins.loop import split_interval
from soloncode.runs.schedule import records as loops
from soloncode.runs.schedule import rounds


@pytest.fixture(autouse=True)
def stop_loops(solon):
    yield
    solon("/loop", "stop-all")


def start(solon, *args):
    done = solon("run", *args)
    assert re.fullmatch(r"[0-9a-f]{8}\n", done.stdout), done.stderr
    return done.stdout.strip()


def row(solon, loop_id):
    header, *lines = (re.split(r"  +", line) for line in solon("/loop", "ls").stdout.splitlines())
    return next(dict(zip(header, line, strict=True)) for line in lines if line[0] == loop_id)


def sleeper(solon, model):
    """Starts a loop whose first run hangs, and gives its id and the pid of the hanging command."""
    model.script(bash("sleep 60 & echo $! > pid.new; mv pid.new pid; wait"))
    loop_id = start(solon, "/loop", "hang")
    wait_for((solon.project / "pid").exists)
    return loop_id, (solon.project / "pid").read_text()


def runner_of(pid, loop_id):
    """The runner among the ancestors of `pid`."""
    while True:
        if not (folder := Path(f"/proc/{int(pid)}")).exists():
            pytest.skip("needs /proc")
        if loop_id.encode() in (folder / "cmdline").read_bytes():
            return int(pid)
        pid = (folder / "stat").read_text().rpartition(")")[2].split()[1]


@pytest.mark.parametrize(
    ("words", "seconds", "rest"),
    [
        ("30s /ci:test Foo", 30, "/ci:test Foo"),
        ("2hours look", 7200, "look"),
        ("10 min look", 600, "look"),
        ("/ci:test 30s", 300, "/ci:test 30s"),
        ("3 things to check", 300, "3 things to check"),
    ],
)
def test_intervals(words, seconds, rest):
    assert split_interval(words.split()) == (seconds, rest.split())


@pytest.mark.parametrize(
    "words",
    ["0s look", "-5m look", "1d look", "200h look", "1.2.3s look", "30 /ci:test"]
    + ["1h30m /ci:test", "1h 30m look", "every 10m look", "1w /ci:test", "2 weeks /ci:test"],
)
def test_bad_intervals(words):
    with pytest.raises(UsageError, match="is no interval"):
        split_interval(words.split())


def test_an_interval_inside_one_quoted_word():
    assert split_interval(["30s check  this"]) == (30, ["check  this"])
    assert split_interval(["10 minutes /ci:test"]) == (600, ["/ci:test"])
    assert split_interval(["check this"]) == (300, ["check this"])


def test_a_loop_outlives_its_terminal(solon, model):
    solon.command("ci:test", "Test $1")
    model.respond = lambda body: finish()
    shell = pexpect.spawn("sh", env=solon.env, cwd=solon.project, encoding="utf-8")
    shell.sendline("soloncode /loop 0.2s /ci:test Foo")
    shell.expect(r"/loop stop ([0-9a-f]{8}) .*\1")
    loop_id = shell.match[1]
    shell.close(force=True)
    seen = len(model.requests)
    wait_for(lambda: len(model.requests) > seen + 2)
    listed = row(solon, loop_id)
    assert listed["STATE"] in ("running", "waiting") and int(listed["RUNS"]) >= 2
    assert (listed["LAST"], listed["INPUT"]) == ("passed", "/ci:test Foo") and listed["COST"].startswith(
        "$0.0"
    )
    assert solon("/loop", "stop-all").stdout == "Stopped 1 loop.\n"
    assert row(solon, loop_id)["STATE"] == "stopped"


def test_runs_never_overlap_and_until_pass_ends_the_loop(solon, model):
    work = bash("echo begin >> marks; sleep 0.3; echo end >> marks")
    model.script(work, finish(status="failed"), work, finish(status="failed"), work, finish())
    loop_id = start(solon, "/loop", "0.01s", "try", "--until-pass")
    wait_for(lambda: row(solon, loop_id)["STATE"] == "ended (passed)")
    assert (solon.project / "marks").read_text().split() == ["begin", "end"] * 3


def test_stop_ends_the_children_and_closes_the_journal(solon, model):
    loop_id, pid = sleeper(solon, model)
    assert solon("/loop", "stop", loop_id).returncode == 0
    assert not alive(pid)
    assert "interrupted" in solon("log").stdout


def test_a_killed_loop_shows_as_died_and_no_process_id_is_stored(solon, model):
    loop_id, pid = sleeper(solon, model)
    os.kill(runner_of(pid, loop_id), signal.SIGKILL)
    wait_for(lambda: not alive(pid))
    assert row(solon, loop_id)["STATE"] == "died"
    assert solon("/loop", "stop", loop_id).stdout == "Stopped 0 loops.\n"
    record = next(solon.state.rglob(f"{loop_id}.json")).read_text()
    assert "pid" not in record and solon.env["OPENAI_API_KEY"] not in record
    solon("/clear")
    assert "no loops" in solon("/loop", "ls").stdout


def test_a_loop_whose_record_is_deleted_ends(solon, model):
    loop_id, pid = sleeper(solon, model)
    process = runner_of(pid, loop_id)
    next(solon.state.rglob(f"{loop_id}.pipe")).unlink()
    model.script(finish())
    os.kill(int(pid), signal.SIGTERM)
    wait_for(lambda: not alive(process))


def test_options_reach_each_run_and_arguments_stay_arguments(solon, model):
    model.script(finish("good"))
    words = ("/loop", "--foreground", "--until-pass", "--", "say", "--sandbox", "off")
    result = solon.json("--model", "openai/gpt-4o-mini", *words)
    assert (result["status"], result["result"]) == ("passed", "good")
    assert model.requests[0]["model"] == "gpt-4o-mini" and "say --sandbox off" in str(model.requests[0])


def test_five_errors_in_a_row_end_a_loop(solon, model):
    model.script(error(401), finish(status="failed"), *[error(401, "bad key")] * 5)
    done = solon("/loop", "--foreground", "0.01s", "try")
    assert done.returncode == 3 and len(model.requests) == 7
    assert re.search(r"(?s)ended \(5 errors in a row\).*bad key", solon("/loop", "ls").stdout)


def test_twenty_dollars_end_a_loop(solon, model):
    model.respond = lambda body: finish()._replace(usage=(100, 800_000, 0))
    done = solon("/loop", "--foreground", "0.01s", "--max-budget-usd", "10", "spend")
    assert done.returncode == 4 and "$20 spent" in done.stderr and len(model.requests) == 3


def test_a_week_ends_a_loop():
    loop = loops.Loop("id", "input", 300, False, created=0)
    assert [rounds.ending(loop, days * 86400) for days in (6.9, 7)] == [None, "7 days over"]


def test_ctrl_c_ends_a_foreground_loop(solon, model):
    model.script(finish())
    with solon.start("/loop", "--foreground", "look") as process:
        wait_for(lambda: "waiting" in solon("/loop", "ls").stdout)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130 and "stopped" in solon("/loop", "ls").stdout


def test_a_project_has_at_most_50_loops(tmp_path):
    def create(number):
        return loops.create(str(tmp_path), loops.Loop(str(number), "input", 300, False, time.time()))

    pipes = [create(number) for number in range(50)]
    with pytest.raises(UsageError, match="50 loops"):
        create(50)
    os.close(pipes.pop())
    for pipe in [*pipes, create(51)]:
        os.close(pipe)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("/loop", "needs something"),
        ("/loop 5m", "needs something"),
        ("/loop /reveiw", "did you mean"),
        ("/loop /loop look", "cannot start loops"),
        ("/loop /needy", "a name"),
        ("/loop stop", "stop ID"),
        ("/loop stop 00000000", "no loop"),
        ("--from-web /loop /clear", "command line"),
        ("--model deepseek/deepseek-chat /loop look", "DEEPSEEK_API_KEY"),
    ],
)
def test_mistakes_are_refused_before_a_loop_starts(solon, model, words, message):
    solon.command("needy", "Greet ${1:?a name}")
    done = solon("run", *words.split())
    assert done.returncode == 2 and message in done.stderr
    assert not list(solon.state.rglob("*.pipe"))


@pytest.mark.parametrize("words", ["ls --json", "stop 36e30113 5f1c09ab", "stop-all now"])
def test_a_mistyped_subcommand_starts_no_loop(solon, model, words):
    assert solon("/loop", *words.split()).returncode == 2
    assert "no loops" in solon("/loop", "ls").stdout


def test_a_foreground_loop_reports_what_its_runs_did(solon, model):
    model.script(bash("touch a"), finish("1", status="failed"), bash("touch b"), finish("2"))
    result = solon.json("--json-schema", "{}", "/loop", "0.01s", "--foreground", "--until-pass", "try")
    assert (result["structured_output"], result["files_changed"], result["num_turns"]) == (2, ["a", "b"], 4)
    assert result["total_cost_usd"] > 0 and result["usage"]["input_tokens"] > 0
