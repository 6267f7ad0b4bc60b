"""What the page reads and sends, over HTTP: typed options, the journal in stretches, History and loops."""

import json

import pytest
from harness import wait_for
from hypothesis import given
from hypothesis import strategies as st
from scripted import bash, finish
from test_web import web  # noqa: F401

from soloncode.cli.command_line import CommandLine
from soloncode.errors import UsageError
from soloncode.settings import SPECS
from soloncode.web import typed
from soloncode.workspace.project import find_project

# ruff: noqa: F811


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        patch.setenv("SOLONCODE_HOME", str(folder / "state"))
        yield find_project(str(folder))


def as_the_run_reads(text, project):
    words = typed.read(text, project)
    line = CommandLine([*words.options, *words.words])
    return line.settings(), line.input


@pytest.mark.parametrize(
    ("text", "settings", "words"),
    [
        ('/fix --verify "make test" it', {"verify": "make test"}, ["/fix", "it"]),
        ("/fix it --verify='a \"b\"' --read-only", {"verify": 'a "b"', "read_only": True}, ["/fix", "it"]),
        ("--verify true /fix", {"verify": "true"}, ["/fix"]),
        ("--max-turns 3 what's  this", {"max_turns": 3}, ["what's  this"]),
        ("explain --max-turns 3", {}, ["explain --max-turns 3"]),
        ("/fix -- --verify x\n--verify y", {}, ["/fix", "--verify", "x", "--verify y"]),
        ("/fix\ngit rev-parse --verify HEAD", {}, ["/fix", "git rev-parse --verify HEAD"]),
        ("-- what is gpg --verify", {}, ["what is gpg --verify"]),
        ("/commit --no-verify", {}, ["/commit", "--no-verify"]),
        ('/usr/bin/x "a" --quiet', {}, ['/usr/bin/x "a" --quiet']),
    ],
)
def test_typed_options(project, text, settings, words):
    assert as_the_run_reads(text, project) == (settings, words)


@pytest.mark.parametrize(
    "text",
    ["/fix --verify", '/fix --verify "a b', "/fix --verify “a b”", "/fix --verfy x", "/fix —verify x"]
    + ["/fix\n--verify x", "fix it --verify x", "/fix --verify a --verify b", "--read-only"],
)
def test_a_check_that_cannot_be_read_is_refused(project, text):
    with pytest.raises(UsageError):
        as_the_run_reads(text, project)


def test_an_option_inside_a_prompt_is_text_and_says_so(project):
    [notice] = typed.read("tidy up --read-only", project).notices
    assert notice.startswith("--read-only was passed on as text")


PIECES = ["/fix", "/loop", "--verify", "--max-turns", "--", "=", " ", " ", "\n", '"', "'", "1", "x", "off"]
PIECES += ["--sandbox", "--add-dir", "--each", "--tether", "--from-web", "--session-id", "--help"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).map(str.strip))
def test_nothing_typed_widens_access(project, text):
    try:
        settings, _ = as_the_run_reads(text, project)
    except UsageError:
        return
    assert settings.keys() <= {"verify", "max_turns"}
    assert {flag for flag, spec in typed.PAGE_OPTIONS.items() if spec.widens} == {"--verify"}
    assert not any(SPECS[name].widens for name in settings.keys() - {"verify"})


def test_a_typed_check_decides_and_a_retry_keeps_it(model, web):
    model.respond = lambda body: finish()
    run = web.begin('/explain --verify "test -e missing" --verify-retries 0')
    again = web.events(run) and web.json(f"/chat/runs/{run['id']}/retry", {})
    for result in (web.events(run)[-1], web.events(again)[-1]):
        assert result["status"] == "failed" and "test -e missing" in json.dumps(result)


def test_a_typed_prompt_is_the_users_own_and_arguments_are_not(model, web):
    model.respond = lambda body: finish()
    prompt, command = (
        web.events(web.begin(f"{start}see https://docs.example/a"))[0] for start in ("", "/explain ")
    )
    assert "docs.example" in prompt["settings"]["own_text"]
    assert "docs.example" not in command["settings"]["own_text"]


def test_a_review_in_a_loop_keeps_its_base(solon, model, web):
    solon.git("checkout", "-qb", "topic")
    solon.write("a.py", "committed_on_topic = 1\n")
    solon.git("add", ".")
    solon.git("commit", "-qm", "Second")
    model.script(finish())
    assert web.result("/loop 1h --foreground --until-pass /review main")["status"] == "passed"
    assert "committed_on_topic" in json.dumps(model.requests)


def test_advice_names_what_the_page_can_do(model, web):
    model.script(bash("true"), finish())
    limited = web.result("--max-turns 1 go")
    assert "type /resume --max-turns" in limited["error"]
    assert web.result("/resume --max-turns 5", limited["session_id"])["status"] == "passed"
    assert "History lists them" in web.result("/resume nothing")["error"]
    model.script(finish())
    run = web.begin("/explain --add-dir /x")
    [notice] = web.json(f"/chat/runs/{run['id']}")["notices"]
    assert "passed on as text" in notice["text"] and "set add-dir in" in notice["advice"]


def write_sessions(solon, model, inputs):
    """Copies of one real journal, oldest first."""
    model.script(finish())
    solon("run", "--session-id", "SEED", "INPUT")
    seed = next(solon.state.rglob("SEED.jsonl"))
    for number, text in enumerate(inputs):
        copy = seed.read_text().replace("SEED", f"s{number}").replace("INPUT", text)
        seed.with_name(f"s{number}.jsonl").write_text(copy)
    (seed.parent.parent / "recent").write_text("".join(f"\ns{number}" for number in range(len(inputs))))
    return seed.parent


def test_history_has_search_and_more(solon, model, web):
    write_sessions(solon, model, ["Find the Needle", *(f"job {n}" for n in range(120))])
    first, whole = web.json("/chat/sessions"), web.json("/chat/sessions?limit=200")
    assert (len(first["sessions"]), first["more"], len(whole["sessions"]), whole["more"]) == (
        50,
        True,
        121,
        False,
    )
    assert [row["id"] for row in web.json("/chat/sessions?q=needle+passed")["sessions"]] == ["s0"]
    assert web.ask("/chat/sessions?limit=-1").status == 400


def test_a_journal_is_followed_in_stretches_and_a_torn_line_waits(solon, model, web):
    path = write_sessions(solon, model, ["long"]) / "s0.jsonl"
    *head, result = path.read_text().splitlines(keepends=True)
    notices = [json.dumps({"type": "notice", "text": f"{n:<5000}", "at": 1}) + "\n" for n in range(500)]
    path.write_text("".join([*head, *notices, result[:40]]))
    replies = [web.json("/chat/sessions/s0/journal")]
    while replies[-1]["more"]:
        replies.append(web.json(f"/chat/sessions/s0/journal?offset={replies[-1]['offset']}"))
    texts = [event["text"] for reply in replies for event in reply["events"] if event["type"] == "notice"]
    assert (len(replies), replies[-1]["status"]) == (3, "unfinished") and list(map(int, texts)) == [
        *range(500)
    ]
    with path.open("a") as file:
        file.write(result[40:])
    last = web.json(f"/chat/sessions/s0/journal?offset={replies[-1]['offset']}")
    assert ([event["type"] for event in last["events"]], last["status"]) == (["result"], "passed")


def test_a_loop_of_the_first_format_opens(solon, model, web):
    folder = write_sessions(solon, model, ["a round"]).with_name("loops")
    record = {"version": 1, "id": "36e30113", "input": "look", "interval": 300, "until_pass": False}
    record |= {"created": 1.0, "runs": 4, "errors": 0, "cost": None, "last": "failed", "last_error": None}
    solon.write(folder / "36e30113.json", json.dumps(record | {"next_time": 9.0, "ended": None}))
    loop = web.json("/chat/loops/36e30113")
    assert (loop["status"], loop["loop"]["state"], loop["loop"]["runs"], loop["rounds"]) == (
        "failed",
        "died",
        4,
        [],
    )
    assert [row["input"] for row in web.json("/chat/sessions")["sessions"]] == ["a round", "/loop 5m look"]


def test_a_loop_is_one_row_in_the_log_and_a_follow_up_is_not_hidden_by_it(solon, model):
    model.script(finish(), *[finish("no", "failed")] * 3, finish(), finish())
    solon("run", "before")
    solon("/loop", "0.01s", "--foreground", "--until-pass", "try")
    _, loop, before = solon("log").stdout.splitlines()
    assert "(4 runs) /loop" in loop and "passed" in loop and "before" in before
    rounds = json.loads(solon("log", "--json", loop.split()[0]).stdout)
    assert [row["status"] for row in rounds] == ["passed", "failed", "failed", "failed"]
    assert len(json.loads(solon("log", "--json").stdout)) == 5
    solon("run", "--continue", "one more thing")
    assert "one more thing" in solon("log").stdout


def test_asking_for_diffs_disturbs_no_run(solon, model, web):
    model.script(
        bash("echo more >> README.md"), finish(), bash("touch begun; until [ -e go ]; do sleep .1; done")
    )
    start = web.events(web.begin("edit"))[0]
    live = web.begin("wait")
    wait_for((solon.project / "begun").exists)
    [change] = web.json(f"/chat/sessions/{start['session_id']}/diffs?started={start['time']}")
    assert (change["path"], change["diff_stat"]) == ("README.md", {"added": 1, "removed": 0, "is_cut": False})
    model.script(finish())
    solon.write("go", "")
    assert web.events(live)[-1]["status"] == "passed"


def test_a_run_that_is_killed_has_no_result_in_history(solon, model, web):
    model.script(bash("touch begun; sleep 60"))
    with solon.start("run", "wait") as process:
        wait_for((solon.project / "begun").exists)
        assert web.json("/chat/sessions")["sessions"][0]["status"] == "running"
        process.kill()
    wait_for(lambda: web.json("/chat/sessions")["sessions"][0]["status"] == "unfinished")
