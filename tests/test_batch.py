"""`--each`: one task for each item, under one budget, one snapshot and one session."""

import json
import signal
import subprocess
import threading
import time

import pexpect
import pytest
from guides import examples_in
from harness import alive, wait_for
from hypothesis import given
from hypothesis import strategies as st
from scripted import bash, error, finish, slow

from soloncode.parallel import is_in_shard
from soloncode.text import alternatives


def task_of(body):
    return body["messages"][1]["content"]


def is_first_turn(body):
    return len(body["messages"]) == 2


@pytest.fixture
def files(solon):
    """A command whose prompt is its arguments, and four files for it."""
    solon.command("/do", "$ARGUMENTS")
    for name in "abcd":
        solon.write(f"src/{name}.txt", name)
    return [f"src/{name}.txt" for name in "abcd"]


def test_answers_come_whole_and_in_order_whichever_ends_first(solon, model, files):
    model.respond = lambda body: slow(0.5 * ("a.txt" in task_of(body)), finish(f"one\n{task_of(body)}"))
    done = solon("run", "--each", "src/*.txt", "/do", "more")
    assert (done.returncode, done.stdout) == (0, "".join(f"==> {f} (passed)\none\n{f} more\n" for f in files))
    assert "[4/4] passed" in done.stderr


@pytest.mark.parametrize(
    ("pattern", "folder", "expected"),
    [
        ("**/*.py", "", ["-n.py", "a b/é.py", "src/deep/x.py", "src/y.py"]),
        ("*.py", "src", ["y.py"]),
        ("src/**/*.{py,js}", "", ["src/deep/x.py", "src/y.py", "src/z.js"]),
    ],
)
def test_a_pattern_takes_the_files_that_are_there_and_not_ignored(solon, model, pattern, folder, expected):
    solon.command("/do", "$1")
    for name in ("-n.py", "a b/é.py", "src/deep/x.py", "src/y.py", "src/z.js", "build/no.py", "gone.py"):
        solon.write(name, "")
    solon.write(".gitignore", "build/\n")
    solon.git("add", "gone.py", "src/y.py")
    (solon.project / "gone.py").unlink()
    model.respond = lambda body: finish(task_of(body))
    result = solon.json("--each", pattern, "/do", cwd=solon.project / folder)
    assert [(item["item"], item["result"]) for item in result["items"]] == [(name, name) for name in expected]


@pytest.mark.parametrize(
    "stdin", ["a b\n--sandbox=off\n", "\ufeffa b\r\n\r\n--sandbox=off", "a b\0--sandbox=off\0"]
)
def test_lines_of_stdin_are_items_and_never_options(solon, model, stdin):
    model.respond = lambda body: finish(task_of(body))
    result = solon.json("--each", "-", "Look at", stdin=stdin)
    assert [item["result"] for item in result["items"]] == ["Look at a b", "Look at --sandbox=off"]


def test_each_item_gets_stdin_the_options_and_its_own_check(solon, model, files):
    model.respond = lambda body: finish()
    options = ["--verify", 'grep -q "[abc]" "$1"', "--verify-retries", "0", "--each", "src/*"]
    result = solon.json(*options, "/do", stdin="the rules")
    assert [item["exit_code"] for item in result["items"]] == [0, 0, 0, 1]
    assert (result["exit_code"], result["result"], result["num_turns"]) == (1, "3 passed, 1 failed", 4)
    assert all("the rules" in task_of(body) for body in model.requests)


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["--each", "*.nothing", "/do"], "matches no file"),
        (["--each", "-", "/do"], "there are none"),
        (["--each", "src/a.txt", "src/b.txt", "/do"], "single quotes"),
        (["--each", "src/*", "/rewind"], "built-in"),
        (["--each", "src/*"], "needs a /command"),
        (["--each", "src/*", "--add-dir", "absent", "/do"], "does not exist"),
        (["--shard", "1/2", "/do"], "--each"),
        (["--each", "src/*", "/review"], "in parts already"),
    ],
)
def test_a_mistake_is_exit_2_before_any_item_runs(solon, model, files, argv, cause):
    result = solon.json(*argv)
    assert (result["exit_code"], result["items"], model.requests) == (2, [], [])
    assert cause in result["error"]


def test_the_gravest_code_is_the_batchs_and_the_other_items_go_on(solon, model, files):
    replies = [finish(), finish(status="failed"), error(400), bash("true")]
    model.respond = lambda body: replies[files.index(task_of(body))]
    result = solon.json("--each", "src/*", "--max-turns", "2", "/do")
    assert ([item["exit_code"] for item in result["items"]], result["exit_code"]) == ([0, 1, 3, 4], 4)


def test_jobs_is_how_many_run_at_once(solon, model, files):
    pair, at_once = threading.Barrier(2, timeout=30), []

    def respond(body):
        pair.wait()
        at_once.append(len(model.requests))
        pair.wait()
        return finish()

    model.respond = respond
    assert solon("run", "--each", "src/*", "--jobs", "2", "/do").returncode == 0
    assert at_once == [2, 2, 4, 4]


def test_one_budget_is_overrun_only_by_requests_in_flight(solon, model):
    model.respond = lambda body: bash("true")._replace(usage=(0, 10_000, 0))  # ten cents
    lines = "\n".join(map(str, range(30)))
    result = solon.json("--each", "-", "--jobs", "2", "--max-budget-usd", "0.45", "go", stdin=lines)
    assert (result["exit_code"], len(result["items"])) == (4, 30)
    assert 5 <= len(model.requests) <= 6
    assert result["total_cost_usd"] == pytest.approx(0.1 * len(model.requests), rel=0.05)


def test_a_bad_key_stops_the_batch_at_once(solon, model):
    model.respond = lambda body: error(401, "bad key")
    result = solon.json("--each", "-", "--jobs", "2", "go", stdin="\n".join(map(str, range(30))))
    assert (result["exit_code"], result["cause"]) == (3, "key")
    assert len(model.requests) <= 2 and "bad key" in result["error"]


def test_a_bad_key_stops_the_items_that_are_at_work_too(solon, model):
    started = solon.project / "started"

    def respond(body):
        if task_of(body) == "go busy":
            return bash("touch started; sleep 300")
        wait_for(started.exists)
        return error(401)

    model.respond = respond
    result = solon.json("--each", "-", "go", stdin="busy\nrefused", timeout=20)
    assert (result["exit_code"], [item["status"] for item in result["items"]]) == (
        3,
        ["interrupted", "error"],
    )


def test_a_schema_from_a_pipe_holds_for_every_item(solon, model, files):
    model.respond = lambda body: finish('{"n": 1}')
    options = ["--no-stdin", "--json-schema", "/dev/stdin", "--each", "src/[ab]*"]
    result = solon.json(*options, "/do", stdin='{"required": ["n"]}')
    assert [item["structured_output"] for item in result["items"]] == [{"n": 1}] * 2


def test_a_batch_that_has_asked_the_model_is_never_exit_2(solon, model, files):
    def respond(body):
        solon.command("/do", "---\nmax-turns: many\n---\nBroken")
        return finish()

    model.respond = respond
    result = solon.json("--each", "src/[ab]*", "--jobs", "1", "/do")
    assert ([item["exit_code"] for item in result["items"]], result["exit_code"]) == ([0, 2], 3)


def test_resume_needs_the_command_and_gives_no_wider_access_again(solon, model, files):
    model.respond = lambda body: error(401)
    solon("run", "--each", "src/[ab]*", "--jobs", "1", "--pass-env", "MY_TOKEN", "/do")
    (solon.project / ".soloncode/commands/do.md").unlink()
    assert "put its file back" in solon("/resume").stderr
    solon.command("/do", "$1")
    model.respond = lambda body: bash("echo ${MY_TOKEN:+seen} >> seen") if is_first_turn(body) else finish()
    assert solon("/resume", env={"MY_TOKEN": "a-long-secret-value-123"}).returncode == 0
    assert (solon.project / "seen").read_text() == "\n"


def test_a_429_holds_back_the_other_items_too(solon, model, files):
    refused, times = threading.Event(), []

    def respond(body):
        times.append(time.monotonic())
        if len(times) == 1:
            wait_for(lambda: len(times) == 2)
            refused.set()
            return error(429, retry_after=2)
        refused.wait()
        return slow(0.5 * (len(times) == 2), finish())

    model.respond = respond
    assert solon("run", "--each", "src/*", "--jobs", "2", "/do").returncode == 0
    assert len(times) == 5 and min(times[2:]) - times[1] > 1.9


def test_one_rewind_undoes_the_batch_and_log_has_one_row(solon, model, files):
    model.respond = lambda body: bash(f"echo new > {task_of(body)}") if is_first_turn(body) else finish()
    result = solon.json("--each", "src/*", "/do")
    assert result["files_changed"] == files
    [row] = json.loads(solon("log", "--json").stdout)
    assert (row["session_id"], row["total_cost_usd"]) == (result["session_id"], result["total_cost_usd"])
    assert result["items"][0]["session_id"] in solon("log", row["session_id"]).stdout
    assert solon("/rewind").returncode == 0
    assert [(solon.project / name).read_text() for name in files] == list("abcd")
    solon("/clear", row["session_id"])
    assert not list(solon.state.glob("projects/*/sessions/*"))


def test_resume_runs_only_what_has_no_verdict_and_repeats_no_step(solon, model, files):
    def respond(body):
        if is_first_turn(body):
            return bash(f"echo step >> {task_of(body)}")
        return {files[1]: finish(status="failed"), files[2]: error(400)}.get(task_of(body), finish())

    model.respond = respond
    assert solon("run", "--each", "src/*", "--fail-if", "it rains", "/do").returncode == 3
    model.requests.clear()
    model.respond = lambda body: finish("resumed")
    result = solon.json("/resume")
    assert [item["status"] for item in result["items"]] == ["passed", "failed", "passed", "passed"]
    assert (result["exit_code"], result["num_turns"], result["items"][2]["result"]) == (1, 1, "resumed")
    assert "it rains" in model.requests[0]["messages"][0]["content"]
    assert (solon.project / files[2]).read_text() == "cstep\n"
    assert solon("/resume").returncode == 2
    assert solon("/rewind").returncode == 0
    assert [(solon.project / name).read_text() for name in files] == list("abcd")


def test_a_batch_that_was_undone_is_not_resumed_with_its_old_verdicts(solon, model, files):
    def respond(body):
        if is_first_turn(body):
            return bash(f"echo new > {task_of(body)}")
        return finish() if task_of(body) == files[0] else error(400)

    model.respond = respond
    assert [solon(*words).returncode for words in (["run", "--each", "src/[ab]*", "/do"], ["/rewind"])] == [
        3,
        0,
    ]
    done = solon("/resume")
    assert done.returncode == 2 and "run it again" in done.stderr


@pytest.mark.parametrize("is_resumed", [False, True])
def test_no_item_passes_on_a_protected_check_that_another_has_gutted(solon, model, files, is_resumed):
    solon.write("check.sh", 'grep -q good "$1"')
    steps = dict(zip(files, ["echo true > check.sh", "echo good > src/b.txt", "true", "true"], strict=True))

    def respond(body):
        return finish() if body["messages"][-1]["role"] == "tool" else bash(steps[task_of(body)])

    check = ["--verify", 'sh check.sh "$1"', "--verify-retries", "0", "--protect", "check.sh"]
    words = [*check, "--each", "src/[abc]*", "--jobs", "1", "/do"]
    if is_resumed:
        model.respond = lambda body: respond(body) if task_of(body) == files[0] else error(401)
        assert solon.json(*words)["exit_code"] == 3
        words = ["/resume"]
    model.respond = respond
    assert [item["status"] for item in solon.json(*words)["items"]] == ["failed", "passed", "failed"]


@pytest.mark.parametrize("how", ["long", "many"])
def test_items_past_a_limit_are_refused_before_any_runs(solon, model, how):
    lines = ["a", "x" * 200_000] if how == "long" else map(str, range(100_001))
    done = solon("run", "--dry-run", "--each", "-", "go", stdin="\n".join(lines))
    assert done.returncode == 2 and "--each has" in done.stderr


def test_the_guides_examples_run(solon, model):
    solon.write("src/app/main.py", "x = 1\n")
    model.respond = lambda body: finish()
    for language, text in examples_in("docs/guides/many-files.md"):
        if language == "sh":
            subprocess.run(["sh", "-ec", text], cwd=solon.project, env=solon.env, input=b"", check=True)
    assert [task_of(body) for body in model.requests[1:]] == [
        "Proofread README.md",
        "Add type hints to src/app/main.py",
    ]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_batch_leaves_no_process_and_can_be_resumed(solon, model, files, number):
    model.respond = lambda body: bash("sleep 300 & echo $! $PPID >> $HOME/../tmp/pids; wait")
    pids = solon.home.parent / "tmp/pids"
    with solon.start("run", "--each", "src/*", "--jobs", "2", "--read-only", "/do") as process:
        wait_for(lambda: pids.exists() and len(pids.read_text().split()) == 4)
        process.send_signal(number)
        process.communicate()
    if number == signal.SIGINT:
        assert process.returncode == 130 and not any(map(alive, pids.read_text().split()))
    wait_for(lambda: not any(map(alive, pids.read_text().split())))
    model.respond = lambda body: finish()
    result = solon.json("/resume")
    assert [item["status"] for item in result["items"]] == ["passed"] * 4
    assert "read-only" in model.requests[-1]["messages"][0]["content"]


def test_shards_share_the_items_out_and_an_empty_one_passes(solon, model, files):
    model.respond = lambda body: finish()
    results = [solon.json("--each", "src/*", "--shard", f"{n}/5", "/do") for n in range(1, 6)]
    assert sorted(item["item"] for result in results for item in result["items"]) == files
    assert {result["exit_code"] for result in results} == {0}


@given(st.text(), st.integers(1, 20))
def test_every_name_is_in_exactly_one_shard(name, shares):
    assert sum(is_in_shard(name, f"{share}/{shares}") for share in range(1, shares + 1)) == 1


@given(st.lists(st.lists(st.text("ab.", min_size=1), min_size=2, max_size=3), max_size=3))
def test_braces_mean_what_they_mean_to_bash(groups):
    pattern = "x" + "".join(f"{{{','.join(group)}}}" for group in groups)
    expanded = subprocess.run(["bash", "-c", f"echo {pattern}"], capture_output=True, text=True).stdout
    assert alternatives(pattern) == expanded.split()


def test_a_dry_run_lists_the_items_and_shows_the_first_prompt(solon, files):
    done = solon("run", "--dry-run", "--each", "src/*", "/do")
    assert done.stdout == "src/a.txt\n" and all(name in done.stderr for name in files)


def test_a_terminal_shows_a_bar_with_counts_cost_and_time_left(solon, model, files):
    released = threading.Event()
    model.respond = lambda body: (task_of(body) == files[3] and released.wait(30), finish())[1]
    argv = ["run", "--each", "src/*", "/do"]
    terminal = pexpect.spawn(solon.argv[0], argv, cwd=solon.project, env=solon.env, encoding="utf-8")
    terminal.expect(r"█+░+ 3/4 · \$0\.\d+ · \d+s left")
    released.set()
    terminal.expect("4 items")
    assert terminal.wait() == 0
