"""The steps of action.yml, run as GitHub's runner documents it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT
from markdown_it import MarkdownIt
from scripted import bash, error, finish
from workflow import Runner

AWKWARD = '--sandbox=off it\'s "$(touch a)" `touch b`\n'
AWKWARD += "::set-output name=status::x\nEOF\n##[error]x\n```\n<img src=x>"


@pytest.fixture
def action(solon, tmp_path):
    return Runner(solon, tmp_path)


def test_arguments_and_answers_stay_text(solon, model, action):
    solon.command("say", "First $1, then $2.")
    model.script(bash("echo '##[error]x'; env | grep -c ^GITHUB_[OES]"), finish(AWKWARD))
    job = action(command="/say one", arguments=AWKWARD, model="openai/gpt-4o-mini", options="--verbose")
    assert (job.code, job.outputs["status"], job.outputs["result"]) == (0, "passed", AWKWARD)
    assert f"First one, then {AWKWARD}." in model.requests[0]["messages"][1]["content"]
    assert model.requests[0]["model"] == "gpt-4o-mini"
    assert "\n0\n" in model.requests[1]["messages"][-1]["content"]
    assert not list(solon.project.glob("[ab]"))
    assert AWKWARD in job.log and job.commands() == []
    blocks = [token.content for token in MarkdownIt().parse(job.summary) if token.type == "fence"]
    assert blocks == [f"/say\n\n{AWKWARD}\n"]


def test_a_failed_task_fails_the_step(solon, model, action):
    solon.write("sub/change.diff", "+the change\n")
    model.script(finish("é" * 600_000, "failed"))
    job = action(
        command="/review", stdin_file="change.diff", working_directory="sub", options="--fail-if 'any typo'"
    )
    assert (job.code, job.outputs["status"], job.outputs["exit-code"]) == (1, "failed", "1")
    assert "+the change" in str(model.requests[0]) and "any typo" in str(model.requests[0])
    assert len(job.summary.encode()) < 500_000 and job.outputs["result"].endswith("[cut; see result-file]")
    assert json.loads(Path(job.outputs["result-file"]).read_text())["result"] == "é" * 600_000
    subprocess.run(
        [shutil.which("true")], env={"ANSWER": job.outputs["result"]}, check=True
    )  # a later step can start


def test_errors_have_outputs_and_one_annotation(model, action):
    model.script(error(401, "bad key 100%\n::warning::x"))
    for given, code, hint in [
        ({"command": "hello"}, 3, "bad key 100%25"),
        ({"command": "/nothing-like-it"}, 2, "no command"),
        ({"command": ""}, 2, "`command` input is empty"),
        ({"command": "hello", "options": "'"}, 2, "`options`"),
        ({"command": "hello", "stdin_file": "absent"}, 2, "absent"),
        ({"command": "hello", "post": "yes"}, 2, "`post`"),
    ]:
        job = action(**given)
        [annotation] = job.commands()
        assert (job.code, job.outputs["status"]) == (code, "error")
        assert annotation.startswith("::error ") and hint in annotation
        assert "/review" not in job.summary


def test_the_action_fits_the_published_schema():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.github-actions"]
    done = subprocess.run([*check, ROOT / "action.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_accepts_the_action_and_the_manuals_workflows(solon):
    solon.write("action.yml", (ROOT / "action.yml").read_text())
    for page in ("docs/ci.md", "docs/guides/pull-request.md"):
        [(path, workflow)] = re.findall(r"(?s)```yaml\n# (\.github\S+)\n(.*?)```", (ROOT / page).read_text())
        solon.write(path, re.sub(r"\S+/soloncode@\S+", "./", workflow))
    done = subprocess.run(["actionlint"], cwd=solon.project, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.skipif(not os.environ.get("SOLONCODE_SLOW_TESTS"), reason="installs from the package index")
def test_the_action_installs_soloncode(solon, model, action):
    action.venv.unlink()
    solon.write("uv.toml", "a pull request's settings, which uv must not read")
    model.script(finish("hello"))
    assert action(command="say hello").outputs["result"] == "hello"
    assert "uv = " in (action.venv / "pyvenv.cfg").read_text()


@pytest.mark.parametrize(
    ("command", "options", "code"),
    [
        ("/fix", "# the gate\n--verify-retries 0 \\\n--verify false\n", 1),
        ("/fix", "--verify false # the gate", 2),
        ("/fix --verify false", "", 2),
    ],
)
def test_a_check_is_never_dropped(action, model, command, options, code):
    model.respond = lambda body: finish()
    assert action(command=command, options=options).code == code
