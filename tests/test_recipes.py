"""The recipes of docs/ci.md, run as they are printed there."""

import re
import shutil
import subprocess

import pytest
import yaml
from harness import ROOT
from scripted import finish


def recipe(name):
    return re.search(rf"(?s)```\w+\n(# {re.escape(name)}\n.*?)```", (ROOT / "docs/ci.md").read_text())[1]


def run(solon, *argv, **env):
    return subprocess.run(argv, cwd=solon.project, env=solon.env | env, capture_output=True, text=True)


def test_gitlab(solon, model):
    base = solon.git("rev-parse", "HEAD").strip()
    solon.write("README.md", "a change\n")
    solon.git("commit", "-qam", "Change")
    model.script(finish("README.md:1 critical", "failed"))
    script = "\n".join(yaml.safe_load(recipe(".gitlab-ci.yml"))["review"]["script"])
    assert run(solon, "sh", "-ec", script, CI="true", CI_MERGE_REQUEST_DIFF_BASE_SHA=base).returncode == 1
    assert (solon.project / "review.txt").read_text() == "README.md:1 critical\n"
    assert "+a change" in str(model.requests[0])


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_make(solon, model):
    solon.write("Makefile", recipe("Makefile"))
    solon.write("a.py", "")
    solon.write("b.py", "")
    model.script(finish(), finish("It is empty."), finish("Cannot.", "failed"))
    assert run(solon, "make", "check", "a.explained.md").returncode == 0
    assert run(solon, "make", "b.explained.md").returncode != 0
    assert [path.read_text() for path in solon.project.glob("*.explained.md")] == ["It is empty.\n"]


def test_xargs(solon, model):
    names = ["-dash.py", "pkg/it's $(bad).py", *(f"pkg/{number}.py" for number in range(6))]
    for name in names:
        solon.write(name, f"# file {name}\n")
    solon.git("add", ".")
    model.respond = lambda body: finish("Wrong.", "failed") if "$(bad)" in str(body) else finish("Right.")
    for _ in range(2):
        done = run(solon, "sh", "-c", recipe("check-all.sh"))
        assert done.returncode != 0 and (done.stdout, done.stderr) == (names[1] + "\n", "")
        assert len(model.requests) == len(names)
    reports = [(solon.project / f"reports/{name}.txt").read_text() for name in names]
    assert reports == ["Right.\n", "Wrong.\n", *["Right.\n"] * 6]
