"""The bundled commands and the example project, on real repositories with a scripted model."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import OLD_BASH, ROOT
from scripted import bash, error, finish


@pytest.fixture
def solon_folder():
    """bash 3.2 keeps here-documents in /tmp, which the sandbox closes if it holds the home."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture(autouse=True)
def in_the_old_bash_if_there_is_one(solon):
    if OLD_BASH:
        (solon.home / "bash").symlink_to(OLD_BASH)
        solon.env["PATH"] = f"{solon.home}:{solon.env['PATH']}"


def prompt(model):
    return model.requests[-1]["messages"][1]["content"]


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[0]["tools"]}


def stage(solon, text="staged line\n"):
    solon.write("notes.txt", text)
    solon.git("add", "notes.txt")


@pytest.mark.skipif(not OLD_BASH, reason="there is no bash 3.2; SOLONCODE_TEST_BASH names one")
def test_these_tests_do_run_in_bash_3(solon, model):
    model.script(bash('echo "version $BASH_VERSION"'), finish())
    assert solon("run", "hi").returncode == 0 and "version 3." in str(model.requests[1])


def test_they_lint_clean(solon):
    done = solon(
        "check", str(ROOT / "soloncode/commands/bundled"), str(ROOT / "examples/slug/.soloncode/commands")
    )
    assert done.returncode == 0 and ".md:" not in done.stdout + done.stderr


@pytest.mark.parametrize("name", ["commit", "commit-msg", "explain", "ci:build", "ci:test", "fix"])
def test_facts_are_gathered_without_errors_and_only_fix_can_edit(solon, model, name):
    model.respond = lambda _: finish(status="failed")
    done = solon(f"/{name}")
    assert done.returncode == 1 and "> inline" not in done.stderr  # each step is shown in words
    assert "exit code" not in prompt(model) and "!`" not in prompt(model) and "$" not in prompt(model)
    assert offered(model) & {"edit", "write"} == ({"edit", "write"} if name == "fix" else set())
    solon(f"/{name}")
    assert model.requests[0] == model.requests[1]  # else --cache could never hit


def test_explain_cannot_change_the_project(solon, model):
    model.script(bash("echo x > README.md"), finish())
    solon("/explain")
    assert len(model.requests) == 2 and solon.git("status", "--porcelain") == ""


def test_a_piped_diff_replaces_the_staged_one(solon, model):
    name = "/commit-msg"
    stage(solon)
    model.script(finish(), finish())
    assert solon(name).returncode == 0
    assert "+staged line" in prompt(model)
    assert solon(name, stdin="+piped line\n").returncode == 0
    assert "+piped line" in prompt(model) and "+staged line" not in prompt(model)


@pytest.mark.parametrize("first", [False, True])
def test_commit_passes_when_a_commit_appears(solon, model, first):
    if first:
        solon.git("update-ref", "-d", "HEAD")
    stage(solon)
    model.script(bash("git commit -m \"$(cat <<'EOF'\nAdd notes\nEOF\n)\""), finish())
    assert solon("/commit", "for", "the", "meeting").returncode == 0
    assert "for the meeting" in prompt(model) and "+staged line" in prompt(model)
    assert solon.git("log", "-1", "--format=%s") == "Add notes\n"


@pytest.mark.parametrize("command", ["git status", "git commit --allow-empty -m Nothing"])
def test_commit_fails_on_a_mere_claim(solon, model, command):
    model.script(bash(command), finish("Committed."), finish("Committed."))
    result = solon.json("/commit")
    assert result["status"] == "failed"


@pytest.mark.parametrize(
    ("name", "file", "text", "hint"),
    [
        ("/ci:test", "package.json", "{}", "npm test"),
        ("/ci:test", "pom.xml", "", "mvn -B test"),
        ("/ci:test", "Makefile", "test: all\n", "make test"),
        ("/ci:test", "tests/test_a.py", "", "pytest -q"),
        ("/ci:build", "Cargo.toml", "", "cargo build"),
        ("/ci:build", "pyproject.toml", "[build-system]\n", "python3 -m build"),
    ],
)
def test_the_build_tool_is_suggested(solon, model, name, file, text, hint):
    solon.write(file, text)
    model.script(finish(status="failed"))
    solon(name, "Foo$(touch${IFS}owned)")
    assert hint in prompt(model) and "Foo$(touch${IFS}owned)" in prompt(model)
    assert not (solon.project / "owned").exists()


def test_the_example_cannot_pass_on_the_models_word(solon, model):
    shutil.copytree(ROOT / "examples/slug", solon.project, dirs_exist_ok=True)
    model.respond = lambda _: finish()
    assert solon("/ci:test").returncode == 0
    assert offered(model) == {"finish"} and "Ran 3 tests" in prompt(model)
    assert solon("/ci:test", "no_such_test").returncode == 1
    solon.write("slug.py", (solon.project / "slug.py").read_text().replace(".lower()", ""))
    assert solon("/ci:test").returncode == 1
    assert solon("/ci:test", "joins").returncode == 0
    assert len(model.requests) == 4


@pytest.mark.parametrize("name", ["/commit", "/commit-msg"])
def test_a_subfolder_sees_the_whole_change(solon, model, name):
    solon.git("config", "diff.relative", "true")
    stage(solon)
    model.script(*[bash("git commit -qm Notes")] * (name == "/commit"), finish())
    assert solon(name, cwd=solon.write("sub/x", "").parent).returncode == 0
    assert "+staged line" in prompt(model)


@pytest.mark.parametrize(("command", "code"), [("git commit -qm Notes", 0), ("git status", 1)])
def test_a_resumed_commit_is_still_checked(solon, model, command, code):
    stage(solon)
    model.script(error(400), bash(command), finish(), finish())
    assert solon("/commit").returncode == 3
    assert solon("/resume").returncode == code


SCRIPTS = '{"scripts": {"test": "x", "build": "x"}}'


@pytest.mark.parametrize(
    ("files", "test", "build"),
    [
        ({"pnpm-lock.yaml": "", "apps/web/package.json": SCRIPTS}, "pnpm test", "pnpm run build"),
        ({"yarn.lock": "", "apps/package.json": SCRIPTS}, "cd .. && yarn test", "cd .. && yarn run build"),
        ({"bun.lock": "", "apps/web/package.json": SCRIPTS}, "bun run test", "bun run build"),
        ({"uv.lock": "", "apps/web/pyproject.toml": "[build-system]"}, "uv run pytest -q", "uv build"),
        ({"justfile": "test *args:\nbuild:\n"}, "cd ../.. && just test", "cd ../.. && just build"),
    ],
)
def test_the_command_is_found_from_a_subfolder_of_a_monorepo(solon, model, files, test, build):
    for name, text in files.items():
        solon.write(name, text)
    model.respond = lambda _: finish(status="failed")
    for name, command in (("/ci:test", test), ("/ci:build", build)):
        solon(name, cwd=solon.write("apps/web/x", "").parent)
        assert command in prompt(model).splitlines()


def test_fix_shows_the_files_that_matter(solon, model):
    for name in (*(f"assets/{n}.py" for n in range(60)), "z/deep/tax.py", "z/test_tax.py", "z/deep/cart.py"):
        solon.write(name, "")
    solon.git("add", ".")
    solon.git("commit", "-qm", "Many")
    solon.write("z/deep/cart.py", "edited")
    model.script(finish(status="failed"))
    solon("/fix", stdin='File "tax.py", line 3')
    assert {"z/deep/tax.py", "z/test_tax.py", "z/deep/cart.py"} < set(prompt(model).splitlines())
    assert "and 24 more, in assets/" in prompt(model)


@pytest.mark.parametrize(
    "command",
    [
        "git commit --no-verify -m x",
        "git commit -m x --no-veri",
        "git commit -anm x",
        "git commit --amen -m x",
        "git commit -m x $(git log -1 --format=-n)",
        "git add --force .env",
    ],
)
def test_commit_refuses_what_it_could_not_take_back(solon, model, command):
    stage(solon)
    before = solon.git("log", "--stat")
    model.script(bash(command), finish(status="failed"))
    assert "denied" in solon("/commit").stderr and solon.git("log", "--stat") == before


@pytest.mark.parametrize(("option", "code"), [("", 0), ("-a", 1)])
def test_a_hook_may_change_the_commit_but_unstaged_work_may_not(solon, model, option, code):
    hook = "#!/bin/sh\necho formatted >> notes.txt; echo made > made.txt; git add notes.txt made.txt\n"
    solon.write(".git/hooks/pre-commit", hook).chmod(0o755)
    stage(solon)
    solon.write("README.md", "unstaged\n")
    model.script(bash(f"git commit {option} -m Notes"), finish(), finish())
    result = solon.json("/commit")
    assert result["exit_code"] == code and "made.txt" in solon.git("show", "--stat")
    assert ("README.md that were not staged" in str(result["error"])) == bool(code)


def test_with_nothing_staged_commit_takes_what_the_model_adds(solon, model):
    solon.write("new.txt", "a new line\n")
    model.script(bash("git add new.txt && git commit -m New"), finish())
    assert solon.json("/commit")["evidence"] == "a new commit exists"
    assert "Nothing is staged" in prompt(model) and "+a new line" in prompt(model)


def test_a_projects_own_pytest_is_suggested_where_its_manager_is_not_installed(solon, model):
    for name in ("poetry.lock", "pyproject.toml", ".venv/bin/pytest"):
        solon.write(name, "")
    model.script(finish(status="failed"))
    solon("/ci:test", env={"PATH": os.defpath})
    assert prompt(model).rstrip().endswith("\n.venv/bin/pytest -q")
