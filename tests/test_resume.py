"""/resume after a signal, a crash, a limit or a provider's error."""

import json
import os
import random
import signal
import time

import pytest
from harness import wait_for
from scripted import bash, call, error, finish

KILLS = int(os.environ.get("SOLONCODE_TEST_KILLS", 12))
STEPS = 6


def tool_results(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def test_runs_killed_at_random_moments_resume_and_repeat_no_command(solon, model):
    def respond(body):
        done = sum(len(message.get("tool_calls") or ()) for message in body["messages"])
        return bash(f"echo {done} >> steps; sleep 0.01") if done < STEPS else finish("all done")

    model.respond = respond
    began = time.monotonic()
    solon("run", "warm up")
    length, moments, resumed = time.monotonic() - began, random.Random(5), 0
    for trial in range(KILLS):
        steps, name = solon.write("steps", ""), f"trial-{trial}"
        with solon.start("run", "--session-id", name, "count") as process:
            # Start-up is most of a run, and holds nothing to lose.
            wait_for(lambda name=name: list(solon.state.glob(f"projects/*/sessions/{name}.jsonl")))
            time.sleep(moments.uniform(0, length))
            process.kill()
        events = json.loads(solon("log", "--json", name).stdout)
        kinds = [event["type"] for event in events]
        done = solon("/resume", name)
        if "prompt" in kinds and "result" not in kinds:
            assert (done.returncode, done.stdout) == (0, "all done\n"), done.stderr
            resumed += 1
            assert len(steps.read_text().split()) >= STEPS - 1
        else:
            assert done.returncode == 2 and "no unfinished task" in done.stderr
        assert len(ran := steps.read_text().split()) == len(set(ran))
    print(f"{resumed} of {KILLS} were killed in the middle of the task")
    assert resumed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_call_without_a_result_is_reported_and_not_run_again(solon, model, number):
    model.script(bash("echo once >> count; sleep 60"), finish("carried on"))
    with solon.start("run", "the task") as process:
        wait_for((solon.project / "count").exists)
        process.send_signal(number)
    assert solon("/resume").stdout == "carried on\n"
    assert (solon.project / "count").read_text() == "once\n"
    assert "the task" in json.dumps(model.requests[-1]) and len(tool_results(model.requests[-1])) == 1
    assert solon("/resume").returncode == 2


def test_restrictions_and_the_check_still_apply(solon, model):
    solon.command(
        "audit", "---\nread-only: true\nallowed-tools: Bash\nverify: exit 1\nverify-retries: 0\n---\nAudit."
    )
    model.script(error(400), bash("touch made"), call("write", path="written", content="x"), finish())
    assert solon("/audit").returncode == 3
    (solon.project / ".soloncode/commands/audit.md").unlink()
    result = solon.json("/resume")
    assert (result["status"], result["command"]) == ("failed", "audit")
    assert not (solon.project / "made").exists() and not (solon.project / "written").exists()


def test_resume_skips_finished_tasks_and_can_raise_a_limit(solon, model):
    model.script(
        bash("true"), finish(status="failed"), bash("echo more"), bash("echo again"), finish("through")
    )
    limited = solon.json("--max-turns", "1", "long task")
    assert limited["status"] == "limit"
    solon("run", "a task that fails")
    assert solon("/resume").returncode == 4
    result = solon.json("--max-turns", "5", "/resume")
    assert (result["result"], result["session_id"]) == ("through", limited["session_id"])


def test_nothing_to_resume(solon):
    for args in ((), ("unknown",), ("one", "two")):
        done = solon("/resume", *args)
        assert (done.returncode, done.stdout) == (2, "")


def test_resume_stays_offline_and_keeps_only_the_files_own_hosts(solon, model):
    solon.command("/x", "---\nallow-host: files.invalid\n---\nGo")
    model.script(error(400))
    assert solon("run", "--network", "off", "--allow-host", "option.invalid", "/x").returncode == 3
    shown = solon("/resume", "--dry-run").stderr
    assert "network: off" in shown and "allow-host: files.invalid\n" in shown
