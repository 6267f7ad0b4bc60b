"""/rewind of what a run destroyed in git, of ignored files, and of projects that are no plain repository."""

import os
import shutil
import tempfile
import time

import pytest
from scripted import bash, call, finish
from snapshots import commit, git_state, tree

pytest_plugins = ["changing"]


@pytest.fixture
def busy(solon):
    """A repository with something of each kind to lose."""
    commit(
        solon, {".gitignore": ".env\n*.db\nnode_modules/\nlocal/\n", "a": "one\n", "staged": "committed\n"}
    )
    solon.git("tag", "-am", "Release", "v1")
    solon.git("checkout", "-qb", "packed")
    commit(solon, {"only-on-the-branch": "work\n"})
    solon.git("checkout", "-q", "main")
    solon.git("gc", "-q")
    solon.git("branch", "topic/loose", "packed")
    solon.git("config", "branch.packed.merge", "refs/heads/upstream")
    commit(solon, {"a": "two\n"})
    for text in ("first", "second", "third"):
        solon.write("a", text)
        solon.git("stash", "push", "-qm", text)
    solon.write("staged", "only in the index\n")
    solon.git("add", "staged")
    for name in ("staged", "untracked", ".env", "local/notes.txt", "app.db"):
        solon.write(name, f"the user's {name}\n")
    (solon.project / "local/empty").mkdir()
    (solon.project / "local").chmod(0o700)
    time.sleep(0.02)


PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf .git",
        "rm -rf .git .env a local",
        "rm -rf .git; git init -q; git add .; git commit -qm Fresh",
        "rm -rf .git/objects/*",
        "rm .git/index",
        "git stash drop stash@{1}",
        "git stash clear",
        f"git branch -D packed topic/loose; git tag -d v1; git stash clear; git reset -q --hard; {PRUNE}",
        "git reset -q --hard HEAD~2",
        "git tag -f v1; git branch -f packed main",
        "git checkout -qf packed; git branch -D main",
        "git add -A; git rm -qf README.md",
        "git clean -qfdx",
        "echo > .env; mv app.db app.bak; touch new.db",
    ],
)
def test_what_was_destroyed_comes_back(solon, busy, run, command):
    files, repository = tree(solon.project), git_state(solon)
    run(command)
    done = solon("/rewind")
    assert done.returncode == 0, done.stdout
    assert tree(solon.project) == files and git_state(solon) == repository
    solon.git("fsck", "--full")


def test_the_result_and_the_rewind_name_what_was_destroyed(solon, model, busy, run):
    assert run("rm -rf .git .env")["files_changed"] == [".env", ".git"]
    assert solon("/rewind").stdout.splitlines()[:2] == ["restored: .env", "restored: .git"]
    model.script(bash("git branch -D packed; git stash drop"), finish())
    assert "deleted refs/heads/packed, a stash" in solon("run", "task").stderr
    assert solon("/rewind").stdout.splitlines()[:2] == [
        "restored: branch packed",
        "restored: the stash (1 dropped)",
    ]


def test_commits_stay_and_a_rewritten_one_is_named(solon, run):
    old = solon.git("rev-parse", "HEAD")[:12]
    run("echo x > README.md; git commit -qa --amend -m Amended; git checkout -qb new; git tag made")
    after = git_state(solon)["refs"]
    done = solon("/rewind")
    assert f"holds the run's commits: branch main (before the run it was at {old})" in done.stdout
    assert git_state(solon)["refs"] == after and solon.git("status", "-sb") == "## new\n M README.md\n"


def test_a_merge_goes_back_along_with_the_index(solon, run):
    solon.git("checkout", "-qb", "other")
    commit(solon, {"README.md": "theirs\n"})
    solon.git("checkout", "-q", "main")
    commit(solon, {"README.md": "ours\n"})
    clean = solon.git("status")
    assert run("git merge other")["files_changed"] == ["README.md"]
    in_conflict = solon.git("status")
    session = run("git merge --abort", options=("--continue",))["session_id"]
    assert solon("/rewind").returncode == 0 and solon.git("status") == in_conflict
    assert solon("/rewind", session).returncode == 0 and solon.git("status") == clean


def test_what_the_user_did_in_git_since_is_left_alone(solon, busy, run):
    run("git branch -D packed; git stash drop; git reset -q; rm untracked")
    solon.git("branch", "packed")
    solon.git("add", "staged")
    solon.write("a", "later")
    solon.git("stash", "push", "-qm", "later", "a")
    said = solon("/rewind").stdout
    assert "edited since: branch packed" in said and "edited since: 1 file in the index" in said
    assert solon.git("stash", "list", "--format=%gs").split()[2::3] == ["later", "third", "second", "first"]


def test_a_large_ignored_file_is_linked_and_build_output_is_skipped(solon, run):
    commit(solon, {".gitignore": "*.db\nnode_modules\ntarget\nenv\n"})
    large = solon.write("large.db", data := os.urandom(9 << 20))
    inode = large.stat().st_ino
    for name in ("node_modules/x/index.js", "target/app", "env/pyvenv.cfg"):
        solon.write(name, "a build makes it again")
    assert run("git clean -qfdx")["files_changed"] == ["large.db"]
    stored = [path for path in solon.state.rglob("*") if path.is_file()]
    assert inode in [path.stat().st_ino for path in stored]
    assert not [path for path in stored if b"makes it again" in path.read_bytes()]
    assert solon("/rewind").returncode == 0 and large.read_bytes() == data


def test_sources_in_a_folder_with_a_builds_name_are_covered(solon, run):
    commit(solon, {"package.json": "{}", "build/webpack.js": "source"})
    assert run("echo x | tee build/webpack.js build/new.js")["files_changed"] == [
        "build/new.js",
        "build/webpack.js",
    ]


def test_a_project_without_git(solon, run):
    shutil.rmtree(solon.project / ".git")
    solon.write("src/target/app.py", "source")
    before = tree(solon.project)
    result = run("rm -r src; echo x >> README.md; touch new", call("write", path="other", content=""))
    assert result["files_changed"] == ["README.md", "new", "other", "src/target/app.py"]
    assert solon("/rewind").returncode == 0 and tree(solon.project) == before


@pytest.mark.parametrize(
    "command",
    [
        "cd lib; git reset -q --hard; git clean -qfd; git branch -D work; rm README.md",
        "git submodule deinit -f lib",
        "rm -rf lib nested .git",
    ],
)
def test_submodules_and_nested_repositories(solon, run, command):
    solon.git("clone", "-q", ".", "../library")
    solon.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "lib")
    commit(solon, {"lib/.keep": ""})
    solon.git("clone", "-q", ".", "nested")
    solon.git("-C", "lib", "branch", "work")
    solon.write("lib/untracked", "work")
    solon.write("nested/README.md", "work")
    time.sleep(0.02)
    places = [solon.project / name for name in ("lib", "nested")]
    before = tree(solon.project), [git_state(solon, place) for place in places]
    run(command)
    done = solon("/rewind")
    assert done.returncode == 0, done.stdout
    assert (tree(solon.project), [git_state(solon, place) for place in places]) == before


@pytest.mark.parametrize("command", ["git branch -D other; rm .git README.md", "rm -rf ../project/.git/*"])
def test_a_linked_worktree(solon, model, command):
    solon.git("worktree", "add", "-q", linked := solon.project.with_name("linked"))
    solon.git("branch", "other")
    before = tree(linked), git_state(solon, linked)
    model.script(bash(command), finish())
    solon("run", "task", cwd=linked)
    done = solon("/rewind", cwd=linked)
    assert done.returncode == 0, done.stdout
    assert (tree(linked), git_state(solon, linked)) == before


def test_our_folder_on_another_file_system(solon, busy, run):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == solon.project.stat().st_dev:
        pytest.skip("there is no second file system")
    solon.write("app.db", os.urandom(9 << 20))
    solon.git("add", "-f", solon.write("large-object", os.urandom(50_000)))
    before = tree(solon.project), git_state(solon)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as solon.env["SOLONCODE_HOME"]:
        run("rm -rf .git app.db")
        assert solon("/rewind").returncode == 0
    assert (tree(solon.project), git_state(solon)) == before


def test_objects_that_git_dropped_leave_our_store(solon, run):
    blob = solon.git("hash-object", "-w", solon.write("../purged", "a leaked key")).strip()
    run("true")
    assert list(solon.state.rglob(blob[2:]))
    solon.git("prune")
    run("true")
    assert not list(solon.state.rglob(blob[2:]))


@pytest.mark.parametrize("is_inside_another", [False, True])
def test_a_deleted_git_folder_comes_back_from_a_subfolder(solon, model, is_inside_another):
    commit(solon, {"sub/file": "text"})
    if is_inside_another:
        solon.git("init", "-q", cwd=solon.project.parent)
    before, folder = git_state(solon), solon.project / "sub"
    model.script(bash("rm -rf ../.git"), finish())
    assert solon("run", "task", cwd=folder).returncode == 0
    done = solon("/rewind", cwd=folder)
    assert (done.returncode, git_state(solon)) == (0, before), done.stderr
