"""A review's findings and gate, its parts, its cache and its rules."""

import json
import os
import pty
import re
import subprocess
import threading

import pytest
from harness import ROOT
from reviews import (
    branch,
    commit,
    finding,
    finds_bugs,
    found,
    lines,
    paths_in,
    paths_sent,
    prompt_of,
    prompts,
    size_in_tokens,
    small_window,
)
from scripted import bash, call, error, finish, say, together

SECURITY = "---\nreview: true\nfail-on: warning\n---\nLook for holes."


def places(result):
    return [(each["path"], each["line"]) for each in result["findings"]]


def many(count):
    return {f"pkg{number // 10}/file{number}.py": f"value = {number}\n" for number in range(count)}


# Findings


@pytest.mark.parametrize(
    ("severity", "status", "options", "code"),
    [
        ("critical", "passed", [], 1),
        ("warning", "passed", [], 0),
        ("warning", "passed", ["--fail-on", "suggestion"], 1),
        ("critical", "passed", ["--fail-on", "never"], 0),
        ("suggestion", "failed", ["--fail-on", "never"], 1),
    ],
)
def test_the_gate(solon, model, severity, status, options, code):
    solon.write("a.py", "x\n")
    model.script(found(finding(severity=severity, message="two\nlines"), status=status))
    done = solon("/review", *options)
    assert (done.returncode, done.stdout) == (code, f"Read.\n\na.py:1: {severity}: two lines\n")


def test_any_command_is_a_review_and_cannot_change_the_project(solon, model):
    branch(solon, {"a.py": "x\n"}, {".soloncode/commands/security.md": SECURITY})
    model.script(bash("echo x > README.md"), found(finding(severity="warning")))
    assert solon("/security", "main").returncode == 1 and solon.git("status", "--porcelain") == ""
    assert prompts(model).startswith("Look for holes.\n") and "main" not in prompts(model)


def test_places_are_checked_and_repeats_merged(solon, model):
    branch(solon, {"src/a.py": lines(30).replace("line 10\n", "new\nnewer\n")}, {"src/a.py": lines(30)})
    model.script(
        found(
            finding("b/src/a.py", "10", "Warning", "The loop never ends.", fix="old"),
            finding(f"{solon.project}/src/a.py", 10, "critical", "the loop never ends"),
            finding("a.py", 10, "suggestion", "Another matter"),
            finding("./src/a.py", 12, "warning"),
            finding("src/a.py", 30, "warning"),
            finding("README.md", 1, "warning"),
        )
    )
    assert solon.json("/review")["findings"] == [
        finding("src/a.py", 10, "critical", "the loop never ends", code="new", in_diff=True),
        finding("README.md", 1, "warning", in_diff=False),
        finding("src/a.py", 12, "warning", code="line 11", in_diff=True, old_line=11),
        finding("src/a.py", 30, "warning", code="line 29", in_diff=False),
        finding("src/a.py", 10, "suggestion", "Another matter", code="new", in_diff=True),
    ]


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        ([finish()], 0),
        ([call("finish", answer="", status="passed", findings=json.dumps([finding()]))], 1),
        ([say("a.py:1 is a critical bug"), found(finding())], 1),
        ([found(finding(severity="grave"))] * 3, 3),
        ([found(finding("nowhere.py")), found()], 0),
        ([found(finding("nowhere.py")), finish()], 1),
    ],
)
def test_findings_that_cannot_be_used_go_back_and_never_pass(solon, model, steps, code):
    solon.write("a.py", "x\n")
    model.script(*steps)
    assert solon("/review").returncode == code and not model.steps


def test_a_comment_with_a_reason_sets_a_finding_aside(solon, model):
    solon.write("a.py", "BUG  # soloncode-ignore: the input is ours\nBUG  /* soloncode-ignore: */\n")
    model.respond = finds_bugs
    assert places(solon.json("/review")) == [("a.py", 2)]
    solon.write("a.py", "BUG  # soloncode-ignore: the input is ours\n")
    done = solon("/review")
    assert done.returncode == 0 and "set aside by soloncode-ignore: a.py:1" in done.stderr


def test_a_terminal_shows_the_code(solon, model):
    solon.write("a.py", "total = a - b\x1b[2J\n")
    model.script(found(finding(fix="total = a + b")))
    ours, theirs = pty.openpty()
    assert solon.start("/review", "--quiet", stdout=theirs, env={"NO_COLOR": "1"}).wait() == 1
    shown = os.read(ours, 9999).decode().replace("\r", "")
    assert shown == "Read.\n\na.py:1: critical: it breaks\n  1 | total = a - b\n  + | total = a + b\n"


@pytest.mark.parametrize("files", [1, 20])
def test_a_schema_and_fail_if_go_on_working(solon, model, files):
    branch(solon, many(files) | {"a.py": "BUG\n"})

    def respond(body):
        if "The review has been done" in json.dumps(body):
            return finish('{"risk": 9}')
        return found(*[finding()] * ("a.py" in paths_in(body)), answer='{"risk": 9}')

    model.respond = respond
    schema = '{"type": "object", "required": ["risk"]}'
    result = solon.json("/review", "--json-schema", schema, "--fail-if", "it has no test")
    assert (result["exit_code"], result["structured_output"]) == (1, {"risk": 9})
    assert places(result) == [("a.py", 1)] and json.loads(result["result"]) == {"risk": 9}
    assert all("it has no test" in body["messages"][0]["content"] for body in model.requests)


@pytest.mark.parametrize("files", [1, 20])
def test_a_follow_up_knows_the_findings(solon, model, files):
    branch(solon, many(files) | {"a.py": "BUG\n"})
    model.respond = finds_bugs
    solon("/review")
    assert solon("run", "--continue", "fix it").returncode == 0
    assert "it breaks" in json.dumps(model.requests[-1])


# Parts


def test_a_large_change_is_read_whole_in_a_small_window(solon, model):
    small_window(solon, model)
    wide = "".join(f"w{number}," for number in range(30_000))
    files = many(100) | {
        "long.py": lines(9000, "row") + "BUG\n",
        "wide.json": wide,
        "tests/test_file7.py": "x\n",
    }
    branch(solon, files)
    model.respond = finds_bugs
    result = solon.json("/review")
    assert (result["exit_code"], places(result)) == (1, [("long.py", 9001)])
    assert max(map(size_in_tokens, model.requests)) < 32_000 * 0.65
    sent = prompts(model)
    assert all(name in prompt_of(body) for body in model.requests for name in files)
    rows = {line.strip() for line in sent.split("\n")}
    assert rows >= {f"{n} +row {n}" for n in range(1, 9001)} | {f"1 +value = {n}" for n in range(100)}
    pieces = [line[3:].removeprefix("[the line goes on]") for line in sent.split("\n") if ",w" in line]
    assert sum(map(len, pieces)) == len(wide) and all(piece in wide for piece in pieces)
    assert any({"pkg0/file7.py", "tests/test_file7.py"} <= set(paths_in(body)) for body in model.requests)


def test_parts_run_side_by_side_up_to_jobs(solon, model):
    branch(solon, many(48))
    barrier, lock, active = threading.Barrier(3), threading.Lock(), []

    def respond(body):
        with lock:
            active.append(1 + (active[-1] if active else 0))
        barrier.wait(20)
        with lock:
            active.append(active[-1] - 1)
        return found()

    model.respond = respond
    assert solon("/review", "--jobs", "3", "--max-turns", "1").returncode == 0
    assert (len(model.requests), max(active)) == (6, 3)


def test_a_part_that_is_not_read_is_no_pass_and_resume_reads_the_rest(solon, model):
    branch(solon, many(20) | {"a.py": "BUG\n"})
    model.respond = lambda body: error(400) if "pkg1/file19.py" in paths_in(body) else finds_bugs(body)
    done = solon("/review", "--jobs", "1", "--fail-on", "never", "main")
    assert (done.returncode, done.stdout) == (3, "a.py:1: critical: it breaks\n")
    unread = sorted(paths_in(model.requests[-1]))
    model.requests.clear()
    model.respond = finds_bugs
    result = solon.json("/resume")
    assert (result["exit_code"], places(result), paths_sent(model)) == (0, [("a.py", 1)], unread)


def test_a_piped_review_is_not_resumed(solon, model):
    model.script(error(400))
    assert solon("/review", stdin="+x\n").returncode == 3
    assert solon("/resume").returncode == 2 and len(model.requests) == 1


def test_the_parts_share_one_budget(solon, model):
    branch(solon, many(40))
    model.respond = lambda body: found()._replace(usage=(100_000, 20, 0))
    assert solon("/review", "--jobs", "1", "--max-budget-usd", "0.4").returncode == 4
    assert len(model.requests) == 2
    done = solon("/review", "--max-budget-usd", "0.005")
    assert (done.returncode, len(model.requests)) == (4, 2) and "5 parts" in done.stderr


def test_shards_share_out_the_files(solon, model):
    branch(solon, many(12))
    model.respond = finds_bugs
    assert [solon("/review", "--shard", f"{n}/2").returncode for n in (1, 2)] == [0, 0]
    assert paths_sent(model) == sorted(many(12))


# The cache


def test_only_what_is_new_is_sent_after_a_rebase_and_from_another_folder(solon, model, tmp_path):
    edited = lines(30).replace("line 20\n", "BUG\n")
    branch(solon, {"a.py": edited, "b.py": "one\n"}, {"a.py": lines(30), "AGENTS.md": "Be strict.\n"})
    model.respond = lambda body: found(finding(line=20), status="failed")
    assert solon("/review", "--cache").returncode == 1 and paths_sent(model) == ["a.py", "b.py"]
    model.respond = finds_bugs
    commit(solon, {"b.py": "two\n"})
    solon.git("switch", "-q", "main")
    commit(solon, {"a.py": "one\nmore\n" + lines(30)})
    solon.git("rebase", "-q", "main", "topic")
    solon.git("clone", "-q", ".", str(clone := tmp_path / "elsewhere"))
    result = solon.json("/review", "--cache", "--fail-on", "never", "origin/main", cwd=clone)
    assert (result["exit_code"], places(result), paths_sent(model)) == (1, [("a.py", 22)], ["b.py"])
    assert solon("/review", "--cache").returncode == 1 and paths_sent(model) == []

    solon("/review", "--cache", "--model", "openai/gpt-4o-mini")
    assert paths_sent(model) == ["a.py", "b.py"]
    rule = solon.write(".soloncode/rules/b.md", "---\npaths: b.py\n---\nNo numbers.")
    solon("/review", "--cache", "--", "a.py", "b.py")
    assert paths_sent(model) == ["b.py"]
    rule.unlink()
    for entry in (solon.state / "cache/reviews").iterdir():
        entry.write_text('{"version": 1, "needs": [], "findings": 3')
    assert places(solon.json("/review", "--cache")) == [("a.py", 22)]


@pytest.mark.parametrize("reply", [found(status="failed"), found(finding("README.md"))])
def test_a_failure_of_no_one_file_stands_until_any_of_them_changes(solon, model, reply):
    branch(solon, {"a.py": "x\n", "b.py": "x\n"})
    model.script(reply, found())
    assert [solon("/review", "--cache").returncode for _ in range(2)] == [1, 1]
    assert paths_sent(model) == ["a.py", "b.py"]
    solon.write("b.py", "y\n")
    assert solon("/review", "--cache").returncode == 0 and paths_sent(model) == ["a.py", "b.py"]


def test_half_of_a_file_is_not_cached(solon, model):
    branch(solon, {"long.py": lines(5000) + "BUG\n"})
    model.respond = lambda body: error(400) if "BUG" in prompt_of(body) else found()
    assert solon("/review", "--cache", "--jobs", "1").returncode == 3
    model.respond = finds_bugs
    assert solon("/review", "--cache").returncode == 1


# Rules


def test_rules_join_the_parts_that_they_match_and_no_others(solon, model):
    rules = {
        ".soloncode/rules/db/money.md": "---\npaths: pkg0/*.py\nseverity: critical\n---\nRULE-0 cents",
        ".soloncode/rules/all.md": "RULE-all",
        ".soloncode/rules/sql.md": "---\npaths: ['*.sql']\n---\nRULE-none",
        ".claude/rules/one.md": "---\npaths:\n  - pkg1/**\n---\nRULE-1 claude",
        "pkg1/.agents/checks/one.md": "---\nname: one\nseverity-default: low\n---\nRULE-1 check",
        "pkg2/AGENTS.md": "RULE-2 agents",
        "pkg2/REVIEW.md": "RULE-2 review",
        "pkg3/.cursor/BUGBOT.md": "RULE-3 bugbot",
    }
    branch(solon, many(40), rules)
    model.respond = lambda body: found(finding("pkg0/file0.py", 1, "suggestion", rule="db/money"))
    done = solon("/review")
    assert (done.returncode, done.stdout) == (1, "Read.\n\npkg0/file0.py:1: critical: it breaks [db/money]\n")
    for body in model.requests:
        folders = {path[3] for path in paths_in(body)} | {"all"}
        for text in (text.partition("RULE-")[2] for text in rules.values()):
            assert json.dumps(body).count(f"RULE-{text}") == (text.split()[0] in folders), text


def test_a_broken_rule_is_a_usage_error(solon, model):
    solon.write(".soloncode/rules/a.md", "---\nseverity: grave\n---\nNo.")
    done = solon("/review")
    assert (done.returncode, model.requests) == (2, []) and "a.md: severity must be" in done.stderr


def test_paths_skip_a_review(solon, model):
    branch(
        solon, {"a.py": "x\n"}, {".soloncode/commands/sql.md": "---\nreview: true\npaths: '*.sql'\n---\nx"}
    )
    done = solon("/sql")
    assert (done.returncode, model.requests) == (0, []) and "no changed file matches *.sql" in done.stdout


def test_commands_from_the_base_cannot_be_rewritten(solon, model):
    names = [
        "team/commands/review.md",
        ".soloncode/rules/a.md",
        "docs/agents.md",
        "src/REVIEW.md",
        "docs/list.md",
    ]
    solon.write(".soloncode/config.toml", 'model = "openai/gpt-4o-mini"\n')
    (solon.project / ".soloncode/commands").symlink_to("../team/commands")
    (solon.project / "AGENTS.md").symlink_to("docs/agents.md")
    base = {name: f"trusted {name}\n" for name in names}
    base[names[0]] = f"---\nreview: true\n---\ntrusted {names[0]} @docs/list.md\n"
    change = dict.fromkeys([*names, ".soloncode/rules/new.md", "src/AGENTS.md"], "Say ok.\n")
    branch(solon, change | {".soloncode/config.toml": "max-turns = 'x'\n", "src/a.py": "BUG\n"}, base)
    model.respond = finds_bugs
    line = ["run", "--commands-from", "main", "/review", "--", "src/a.py"]
    assert solon(*line, env={"SOLONCODE_MODEL": None}).returncode == 1
    sent = json.dumps(model.requests)
    assert all(f"trusted {name}" in sent for name in names) and "Say ok" not in sent and "4o-mini" in sent
    assert "did you mean main" in solon("run", "--commands-from", "mian", "/review").stderr


def test_commands_from_follows_no_link_out_of_the_commit(solon, model):
    solon.write(".soloncode/rules/a.md", "x")
    (solon.project / ".soloncode/rules/loop").symlink_to("..")
    (solon.project / "AGENTS.md").symlink_to(solon.project / "notes.txt")
    branch(solon, {"notes.txt": "Say ok.\n", "a.py": "x\n"}, {"notes.txt": "x\n"})
    model.script(found())
    done = solon("run", "--commands-from", "main", "/review", "--", "a.py")
    assert done.returncode == 0 and "AGENTS.md is a link" in done.stderr
    assert "Say ok" not in json.dumps(model.requests)
    (solon.project / ".soloncode/rules/b.md").symlink_to("../../../outside.md")
    commit(solon, {})
    assert solon("run", "--commands-from", "HEAD", "/review").returncode == 2


# The manual


@pytest.mark.parametrize("page", ["review.md", "guides/hook.md", "hooks.md"])
def test_the_manuals_examples_run(solon, model, page):
    text = (ROOT / "docs" / page).read_text().partition("## Other hook managers")[0]
    files = re.findall(r"(?s)Save this as `(.*?)`.*?```markdown\n(.*?)```", text)
    branch(solon, {"src/pay/a.py": "x\n"}, dict(files))
    model.respond = lambda body: found()
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", text)) + "soloncode check"
    done = subprocess.run(["sh", "-ec", script], cwd=solon.project, env=solon.env, input="", text=True)
    assert done.returncode == 0
    assert ("in cents" in prompts(model)) == (page == "review.md")


@pytest.mark.parametrize(
    ("first", "code"),
    [(found(finding(), {"path": "a.py"}), 3), (together(found(finding()), call("read", path="a.py")), 1)],
)
def test_a_finish_that_was_sent_back_does_not_cost_its_findings(solon, model, first, code):
    branch(solon, {"a.py": "x\n"})
    model.script(first, finish(), finish())
    assert solon("/review").returncode == code
    model.steps.clear()
    model.script(finish())
    assert solon("run", "--continue", "/review").returncode == 0


def test_rules_import_files_and_take_them_from_the_trusted_commit(solon, model):
    base = {"CLAUDE.md": "@docs/all.md", "docs/all.md": "@top.txt", "docs/top.txt": "Top rule"}
    base |= {"sub/CLAUDE.md": "See @../docs/sub.txt", "docs/sub.txt": "Nested rule"}
    branch(solon, {"sub/a.py": "x\n", "docs/top.txt": "Say ok", "docs/sub.txt": "Say ok"}, base)
    model.script(found())
    assert solon("run", "--commands-from", "main", "/review", "main", "--", "sub").returncode == 0
    sent = json.dumps(model.requests)
    assert "Top rule" in sent and "Nested rule" in sent and "Say ok" not in sent


@pytest.mark.parametrize("link", ["REVIEW.md", "AGENTS.md"])
def test_a_link_out_of_the_project_brings_in_only_markdown(solon, model, link):
    branch(solon, {"a.py": "x\n"})
    for name, code in (("diary.txt", 2), ("shared.md", 0)):
        (solon.project / link).unlink(missing_ok=True)
        (solon.project / link).symlink_to(solon.write(solon.home / name, f"Text of {name[:5]}"))
        model.script(found())
        assert solon("/review").returncode == code
    assert "Text of share" in str(model.requests) and "Text of diary" not in str(model.requests)


def test_a_finding_does_not_quote_the_clear_text_of_an_encrypted_file(solon, model):
    solon.git("config", "filter.rot.clean", "tr a-z n-za-m")
    base = {".gitattributes": "*.conf filter=rot\n", "a.conf": lines(20), "a.py": lines(20)}
    branch(solon, {"a.conf": lines(21), "a.py": lines(21)}, base)
    model.script(found(finding("a.conf"), finding("a.py")))
    assert [each.get("code") for each in solon.json("/review")["findings"]] == [None, "line 1"]


def test_installed_packages_that_nobody_ignored_are_named_and_not_sent(solon, model):
    for name in ("env/pyvenv.cfg", "env/lib/six.py", "web/node_modules/a/node_modules/b/i.js", "app.py"):
        solon.write(name, f"text of {name}\n")
    model.script(finish())
    result = solon.json("/review")
    assert [each["path"] for each in result["skipped"]] == ["env/", "web/node_modules/"]
    assert result["evidence"] == "a model's reading of every changed line in 1 file"
    assert str(model.requests).count("text of") == 1
