"""`soloncode report --post`, against stand-ins for GitHub and GitLab."""

import json
import shutil

import pytest
from forges import TOKEN, GitHub, GitLab, Refusal
from test_report import HOSTILE, assert_inert, finding, report, result

OLD = "".join(f"step({n})\n" for n in range(1, 41))
NEW = OLD.replace("step(20)\n", "step(20)\nrisky()\n")  # line 21; the hunk is lines 18 to 24


def opened(kind, solon):
    solon.write("a.py", OLD)
    solon.git("add", ".")
    solon.git("commit", "-qm", "Base")
    with kind(solon) as forge:
        forge.push({"a.py": NEW})
        yield forge


@pytest.fixture(params=[GitHub, GitLab])
def forge(request, solon):
    yield from opened(request.param, solon)


@pytest.fixture
def github(solon):
    yield from opened(GitHub, solon)


def post(forge, *results, code=0, options=(), env=None, cwd=None):
    done = report(forge.solon, *results, options=["--post", *options], env=forge.env | (env or {}), cwd=cwd)
    assert done.returncode == code, done.stderr
    assert TOKEN not in done.stdout + done.stderr
    return done


def places(forge):
    return [(comment["path"], comment["line"]) for comment in forge.comments]


@pytest.mark.parametrize("hunks_from", ["git", "the service"])
def test_findings_go_on_their_lines_or_in_the_summary(solon, forge, hunks_from):
    forge.lists_files = hunks_from == "the service"
    found = [finding(line=21, fix="safe()"), finding(line=24), finding(line=25), finding("other.py")]
    skipped = [{"path": "uv.lock", "reason": "lock file"}]
    cwd = solon.project if hunks_from == "git" else solon.home
    assert post(forge, result(*found, skipped=skipped, total_cost_usd=0.02), cwd=cwd).stdout == ""
    assert places(forge) == [("a.py", 21), ("a.py", 24)] and getattr(forge, "reviews", 1) == 1
    assert "```suggestion" in forge.comments[0]["body"] and "\nsafe()\n```" in forge.comments[0]["body"]
    elsewhere = forge.summary.partition("with a comment on their line")[0]
    for text in ("`a.py:25`", "`other.py:1`", "`uv.lock`: lock file", "$0.0200"):
        assert text in elsewhere
    assert "a.py:21" not in elsewhere


def test_a_second_push_repeats_nothing(forge):
    post(forge, result(finding(line=21)))
    forge.push({"a.py": "import os\n" + NEW.replace("risky()\n", "    risky()\nrisky()\nworse()\n")})
    reworded = finding(line=22, severity="warning", message="Other words.", rule="new-name")
    second = result(reworded, finding(line=23), finding(line=24))
    for _ in range(2):
        post(forge, second)
        assert places(forge) == [("a.py", 21), ("a.py", 23), ("a.py", 24)]
    assert "Other words." in forge.summary

    post(forge, result())
    assert "soloncode: passed" in forge.summary and "a.py" not in forge.summary
    post(forge, {"status": "error", "exit_code": 3, "command": None, "error": "the provider is down"})
    assert "did not finish" in forge.summary and "passed" not in forge.summary


def test_every_page_is_read_and_a_flood_is_held_back(solon, forge):
    forge.push({f"many/{n:03}.py": f"bad({n})\n" for n in range(105)})
    for _ in range(120):
        forge.add(forge.notes, "Nice.", forge.stranger)
        forge.add(forge.comments, "Why?", forge.stranger)
    found = result(*(finding(f"many/{n:03}.py") for n in range(50, 105)))
    post(forge, found, cwd=solon.home)
    for _ in range(120):
        forge.add(forge.notes, "Nice.", forge.stranger)
    post(forge, found, cwd=solon.home)
    assert len(forge.comments) == 120 + 50 and forge.summary.count("**critical**") == 55


@pytest.mark.parametrize("account_is_deleted", [False, True])
def test_a_marker_that_someone_else_typed_counts_for_nothing(forge, account_is_deleted):
    post(forge, result(finding(line=21)))
    for comment in forge.comments + forge.notes:
        comment[forge.author_key] = None if account_is_deleted else forge.stranger
    post(forge, result(finding(line=21, message="Again.")))
    assert len(forge.comments) == 2 and "Again." in forge.summary
    assert not [method for method, _ in forge.requests if method in ("PATCH", "PUT")]


def test_a_personal_token_knows_its_own_comments(github):
    github.me = {"login": "ann", "type": "User"}
    for _ in range(2):
        post(github, result(finding(line=21)))
    assert (len(github.comments), len(github.notes)) == (1, 1)


def test_each_command_has_its_own_summary(github):
    post(github, result())
    post(github, result(command="security"))
    post(github, result(), options=["--name", "backend"])
    assert len(github.notes) == 3


def test_a_result_with_no_command_leaves_the_reviews_summary(github):
    post(github, result(finding(line=21)))
    post(github, result(command=None))
    post(github, {"status": "error", "exit_code": 3, "session_id": "a-prompt"})
    review, other = (note["body"] for note in github.notes)
    assert "soloncode: failed" in review and "soloncode: error" in other and "/review" not in other


def test_a_slow_job_leaves_the_verdict_on_a_later_push(solon, forge):
    slow_job = forge.env
    if event := slow_job.get("GITHUB_EVENT_PATH"):
        slow_job["GITHUB_EVENT_PATH"] = shutil.copy(event, solon.home / "earlier.json")
    post(forge, result(finding(line=21)))
    forge.push({"b.py": "bad()\n"})
    post(forge, result(), env=slow_job)
    assert "soloncode: passed" in forge.summary
    post(forge, result(finding("b.py")))
    assert "later push" in post(forge, result(), env=slow_job).stderr
    assert "soloncode: failed" in forge.summary


@pytest.mark.parametrize("status", [403, 413])
def test_a_refused_comment_leaves_no_old_verdict(forge, status):
    post(forge, result())
    forge.faults.append(("POST", "reviews|discussions", Refusal(status, "Blocked by a firewall")))
    assert "firewall" in post(forge, result(finding(line=21))).stderr
    assert "soloncode: failed" in forge.summary and "`a.py:21`" in forge.summary


def test_no_suggestion_goes_on_a_line_that_is_only_a_guess(solon, forge):
    forge.lists_files = False
    found = finding(line=21, code="step(18)", fix="safe()", in_diff=True)
    post(forge, result(found, head="a-trial-merge"), cwd=solon.home)
    assert forge.comments == [] and "`a.py:21`" in forge.summary


def test_a_renamed_file_with_an_odd_name(solon, forge):
    solon.git("mv", "a.py", "é [1].py")
    forge.push()
    forge.lists_files = False
    post(forge, result(finding("é [1].py", 22), finding("é [1].py", 1)))
    assert places(forge) == [("é [1].py", 22)]


def test_lines_of_a_trial_merge_are_found_in_the_head(solon, forge):
    solon.git("checkout", "-q", "--detach", forge.base)
    solon.write("a.py", "one\ntwo\n" + OLD)
    solon.git("commit", "-qam", "The base moves on")
    forge.base = solon.git("rev-parse", "HEAD").strip()
    solon.git("merge", "-q", "--no-edit", forge.head)
    merged = solon.git("rev-parse", "HEAD").strip()
    inside, outside = finding(line=23, code="risky()", in_diff=True), finding(line=18, in_diff=False)
    post(forge, result(inside, outside, head=merged))
    assert places(forge) == [("a.py", 21)]


def test_refused_lines_end_in_the_summary(solon, forge):
    forge.lists_files = False
    post(forge, result(finding(line=21), finding(line=2)), cwd=solon.home)
    assert "`a.py:2`" in forge.summary.partition("with a comment on their line")[0]
    assert "`a.py:21`" in forge.summary
    post(forge, result(finding(line=21), finding(line=2, in_diff=False)), cwd=solon.home)
    assert places(forge) == [("a.py", 21)]


def test_the_models_text_stays_text(forge):
    found = [finding(line=21, message=HOSTILE, fix=HOSTILE), finding(line=22, fix="```\n@all\n```")]
    post(forge, result(*found, finding(line=23, fix="key = '[masked:KEY]'")), result(result=HOSTILE))
    for body in [forge.summary, *(comment["body"] for comment in forge.comments)]:
        assert_inert(body.partition("-->\n")[2])
    assert ["`suggestion" in comment["body"] for comment in forge.comments] == [False, True, False]


def test_a_huge_result_fits(github):
    found = [finding(line=21, message="😀" * 100_000, fix="x" * 100_000)]
    post(github, result(*found, *(finding("b.py", n, message="word " * 100) for n in range(1000))))
    assert len(github.comments) == 1 and "more, in the JSON result" in github.summary


def test_a_read_only_token_falls_back_to_annotations(forge):
    forge.read_only = True
    done = post(forge, result(finding(line=21)))
    assert done.stdout.startswith("::error file=a.py,line=21,") and "may not write" in done.stderr
    assert "Resource not accessible" in done.stderr
    done = post(forge, result(finding(line=21)), options=["--format", "sarif"])
    assert json.loads(done.stdout)["runs"] and "::error file=a.py" in done.stderr


@pytest.mark.parametrize(
    "limit",
    [
        Refusal(403, "You have exceeded a secondary rate limit", {"Retry-After": "1"}),
        Refusal(403, "API rate limit exceeded", {"X-RateLimit-Remaining": "0"}),
        Refusal(429, "Retry later", {"Retry-After": "1"}),
    ],
)
def test_a_rate_limit_is_waited_out(github, limit):
    github.faults.append(("POST", "reviews", limit))
    assert post(github, result(finding(line=21))).stdout == ""
    assert places(github) == [("a.py", 21)] and github.summary


def test_a_write_whose_reply_is_lost_is_not_repeated(forge):
    forge.lost_replies = 1
    post(forge, result(finding(line=21), finding(line=22)))
    assert places(forge) == [("a.py", 21), ("a.py", 22)] and forge.summary


def test_what_cannot_be_posted_is_an_error_and_still_shown(github):
    found = result(finding(line=21))
    done = post(github, found, code=3, env={"GITHUB_TOKEN": "wrong"})
    assert "Bad credentials" in done.stderr and "::error file=a.py" in done.stdout
    github.faults.append(("GET", "comments", Refusal(429, "Later", {"Retry-After": "3600"})))
    assert "3600 s" in post(github, found, code=3).stderr


def test_the_token_follows_no_redirect(solon, github):
    with GitHub(solon) as other:
        seen = []
        other.check_login = lambda headers: seen.append(headers["Authorization"])
        github.faults.append(("GET", "comments", Refusal(301, "Moved", {"Location": other.url})))
        post(github, result(), code=3)
    assert seen == [None]


def test_other_events_name_their_pull_request(solon, github):
    event = solon.write("event.json", json.dumps({"issue": {"number": 7, "pull_request": {}}}))
    post(github, result(finding(line=21)), env={"GITHUB_EVENT_PATH": str(event), "GITHUB_REF": None})
    post(github, result(finding(line=22)), env={"GITHUB_EVENT_PATH": None})
    assert places(github) == [("a.py", 21), ("a.py", 22)]


def test_a_workflow_run_posts_to_no_number_of_another_repository(solon, github):
    theirs, ours = ({"number": number, "base": {"repo": {"id": id}}} for number, id in [(3, 9), (7, 5)])
    event = {"repository": {"id": 5}, "workflow_run": {"pull_requests": [theirs, ours]}}
    post(github, result(), env={"GITHUB_EVENT_PATH": str(solon.write("event.json", json.dumps(event)))})
    assert github.summary


def test_what_is_missing_is_named(forge):
    for unset, hint in [
        (["GITHUB_TOKEN", "GITLAB_TOKEN"], "_TOKEN, with the"),
        (["GITHUB_EVENT_PATH", "GITHUB_REF", "CI_MERGE_REQUEST_IID"], "found no"),
        (["GITHUB_REPOSITORY", "CI_API_V4_URL"], "works in a CI job"),
    ]:
        assert hint in post(forge, result(), code=2, env=dict.fromkeys(unset)).stderr
    assert forge.requests == []
