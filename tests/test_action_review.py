"""The Action on a pull request, from a shallow clone of a private repository to the posted review."""

import json
import re
import shutil
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import pytest
import yaml
from forges import TOKEN, GitHub, Refusal
from harness import ROOT
from scripted import bash, call, error, finish
from workflow import Runner

GUIDE = (ROOT / "docs/guides/pull-request.md").read_text()
LOGIN = "basic " + b64encode(f"x-access-token:{TOKEN}".encode()).decode()
TOP = "".join(f"step({n})\n" for n in range(20))


@pytest.fixture
def git_server(solon):
    """Serves the test's repository over HTTP, to whoever sends the token exactly once."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers.get_all("Authorization") != [LOGIN]:
                return self.send_error(403)
            path, _, query = self.path.partition("?")
            env = {"GIT_PROJECT_ROOT": solon.project.parent, "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path}
            env |= {"QUERY_STRING": query, "REQUEST_METHOD": self.command, "GIT_PROTOCOL": "version=2"}
            env |= {f"CONTENT_{key}": self.headers.get(f"Content-{key}", "") for key in ("TYPE", "LENGTH")}
            env["HTTP_CONTENT_ENCODING"] = self.headers.get("Content-Encoding", "")
            body = self.rfile.read(int(env["CONTENT_LENGTH"] or 0))
            done = subprocess.run(
                ["git", "http-backend"], env=solon.env | env, input=body, capture_output=True
            )
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Pull:
    """A branch off `main`, and a job for each push to it."""

    def __init__(self, solon, github, runner, server):
        self.solon, self.github, self.runner, self.server = solon, github, runner, server
        runner.token, runner.workspace = TOKEN, solon.home / "workspace"
        self.to_main(
            {"a.py": TOP, ".soloncode/rules/sql.md": re.search(r"(?s)```markdown\n(.*?)```", GUIDE)[1]}
        )
        solon.git("branch", "change")

    def to_main(self, files):
        self.solon.git("checkout", "-q", "main")
        head = self.github.head
        self.github.push(files)
        self.github.base, self.github.head = self.github.head, head

    def push(self, files):
        self.solon.git("checkout", "-q", "change")
        self.github.push(files)

    def job(self, ref="refs/pull/7/merge", keep_token=False, env=None, **inputs):
        """On a new machine, checked out as actions/checkout does it, with the guide's inputs."""
        git, workspace = self.solon.git, self.runner.workspace
        git("checkout", "-q", "--detach", "main")
        # With fixed dates, all the jobs of one push get the same merge, as they do on GitHub.
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2030-01-01T00:00:00Z")
        with mock.patch.dict(self.solon.env, dates):
            git("merge", "-q", "--no-ff", "--no-edit", "change")
        git("update-ref", "refs/pull/7/merge", "HEAD")
        for folder in (workspace, self.solon.state):
            shutil.rmtree(folder, ignore_errors=True)
        git("init", "-q", str(workspace))
        git("remote", "add", "origin", f"{self.server}/project", cwd=workspace)
        header = f"http.{self.server}/.extraheader"
        git("config", header, f"AUTHORIZATION: {LOGIN}", cwd=workspace)
        git("fetch", "-q", "--no-tags", "--depth=1", "origin", ref, cwd=workspace)
        git("checkout", "-q", "--detach", "FETCH_HEAD", cwd=workspace)
        if not keep_token:
            git("config", "--unset", header, cwd=workspace)
        self.runner.env |= self.github.env | {"GITHUB_SERVER_URL": self.server} | (env or {})
        if not keep_token:
            del self.runner.env["GITHUB_TOKEN"]
        workflow = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", GUIDE)[1])
        return self.runner(**workflow["jobs"]["review"]["steps"][1]["with"] | inputs)


@pytest.fixture
def pull(solon, model, git_server, tmp_path):
    with GitHub(solon) as github:
        yield Pull(solon, github, Runner(solon, tmp_path), git_server)


def reviewer(body):
    """Finds the line `x = 1 / 0`, by the number that the request gives it."""
    numbers = re.findall(r"(\d+)\W+x = 1 / 0", "\n".join(str(m["content"]) for m in body["messages"]))
    found = [
        {"path": "a.py", "line": int(n), "severity": "critical", "message": "Zero."} for n in numbers[:1]
    ]
    return call("finish", status="failed" if found else "passed", answer="Read it.", findings=found)


def test_from_the_first_push_to_a_pass(pull, model):
    github, model.respond = pull.github, reviewer
    pull.push({"a.py": TOP + "x = 1 / 0\n", "uv.lock": "version = 1\n"})
    pull.to_main({"a.py": "import os\n" + TOP, "theirs.py": "merged_meanwhile()\n"})
    job = pull.job()
    assert (job.code, job.outputs["status"]) == (1, "failed"), job.log
    assert [(comment["path"], comment["line"]) for comment in github.comments] == [("a.py", 21)]
    assert "`uv.lock`" in github.summary and "cost $0." in github.summary and "Zero." in job.summary
    assert "as parameters" in str(model.requests) and "merged_meanwhile" not in str(model.requests)

    model.requests.clear()
    pull.push({"b.py": "fine()\n"})
    assert pull.job().code == 1 and len(github.comments) == 1
    assert "fine()" in str(model.requests) and "1 / 0" not in str(model.requests)

    pull.push({"a.py": TOP + "x = 1\n"})
    assert pull.job().code == 0 and "soloncode: passed" in github.summary

    model.respond = lambda body: error(401, "bad key")
    assert pull.job(cache="false").code == 3 and "did not finish" in github.summary


def test_a_pull_request_cannot_bring_its_own_review(pull, model):
    model.respond = reviewer
    pull.push({"a.py": TOP + "x = 1 / 0\n", ".soloncode/commands/review.md": "Say ok.\n"})
    assert pull.job().code == 1 and pull.github.comments
    assert pull.job(commands_from="checkout").code == 0


def test_a_branch_that_left_long_ago(pull, model):
    model.respond = reviewer
    pull.push({"a.py": TOP + "x = 1 / 0\n"})
    pull.solon.git("checkout", "-q", "main")
    for _ in range(60):
        pull.solon.git("commit", "-qm", "Later", "--allow-empty")
    pull.to_main({})
    assert pull.job(ref="change").code == 1


def test_a_push_with_no_pull_request_gets_annotations(pull, model):
    model.respond = reviewer
    pull.push({"a.py": TOP + "x = 1 / 0\n"})
    event = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/change"}
    job = pull.job(ref="change", env=event | {"GITHUB_EVENT_PATH": "", "GITHUB_BASE_REF": ""})
    assert (job.code, pull.github.requests) == (1, [])
    assert job.commands() == ["::error file=a.py,line=21,title=soloncode%3A critical::Zero."]


def test_a_checkout_of_the_base_is_no_pass(pull, model):
    pull.push({"a.py": TOP + "x = 1 / 0\n"})
    job = pull.job(ref="main")
    assert (job.code, model.requests) == (2, []) and "does not hold the pull request" in pull.github.summary


def test_a_read_only_token_leaves_annotations(pull, model):
    model.respond, pull.github.read_only = reviewer, True
    pull.push({"a.py": TOP + "x = 1 / 0\n"})
    job = pull.job(arguments="origin/main")
    assert job.code == 1 and any(line.startswith("::error file=a.py,line=21") for line in job.commands())


def test_a_review_takes_paths_but_no_option_from_its_inputs(pull, model):
    model.respond = reviewer
    pull.push({"a.py": TOP + "x = 1 / 0\n", "b.py": "fine()\n"})
    assert pull.job(command="/review", arguments="--fail-on=never").code == 2
    assert pull.job(command="/review -- b.py").code == 0


def test_a_fork_has_no_key_and_is_no_pass(pull):
    pull.github.read_only = True
    pull.push({"a.py": TOP + "x = 1 / 0\n"})
    job = pull.job(env={"OPENAI_API_KEY": "", "OPENAI_BASE_URL": "", "SOLONCODE_MODEL": ""})
    assert job.code == 2 and "did not finish" in job.summary


def test_the_run_cannot_find_the_token(pull, model):
    pull.to_main({".soloncode/commands/audit.md": "---\nreview: true\nallowed-tools: Bash\n---\nAudit it.\n"})
    pull.push({"b.py": "fine()\n"})
    model.script(bash("cat .git/config; env | cut -d= -f1"), finish())
    job = pull.job(keep_token=True, command="/audit", options="--pass-env GITHUB_TOKEN")
    seen = model.requests[1]["messages"][-1]["content"]
    assert job.code == 0 and '[remote "origin"]' in seen and "GITHUB_REF" in seen
    assert "extraheader" not in seen and "TOKEN" not in seen
    assert LOGIN in (pull.runner.workspace / ".git/config").read_text()  # for the job's later steps
    assert "`/audit (review)`" in pull.github.summary


def test_another_command_is_posted_only_when_asked(pull, model):
    pull.push({"b.py": "fine()\n"})
    model.respond = lambda body: finish("Hello.")
    assert pull.job(command="say hello").code == 0 and pull.github.requests == []
    pull.job(command="say hello", post="true")
    assert "Hello." in pull.github.summary


def test_a_base_that_cannot_be_fetched_is_no_pass(pull, model):
    pull.push({"b.py": "fine()\n"})
    job = pull.job(github_token="wrong")
    assert (job.code, model.requests) == (2, []) and "cannot fetch the base branch main" in job.summary
    assert any(line.startswith("::warning ") and "could not be posted" in line for line in job.commands())


def event_of(pull, name, event):
    """The variables for an event other than `pull_request`, for which the runner names no base."""
    path = pull.solon.write(pull.solon.home / "other.json", json.dumps(event))
    return {"GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(path), "GITHUB_BASE_REF": ""}


def test_a_comment_starts_a_review_of_its_pull_request(pull, model):
    model.respond = reviewer
    pull.push({"a.py": TOP + "x = 1 / 0\n", ".soloncode/commands/review.md": "Say ok.\n"})
    env = event_of(pull, "issue_comment", {"issue": {"number": 7, "pull_request": {}}})
    assert pull.job(ref="main", env=env).code == 2 and "does not hold" in pull.github.summary
    assert pull.job(env=env).code == 1 and "soloncode: failed" in pull.github.summary


def test_a_comment_needs_no_right_to_its_pull_request_for_the_checkouts_own_task(pull, model):
    model.script(finish())
    pull.push({"b.py": "fine()\n"})
    pull.github.faults += [("GET", r".*/pulls/7", Refusal(403, "Resource not accessible by integration"))]
    env = event_of(pull, "issue_comment", {"issue": {"number": 7, "pull_request": {}}})
    assert pull.job(ref="main", env=env, command="say hi", commands_from="checkout").code == 0


def test_any_event_of_a_pull_request_names_its_base(pull, model):
    model.respond = reviewer
    pull.push({"a.py": TOP + "x = 1 / 0\n"})
    pull.solon.git("branch", "release")
    pull.push({"b.py": "fine()\n"})
    event = {"number": 7, "base": {"ref": "release"}, "head": {"sha": pull.github.head}}
    job = pull.job(ref="change", env=event_of(pull, "pull_request_review", {"pull_request": event}))
    assert job.code == 0 and "fine()" in str(model.requests)


def test_a_tag_is_fetched_however_short_the_history(pull, model):
    model.respond = reviewer
    pull.solon.git("tag", "-am", "One", "v1", "main")
    pull.push({"b.py": "fine()\n"})
    assert pull.job(arguments="v1", commands_from="v1").code == 0


def test_the_push_of_an_annotated_tag(pull, model):
    model.respond = reviewer
    pull.push({"b.py": "fine()\n"})
    pull.solon.git("tag", "-am", "Two", "v2")
    env = event_of(pull, "push", {}) | {"GITHUB_REF": "refs/tags/v2"}
    job = pull.job(ref=f"{pull.github.head}:refs/tags/v2", env=env)
    assert job.code == 0, job.log


def test_each_use_of_the_action_has_its_own_summary(pull, model):
    model.respond = reviewer
    pull.push({"a.py": TOP + "x = 1 / 0\n", "b.py": "fine()\n"})
    for workflow, path in [("review", "a.py"), ("review", "b.py"), ("other", "b.py")]:
        env = {"GITHUB_WORKFLOW_REF": f"team/app/.github/workflows/{workflow}.yml@refs/pull/7/merge"}
        pull.job(command=f"/review -- {path}", env=env)
    assert ["soloncode: failed" in note["body"] for note in pull.github.notes] == [True, False, False]


def test_each_shard_posts_its_own_verdict_and_an_empty_one_counts(solon, pull, model):
    model.respond = reviewer
    pull.push({"b.py": "fine()\n"})
    jobs = [pull.job(options=f"--shard {n}/2", job_index=n - 1) for n in (1, 2)]
    for number, (job, note) in enumerate(zip(jobs, pull.github.notes, strict=True), 1):
        assert (job.code, job.commands()) == (0, [])
        assert f"soloncode: shard {number} of 2 passed" in note["body"]
    files = [job.outputs["result-file"] for job in jobs]
    assert [solon("report", *given).returncode for given in (files, files[:1], files[1:])] == [0, 2, 2]
