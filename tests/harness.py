"""Drives the real command line in a home and a git project of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"


def _old_bash():
    """macOS comes with bash 3.2 as /bin/bash, whatever newer one is on the PATH."""
    bash = os.environ.get("SOLONCODE_TEST_BASH") or "/bin/bash"
    is_old = os.path.exists(bash) and b"version 3." in subprocess.check_output([bash, "--version"])
    return bash if is_old else None


OLD_BASH = _old_bash()


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def alive(pid):
    """A zombie is not."""
    try:
        os.kill(int(pid), 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{int(pid)}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return False


class Solon:
    def __init__(self, folder):
        self.home, self.project, temp = folder / "home", folder / "project", folder / "tmp"
        self.state = self.home / ".soloncode"
        for path in (self.home, self.project, temp):
            path.mkdir()
        self.argv = [str(Path(sys.executable).with_name("soloncode"))]
        self.env = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "SOLONCODE_HOME": str(self.state),
            "TMPDIR": str(temp),
            "LANG": "C.UTF-8",
            "SOLONCODE_DEBUG": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.git("init", "-q", "-b", "main")
        self.write("README.md", "# Project\n")
        self.git("add", ".")
        self.git("commit", "-qm", "First")

    def write(self, relative, content):
        path = self.project / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def command(self, name, text):
        return self.write(f".soloncode/commands/{name.lstrip('/').replace(':', '/')}.md", text)

    def config(self, text):
        return self.write(self.state / "config.toml", text)

    def git(self, *args, cwd=None):
        done = subprocess.run(
            ["git", *args], cwd=cwd or self.project, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, *args, env=None, cwd=None, **popen):
        """A value of None in `env` unsets that variable."""
        merged = {name: value for name, value in {**self.env, **(env or {})}.items() if value is not None}
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        text = {"encoding": "utf-8", "errors": "surrogateescape"}
        return subprocess.Popen(
            [*self.argv, *args], env=merged, cwd=cwd or self.project, **pipes | text | popen
        )

    def __call__(self, *args, stdin=None, env=None, cwd=None, timeout=120):
        pipe = subprocess.DEVNULL if stdin is None else subprocess.PIPE
        with self.start(*args, env=env, cwd=cwd, stdin=pipe) as process:
            try:
                out, err = process.communicate(stdin, timeout)
            finally:
                process.kill()
        assert "Traceback" not in err and "internal error" not in err, err
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def json(self, *args, **options):
        done = self("run", "--output-format", "json", *args, **options)
        result = json.loads(done.stdout)
        assert result["exit_code"] == done.returncode
        return result
