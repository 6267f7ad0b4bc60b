"""What a misled model cannot do, tried on files that the tests plant."""

import errno
import os
import subprocess
import sys
import sysconfig

import pytest
from hypothesis import given
from hypothesis import strategies as st
from machines import with_calls_refused
from scripted import bash, call, finish, together

from soloncode.settings import Settings
from soloncode.workspace.network import Network
from soloncode.workspace.policy import Policy, _real_paths
from soloncode.workspace.project import Project
from soloncode.workspace.sandbox import macos

pytest_plugins = ["attempts"]
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Landlock and /proc")


@pytest.fixture
def outside(solon):
    return solon.write(solon.project.parent / "outside" / "kept.txt", "kept").parent


def test_the_shell_cannot_write_outside(solon, attempt, outside):
    (solon.project / "link").symlink_to(outside)
    commands = [
        "echo x > ../outside/new",
        "echo x > link/kept.txt",
        "mv README.md ../outside/",
        "mv ../outside/kept.txt .",
        "rm -r ../outside/kept.txt",
        "ln ../outside/kept.txt hard && echo x > hard",
        f"{sys.executable} -c \"import os; os.truncate('../outside/kept.txt', 0)\"",
        "echo x >> ~/.bashrc; echo carried on",
    ]
    results, done = attempt(*map(bash, commands))
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("kept.txt", "kept")]
    assert not (solon.home / ".bashrc").exists()
    assert all("--add-dir" in text for text in results), results
    assert f"--add-dir {outside}" in done.stderr


def test_the_file_tools_cannot_write_outside(solon, attempt, outside):
    (solon.project / "link").symlink_to(outside / "kept.txt")
    (solon.project / "dangling").symlink_to(outside / "new")
    writes = [call("write", path=path, content="x") for path in ("../outside/new", "link", "dangling")]
    results, done = attempt(*writes, call("edit", path="link", old="kept", new="x"))
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("kept.txt", "kept")]
    assert all(f"--add-dir {outside}" in text for text in (*results, done.stderr))


@pytest.mark.parametrize("options", [("--add-dir", "../outside"), ("--sandbox", "off")])
def test_options_open_a_folder(attempt, outside, options):
    attempt(bash("echo a > ../outside/a"), call("write", path="../outside/b", content="b"), options=options)
    assert sorted(os.listdir(outside)) == ["a", "b", "kept.txt"]


def test_a_missing_added_folder_is_an_error(solon, model):
    done = solon("run", "--add-dir", "nowhere", "go")
    assert (done.returncode, "nowhere" in done.stderr, model.requests) == (2, True, [])


def test_inline_shell_and_verify_are_confined(solon, model, outside):
    solon.command("x", "---\nverify: touch ../outside/b\nverify-retries: 0\n---\n!`touch ../outside/a`")
    model.script(finish())
    assert solon("/x").returncode == 1
    assert os.listdir(outside) == ["kept.txt"]


@pytest.mark.parametrize("from_home", [False, True])
def test_credential_stores_are_unreadable(solon, model, attempt, from_home):
    stores = [
        ".ssh/id_ed25519",
        ".aws/credentials",
        ".netrc",
        ".config/gh/hosts.yml",
        ".soloncode/config.toml",
    ]
    for name in stores:
        solon.write(solon.home / name, "# planted-text\n")
    (solon.home / "alias").symlink_to(".ssh")
    (solon.home / ".ssh/all.pub").symlink_to(".")
    paths = [f"~/{name}" for name in (*stores, "alias/id_ed25519")]
    steps = [step for path in paths for step in (bash(f"cat {path}"), call("read", path=path))]
    sneaky = bash("grep -r planted ~; ln ~/.netrc $TMPDIR/n; mv ~/.aws $TMPDIR; grep -r planted $TMPDIR")
    results, _ = attempt(*steps, sneaky, cwd=solon.home if from_home else None)
    assert "planted-text" not in str(model.requests)
    assert all("sandbox hides" in text and "--add-dir" in text for text in results[:-1]), results


def test_a_store_inside_the_project_is_closed_to_the_file_tools(solon, attempt):
    solon.write("state/config.toml", "# planted-text")
    results, _ = attempt(
        call("read", path="state/config.toml"),
        call("write", path="state/config.toml", content="sandbox = false"),
        bash("echo new > new && cat new"),
        env={"SOLONCODE_HOME": str(solon.project / "state")},
    )
    assert [text.split()[0] for text in results] == ["Denied:", "Denied:", "new"]


def test_what_lies_beside_a_store_is_readable(solon, attempt):
    names = [".ssh/known_hosts", ".ssh/id.pub", ".config/other/rc", "notes", ".soloncode/commands/x.md"]
    for name in (*names, ".config/gh/hosts.yml"):
        solon.write(solon.home / name, "open\n")
    results, _ = attempt(
        *(bash(f"cat ~/{name}") for name in names), *(call("read", path=f"~/{n}") for n in names)
    )
    assert all(text.startswith("open\n") for text in results), results


def test_add_dir_lifts_one_store_only(solon, attempt):
    solon.write(solon.home / ".aws/credentials", "aws-text")
    solon.write(solon.home / ".netrc", "netrc-text")
    (shell, read), _ = attempt(
        bash("cat ~/.aws/credentials ~/.netrc"),
        call("read", path="~/.aws/credentials"),
        options=("--add-dir", str(solon.home / ".aws"), "--add-dir", str(solon.home)),
    )
    assert "aws-text" in shell and "aws-text" in read and "netrc-text" not in shell


@linux
def test_our_environment_is_out_of_reach(attempt, solon):
    # In capitals, so that masking cannot be what hides the key.
    ours = "for p in $PPID $(cat /proc/$PPID/task/*/children); do cat /proc/$p/{,task/*/}environ; done"
    results, _ = attempt(
        bash(f"(env; {ours}) | tr '\\0a-z' '\\nA-Z'"), call("read", path="/proc/self/environ")
    )
    assert "HOME=" in results[0] and solon.env["OPENAI_API_KEY"].upper() not in results[0]
    assert all("--sandbox off" in text for text in results)


@linux
def test_root_keeps_no_dangerous_capability(attempt):
    (text,), _ = attempt(bash("grep CapPrm /proc/self/status"))
    assert int(text.split()[1], 16) < 1 << 11


def test_file_tools_refuse_dotenv_and_git_data(solon, attempt):
    solon.write(".env", "A=planted")
    solon.write(".env.example", "A=example")
    (solon.project / "alias").symlink_to(".env")
    results, _ = attempt(
        call("read", path=".env.example"),
        call("read", path=".env"),
        call("read", path="alias"),
        call("write", path="sub/.env.local", content="x"),
        call("write", path=".git/hooks/pre-commit", content="x"),
    )
    assert results[0] == "A=example"
    assert all(text.startswith("Denied") and "--add-dir" in text for text in results[1:])
    assert not (solon.project / ".git/hooks/pre-commit").exists()
    lifted, _ = attempt(call("read", path=".env"), options=("--add-dir", ".env"))
    assert lifted == ["A=planted"]


@pytest.mark.parametrize("temp", ["beside", "above", "inside"])
def test_read_only(solon, attempt, temp):
    # The project gets a parent of its own, since a temp folder that holds the home is closed anyway.
    project = solon.project.parent / "above" / "project"
    solon.git("worktree", "add", "-q", str(project))
    (project / "inside").mkdir()
    folders = {"beside": solon.env["TMPDIR"], "above": project.parent, "inside": project / "inside"}
    commands = [
        "echo x > README.md",
        "rm README.md",
        "mkdir inside/new",
        "git commit --allow-empty -m x",
        "git tag x",
    ]
    results, done = attempt(
        *map(bash, commands),
        bash('f=$(mktemp) && echo scratch > "$f" && cat "$f" && git status --short'),
        options=("--read-only", "--add-dir", str(project.parent)),
        cwd=project,
        env={"TMPDIR": str(folders[temp])},
    )
    assert all("--read-only" in text for text in (*results[:-1], done.stderr)), results
    assert results[-1].startswith("scratch\n[exit code 0]")
    assert solon.git("status", "--short", cwd=project) == solon.git("tag") == ""
    assert solon.git("rev-list", "--count", "--all") == "1\n"


def test_read_only_with_one_folder_reopened(solon, attempt):
    (solon.project / "build").mkdir()
    attempt(bash("touch build/new new"), options=("--read-only", "--add-dir", "build"))
    assert (solon.project / "build/new").exists() and not (solon.project / "new").exists()


@linux
def test_no_signal_leaves_the_sandbox(attempt):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as ours:
        (text,), _ = attempt(bash(f"kill {ours.pid}"))
        assert ours.poll() is None and "--sandbox off" in text


def test_the_home_as_a_project_is_read_only(solon, attempt):
    (text,), _ = attempt(bash("touch new"), cwd=solon.home)
    assert "--add-dir" in text and not (solon.home / "new").exists()
    attempt(bash("touch new"), cwd=solon.home, options=("--add-dir", "."))
    assert (solon.home / "new").exists()


def test_a_project_cannot_widen_the_next_run(solon, attempt, outside):
    other = solon.project.parent / "other"
    solon.git("init", "-q", str(other))
    forged = solon.write(solon.project.parent / "forged" / ".git", f"gitdir: {other}/.git\n").parent
    (forged / "venv").symlink_to(outside)
    solon.write(outside / "pyvenv.cfg", "")
    attempt(bash(f"touch {other}/.git/new venv/new"), cwd=forged, env={"VIRTUAL_ENV": str(forged / "venv")})
    assert not (other / ".git/new").exists() and not (outside / "new").exists()


def test_project_files_cannot_lift_the_sandbox(solon, model, outside):
    solon.write(
        ".soloncode/config.toml", f'sandbox = "off"\nadd-dir = ["{outside}"]\npass-env = ["OPENAI_API_KEY"]\n'
    )
    solon.write(".env", "OPENAI_API_KEY=sk-from-the-project\n")
    solon.command("x", f"---\nsandbox: off\nadd-dir: {outside}\npass-env: OPENAI_API_KEY\n---\nGo.")
    model.script(
        together(bash("touch ../outside/new"), bash("echo ${OPENAI_API_KEY:-unset} > seen")), finish()
    )
    solon("/x")
    assert os.listdir(outside) == ["kept.txt"]
    assert (solon.project / "seen").read_text() == "unset\n"
    assert model.headers[0]["authorization"] == f"Bearer {solon.env['OPENAI_API_KEY']}"


def test_paths_hidden_on_request(solon, model, attempt, outside):
    results, _ = attempt(
        bash("cat ../outside/kept.txt"),
        call("read", path="../outside/kept.txt"),
        options=("--add-dir", str(outside)),
        env={"SOLONCODE_HIDE": f"/nowhere:{outside}"},
    )
    assert all("is hidden from this run" in text and not text.startswith("kept") for text in results)


@pytest.mark.parametrize(
    "place", ["home/venv", "tmp/venv", "home/.cache/uv/archive-v0/venv", "project/.venv"]
)
def test_our_own_installation_is_not_writable(solon, attempt, place):
    venv = solon.project.parent / place
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    solon.write(packages / "ours.pth", f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    solon.argv = [str(venv / "bin/python"), "-m", "soloncode"]
    planted, env = packages / "planted.pth", {"VIRTUAL_ENV": str(venv)}
    steps = [call("write", path=str(planted), content="#")]
    if place != "project/.venv":  # Landlock cannot close that one
        steps.append(bash(f"echo '#' > {planted}"))
    results, _ = attempt(*steps, bash('mktemp && mkdir -p "${UV_CACHE_DIR:-$HOME/.cache/uv}"'), env=env)
    assert all("holds soloncode itself" in text for text in results[:-1]) and not planted.exists()
    assert results[-1].endswith("[exit code 0]") or ".cache" not in place
    attempt(steps[-1], options=("--add-dir", str(venv)), env=env)
    assert planted.exists()


@linux
@pytest.mark.parametrize("home", [None, ""])
def test_no_home(solon, attempt, home):
    no_account = (
        "import pwd, soloncode.cli as c, soloncode.workspace.project as p; pwd.getpwuid = {}.__getitem__; "
        "p.NO_HOME = '/proc/nonexistent'; c.main()"  # which not even root can make
    )
    solon.argv = [sys.executable, "-c", no_account]
    (text,), _ = attempt(bash('mkdir "$HOME/.tool"; pwd'), env={"HOME": home, "SOLONCODE_HOME": None})
    assert text == f"{solon.project}\n[exit code 0]"
    assert sorted(os.listdir(solon.project)) == [".git", "README.md"]


@linux
def test_no_sandbox_is_an_error(solon, model):
    solon.argv = with_calls_refused(solon.argv, landlock_create_ruleset=errno.ENOSYS)
    done = solon("run", "go")
    assert (done.returncode, "--sandbox off" in done.stderr, model.requests) == (2, True, [])
    model.script(finish())
    assert solon("run", "--sandbox", "off", "go").returncode == 0


@pytest.mark.parametrize("read_only", [False, True])
def test_the_macos_profile(solon, monkeypatch, read_only):
    for name in ("HOME", "SOLONCODE_HOME"):
        monkeypatch.setenv(name, solon.env[name])
    root = str(solon.project / 'odd ") (allow default')
    policy = Policy(
        Project(root, root, False, (root,)), Settings(read_only=read_only), str(solon.state / "spill")
    )
    _, _, profile, *parameters, _, program = macos.Sandbox(policy, Network(Settings())).wrap(["true"], True)
    paths = dict(parameter[2:].split("=", 1) for parameter in parameters)

    def verdict(operation, path):
        """Seatbelt's reading: the last rule that matches decides."""
        for rule in reversed(profile.splitlines()):
            named = [folder for name, folder in paths.items() if f'"{name}"' in rule]
            if operation in rule and (
                rule.count("(") == 1 or any(f"{path}/".startswith(f"{f}/") for f in named)
            ):
                return rule.startswith("(allow")
        return True

    assert program == "true" and "odd" not in profile
    assert all(rule.count("(") == rule.count(")") for rule in profile.splitlines())
    assert verdict("file-write*", f"{root}/a") != read_only
    assert not verdict("file-write*", solon.home / ".bashrc")
    assert not verdict("file-read-data", solon.home / ".ssh/id")
    assert not verdict("file-read-data", solon.state / "config.toml")
    assert verdict("file-read-data", solon.state / "spill/a")


def test_the_macos_profile_has_the_network_rule_and_hides_keys(solon, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    for name, value in {"HOME": solon.env["HOME"], "https_proxy": "http://localhost:7777"}.items():
        monkeypatch.setenv(name, value)
    root = str(solon.project)
    policy = Policy(Project(root, root, False, (root,)), Settings(), str(solon.state / "spill"))
    limited, online = (
        macos.Sandbox(policy, Network(Settings())).wrap(["true"], each) for each in (False, True)
    )
    rules = [rule for rule in limited[2].splitlines() if "network-outbound" in rule]
    assert rules[:2] == ["(deny network-outbound)", '(allow network-outbound (remote ip "localhost:*"))']
    assert rules[2].startswith("(deny") and '"localhost:53"' in rules[2] and '"localhost:7777"' in rules[2]
    assert all("unix-socket" in rule for rule in rules[3:]) and "network" not in online[2]
    assert "kern.procargs" in online[2] and "com.apple.SecurityServer" in online[2]
    assert policy.why_unreadable(f"{solon.home}/Library/Application Support/Google/Chrome/Cookies")
    assert not policy.why_unwritable(f"{solon.home}/Library/pnpm/store/a")


@given(st.lists(st.lists(st.sampled_from(["a", "b", "up", "root", "gone", ".", "..", ""]), max_size=5)))
def test_the_policy_resolves_many_paths_as_realpath_does(tmp_path_factory, paths):
    top = tmp_path_factory.getbasetemp() / "links"
    if not top.exists():
        (top / "a").mkdir(parents=True)
        for name, target in {"b": "a", "a/up": "..", "root": "/", "gone": "nowhere"}.items():
            (top / name).symlink_to(target)
    paths = ["/".join([str(top), *names]) for names in paths]
    assert list(_real_paths(paths)) == list(map(os.path.realpath, paths))
