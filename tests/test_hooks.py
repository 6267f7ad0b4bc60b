"""Git hooks, driven by real git."""

import os
import pty
import shutil
import subprocess
import sys

import pytest
from harness import ROOT
from reviews import commit as commit_files
from reviews import finding, finds_bugs, found, lines, paths_sent, prompts
from scripted import bash, error, finish, stall

slow = pytest.mark.skipif(
    not os.environ.get("SOLONCODE_SLOW_TESTS"), reason="installs from the package index"
)


def git(solon, *args, cwd=None, **env):
    """Git that may fail, with both streams as a person sees them."""
    done = subprocess.run(
        [shutil.which("git"), *args],
        cwd=cwd or solon.project,
        env=solon.env | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert "Traceback" not in done.stdout, done.stdout
    return done


def commit(solon, *args, **options):
    return git(solon, "commit", "-qm", "Change", *args, **options)


def install(solon, hook="pre-commit", *words, **options):
    done = solon("hook", "install", hook, *(words or ["/review"]), **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done


def stage(solon, name="a.txt", text="staged line\n"):
    solon.write(name, text)
    solon.git("add", name)


def script(solon, path, text):
    file = solon.write(path, text)
    file.chmod(0o750)
    return file


def sent(model):
    return model.requests[-1]["messages"][1]["content"]


def message(solon):
    return solon.git("log", "-1", "--format=%B").strip()


def files(folder, leave_out=()):
    found = (path for path in folder.rglob("*") if not set(leave_out) & set(path.relative_to(folder).parts))
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in found}


@pytest.fixture
def passing(model):
    model.respond = lambda body: finish("Looks fine.")
    return model


@pytest.fixture
def remote(solon, tmp_path):
    solon.git("init", "-q", "--bare", str(tmp_path / "remote.git"))
    solon.git("remote", "add", "origin", str(tmp_path / "remote.git"))
    solon.git("push", "-q", "origin", "main")
    return tmp_path / "remote.git"


def test_a_failed_review_blocks_and_the_retry_is_free(solon, model):
    install(solon)
    stage(solon)
    model.script(finish("a.txt:1 critical: it leaks", "failed"))
    for _ in range(2):
        done = commit(solon)
        assert done.returncode == 1
        assert "it leaks" in done.stdout and "SKIP=soloncode" in done.stdout
        assert len(done.stdout.splitlines()) <= 4
    assert len(model.requests) == 1 and "+staged line" in sent(model)
    stage(solon, text="mended\n")
    model.script(finish())
    assert commit(solon).returncode == 0 and len(model.requests) == 2


def test_no_request_when_skipped_or_when_nothing_is_staged(solon, model):
    install(solon)
    solon.write("README.md", "unstaged\n")
    assert commit(solon, "--allow-empty").returncode == 0
    assert commit(solon, "-a", SKIP="ruff,soloncode").returncode == 0
    assert model.requests == []


def test_the_diff_is_what_will_be_committed(solon, passing):
    install(solon)
    solon.git("config", "color.ui", "always")
    solon.git("config", "diff.external", "false")
    stage(solon, "README.md", "# Project\nstaged\n")
    solon.write("README.md", "# Project\nstaged\nunstaged\n")
    assert commit(solon).returncode == 0
    assert "\n2 +staged" in sent(passing) and "unstaged" not in sent(passing)

    assert commit(solon, "-a").returncode == 0
    assert "+unstaged" in sent(passing)

    stage(solon, "other.txt", "for later\n")
    solon.write("README.md", "only this\n")
    assert commit(solon, "README.md").returncode == 0
    assert "+only this" in sent(passing) and "for later" not in sent(passing)

    assert commit(solon, "--amend").returncode == 0
    assert "+for later" in sent(passing) and "only this" not in sent(passing)


def test_a_first_commit_with_binary_and_latin1_files(solon, passing):
    shutil.rmtree(solon.project / ".git")
    solon.git("init", "-q", "--template=")
    install(solon)
    stage(solon, "logo.png", b"\x89PNG\0" * 100_000)
    stage(solon, "café.txt", b"caf\xe9\n")
    assert commit(solon).stdout == "Looks fine.\n\nSkipped logo.png: binary\n"
    assert 'path="café.txt"' in sent(passing) and len(sent(passing)) < 3000


@pytest.mark.parametrize("megabytes", [2, 17])
def test_a_diff_over_the_budget_or_the_limit_is_refused_whole(solon, model, megabytes):
    install(solon, "pre-commit", "/review", "--max-budget-usd", "1")
    stage(solon, "big.txt", "a line of sixteen\n" * (megabytes << 16))
    done = commit(solon)
    assert done.returncode == 1 and "SKIP=soloncode" in done.stdout and len(done.stdout.splitlines()) <= 3
    assert model.requests == []


def test_a_merge_keeps_its_message_and_its_resolution_is_reviewed(solon, passing):
    solon.git("branch", "side")
    for branch in ("side", "main"):
        solon.git("switch", "-q", branch)
        stage(solon, text=branch)
        commit(solon)
    install(solon)
    install(solon, "prepare-commit-msg", "/commit-msg")
    assert git(solon, "merge", "side").returncode == 1
    stage(solon, text="resolved\n")
    assert git(solon, "commit", GIT_EDITOR="true").returncode == 0
    assert message(solon) == "Merge branch 'side'"
    assert len(passing.requests) == 1 and "+resolved" in sent(passing)


@pytest.mark.parametrize("linked", [False, True])
def test_a_task_cannot_touch_the_commit_in_progress(solon, model, tmp_path, linked):
    tree = solon.project
    if linked:
        solon.git("worktree", "add", "-q", str(tree := tmp_path / "linked"))
    install(solon, "pre-commit", "check it", cwd=tree)
    (tree / "README.md").write_text("changed\n")
    (tree / "new.txt").write_text("untracked\n")
    index = tree / solon.git("rev-parse", "--git-path", "index", cwd=tree).strip()
    before = files(tree, [".git"]), index.read_bytes()
    careless = "git status -s; git add -A; git rm --cached README.md; echo x > README.md; env | grep ^GIT_"
    model.script(bash(careless), finish("no", "failed"), finish())
    assert commit(solon, "-a", cwd=tree).returncode == 1
    assert (files(tree, [".git"]), index.read_bytes()) == before
    output = model.requests[-1]["messages"][-1]["content"]
    assert "?? new.txt" in output and "GIT_INDEX_FILE" not in output and "GIT_DIR" not in output
    assert "+changed" in sent(model) and (solon.project / ".git/hooks/pre-commit").exists()


def test_hooks_are_skipped_inside_a_task(solon, model):
    install(solon)
    stage(solon)
    model.script(bash("git commit -qm Inner"), finish())
    assert solon("run", "commit it").returncode == 0
    assert message(solon) == "Inner" and len(model.requests) == 2
    assert "skipped the pre-commit hook" in model.requests[1]["messages"][-1]["content"]


def test_a_provider_that_is_down(solon, model):
    model.respond = lambda body: error(503, "down for repairs", retry_after=30)
    install(solon)
    stage(solon)
    done = commit(solon)
    assert done.returncode == 1 and "down for repairs" in done.stdout and "SKIP=soloncode" in done.stdout
    assert len(model.requests) == 1  # a plain run would have waited the 30 s

    solon("hook", "uninstall", "pre-commit")
    install(solon, "prepare-commit-msg", "/commit-msg")
    done = git(solon, "commit", GIT_EDITOR="echo Typed >")
    assert done.returncode == 0 and "down for repairs" in done.stdout and message(solon) == "Typed"


def test_the_answer_becomes_the_message_only_when_none_was_given(solon, model):
    install(solon, "prepare-commit-msg", "/commit-msg")
    stage(solon)
    model.script(
        finish("Add a\n\nIt has `$(quotes)` and é.\x1b[31m"), finish("Add b"), finish("Why not", "failed")
    )
    assert git(solon, "commit", "-sv", GIT_EDITOR="true").returncode == 0
    assert (
        message(solon) == "Add a\n\nIt has `$(quotes)` and é.\n\nSigned-off-by: Test <test@example.invalid>"
    )

    stage(solon, "b.txt")
    template = solon.write("template", "# Say why\n")
    assert git(solon, "commit", "-t", template, GIT_EDITOR="true").returncode == 0
    assert message(solon) == "Add b"

    stage(solon, "c.txt")
    git(solon, "commit", "--amend", GIT_EDITOR="true")
    assert message(solon) == "Add b"
    stage(solon, "d.txt")
    commit(solon)
    assert message(solon) == "Change" and len(model.requests) == 2

    stage(solon, "e.txt")
    done = git(solon, "commit", GIT_EDITOR="true")
    assert "Why not" in done.stdout and "empty commit message" in done.stdout


def test_commit_msg_reads_the_message_as_git_will_keep_it(solon, model):
    solon.command("lint", "Check the message for $1.")
    install(solon, "commit-msg", "/lint", "it's $(tone)\n{0}", "--fail-if", "it is rude")
    stage(solon)
    model.script(finish("Rude.", "failed"), finish())
    assert git(solon, "commit", "-m", "#12 Bad").returncode == 1
    assert "#12 Bad" in sent(model) and "+staged line" in sent(model)
    assert "for it's $(tone)\n{0}." in sent(model) and "EDITMSG" not in sent(model)
    assert git(solon, "commit", "-v", "-em", "Kind", GIT_EDITOR="true").returncode == 0
    assert "<commit-message>\nKind\n</commit-message>" in sent(model)


def test_pushes(solon, passing, remote):
    script(solon, ".git/hooks/pre-push", '#!/bin/sh\necho "$1" >> ../seen; cat >> ../seen\n')
    install(solon, "pre-push")
    solon.git("switch", "-qc", "topic")
    stage(solon, text="one\n")
    commit(solon)
    assert git(solon, "push", "origin", "topic").returncode == 0
    assert "creates refs/heads/topic" in sent(passing) and "+one" in sent(passing)
    assert "# Project" not in sent(passing)
    head = solon.git("rev-parse", "HEAD").strip()
    seen = (solon.project.parent / "seen").read_text()
    assert seen == f"origin\nrefs/heads/topic {head} refs/heads/topic {'0' * 40}\n"

    stage(solon, "b.txt", "two\n")
    commit(solon)
    passing.respond = lambda body: finish("No.", "failed")
    done = git(solon, "push", "origin", "topic")
    assert done.returncode == 1 and "SKIP=soloncode git push" in done.stdout
    assert "+two" in sent(passing) and "+one" not in sent(passing)

    assert git(solon, "push", "origin", "main").returncode == 0
    assert git(solon, "push", "origin", ":topic").returncode == 0
    assert len(passing.requests) == 2 and solon.git("branch", cwd=remote).split() == ["main"]


def test_a_forced_push_over_a_commit_that_was_never_fetched(solon, passing, remote):
    theirs = solon.git("commit-tree", "-m", "Theirs", "-p", "main", "main^{tree}", cwd=remote).strip()
    solon.git("update-ref", "refs/heads/main", theirs, cwd=remote)
    stage(solon)
    commit(solon)
    install(solon, "pre-push")
    assert git(solon, "push", "-f", "origin", "main").returncode == 0
    assert "+staged line" in sent(passing) and "# Project" not in sent(passing)


@pytest.mark.parametrize(
    "text",
    [
        '#!/bin/sh\n[ "$(basename "$0")" = pre-commit ] || exit 0\nSAY',
        "#!/usr/bin/env bash\n[[ $0 == */pre-commit ]] || exit 0\nSAY",
        '#!/bin/bash\nif [[ ${BASH_SOURCE[0]} == "$0" ]]; then SAY; fi',
        '#!/bin/sh\n[ -n "$BASH_VERSION" ] || exec bash "$0" "$@"\nSAY',
        "SAY",
        f'#!{sys.executable}\nimport os\nprint("earlier"); exit(int(os.environ["CODE"]))',
    ],
    ids=["by name", "bash", "by its own file", "starts itself", "no first line", "python"],
)
def test_an_earlier_hook_runs_first_and_comes_back(solon, passing, text):
    script(solon, ".git/hooks/pre-commit", text.replace("SAY", "echo earlier; exit $CODE"))
    before = files(solon.project / ".git/hooks")
    install(solon, "pre-commit", "/review", "--max-turns", "9")
    assert "runs first" in install(solon).stdout
    stage(solon)
    done = commit(solon, CODE="1", SKIP="soloncode")
    assert (done.returncode, done.stdout) == (1, "earlier\n")
    assert commit(solon, CODE="0").stdout == "earlier\nLooks fine.\n"
    assert solon("hook", "list").stdout.split() == ["pre-commit", "/review"]
    for _ in range(2):
        assert solon("hook", "uninstall", "pre-commit").returncode == 0
        assert files(solon.project / ".git/hooks") == before


def test_a_linked_hook_keeps_its_target_and_a_disabled_one_stays_off(solon, passing):
    target = script(solon, "tools/check", '#!/bin/sh\necho "in $(dirname "$(readlink -f "$0")")"\n')
    (solon.project / ".git/hooks/pre-commit").symlink_to("../../tools/check")
    install(solon)
    assert commit(solon, "--allow-empty").stdout == f"in {target.parent}\n"
    target.chmod(0o644)
    assert commit(solon, "--allow-empty").stdout == ""
    solon("hook", "uninstall", "pre-commit")
    assert os.readlink(solon.project / ".git/hooks/pre-commit") == "../../tools/check"


def test_hooks_path_from_a_subfolder(solon, passing):
    solon.git("config", "core.hooksPath", "my hooks")
    stage(solon, "src/a.txt")
    install(solon, cwd=solon.project / "src")
    assert commit(solon, cwd=solon.project / "src").stdout == "Looks fine.\n"
    install(solon, "pre-push")
    solon("hook", "uninstall", "pre-commit")
    solon("hook", "uninstall", "pre-push")
    assert not (solon.project / "my hooks").exists()
    solon.git("config", "core.hooksPath", os.devnull)
    assert "core.hooksPath" in solon("hook", "install", "pre-commit", "/review").stderr


@pytest.mark.parametrize("version", [8, 9])
def test_husky(solon, passing, version):
    """Its two layouts, cut down to how they start the user's script."""
    if version == 9:
        solon.git("config", "core.hooksPath", ".husky/_")
        solon.write(".husky/_/h", 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")" "$@"\n')
        script(solon, ".husky/_/pre-commit", '#!/usr/bin/env sh\n. "$(dirname "$0")/h"')
        solon.write(".husky/pre-commit", "echo lint\ntest -z $FAIL\necho tests\n")
    else:
        solon.git("config", "core.hooksPath", ".husky")
        solon.write(".husky/_/husky.sh", '[ -n "$inside" ] || { inside=1 sh -e "$0" "$@"; exit; }\n')
        start = '#!/usr/bin/env sh\n. "$(dirname -- "$0")/_/husky.sh"\n'
        script(solon, ".husky/pre-commit", start + "echo lint\ntest -z $FAIL\necho tests\n")
    before = files(solon.project / ".husky")
    assert "(.husky/pre-commit)" in install(solon).stdout
    stage(solon)
    assert commit(solon, FAIL="1").stdout == "lint\n"
    assert commit(solon).stdout == "lint\ntests\nLooks fine.\n"
    solon("hook", "uninstall", "pre-commit")
    assert files(solon.project / ".husky") == before


def test_a_range_from_the_pre_commit_tool(solon, passing):
    stage(solon)
    commit(solon)
    refs = {"PRE_COMMIT_FROM_REF": "HEAD~", "PRE_COMMIT_TO_REF": "HEAD"}
    assert solon("hook", "run", "pre-commit", "/review", env=refs).returncode == 0
    assert "+staged line" in sent(passing)


def test_a_bare_path_and_an_interpreter_that_is_gone(solon, passing):
    solon.write("soloncode.py", "raise SystemExit('a project file was imported')")
    install(solon)
    stage(solon)
    assert commit(solon, PATH="/usr/bin:/bin").stdout == "Looks fine.\n"

    hook = solon.project / ".git/hooks/pre-commit"
    hook.write_text(hook.read_text().replace(sys.executable, "/gone/python"))
    stage(solon, "b.txt")
    done = commit(solon, PATH="/gone")
    assert done.returncode == 1 and "SKIP=soloncode" in done.stdout
    assert commit(solon).stdout == "Looks fine.\n"


def test_mistakes_show_at_install(solon):
    before = files(solon.project / ".git/hooks")
    for words, hint in [
        (["pre-commit", "/reveiw"], "/review"),
        (["pre-commit", "/review", "--max-turns", "lots"], "--max-turns"),
        (["pre-commit", "/review", "--sandbox", "off"], "before the command"),
        (["post-commit", "/review"], "pre-push"),
    ]:
        done = solon("hook", "install", *words)
        assert done.returncode == 2 and hint in done.stderr
    assert "git init" in solon("hook", "install", "pre-commit", "/review", cwd=solon.home).stderr
    assert files(solon.project / ".git/hooks") == before


def test_a_kept_hook_is_never_overwritten(solon):
    script(solon, ".git/hooks/pre-commit", "echo first")
    install(solon)
    script(solon, ".git/hooks/pre-commit", "echo second")
    before = files(solon.project / ".git/hooks")
    done = solon("hook", "install", "pre-commit", "/review")
    assert done.returncode == 2 and "pre-commit.before-soloncode" in done.stderr
    assert "nothing changed" in solon("hook", "uninstall", "pre-commit").stdout
    assert files(solon.project / ".git/hooks") == before


def pre_commit(solon, *args):
    index = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    index["PIP_COMPILE"] = "false"  # most of the time of an install
    argv = [sys.executable, "-m", "pre_commit", *args]
    return subprocess.run(argv, cwd=solon.project, env=solon.env | index, capture_output=True, text=True)


def test_beside_the_pre_commit_tool(solon, passing):
    stage(solon, ".pre-commit-config.yaml", "repos: []\n")
    pre_commit(solon, "install")
    before = files(solon.project / ".git/hooks")
    install(solon)
    pre_commit(solon, "install")
    done = commit(solon)
    assert (done.returncode, done.stdout) == (0, "Looks fine.\n")
    solon("hook", "uninstall", "pre-commit")
    assert files(solon.project / ".git/hooks") == before


def test_our_pre_commit_hooks_at_each_stage(solon, model, remote):
    """The manifest's entries, run with the soloncode that is already installed."""
    manifest = (ROOT / ".pre-commit-hooks.yaml").read_text().replace("language: python", "language: system")
    hooks = "".join(f"    {line}\n" for line in manifest.splitlines())
    stage(solon, ".pre-commit-config.yaml", f"repos:\n- repo: local\n  hooks:\n{hooks}")
    pre_commit(solon, "install", "-tpre-commit", "-tprepare-commit-msg", "-tcommit-msg", "-tpre-push")
    model.script(finish(), finish("Add the config"), finish(), finish("Not yet.", "failed"))
    assert git(solon, "commit", GIT_EDITOR="true").returncode == 0
    assert message(solon) == "Add the config" and "<commit-message>\nAdd the config" in sent(model)
    done = git(solon, "push", "origin", "main")
    assert done.returncode == 1 and "Not yet." in done.stdout
    assert "+repos:" in sent(model) and "# Project" not in sent(model)
    stage(solon)
    assert git(solon, "commit", "-m", "Mine", SKIP="soloncode").returncode == 0 and len(model.requests) == 4


@slow
def test_pre_commit_installs_us_from_this_repository(solon, model):
    stage(solon)
    model.script(finish("a.txt:1 critical", "failed"))
    done = pre_commit(solon, "try-repo", str(ROOT), "soloncode", "--ref", "HEAD")
    assert done.returncode == 1 and "a.txt:1 critical" in done.stdout, done.stdout + done.stderr
    assert "+staged line" in sent(model)


def test_hook_run_outside_a_repository(solon):
    done = solon("hook", "run", "pre-commit", "/review", cwd=solon.home)
    assert done.returncode == 2 and "not in a git repository" in done.stderr


def test_a_written_subject_that_starts_with_a_hash_is_no_comment(solon, model):
    install(solon, "prepare-commit-msg", "/commit-msg")
    stage(solon)
    model.script(finish("#12 Add a line\n\nBecause."))
    assert git(solon, "commit", GIT_EDITOR="true").returncode == 0
    assert message(solon) == "#12 Add a line\n\nBecause."


@pytest.mark.parametrize("setting", [("commit.cleanup", "scissors"), ("core.commentChar", "auto")])
def test_a_message_that_starts_with_a_hash_is_checked(solon, model, setting):
    solon.git("config", *setting)
    install(solon, "commit-msg", "Check it")
    stage(solon)
    model.script(finish(status="failed"))
    assert git(solon, "commit", "-em", "#13 fix", GIT_EDITOR="true").returncode
    assert "<commit-message>\n#13 fix\n</commit-message>" in sent(model)


@pytest.mark.parametrize("words", [["/lintit"], ["--mcp-config", "nope.json", "/review"]])
def test_install_tries_the_command_where_git_will_run_it(solon, words):
    solon.write("pkg/.soloncode/commands/lintit.md", "Lint")
    assert solon("hook", "install", "pre-commit", *words, cwd=solon.project / "pkg").returncode == 2


def test_a_push_to_a_remotes_url_sends_only_what_is_new(solon, passing, remote, tmp_path):
    install(solon, "pre-push")
    stage(solon)
    commit(solon)
    assert git(solon, "push", str(tmp_path / "remote.git"), "HEAD:refs/heads/new").returncode == 0
    assert "+staged line" in sent(passing) and "+# Project" not in sent(passing)


@pytest.mark.parametrize("words", [["uninstall", "pre-commit"], ["install", "pre-commit", "/explain"]])
def test_lines_added_to_our_script_are_kept(solon, words):
    install(solon)
    with open(solon.project / ".git/hooks/pre-commit", "a") as file:
        file.write("make lint\n")
    assert "had been edited" in solon("hook", *words).stdout
    [copy] = solon.project.glob(".git/hooks/pre-commit.edited-*")
    assert copy.read_text().endswith("make lint\n")


def conflicting_merge(solon):
    """`side` brings in a file and an edit far from the conflict, and is already on the remote."""
    commit_files(solon, {"a.txt": lines(40)})
    solon.git("switch", "-qc", "side")
    edited = lines(40).replace("line 2\n", "theirs\n").replace("line 39\n", "BUG far away\n")
    commit_files(solon, {"a.txt": edited, "brought.txt": "BUG\n"})
    solon.git("switch", "-q", "main")
    commit_files(solon, {"a.txt": lines(40).replace("line 2\n", "ours\n")})
    solon.git("push", "-q", "origin", "main", "side")
    assert git(solon, "merge", "side").returncode == 1
    stage(solon, text=edited.replace("theirs", "resolved"))


def test_a_merge_is_judged_on_its_resolutions(solon, model, remote):
    conflicting_merge(solon)
    install(solon)
    install(solon, "pre-push")
    model.respond = finds_bugs
    for step in (["commit", "--no-edit"], ["push", "origin", "main"]):
        assert git(solon, *step).returncode == 0
        assert "2 +resolved" in sent(model) and "-theirs" in sent(model) and paths_sent(model) == ["a.txt"]


def test_a_conflict_that_is_left_in_is_reviewed_and_a_clean_merge_is_not(solon, passing, remote):
    conflicting_merge(solon)
    install(solon)
    solon.git("merge", "--abort")
    git(solon, "merge", "side")
    assert git(solon, "commit", "-a", "--no-edit").returncode == 0
    assert "+<<<<<<< HEAD" in sent(passing) and paths_sent(passing) == ["a.txt"]
    solon.git("switch", "-qc", "other", "side~")
    solon.git("merge", "--no-ff", "--no-commit", "side")
    assert git(solon, "commit", "--no-edit").returncode == 0 and passing.requests == []


def test_a_merge_by_an_older_git_still_leaves_out_what_it_brings_in_whole(solon, passing, remote):
    conflicting_merge(solon)
    (solon.project / ".git/AUTO_MERGE").unlink()
    install(solon)
    assert git(solon, "commit", "--no-edit").returncode == 0 and paths_sent(passing) == ["a.txt"]


def test_a_push_is_reviewed_as_one_change_and_other_commands_get_each_commit(solon, model, remote):
    commit_files(solon, {".gitattributes": "*.js -diff\n", "a.js": "BUG\n"})
    commit_files(solon, {"a.js": "mended\n"})
    install(solon, "pre-push", "/review", "--and", "Check the commits")
    model.respond = finds_bugs
    assert git(solon, "push", "origin", "main").returncode == 0
    assert "+mended" in prompts(model) and "+BUG" in sent(model) and prompts(model).count("+BUG") == 1


def test_a_commit_of_a_lock_file_asks_no_model(solon, model, remote):
    install(solon)
    install(solon, "pre-push")
    stage(solon, "uv.lock", lines(9000))
    for done in (commit(solon), git(solon, "push", "origin", "main")):
        assert done.returncode == 0 and "Skipped uv.lock: lock file" in done.stdout
    assert model.requests == []


def test_several_commands_and_their_paths(solon, model):
    solon.command("sql", "---\npaths: '*.sql'\n---\nCheck the SQL.")
    install(solon)
    install(solon, "pre-commit", "/sql")
    install(solon, "pre-commit", "--max-turns", "5", "/review")
    assert solon("hook", "list").stdout == f"{'pre-commit':20}--max-turns 5 /review\n{'pre-commit':20}/sql\n"
    stage(solon)
    model.script(found(), found(finding("a.sql")), finish("Sound SQL."))
    assert "no changed file matches *.sql" in commit(solon).stdout
    stage(solon, "a.sql")
    done = commit(solon)
    assert done.returncode == 1 and "a.sql:1: critical" in done.stdout and "Sound SQL." in done.stdout
    assert solon("hook", "uninstall", "pre-commit", "/reveiw").returncode == 2
    solon("hook", "uninstall", "pre-commit", "/review")
    assert commit(solon).returncode == 0 and len(model.requests) == 3
    solon("hook", "uninstall", "pre-commit", "/sql")
    assert not (solon.project / ".git/hooks/pre-commit").exists()


def test_a_skipped_command_writes_no_message(solon, model):
    solon.command("sql", "---\npaths: '*.sql'\n---\nDescribe the SQL.")
    install(solon, "prepare-commit-msg", "/sql")
    stage(solon)
    assert "empty commit message" in git(solon, "commit", GIT_EDITOR="true").stdout


@pytest.mark.parametrize(
    ("reply", "code"), [(error(503), 0), (stall(finish()), 0), (error(401), 1), (finish(status="failed"), 1)]
)
def test_only_an_outage_is_let_through(solon, model, reply, code):
    words = ["--on-outage", "pass", "pre-commit", "/review", "--retry-time", "0.01", "--stall-time", "0.5"]
    assert solon("hook", "install", *words).returncode == 0
    stage(solon)
    model.respond = lambda body: reply
    done = commit(solon)
    assert (done.returncode, "UNCHECKED" in done.stdout) == (code, code == 0)


def test_an_outage_does_not_excuse_what_was_found_before_it(solon, model):
    install(solon, "pre-commit", "/review", "--on-outage=pass", "--retry-time", "0.01", "--jobs", "1")
    for number in range(9):
        stage(solon, f"{number}.py", "x\n")
    model.script(found(finding("0.py")), *[error(503)] * 20)
    done = commit(solon)
    assert done.returncode == 1 and "0.py:1: critical" in done.stdout


@pytest.mark.parametrize("reply", [found(status="failed"), found(finding("0.py"), finding("nowhere.py"))])
def test_nor_a_failure_or_the_findings_of_a_part_that_it_cut_short(solon, model, reply):
    for number in range(9):
        stage(solon, f"{number}.py", "x\n")
    model.script(reply, *[error(503)] * 20)
    words = ["--on-outage=pass", "--retry-time", "0.01", "--jobs", "1"]
    assert solon("hook", "run", "pre-commit", "/review", *words).returncode == 3


def test_a_silent_provider_is_given_less_than_a_minute(solon):
    stage(solon)
    assert "stall-time: 45" in solon("hook", "run", "pre-commit", "/review", "--dry-run", "--verbose").stderr


def test_a_push_whose_refs_are_withheld_is_still_reviewed(solon, model, remote):
    commit_files(solon, {"a.py": "BUG\n"})
    model.respond = finds_bugs
    install(solon, "pre-push", "/explain")  # which may start a hook manager, as the hook that was there
    for stdin in (subprocess.DEVNULL, subprocess.PIPE, pty.openpty()[1]):
        hook = solon.start("hook", "run", "pre-push", "/review", stdin=stdin)
        out, err = hook.communicate()
        assert hook.returncode == 1 and "a.py:1: critical" in out and "use_stdin" in err


def test_a_push_with_nothing_to_send_is_not_taken_for_withheld(solon, model, remote):
    install(solon, "pre-push")
    solon.git("switch", "-qc", "topic")
    commit_files(solon, {"a.py": "BUG\n"})
    assert git(solon, "push", "origin", "main").stdout == "Everything up-to-date\n"


def test_a_script_of_format_1_still_runs_and_takes_another_command(solon, model):
    released = (ROOT / "tests/fixtures/hook-v1/pre-commit").read_text()
    script(solon, ".git/hooks/pre-commit", released)
    stage(solon)
    model.script(finish(status="failed"), finish("Explained."))
    assert commit(solon).returncode == 1
    assert "edited" not in install(solon, "pre-commit", "/explain").stdout
    assert "Explained." in commit(solon).stdout and len(model.requests) == 2
