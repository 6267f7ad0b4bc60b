"""The `task` tool, and when it and `fetch` are offered."""

import shutil
import threading

import pytest
from harness import SHARED
from scripted import bash, call, finish, say, together

ASKS = "Use subagents."


def names(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def cast(model, scripts):
    """Gives each agent the script whose key is in its prompt. Returns each one's latest request, by key."""
    latest = {}

    def respond(body):
        key = next(key for key in scripts if key in body["messages"][1]["content"])
        latest[key] = body
        step = scripts[key].pop(0)
        return step() if callable(step) else step

    model.respond = respond
    return latest


@pytest.mark.parametrize(
    ("text", "extra"),
    [
        ("Follow AGENTS.md, run git fetch, and use /usr/bin/env in this task.", ""),
        ("Launch 3 parallel agents to look.", "task"),
        ("Have a sub-agent look.", "task"),
        ("Use the pdf skill.", "task"),
        ("First run /lint:all.", "task"),
        ("---\nallowed-tools: Read, Task, WebFetch\n---\nLook.", "fetch task"),
        ("---\nallowed-tools: Read\n---\nUse a subagent on https://docs.invalid/.", "task"),
        ("---\ndisallowed-tools: Task\n---\nUse a subagent on https://docs.invalid/.", "fetch"),
    ],
)
def test_tools_are_offered_where_the_command_asks(solon, model, text, extra):
    solon.command("c", text)
    model.script(finish())
    assert solon("/c", "subagent", stdin="Use a subagent and WebFetch.").returncode == 0
    assert [name for name in names(model.requests[0]) if name in ("task", "fetch")] == extra.split()


def test_subagents_work_side_by_side_in_fresh_contexts_and_one_snapshot(solon, model):
    solon.write(
        ".claude/agents/scribe.md", "---\ndescription: Writes notes\ntools: Write\n---\nYou are a scribe."
    )
    both = threading.Barrier(2, timeout=20)

    def when_both_ask(step):
        return lambda: (both.wait(), step)[1]

    jobs = call("task", prompt="Job one", agent="scribe"), call("task", prompt="Job two")
    latest = cast(
        model,
        {
            ASKS: [together(*jobs), finish()],
            "Job one": [when_both_ask(call("write", path="one", content="1")), say("wrote one")],
            "Job two": [when_both_ask(bash("touch two")), finish("no luck", "failed")],
        },
    )
    result = solon.json("--fail-if", "the moon is full", ASKS)
    assert (result["status"], result["num_turns"], result["files_changed"]) == ("passed", 6, ["one", "two"])
    one, two = results(latest[ASKS])
    assert one == "wrote one" and "failed" in two and "no luck" in two
    assert "scribe: Writes notes" in str(latest[ASKS]["tools"])
    assert names(latest["Job one"]) == ["read", "write", "search", "finish"]
    assert names(latest["Job two"]) == ["bash", "read", "edit", "write", "finish"]
    assert "You are a scribe." in latest["Job one"]["messages"][0]["content"]
    assert ASKS not in str(latest["Job one"]) and "moon" not in str(latest["Job one"])
    assert "scribe: Job one" in solon("log", result["session_id"]).stdout
    assert solon("/rewind").returncode == 0 and not list(solon.project.glob("[ot][nw][eo]"))


def test_a_subagent_has_no_more_rights_than_its_parent(solon, model):
    solon.write(".soloncode/agents/free.md", "---\ntools: Bash, Write, Task\n---\nDo anything.")
    tries = together(bash("touch a"), call("write", path="b", content=""), call("task", prompt="Deeper"))
    jobs = together(call("task", prompt="Job", agent="free"), call("task", prompt="Other"))
    latest = cast(model, {ASKS: [jobs, finish()], "Job": [tries, finish()]})
    assert solon.json("--allowed-tools", "Bash(ls:*), Task(free)", ASKS)["files_changed"] == []
    denied, no_write, no_task = results(latest["Job"])
    assert "Denied" in denied and "no tool write" in no_write and "no tool task" in no_task
    assert "only free" in results(latest[ASKS])[1]


def test_an_agents_own_restrictions_hold_or_it_is_refused(solon, model):
    solon.write(".claude/agents/planner.md", "---\npermissionMode: plan\nmaxTurns: 1\n---\nPlan.")
    solon.write(".claude/agents/checked.md", "---\nverify: make\n---\nWork.")
    jobs = together(*(call("task", prompt="Job", agent=name) for name in ("planner", "checked")))
    latest = cast(model, {ASKS: [jobs, finish()], "Job": [call("read", path="README.md")]})
    assert solon("run", ASKS).returncode == 0
    stopped, refused = results(latest[ASKS])
    assert "limit of 1 turns" in stopped and "`verify`" in refused
    assert names(latest["Job"]) == ["read", "search", "finish"]


def test_a_subagent_shares_the_runs_limits(solon, model):
    cast(model, {ASKS: [call("task", prompt="Job")], "Job": [bash("true")] * 9})
    assert solon("run", "--max-turns", "3", ASKS).returncode == 4 and len(model.requests) == 3


def test_a_subagents_failed_check_is_in_the_runs_record(solon, model):
    solon.write("Makefile", "test:\n\tfalse\n")
    cast(model, {ASKS: [call("task", prompt="Job"), *[finish()] * 4], "Job": [bash("make test"), finish()]})
    assert solon("run", "--require-check", ASKS).returncode == 1
    solon.write("Makefile", "test:\n\t@echo 1 passed\n")
    cast(model, {ASKS: [call("task", prompt="Job"), finish()], "Job": [bash("make test"), finish()]})
    assert solon("run", "--require-check", ASKS).returncode == 0


def test_a_named_command_keeps_its_arguments_checks_and_limits(solon, model):
    header = '---\nverify: test -f "$1"\nverify-retries: 1\nfail-if: it rains\nallowed-tools: Write\n---\n'
    solon.command("make", header + 'Create $1, !`echo "not $2"`.')
    solon.command("look", "---\nread-only: true\nmax-turns: 1\n---\nLook around.")
    jobs = call("task", agent="/make", prompt="'a b' c"), call("task", prompt="/make d e")
    latest = cast(
        model,
        {
            ASKS: [together(*jobs, call("task", agent="look", prompt="")), finish()],
            "Create a b, not c.": [finish(), call("write", path="a b", content=""), finish("made")],
            "Create d, not e.": [finish(), finish()],
            "Look around.": [call("read", path="README.md")],
        },
    )
    assert solon("run", ASKS).returncode == 0
    made, unmade, looked = results(latest[ASKS])
    assert made == "made" and "fails" in unmade and "limit of 1 turns" in looked
    assert "it rains" in latest["Create d, not e."]["messages"][0]["content"]
    assert "bash" not in names(latest["Create d, not e."])
    assert names(latest["Look around."]) == ["read", "search", "finish"]


def test_what_cannot_keep_its_restrictions_is_refused(solon, model):
    commands = {
        "read-only": "---\nread-only: true\n---\n!`ls`",
        "`require-commit`": "---\nrequire-commit: true\n---\nGo.",
        "`timeout`": "---\ntimeout: 5\n---\nGo.",
        "only a person": "---\ndisable-model-invocation: true\n---\nGo.",
        "Bash(touch:*)": "!`touch $1`",
        "Bash(mkdir:*)": "---\nverify: mkdir x\n---\nGo.",
        "cannot read the tool list": "---\nallowed-tools: Bash(\n---\nGo.",
    }
    for number, text in enumerate(commands.values()):
        solon.command(f"c{number}", text)
    agents = [*(f"/c{number}" for number in range(len(commands))), "/rewind", "nobody"]
    model.script(together(*(call("task", agent=agent, prompt="x") for agent in agents)), finish())
    assert solon.json("--allowed-tools", "Bash(ls:*)", ASKS)["files_changed"] == []
    for cause, text in zip(
        [*commands, "no agent", "leave agent out"], results(model.requests[1]), strict=True
    ):
        assert cause in text


def test_a_public_command_that_uses_subagents(solon, model):
    source = SHARED / "commands/plugins/code-review/code-review.md"
    if not source.is_file():
        pytest.skip("the public command files are not here")
    shutil.copy(source, solon.command("code-review", ""))
    gh = solon.write(solon.home / "bin/gh", '#!/bin/sh\nprintf "%s\\n" "$@"\n')
    gh.chmod(0o755)
    comment = bash(
        "gh pr comment 7 --body \"$(cat <<'EOF'\n### Code review\n\nIt is `fine` (all 5).\nEOF\n)\""
    )
    reviewers = {f"Angle {n}": [bash("gh pr diff 7 | head -1"), say(f"Finding {n}")] for n in range(5)}
    jobs = [call("task", agent="general-purpose", prompt=prompt) for prompt in reviewers]
    latest = cast(model, {"Provide a code review": [together(*jobs), comment, finish()], **reviewers})
    done = solon("/code-review", "7", env={"PATH": f"{gh.parent}:{solon.env['PATH']}"})
    assert done.returncode == 0 and "denied" not in done.stderr
    *findings, posted = results(latest["Provide a code review"])
    assert findings == [f"Finding {n}" for n in range(5)] and "It is `fine` (all 5)." in posted
    assert results(latest["Angle 0"])[0].startswith("pr\n[exit")
