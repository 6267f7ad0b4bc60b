"""Recordings of every kind of run: they play on another machine, and only while the project says the same."""

import json
import shutil

import pytest
from harness import ROOT, Solon
from scripted import bash, call, finish, say, together

TESTS = ".soloncode/tests"
OUR_WORDS = {
    "agent/prompt.py": "You carry out one task",
    "review/wording.py": "Follow these rules too",
    "commands/bundled/fix.md": "First run the failing command",
    "runs/prompt.py": "This skill lives in",
    "runs/variables.py": "Commit them and add nothing else",
}
TIMINGS = (
    "time sleep 0.0$RANDOM; date; ls -l /proc/self/stat; echo took 1.$RANDOM; echo ${RANDOM}ms; mktemp -d"
)
TEST_FILE = "import a\ndef test_a():\n    assert a.x == 2\n"
FILES = {
    "AGENTS.md": "Our test token is ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hI6",
    ".soloncode/rules/waits.md": "No wait is longer than 5s.",
    ".soloncode/agents/looker.md": "---\ndescription: Looks\n---\nLook closely.",
    ".soloncode/commands/inner.md": "Do the inner job.",
    ".soloncode/commands/many.md": "Use subagents.",
    ".soloncode/commands/timed.md": f"Timed {{{{project}}}}: !`{TIMINGS}`\n${{SOLONCODE_TO_COMMIT}}",
    ".soloncode/commands/own-review.md": "---\nreview: true\n---\nReview for !`cat .git/audience`",
    ".soloncode/packs/kit/skills/tidy/SKILL.md": "---\ndescription: Tidies\n---\nTidy up.",
    f"{TESTS}/parts.toml": "run = ['/review']\nexit = 1\n"
    "setup = 'for n in 1 2 3; do seq -f \"x$n = %g + 1234567\" 1500 > f$n.py; done'",
    f"{TESTS}/own-review.toml": "run = ['/own-review']\nsetup = 'echo adults > .git/audience; echo x > a.py'",
    f"{TESTS}/many.toml": "run = ['/many']\ncheck = 'grep -q one one && grep -q two two'",
    f"{TESTS}/timed.toml": "run = ['/timed']\nstdin = 'wait 10s'\nsetup = 'echo x > a; git add a'",
    f"{TESTS}/skill.toml": "run = ['/kit:tidy']",
    f"{TESTS}/limit.toml": "run = ['--max-budget-usd', '0.05', 'Spend']\nexit = 4",
    f"{TESTS}/test.toml": "run = ['/ci:test']\nexit = 1",
    f"{TESTS}/test/test_a.py": TEST_FILE,
    f"{TESTS}/fix.toml": "run = ['/fix']\ncheck = 'grep -q 2 a.py'",
    f"{TESTS}/fix/test_a.py": TEST_FILE,
    f"{TESTS}/fix/a.py": "x = 1\n",
    f"{TESTS}/commit.toml": "run = ['/commit']\nsetup = 'echo x > a; git add a'\n"
    "check = 'git log --format=%s | grep -q \"Add a\"'",
}


def subagent_job(word):
    """Two of them have the same title and the same ending."""
    return f"{'Take great care. ' * 5}Write {word}. {'Then stop. ' * 30}"


def respond(body):
    messages = body["messages"]
    task, is_first = messages[-1 if len(messages) == 1 else 1]["content"], len(messages) == 2
    if len(messages) == 1:
        return say('{"status": "passed"}')
    if "<diff" in task and "findings" in task:
        finding = {"path": "f2.py", "line": 1, "severity": "critical", "message": "Wrong."}
        return call("finish", status="passed", answer="Read.", findings=[finding] * (" 1 +x2 = 1 " in task))
    if task == "Spend":
        return bash("true")._replace(usage=(0, 10_000, 0))
    first_steps = {
        "Use subagents": together(
            *(call("task", prompt=subagent_job(word), agent="looker") for word in ("one", "two")),
            call("task", prompt="/inner"),
        ),
        "Write one": bash("echo one > one"),
        "Write two": bash("echo two > two"),
        "Run this project's tests": bash("pytest -q"),
        "Fix the problem": bash("echo 'x = 1 + 1 # 2' > a.py; pytest -q"),
        "Make one commit": bash("git commit -m 'Add a'"),
    }
    if step := is_first and next((step for words, step in first_steps.items() if words in task), None):
        return step
    if "Tidy" in task:
        return say("Tidied.")
    return finish(status="failed" if "Run this project's tests" in task else "passed")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    from scripted import ScriptedServer

    solon = Solon(tmp_path_factory.mktemp("recorded"))
    for path, text in FILES.items():
        solon.write(path, text)
    solon.write(solon.state / "rules/mine.md", "A PRIVATE RULE")
    with ScriptedServer() as model:
        model.respond = respond
        env = {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "sk-test-0123456789abcdef"}
        done = solon("test", "--record", "--model", "openai/gpt-4o", env=env)
    assert done.returncode == 0, done.stdout
    return solon.project


@pytest.fixture
def elsewhere(solon, recorded):
    shutil.copytree(recorded, solon.project, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    return solon


def test_recordings_hold_nothing_of_the_machine(recorded):
    text = "".join(path.read_text() for path in recorded.glob(f"{TESTS}/*.replies.json"))
    assert not any(words in text for words in (str(recorded.parent), "PRIVATE", "ghp_", *OUR_WORDS.values()))
    assert len(json.loads((recorded / TESTS / "parts.replies.json").read_text())["agents"]) > 2


def test_they_play_with_another_home_and_temp_folder_and_after_an_upgrade(elsewhere, tmp_path):
    upgraded = shutil.copytree(ROOT / "soloncode", tmp_path / "upgraded/soloncode")
    for name, words in OUR_WORDS.items():
        text = (upgraded / name).read_text()
        assert words in text
        (upgraded / name).write_text(text.replace(words, words.upper()))
    (temp := tmp_path / "my scratch é").mkdir()
    env = {"PYTHONPATH": str(upgraded.parent), "TMPDIR": str(temp), "TZ": "Asia/Tokyo"}
    done = elsewhere("test", "--replay", cwd=elsewhere.project / ".soloncode", env=env)
    assert done.returncode == 0, done.stdout
    assert "9 passed" in done.stdout


@pytest.mark.parametrize(
    ("name", "path", "old", "new"),
    [
        ("parts", ".soloncode/rules/waits.md", "5s", "50s"),
        ("own-review", f"{TESTS}/own-review.toml", "adults", "children"),
        ("many", ".soloncode/agents/looker.md", "closely", "away"),
        ("many", ".soloncode/commands/inner.md", "inner", "outer"),
        ("timed", f"{TESTS}/timed.toml", "10s", "20s"),
        ("timed", f"{TESTS}/timed.toml", "echo x", "echo y"),
        ("skill", ".soloncode/packs/kit/skills/tidy/SKILL.md", "Tidy up", "Mess up"),
        ("commit", f"{TESTS}/commit.toml", "'/commit'", "'--fail-if', 'it rains', '/commit'"),
    ],
)
def test_a_change_to_what_the_project_says_names_record(elsewhere, name, path, old, new):
    elsewhere.write(path, FILES[path].replace(old, new))
    done = elsewhere("test", "--replay", name)
    assert done.returncode == 1 and f"--record {name}" in done.stdout
