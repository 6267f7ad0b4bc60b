"""The bundled commands and the example project, on real repositories with a scripted model."""

import shutil
import time

import pytest
from harness import ROOT
from scripted import bash, error, finish


def prompt(model):
    return model.requests[-1]["messages"][1]["content"]


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[0]["tools"]}


def stage(solon, text="staged line\n"):
    solon.write("notes.txt", text)
    solon.git("add", "notes.txt")


def test_they_lint_clean(solon):
    done = solon(
        "check", str(ROOT / "soloncode/commands/bundled"), str(ROOT / "examples/slug/.soloncode/commands")
    )
    assert done.returncode == 0 and ".md:" not in done.stdout + done.stderr


@pytest.mark.parametrize("name", ["review", "commit", "commit-msg", "explain", "ci:build", "ci:test", "fix"])
def test_facts_are_gathered_without_errors_and_only_fix_can_edit(solon, model, name):
    model.respond = lambda _: finish(status="failed")
    assert solon("run", "--verify-retries", "0", f"/{name}").returncode == 1
    assert "exit code" not in prompt(model) and "!`" not in prompt(model) and "$" not in prompt(model)
    assert offered(model) & {"edit", "write"} == ({"edit", "write"} if name == "fix" else set())
    solon("run", "--verify-retries", "0", f"/{name}")
    assert model.requests[0] == model.requests[1]  # else --cache could never hit


@pytest.mark.parametrize("name", ["/review", "/explain"])
def test_readers_cannot_change_the_project(solon, model, name):
    model.script(bash("echo x > README.md"), finish())
    solon(name)
    assert len(model.requests) == 2 and solon.git("status", "--porcelain") == ""


def test_review_shows_the_branch_and_not_what_main_gained_since(solon, model):
    solon.git("branch", "topic")
    stage(solon, "only on main\n")
    solon.git("commit", "-qm", "Later")
    solon.git("switch", "-q", "topic")
    stage(solon, "committed line\n")
    solon.git("commit", "-qm", "Topic")
    solon.write("README.md", "unstaged line\n")
    solon.write("new.py", "")
    model.script(finish(), finish())
    assert solon("/review").returncode == 0
    assert all(text in prompt(model) for text in ("+committed line", "+unstaged line", "new.py"))
    assert "only on main" not in prompt(model)
    solon("/review", "HEAD")
    assert "+unstaged line" in prompt(model) and "+committed line" not in prompt(model)


@pytest.mark.parametrize("base", ["mian", "--output=leak"])
def test_review_shows_gits_error_for_a_bad_base(solon, model, base):
    model.script(finish(status="failed"))
    solon("/review", base)
    assert "[exit code 12" in prompt(model) and base in prompt(model)


@pytest.mark.parametrize("name", ["/review", "/commit-msg"])
def test_a_piped_diff_replaces_their_own(solon, model, name):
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


@pytest.mark.parametrize(
    "base", ["refs/remotes/origin/main", "refs/remotes/origin/master", "refs/heads/trunk", None]
)
def test_review_finds_its_base_in_a_ci_checkout_or_says_so(solon, model, base):
    if base:
        solon.git("update-ref", base, "HEAD")
    solon.git("branch", "-m", "topic")
    stage(solon)
    solon.git("commit", "-qm", "Topic")
    model.script(finish())
    solon("/review")
    assert ("+staged line" if base else "no main branch is here") in prompt(model)


@pytest.mark.parametrize("name", ["/review", "/commit", "/commit-msg"])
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
    time.sleep(1)  # git dates commits by the second
    assert solon("/resume").returncode == code
