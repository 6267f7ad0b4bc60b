"""The recipes of docs/ci.md, run as they are printed there."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from forges import GitLab
from harness import ROOT
from scripted import bash, call, finish

BUG = {"path": "a.py", "line": 1, "severity": "critical", "message": "It divides by zero."}


def recipe(name):
    return re.search(rf"(?s)```\w+\n(# {re.escape(name)}\n.*?)```", (ROOT / "docs/ci.md").read_text())[1]


def run(solon, *argv, **env):
    return subprocess.run(argv, cwd=solon.project, env=solon.env | env, capture_output=True, text=True)


def test_gitlab(solon, model):
    jobs = yaml.safe_load(recipe(".gitlab-ci.yml"))
    home = jobs[".soloncode"]["variables"]["SOLONCODE_HOME"].replace("$CI_PROJECT_DIR", str(solon.project))

    def job(name):
        env = gitlab.env | {"CI": "true", "SOLONCODE_HOME": home}
        done = run(solon, "sh", "-ec", "\n".join(jobs[name]["script"]), **env)
        run(solon, "sh", "-ec", "\n".join(jobs[name].get("after_script", [])), **env)
        return done.returncode

    model.respond = lambda body: call("finish", status="failed", answer="One bug.", findings=[BUG])
    with GitLab(solon) as gitlab:
        gitlab.push({".soloncode/rules/new.md": "A rule that is younger than the branch.\n"})
        solon.git("update-ref", "refs/remotes/origin/main", "HEAD")
        solon.git("checkout", "-q", "--detach", "HEAD^")
        gitlab.push({"a.py": "x = 1 / 0\n"})
        for _ in range(2):
            solon.git("clean", "-ffdx")
            assert (job("review"), job("report")) == (1, 0)
    assert len(model.requests) == len(gitlab.comments) == 1 and "soloncode: failed" in gitlab.summary
    assert "result.json" not in str(model.requests) and "younger than the branch" in str(model.requests)
    assert any((solon.project / jobs["review"]["cache"]["paths"][0]).iterdir())
    [entry] = json.loads((solon.project / jobs["report"]["artifacts"]["reports"]["codequality"]).read_text())
    assert entry["description"] == BUG["message"]


def test_the_gitlab_jobs_fit_the_published_schema(solon):
    solon.write(".gitlab-ci.yml", recipe(".gitlab-ci.yml"))
    check = [
        "-m",
        "check_jsonschema",
        "--builtin-schema",
        "vendor.gitlab-ci",
        "--regex-variant",
        "nonunicode",
    ]
    done = run(solon, sys.executable, *check, ".gitlab-ci.yml")
    assert done.returncode == 0, done.stdout


def test_sarif(solon, model):
    solon.git("checkout", "-qb", "change")
    solon.write("a.py", "x = 1 / 0\n")
    model.script(call("finish", status="failed", answer="One bug.", findings=[BUG]))
    assert run(solon, "sh", "-ec", recipe("sarif.sh")).returncode == 0
    [found] = json.loads((solon.project / ".git/review.sarif").read_text())["runs"][0]["results"]
    assert found["message"]["text"] == BUG["message"]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make(solon, model):
    solon.write("Makefile", recipe("Makefile"))
    solon.write("a.py", "")
    solon.write("b.py", "")
    solon.write("check.sh", "true")
    model.script(bash("sh check.sh"), finish(), finish("It is empty."), finish("Cannot.", "failed"))
    assert run(solon, "make", "check", "a.explained.md").returncode == 0
    assert run(solon, "make", "b.explained.md").returncode != 0
    assert [path.read_text() for path in solon.project.glob("*.explained.md")] == ["It is empty.\n"]
