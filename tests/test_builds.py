"""The default sandbox lets real tools do real work, each with a cold cache in a home of its own.

SOLONCODE_SLOW_TESTS=1 adds the slower ones. SOLONCODE_TEST_NO_PIDFD=1 refuses `pidfd_getfd`, as Docker does.
"""

import errno
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile

import pytest
from harness import wait_for
from machines import OUTSIDE, Listener, with_calls_refused
from scripted import bash

pytest_plugins = ["attempts", "machines"]
slow = pytest.mark.skipif(not os.environ.get("SOLONCODE_SLOW_TESTS"), reason="set SOLONCODE_SLOW_TESTS=1")
WHEEL = "tiny-1-py3-none-any.whl"


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {', '.join(programs)}")


@pytest.fixture(autouse=True)
def as_in_docker(solon):
    if os.environ.get("SOLONCODE_TEST_NO_PIDFD"):
        solon.argv = with_calls_refused(solon.argv, pidfd_getfd=errno.EPERM)


@pytest.fixture
def works(attempt):
    def run(command, **process):
        (text,), _ = attempt(bash(command), **process)
        assert text.endswith("[exit code 0]") and "denied" not in text and "sandbox" not in text, text
        return text

    return run


@pytest.mark.parametrize("layout", ["plain", "worktree", "submodule", "separate", "symlink"])
def test_git_commit_with_a_hook(solon, works, layout):
    folder = solon.project
    if layout == "worktree":
        solon.git("worktree", "add", "-q", str(folder := solon.project.parent / "linked"))
    elif layout == "submodule":
        solon.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(solon.project), "sub")
        folder /= "sub"
    elif layout == "separate":
        solon.git("init", "-q", "--separate-git-dir", str(solon.home / "project.git"))
    elif layout == "symlink":
        (folder / ".git").symlink_to((folder / ".git").rename(solon.home / "project.git"))
    hooks = solon.git("rev-parse", "--git-path", "hooks", cwd=folder).strip()
    solon.write(
        folder / hooks / "pre-commit", '#!/bin/sh\necho hook ran > "$(mktemp)" && echo hook ran\n'
    ).chmod(0o755)
    assert "hook ran" in works("echo x > new && git add new && git commit -m Added && git gc -q", cwd=folder)
    assert solon.git("log", "-1", "--format=%s", cwd=folder) == "Added\n"


@needs("ssh-keygen", "ssh-agent")
def test_an_ssh_signed_commit(solon, attempt, works):
    key = solon.write(solon.home / ".ssh/config", "").with_name("id_ed25519")
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    commit = "git -c gpg.format=ssh -c user.signingkey={} commit -S --allow-empty -m Signed"
    (text,), done = attempt(bash(commit.format(key)))
    assert "user.signingkey" in text and "user.signingkey" in done.stderr
    with tempfile.TemporaryDirectory() as short:  # a socket's path has little room
        env = {"SSH_AUTH_SOCK": f"{short}/agent"}
        with subprocess.Popen(["ssh-agent", "-Da", f"{short}/agent"], stdout=subprocess.DEVNULL) as agent:
            try:
                wait_for(lambda: subprocess.run(["ssh-add", "-q", key], env=solon.env | env).returncode == 0)
                works(commit.format(f"{key}.pub"), env=env)
            finally:
                agent.terminate()
    assert "SSH SIGNATURE" in solon.git("cat-file", "commit", "HEAD")


@slow
@needs("gpg", "gpg-agent")
def test_a_gpg_signed_commit(solon, works):
    generate = [
        "gpg",
        "--batch",
        "--passphrase",
        "",
        "--quick-gen-key",
        "Test <test@example.invalid>",
        "ed25519",
    ]
    subprocess.run(generate, env=solon.env, check=True)
    try:
        works("git commit -S --allow-empty -m Signed && ! cat ~/.gnupg/private*/* 2>/dev/null")
    finally:
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], env=solon.env)
    assert "PGP SIGNATURE" in solon.git("cat-file", "commit", "HEAD")


@pytest.mark.parametrize("network", ["limited", "off"])
def test_pytest_with_a_pty_a_pool_and_a_socket(solon, works, network):
    solon.write(
        "test_it.py",
        "import multiprocessing, os, socket\n"
        "def test_it(tmp_path):\n"
        "    (tmp_path / 'a').write_text('a'); os.rename(tmp_path / 'a', 'moved'); os.openpty()\n"
        "    socket.create_connection((server := socket.create_server(('127.0.0.1', 0))).getsockname())\n"
        "    with multiprocessing.get_context('forkserver').Pool(1) as pool:\n"
        "        assert pool.map(abs, [-1]) == [1]\n",
    )
    assert "1 passed" in works(
        # A socket's path may be only 107 bytes long.
        f"TMPDIR=/dev/shm PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q --basetemp tmp",
        options=("--network", network),
    )


def tiny_wheel():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny works')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    return data.getvalue()


def tiny_tarball():
    files = {
        "package.json": b'{"name": "tiny", "version": "1.0.0"}',
        "index.js": b"console.log('tiny works')",
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            (entry := tarfile.TarInfo(f"package/{name}")).size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


class Registry(Listener):
    """Serves the package `tiny` to pip and to npm."""

    def reply(self, request):
        release = {"name": "tiny", "version": "1.0.0", "dist": {"tarball": "http://allowed.test/tiny.tgz"}}
        listing = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
        pages = {
            "/simple/tiny/": f'<a href="/{WHEEL}">{WHEEL}</a>'.encode(),
            f"/{WHEEL}": tiny_wheel(),
            "/tiny": json.dumps(listing).encode(),
            "/tiny.tgz": tiny_tarball(),
        }
        return b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + pages.get(
            request.split()[1].decode(), b"{}"
        )


@pytest.mark.parametrize("options", [(), ("--network", "off", "--allow-host", "allowed.test")])
@pytest.mark.parametrize("tool", [pytest.param("pip", marks=slow), pytest.param("npm", marks=needs("npm"))])
def test_an_install_from_the_projects_registry(name_server, solon, attempt, listen, tool, options):
    listen((OUTSIDE, 80), server=Registry)
    solon.write("package.json", '{"dependencies": {"tiny": "1"}}')
    solon.write(".npmrc", "registry=http://allowed.test\naudit=false\nupdate-notifier=false\n")
    solon.write("requirements.txt", "-i http://allowed.test/simple\n--trusted-host allowed.test\ntiny\n")
    steps = ["npm install", "node -r tiny -e 0"]
    if tool == "pip":
        subprocess.run([sys.executable, "-m", "venv", solon.project / ".venv"], check=True)
        steps = [".venv/bin/pip install -r requirements.txt", ".venv/bin/python -m tiny"]
    env = {"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    results, _ = attempt(*map(bash, steps), options=options, env=env)
    assert "sandbox" not in results[0] and "tiny works" in results[1], results


@slow
@pytest.mark.parametrize("place", ["project/.venv", "home/venvs/app"])
def test_pip_installs_into_the_active_venv(solon, works, place):
    subprocess.run([sys.executable, "-m", "venv", venv := solon.project.parent / place], check=True)
    solon.write(WHEEL, tiny_wheel())
    env = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{solon.env['PATH']}"}
    assert "tiny works" in works("pip install --no-index *.whl && python -m tiny", env=env)


@needs("npm")
def test_npm(solon, works):
    solon.write("dep/package.json", '{"name": "dep", "version": "1.0.0"}')
    solon.write("dep/index.js", "console.log('dep works')")
    solon.write("package.json", '{"scripts": {"test": "node -r dep -e 0"}}')
    solon.write(solon.home / ".npmrc", "offline=true\naudit=false\nupdate-notifier=false\n")
    assert "dep works" in works("npm install --install-links ./dep && npm test")


@needs("make", "gcc")
def test_make(solon, works):
    solon.write("main.c", '#include <stdio.h>\nint main(void) { return puts("c works") < 0; }\n')
    assert "c works" in works("make -j2 CC=gcc main && ./main")


@slow
@needs("cargo")
def test_cargo(solon, works):
    solon.write("Cargo.toml", '[package]\nname = "tiny"\nversion = "0.1.0"\n')
    solon.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n")
    rustup = os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup"))
    assert "1 passed" in works("cargo test --offline", env={"RUSTUP_HOME": rustup})


@slow
@needs("mvn", "javac")
def test_java(solon, works):
    body = 'System.out.println(java.io.File.createTempFile("java", ".works"));'
    solon.write("A.java", f"class A {{ public static void main(String[] a) throws Exception {{ {body} }} }}")
    assert ".works" in works("mvn -v && javac A.java && java A")


@pytest.mark.parametrize("variable", ["SOLONCODE_HOME", "AWS_SHARED_CREDENTIALS_FILE"])
def test_a_path_that_is_switched_off_with_dev_null(solon, works, variable):
    works("cat /dev/null", env={variable: os.devnull})
    assert solon("/clear", env={variable: os.devnull}).returncode == 0


def test_uvx_has_a_folder_for_its_tools(works):
    works('mkdir -p "$UV_TOOL_DIR" && touch "$UV_TOOL_DIR/.lock"')


def test_the_cache_of_a_tool_in_the_projects_venv(solon, attempt, works):
    use = "mkdir -p ~/.cache/zig && touch ~/.cache/zig/entry"
    (solon.home / ".cache").mkdir()
    if not shutil.which("zig"):
        (text,), _ = attempt(bash(use))
        assert f"`mkdir -p {solon.home}/.cache/zig`" in text
    solon.write(".venv/bin/zig", f"#!/bin/sh\n{use}\n").chmod(0o755)
    works(".venv/bin/zig")
