"""Runs the steps of action.yml as GitHub's runner documents it. A folder stands in for its cache."""

import os
import re
import shutil
import subprocess
import sys
from typing import NamedTuple

import yaml
from harness import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
RUNNER_FILES = ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV")


class Job(NamedTuple):
    code: int
    outputs: dict
    summary: str
    log: str

    def commands(self):
        """The lines on which the runner would act."""
        live = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", self.log)
        return [line for line in live.splitlines() if line.lstrip().startswith("::") or "##[" in line]


class Runner:
    def __init__(self, solon, folder):
        self.solon, self.workspace, self.token = solon, solon.project, ""
        self.temp, self._caches, self._runs = folder / "runner", folder / "caches", 0
        self.temp.mkdir()
        self.venv = self.temp / "soloncode-venv"
        self.venv.symlink_to(sys.prefix)  # as after an earlier use in the same job
        self.env = {
            "CI": "true",
            "RUNNER_TEMP": self.temp,
            "GITHUB_ACTION_PATH": ROOT,
            "GITHUB_JOB": "review",
        }
        self.env |= {k: v for k, v in os.environ.items() if k.startswith(("PIP_", "UV_", "SSL_CERT_"))}

    def __call__(self, **given):
        self._runs += 1
        self._context = {"github.token": self.token, "github.run_id": self._runs, "github.run_attempt": 1}
        self._context["strategy.job-index"] = given.pop("job_index", 0)
        assert {name.replace("_", "-") for name in given} <= ACTION["inputs"].keys()
        for name, spec in ACTION["inputs"].items():
            default = self._expand(spec.get("default", ""))
            self._context[f"inputs.{name}"] = given.get(name.replace("-", "_"), default)
        code, summary, log = 0, "", ""
        for step in ACTION["runs"]["steps"]:
            if not self._should_run(step.get("if", ""), failed=code != 0):
                continue
            if "uses" in step:
                self._cache(step["uses"], {name: self._expand(text) for name, text in step["with"].items()})
                continue
            done = self._run(step)
            code, log = code or done.returncode, log + done.stdout + done.stderr
            summary += (self.temp / "GITHUB_STEP_SUMMARY").read_text()
        outputs = {name: self._expand(spec["value"]) for name, spec in ACTION["outputs"].items()}
        assert "Traceback" not in log, log
        return Job(code, outputs, summary, log)

    def _expand(self, text):
        return re.sub(r"\$\{\{ ([\w.-]+) \}\}", lambda match: str(self._lookup(match[1])), text)

    def _lookup(self, name):
        return self._context.get(name, "") if name.startswith("steps.") else self._context[name]

    def _should_run(self, condition, failed):
        terms = [term for term in condition.strip("${} ").split(" && ") if term]
        if failed and "!cancelled()" not in terms:
            return False
        return all(self._lookup(re.fullmatch(r"(\S+) != ''", t)[1]) for t in terms if t != "!cancelled()")

    def _run(self, step):
        assert "${{" not in step["run"]
        files = {name: self.temp / name for name in RUNNER_FILES}
        for file in files.values():
            file.write_text("")
        own = {name: self._expand(text) for name, text in step["env"].items()}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.workspace / self._expand(step.get("working-directory", ".")),
            env=self.solon.env | self.env | files | own,
            capture_output=True,
            text=True,
        )
        assert done.stderr == "" or step["name"].startswith("Install"), done.stderr
        written = files["GITHUB_OUTPUT"].read_text()
        found = list(re.finditer(r"(?s)([\w-]+)<<(\w+)\n(.*?)\n\2\n", written))
        assert "".join(match[0] for match in found) == written
        self._context |= {f"steps.{step['id']}.outputs.{match[1]}": match[3] for match in found}
        return done

    def _cache(self, action, given):
        assert len(given["key"]) <= 512 and "," not in given["key"]
        if action.startswith("actions/cache/save@"):
            shutil.copytree(given["path"], self._caches / given["key"])  # a key is written only once
        elif saved := sorted(self._caches.glob(given["restore-keys"] + "*")):
            shutil.copytree(saved[-1], given["path"], dirs_exist_ok=True)
