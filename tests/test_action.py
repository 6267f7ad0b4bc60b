"""The steps of action.yml, run as GitHub's runner documents it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from harness import ROOT
from markdown_it import MarkdownIt
from scripted import bash, error, finish

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
AWKWARD = '--sandbox=off it\'s "$(touch a)" `touch b`\n'
AWKWARD += "::set-output name=status::x\nEOF\n##[error]x\n```\n<img src=x>"


class Job(NamedTuple):
    code: int
    outputs: dict
    summary: str
    log: str

    def commands(self):
        """The lines on which the runner would act."""
        live = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", self.log)
        return [line for line in live.splitlines() if line.lstrip().startswith("::") or "##[" in line]


@pytest.fixture
def action(solon, tmp_path):
    temp = tmp_path / "runner"
    temp.mkdir()
    (temp / "soloncode-venv").symlink_to(sys.prefix)  # as after an earlier use in the same job

    def run(**given):
        inputs = {
            name: given.get(name.replace("-", "_"), spec.get("default"))
            for name, spec in ACTION["inputs"].items()
        }
        files = {name: temp / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV")}
        for file in files.values():
            file.write_text("")
        env = solon.env | files | {"CI": "true", "RUNNER_TEMP": temp, "GITHUB_ACTION_PATH": ROOT}
        env |= {name: value for name, value in os.environ.items() if name.startswith("PIP_")}

        def value(text):
            return re.sub(r"\$\{\{ inputs\.([\w-]+) \}\}", lambda match: inputs[match[1]], text)

        for step in ACTION["runs"]["steps"]:
            assert "${{" not in step["run"]
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                cwd=solon.project / value(step.get("working-directory", ".")),
                env=env | {name: value(text) for name, text in step["env"].items()},
                capture_output=True,
                text=True,
            )
            assert done.stderr == ""
        written = files["GITHUB_OUTPUT"].read_text()
        found = list(re.finditer(r"(?s)([\w-]+)<<(\w+)\n(.*?)\n\2\n", written))
        assert "".join(match[0] for match in found) == written
        outputs = {match[1]: match[3] for match in found}
        assert outputs.keys() == ACTION["outputs"].keys()
        return Job(done.returncode, outputs, files["GITHUB_STEP_SUMMARY"].read_text(), done.stdout)

    run.venv = temp / "soloncode-venv"
    return run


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


def test_errors_have_outputs_and_one_annotation(model, action):
    model.script(error(401, "bad key 100%\n::warning::x"))
    for given, code, hint in [
        ({"command": "hello"}, 3, "bad key 100%25"),
        ({"command": "/nothing-like-it"}, 2, "no command"),
        ({"command": ""}, 2, "`command` input is empty"),
        ({"command": "hello", "options": "'"}, 2, "`options`"),
        ({"command": "hello", "stdin_file": "absent"}, 2, "absent"),
    ]:
        job = action(**given)
        [annotation] = job.commands()
        assert (job.code, job.outputs["status"]) == (code, "error")
        assert annotation.startswith("::error ") and hint in annotation


def test_the_action_fits_the_published_schema():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.github-actions"]
    done = subprocess.run([*check, ROOT / "action.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_accepts_the_action_and_the_manuals_workflow(solon):
    solon.write("action.yml", (ROOT / "action.yml").read_text())
    workflow = re.search(r"(?s)```yaml\n(# \.github.*?)```", (ROOT / "docs/ci.md").read_text())[1]
    solon.write(".github/workflows/review.yml", re.sub(r"\S+/soloncode@\S+", "./", workflow))
    done = subprocess.run(["actionlint"], cwd=solon.project, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.skipif(not os.environ.get("SOLONCODE_SLOW_TESTS"), reason="installs from the package index")
def test_the_action_installs_soloncode(model, action):
    action.venv.unlink()
    model.script(finish("hello"))
    assert action(command="say hello").outputs["result"] == "hello"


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
