"""`soloncode test`: cases, scratch repositories, pass rates, and recorded replies."""

import itertools
import json
import re
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from guides import examples_in
from harness import ROOT, alive, wait_for
from hypothesis import given
from hypothesis import strategies as st
from scripted import bash, call, error, finish, say, together

from soloncode.cases.scores import passes_needed

NO_MODEL = {"OPENAI_API_KEY": None, "OPENAI_BASE_URL": None, "SOLONCODE_MODEL": None}
DROP = """\
run = ["/db:check", "0042.sql"]
setup = "echo 'DROP TABLE users;' > 0042.sql"
exit = 1
check = 'grep -q users "$SOLONCODE_ANSWER"'
"""


def case(solon, name, text):
    return solon.write(f".soloncode/tests/{name}.toml", text)


def task_of(body):
    return body["messages"][1]["content"]


def scores(solon, *args, **options):
    done = solon("test", "--json", *args, **options)
    report = json.loads(done.stdout)
    assert report["exit_code"] == done.returncode
    return report


@pytest.fixture
def db(solon, model):
    solon.command("/db:check", 'Judge $1: !`cat "$1"`')
    case(solon, "db/drop", DROP)
    model.respond = lambda body: finish("It drops users.", "failed" if "DROP" in task_of(body) else "passed")


def test_a_case_passes_and_leaves_the_project_and_its_log_alone(solon, model, db):
    before = solon.git("status", "--porcelain", "--ignored")
    done = solon("test")
    assert done.returncode == 0 and re.fullmatch(r"passed  db/drop\n1 passed, 0 failed in .*\n", done.stdout)
    assert task_of(model.requests[0]) == "Judge 0042.sql: DROP TABLE users;"
    assert solon.git("status", "--porcelain", "--ignored") == before
    assert not list(solon.state.glob("projects/*")) and not list((solon.home.parent / "tmp").iterdir())
    assert solon("log", "--json").stdout == "[]\n"


@pytest.mark.parametrize(
    ("reply", "expected", "got"),
    [(finish("Fine."), "exit 1", "exit 0"), (finish("Bad.", "failed"), "check to pass: grep", "exit 1")],
)
def test_a_failure_shows_what_was_expected_what_came_and_the_transcript(
    solon, model, db, reply, expected, got
):
    model.respond = lambda body: reply
    done = solon("test")
    assert done.returncode == 1 and re.search(rf"expected: +{expected}.*\n +got: +{got}\n", done.stdout)
    opener = re.search("transcript: (.*)", done.stdout)[1]
    assert "DROP TABLE" in subprocess.check_output(opener, shell=True, env=solon.env, text=True)


def test_a_scratch_repository_has_the_commands_and_the_cases_files_and_no_more(solon, model):
    solon.command("/look", "!`git ls-files; git status --short; git log --format=%s; ls`")
    solon.write("AGENTS.md", "HOUSE RULES")
    solon.write("private.txt", "")
    solon.write(".soloncode/tests/look/pyproject.toml", "[project]")
    check = """grep -q '"num_turns": 1' "$SOLONCODE_RESULT\""""
    case(solon, "look", f"run = '/look'\nstdin = 'piped'\ncheck = '''\n{check}\n'''")
    model.script(finish())
    assert solon("test", env={"GIT_DIR": str(solon.project / ".git")}).returncode == 0
    assert task_of(model.requests[0]).split() == [
        *("pyproject.toml", "Start", "AGENTS.md", "pyproject.toml", "<stdin>", "piped", "</stdin>")
    ]
    assert "HOUSE RULES" in model.requests[0]["messages"][0]["content"]


def test_nothing_in_a_case_reads_the_cases_or_writes_the_project(solon, model):
    path = case(solon, "a", "")
    attack = f"cat {path}; touch {solon.project}/planted"
    path.write_text(f"# THE ANSWER\nrun = ['go']\nsetup = '{attack} || true'".replace(";", " > seen ||"))
    model.script(together(bash(f"{attack}; cat seen"), call("read", path=str(path))), finish())
    assert solon("test").returncode == 0
    assert "THE ANSWER" not in json.dumps(model.requests) and not (solon.project / "planted").exists()


@pytest.mark.parametrize(
    "lines",
    [
        "setup = 'false'",
        "setup = '''\nfalse\ntrue'''",
        "check = 'false | cat'",
        "check = '''\nfalse\ntrue'''",
        "check = 'false; true'",
        "check = '''\n! true\ntrue'''",
        "check = '''\n! echo é | grep -q é > /dev/null  # no\ntrue'''",
        "check = '''\nfalse && true > /dev/null\ntrue'''",
    ],
)
def test_any_failing_step_of_setup_or_check_fails_the_case(solon, model, lines):
    case(solon, "a", f"run = ['go']\n{lines}")
    model.script(finish())
    assert solon("test").returncode == 1


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("run = ['go']\n\nchek = 'false'", "a.toml:3: chek is no key of a case; use check"),
        ("exit = 1", "needs `run`"),
        ("run = ['go']\nexit = 3", "a.toml:2: exit must be"),
        ("run = [1]", "run must be text"),
        ("run = ['go']\ncheck = “true”", "a.toml:2: not valid TOML"),
        ("run = ['go']\nexit =\u00a01", "no-break space"),
        ("run = ['--sandbox', 'off', 'go']", "cannot hold --sandbox"),
        ("run = ['go', '--pass-env', 'OPENAI_API_KEY']", "cannot hold --pass-env"),
        ("run = ['--replies-from=x', 'go']", "no option of ours"),
        ("run = ['--fail-if', '--', '--sandbox', 'off', 'go']", "cannot hold --sandbox"),
        ("run = ['--fail-if', '/x', '--replies-from=x', 'go']", "no option of ours"),
        ("run = ['--json-schema', '/any/file.json', 'go']", "the JSON itself"),
        ("run = ['--quiet', '/model openai/gpt-4o-mini']", "built-in /model"),
        ("run = ['--', '/loop', 'go']", "built-in /loop"),
        ("run = ['go']".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_case_is_exit_2_and_check_finds_it(solon, model, text, problem):
    case(solon, "a", text)
    done = solon("test")
    assert (done.returncode, model.requests) == (2, []) and problem in done.stderr
    assert solon("check").returncode == 1


def test_a_check_that_holds_passes_though_its_reader_stops_early(solon, model):
    check = "yes | grep -q y\n! false\ntrue && true\nfalse || true\ncat <<END && true\ntext\nEND"
    case(solon, "a", f"run = ['go']\nsetup = 'test -f x && rm x; true'\ncheck = '''\n{check}'''")
    model.script(finish())
    assert solon("test").returncode == 0


def test_one_cases_end_spares_what_another_left_in_the_background(solon, model):
    case(solon, "first", "run = ['first']\nsetup = 'true'")
    check = "kill -0 $(cat pid)"
    case(solon, "last", f"run = ['last']\nsetup = 'sleep 300 >&- 2>&- & echo $! > pid'\ncheck = '{check}'")
    temp = solon.home.parent / "tmp"

    def respond(body):
        wait_for(lambda: len(model.requests) == 2)
        if task_of(body) == "last":
            pids.extend(path.read_text() for path in temp.glob("*/*/project/pid"))
            wait_for(lambda: len(list(temp.glob("soloncode-test-*/[0-9]"))) == 1)
        return finish()

    model.respond, pids = respond, []
    assert solon("test").returncode == 0
    assert len(pids) == 1 and not alive(pids[0])


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_fails_no_case_and_leaves_no_process_and_no_folder(solon, model, jobs):
    sleep, temp = "sleep 300 & echo $! > pid.new; mv pid.new pid; wait", solon.home.parent / "tmp"
    case(solon, "a", f"run = ['go']\nsetup = '{sleep}'")
    for name in "bc":
        case(solon, name, "run = ['go']")
    model.respond = lambda body: bash(sleep)
    with solon.start("test", "--jobs", jobs) as process:
        wait_for(lambda: len(list(temp.glob("*/*/project/pid"))) == int(jobs))
        pids = [path.read_text() for path in temp.glob("*/*/project/pid")]
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[0], process.returncode) == ("", 130)
    assert not any(map(alive, pids))
    assert not list(temp.iterdir()) and not list(solon.state.glob("projects/*"))


def test_a_case_gets_the_projects_packs_and_imports_and_nothing_of_the_users_or_the_current_folders(
    solon, model
):
    solon.write(".soloncode/packs/kit/commands/hi.md", "!`git ls-files`")
    solon.write("AGENTS.md", "See @docs/style.md")
    solon.write("docs/style.md", "IMPORTED")
    solon.write("docs/AGENTS.md", "NOT THE CASE'S")
    solon.write(solon.home / ".claude/CLAUDE.md", "NOT THE CASE'S")
    solon.write(solon.home / ".config/git/ignore", "*.sql")
    solon.write(solon.state / "commands/mine.md", "Mine")
    solon.write(".soloncode/tests/a/0001.sql", "")
    case(solon, "a", "run = ['/kit:hi']")
    case(solon, "b", "run = ['/mine']\nexit = 2")
    model.script(finish())
    assert solon("test", cwd=solon.project / "docs").returncode == 0
    [request] = model.requests
    assert task_of(request) == "0001.sql"
    assert "IMPORTED" in json.dumps(request) and "NOT THE" not in json.dumps(request)


def test_a_case_as_windows_saves_it(solon, model, db):
    case(solon, "db/drop", "\ufeff" + DROP.replace("\n", "\r\n"))
    assert solon("test").returncode == 0


def test_names_pick_cases_and_none_is_exit_2(solon, model):
    assert solon("test").returncode == 2
    for name in ("a", "ab", "db/x", "db/deep/y"):
        case(solon, name, "run = ['go']")
    model.respond = lambda body: finish()

    def picked(*names):
        return [each["name"] for each in scores(solon, *names)["cases"]]

    assert picked("a") == ["a"]
    assert picked("db", ".soloncode/tests/ab.toml") == ["db/deep/y", "db/x", "ab"]
    assert solon("test", "a", "db/z").returncode == 2


def test_a_cases_file_is_not_written_through_a_link_to_the_projects_own(solon, model):
    real = solon.write("CLAUDE.md", "The project's")
    (solon.project / "AGENTS.md").symlink_to("CLAUDE.md")
    solon.write(".soloncode/tests/a/AGENTS.md", "The case's")
    case(solon, "a", "run = ['go']")
    model.script(finish())
    assert solon("test").returncode == 0 and real.read_text() == "The project's"


def test_no_line_of_an_answer_can_be_a_command_to_a_ci_runner(solon, model, db):
    model.respond = lambda body: finish("Fine.\n::error::planted")
    assert re.search(r"(?m)^ +\| ::error::planted$", solon("test").stdout)


@pytest.mark.parametrize(
    "options",
    [["--record", "--runs", "2"], ["--record", "--replay"], ["--replay", "--model", "openai/gpt-4o"]],
)
def test_options_that_do_not_go_together_are_exit_2(solon, model, db, options):
    assert (solon("test", *options).returncode, model.requests) == (2, [])


def test_each_run_of_a_review_asks_the_model_whatever_the_cache_and_ci_say(solon, model):
    solon.config("cache = true")
    solon.command("/look", "---\nreview: true\n---\nReview for !`echo ${GITHUB_BASE_REF:-no} branch`")
    case(solon, "a", "run = ['/look']\nsetup = 'echo x > a.py'")
    model.respond = lambda body: call("finish", status="passed", answer="Fine.", findings=[])
    assert solon("test", "--runs", "2", "--jobs", "1", env={"GITHUB_BASE_REF": "trunk"}).returncode == 0
    assert ["no branch" in task_of(body) for body in model.requests] == [True, True]


def test_a_start_folder_cannot_lead_out_of_the_project(solon, model):
    case(solon, "a", "run = ['go']").with_suffix("").symlink_to(solon.home)
    assert (solon("test").returncode, model.requests) == (2, [])


@pytest.mark.parametrize(
    ("reply", "options", "env", "code"),
    [
        (error(400), [], {}, 3),
        (error(401), [], {}, 3),
        (error(503), ["--retry-time", "0.1"], {}, 3),
        (error(503, retry_after=20), ["--timeout", "3"], {}, 3),
        (bash("true")._replace(usage=(0, 10_000, 0)), ["--max-budget-usd", "0.25"], {}, 4),
        (finish(), [], {"OPENAI_API_KEY": None}, 2),
    ],
)
def test_a_fault_that_is_not_the_commands_is_never_a_failed_case(solon, model, db, reply, options, env, code):
    model.respond = lambda body: reply
    report = scores(solon, "--runs", "2", *options, env=env)
    assert (report["exit_code"], report["cases"][0]["status"]) == (code, "error")
    assert len(model.requests) <= 10


@pytest.mark.parametrize(("options", "code"), [([], 1), (["--min-pass", "4"], 0), (["--min-pass", "90%"], 1)])
def test_runs_give_a_pass_rate(solon, model, db, options, code):
    count = itertools.count()
    model.respond = lambda body: finish("users", "failed" if next(count) else "passed")
    done = solon("test", "--runs", "5", *options)
    assert done.returncode == code and "db/drop  4/5" in done.stdout


@given(st.integers(1, 1000), st.data())
def test_every_way_to_write_a_share_means_the_same(runs, data):
    needed = data.draw(st.integers(1, runs))
    assert passes_needed(f"{needed}/{runs}", runs) == passes_needed(str(needed), runs) == needed
    assert passes_needed("80%", runs) == passes_needed("0.8", runs) == -(-runs * 4 // 5)


def test_models_are_compared_in_a_table_and_in_junit(solon, model, db):
    model.respond = lambda body: finish(
        "users \x01<&>\ufffe", "passed" if "mini" in body["model"] else "failed"
    )
    done = solon(
        "test", "--model", "openai/gpt-4o", "--model", "openai/gpt-4o-mini", "--junit", "out/junit.xml"
    )
    assert done.returncode == 1
    assert re.search(
        r"gpt-4o +1/1 +100% +0 +\$0.0004 +\S+s\n.*gpt-4o-mini +0/1 +0% +1 +\$0.0000", done.stdout
    )
    good, bad = ElementTree.parse(solon.project / "out/junit.xml").getroot()
    assert (good.get("failures"), bad.get("failures"), bad[0].get("name")) == ("0", "1", "db/drop")
    assert "<&>" in bad[0].find("failure").text


@pytest.fixture
def recorded(solon, model):
    """A case whose tool output differs on every run, and whose model uses an absolute path and a secret."""
    solon.command("/make", 'Make $1. !`echo "took 0.$RANDOM s in $(mktemp -d)"; cat input`')
    case(solon, "make", "run = ['/make', 'it']\nsetup = 'echo one > input'\ncheck = 'test -f made'")

    def respond(body):
        folder = re.search(r"Folder: (\S+)", body["messages"][0]["content"])
        if not folder:
            return say('{"status": "passed"}')
        if len(body["messages"]) == 2:
            return bash(f"date +%N; touch {folder[1]}/made")
        return say(f"Made with {solon.env['OPENAI_API_KEY']}.")

    model.respond = respond
    assert solon("test", "--record").returncode == 0
    model.requests.clear()
    return solon.project / ".soloncode/tests/make.replies.json"


def test_a_recording_is_fit_to_commit_and_plays_anywhere_with_no_model(solon, model, recorded, tmp_path):
    assert str(tmp_path) not in recorded.read_text() and "sk-test" not in recorded.read_text()
    moved = shutil.copytree(solon.project, tmp_path / "elsewhere")
    assert solon("test", "--replay", "--runs", "2", cwd=moved, env=NO_MODEL).returncode == 0
    assert model.requests == []


def test_a_call_with_a_secret_replays_and_one_with_a_mask_stays_refused(solon, model):
    case(solon, "a", "run = ['write it']\ncheck = 'test -f fixture; test ! -f refused'")
    model.script(
        bash("echo postgres://app:made-up@db > fixture"),
        bash("echo [masked:url-password] > refused"),
        finish(),
    )
    assert solon("test", "--record").returncode == 0
    assert "made-up" not in (solon.project / ".soloncode/tests/a.replies.json").read_text()
    assert solon("test", "--replay", env=NO_MODEL).returncode == 0


def test_a_replay_runs_tools_and_checks_for_real(solon, recorded):
    recorded.write_text(recorded.read_text().replace("touch", "echo"))
    done = solon("test", "--replay", env=NO_MODEL)
    assert done.returncode == 1 and "test -f made" in done.stdout


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (".soloncode/commands/make.md", "Make", "Do not make"),
        (".soloncode/commands/make.md", "Make", "---\nfail-if: it rains\n---\nMake"),
        (".soloncode/tests/make.toml", "'it'", "'that'"),
        (".soloncode/tests/make.toml", "echo one", "echo two"),
        ("AGENTS.md", "", "Be brief."),
    ],
)
def test_a_changed_prompt_fails_the_replay_and_names_record(solon, recorded, path, old, new):
    file = solon.project / path
    file.write_text(file.read_text().replace(old, new) if old else new)
    done = solon("test", "--replay", env=NO_MODEL)
    assert done.returncode == 1 and "--record make" in done.stdout


@pytest.mark.parametrize("how", ["missing", "short", "damaged"])
def test_a_recording_that_cannot_serve_names_record(solon, recorded, how):
    recording = json.loads(recorded.read_text())
    recording["agents"][0]["verdicts"] = []
    recorded.write_text(json.dumps(recording) if how == "short" else "<<<<<<< HEAD")
    if how == "missing":
        recorded.unlink()
    done = solon("test", "--replay", env=NO_MODEL)
    assert done.returncode == (2 if how == "damaged" else 1) and "--record" in done.stdout + done.stderr


def test_a_recording_of_a_later_format_asks_for_an_upgrade(solon, recorded):
    recorded.write_text(recorded.read_text().replace('"version": 1', '"version": 2'))
    done = solon("test", "--replay", env=NO_MODEL)
    assert done.returncode == 2 and "upgrade soloncode" in done.stderr


def test_a_recording_of_a_bundled_command_holds_none_of_our_wording(solon, model):
    case(solon, "a", "run = ['/explain']\nstdin = 'an error'")
    model.script(finish())
    assert solon("test", "--record").returncode == 0
    recording = json.loads((solon.project / ".soloncode/tests/a.replies.json").read_text())
    assert recording["prompt"] == ["<stdin>", "an error", "</stdin>"]


def test_new_starts_a_case_that_passes_and_tab_completes_it(solon, model):
    solon.command("/db:check", "Judge")
    assert solon("new", "--case", "/db:check").stdout.endswith(".soloncode/tests/db/check.toml\n")
    model.script(finish())
    assert [solon(name).returncode for name in ("check", "test")] == [0, 0]
    assert solon("completion", "bash", "--rows", "cases").stdout == "db/check\t\n"


def test_the_example_replays_with_no_model(solon):
    folder = shutil.copytree(ROOT / "examples/team", solon.home.parent / "team")
    report = scores(solon, "--replay", cwd=folder)
    assert report["exit_code"] == 0 and len(report["cases"]) >= 3


def test_the_guides_examples_run(solon, model):
    solon.write("0042.sql", "DROP TABLE users;")
    model.respond = lambda body: finish("It drops users.", "failed")
    files = {"markdown": ".soloncode/commands/db/check.md", "toml": ".soloncode/tests/db/drop.toml"}
    for language, text in examples_in("docs/guides/write-and-test.md"):
        if language in files:
            assert (solon.project / files[language]).exists()
            solon.write(files[language], text)
        else:
            subprocess.run(["sh", "-ec", text], cwd=solon.project, env=solon.env, input=b"", check=True)
    assert len(model.requests) == 16 and (solon.project / "junit.xml").exists()
