"""Types into real shells. A stand-in for `soloncode` records the words that a completed line runs with."""

import re
import shutil
import subprocess

import pexpect
import pytest
from harness import OLD_BASH, ROOT, wait_for

SHELLS = {
    "bash": (["--noprofile", "--norc"], 'PS1="rea""dy> "; eval "$(soloncode completion bash %s)"'),
    "zsh": (["-f"], 'PS1="rea""dy> "; eval "$(soloncode completion zsh %s)"'),
    "fish": (
        ["--no-config"],
        "set fish_autosuggestion_enabled 0; function fish_prompt; echo rea''dy'> '; end; "
        "soloncode completion fish %s | source",
    ),
}
PROGRAMS = {"bash": OLD_BASH or "bash", "zsh": "zsh", "fish": "fish"}
FILES = {"bash": "soloncode.bash", "zsh": "_soloncode", "fish": "soloncode.fish"}
NASTY = ["q1'a", 'q2"a', "q3$(touch ran)", "q4`touch ran`", "q5 a;b", "q6\\a", "q7*", "q8审查"]
DESCRIPTION = 'It\'s "so" $(touch ran) `touch ran` (touch ran) \\'


@pytest.fixture(params=SHELLS)
def shell(request):
    if not shutil.which(PROGRAMS[request.param]):
        pytest.skip(f"{request.param} is not installed")
    return request.param


class Terminal:
    def __init__(self, solon, shell, setup):
        self.shell, self.log, self.live = shell, solon.home / "words", solon.home / "live"
        stand_in = solon.write(
            solon.home / "bin/soloncode",
            f"""#!/bin/sh
if [ "$1" = completion ] && [ "$2" = {shell} ]; then
    [ "$3" != --rows ] || touch {self.live}
    exec {solon.argv[0]} "$@"
fi
printf '%s\\0' "$@" > {self.log}.new && mv {self.log}.new {self.log}
""",
        )
        stand_in.chmod(0o755)
        # fish 4 waits for a terminal's answers to its queries.
        env = {
            "TERM": "xterm",
            "fish_features": "no-query-term",
            "PATH": f"{stand_in.parent}:{solon.env['PATH']}",
        }
        self.child = pexpect.spawn(
            PROGRAMS[shell],
            SHELLS[shell][0],
            env=solon.env | env,
            cwd=solon.project,
            encoding="utf-8",
            dimensions=(60, 200),
        )
        self.child.delaybeforesend = None
        self.enter(setup)

    def enter(self, line):
        self.child.send(f"{line}; echo fini''shed\r")
        self.child.expect("(?s)finished.*ready>")

    def words(self, keys):
        self.log.unlink(missing_ok=True)
        self.child.send(f"soloncode {keys}\r")
        self.enter("true")
        wait_for(self.log.exists)
        return self.log.read_text().split("\0")[:-1]

    def lists(self, keys, *texts):
        self.child.send(f"soloncode {keys}" + "\t" * (self.shell == "bash"))
        for text in texts:
            self.child.expect(text)
        self.child.send("\x15")
        self.enter("true")


@pytest.fixture
def terminal(solon, shell):
    opened = []

    def terminal(flag="", setup=None):
        opened.append(Terminal(solon, shell, setup or SHELLS[shell][1] % flag))
        return opened[-1]

    yield terminal
    for each in opened:
        each.child.close(force=True)


@pytest.mark.parametrize("flag", ["", "--static"])
def test_tab(solon, terminal, shell, flag):
    solon.config('[models.workhorse]\nmodel = "openai/gpt-4o"\n')
    for path in ("notes.txt", ".soloncode/packs/kit/skills/pdf/SKILL.md", ".soloncode/tests/db/drop.toml"):
        solon.write(path, "")
    for name in (*NASTY, "q9\ntouch ran", "q9\x1b[2J"):
        solon.command(name, f"---\ndescription: |\n  {DESCRIPTION}\n  touch ran\n---\nText")
    tty = terminal(flag)
    for keys, words in {
        "run /ci:t\t": "run /ci:test",
        "/ci:b\t": "/ci:build",
        "/ci\tt\t": "/ci:test",
        "sh\t/rev\t": "show /review",
        "run --model workh\t/expl\tnot\t": "run --model workhorse /explain notes.txt",
        "--quiet /fix --model=workh\t": "--quiet /fix --model=workhorse",
        "/model workh\t": "/model workhorse",
        "run --output-f\tst\t--no-ca\t": "run --output-format stream-json --no-cache",
        "run 'a prompt' --dry\t": "run a prompt --dry-run",
        "run -- /expl\tnot\t": "run -- /explain notes.txt",
        "/loop 5m /ci:t\t": "/loop 5m /ci:test",
        "hook ins\tpre-c\t/rev\t": "hook install pre-commit /review",
        "check not\t": "check notes.txt",
        "check /ci:t\t": "check /ci:test",
        "/fix --verif\t": "/fix --verify",
        "/explain --verif\t": "/explain --verify-retries",
        "/kit:\t": "/kit:pdf",
        "pack rem\tk\t": "pack remove kit",
        "test --model workh\tdb\t": "test --model workhorse db/drop",
        "list --j\t": "list --json",
        "/q9\t": "/q9",
    }.items():
        assert " ".join(tty.words(keys)) == words
    for name in NASTY:
        assert tty.words(f"/{name[:2]}\t") == [f"/{name}"]
    tty.lists("run --model \t", "workhorse")
    if shell == "bash" and OLD_BASH:  # it cannot tell a second Tab from the first
        tty.lists("/ci:\t", "build", "test")
    else:
        tty.lists("/ci:\t", "build", "test", "Run the tests")
        tty.lists("/q\t", re.escape(DESCRIPTION))
    assert not (solon.project / "ran").exists()

    solon.command("fresh:one", "Text")
    assert tty.words("/fresh:o\t") == ["/fresh:o" if flag else "/fresh:one"]
    assert tty.live.exists() != bool(flag)


def test_the_shipped_file_loads_as_each_shell_installs_it(terminal, shell):
    folder = ROOT / "completions"
    setup = {
        "bash": f'PS1="rea""dy> "; set -u; . {folder}/soloncode.bash',
        "zsh": f'PS1="rea""dy> "; fpath=({folder} $fpath); autoload -Uz compinit; compinit -u',
        "fish": f"function fish_prompt; echo rea''dy'> '; end; set fish_complete_path {folder}",
    }
    tty = terminal(setup=setup[shell])
    assert tty.words("/ci:t\t") == ["/ci:test"]
    assert tty.words("run '/ci:b\t") == ["run", "/ci:build"]


@pytest.mark.parametrize("name", FILES)
def test_the_shipped_files_are_current(solon, name):
    fix = f"soloncode completion {name} > completions/{FILES[name]}"
    assert (ROOT / "completions" / FILES[name]).read_text() == solon("completion", name).stdout, fix


def test_a_script_is_silent_when_it_loads(solon, shell):
    script = solon.write("script", solon("completion", shell, "--static").stdout)
    done = subprocess.run([PROGRAMS[shell], script], env=solon.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
