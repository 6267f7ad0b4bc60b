"""The snapshot before a run's first change, and /rewind."""

import os
import shutil
import stat
import time

import pytest
from harness import wait_for
from scripted import bash, call, error, finish, slow

from soloncode.state.snapshot.file_state import birth


def tree(folder):
    """Every path with its mode and content."""
    found = {}
    for path in folder.rglob("*"):
        if ".git" not in (name := path.relative_to(folder)).parts:
            mode = path.lstat().st_mode
            data = os.readlink(path) if stat.S_ISLNK(mode) else None if path.is_dir() else path.read_bytes()
            found[str(name)] = (mode, data)
    return found


def commit(solon, files):
    for name, content in files.items():
        solon.write(name, content)
    solon.git("add", ".")
    solon.git("commit", "-qm", "Add files")
    time.sleep(0.02)  # a file as young as the snapshot is copied, and these are to come from git


@pytest.fixture
def run(solon, model):
    def run(*steps, options=()):
        model.script(*(bash(step) if isinstance(step, str) else step for step in steps), finish())
        result = solon.json(*options, "change things")
        assert result["status"] == "passed"
        return result

    return run


def test_rewind_restores_the_tree_and_leaves_git_alone(solon, run):
    names = ("edited", "deleted", "script", "dirty", "staged", "moved/a", "swap/b", "flat", "ü 'x'\n.txt")
    (solon.project / "link").symlink_to("edited")
    commit(solon, {name: f"{name}\n" for name in names})
    solon.write("dirty", "stashed")
    solon.git("stash")
    solon.write("staged", "in the index")
    solon.git("add", "staged")
    for name in ("dirty", "staged", "untracked", "untouched"):
        solon.write(name, b"the user's \xff work")
    (solon.project / "untracked").chmod(0o600)
    before, repository = tree(solon.project), tree(solon.project / ".git")
    result = run(
        call("edit", path="edited", old="edited", new="new"),
        call("write", path="deep/er/new.txt", content="new"),
        "rm deleted untracked flat; chmod +x script; echo x | tee dirty staged ü*; ln -sfn script link;"
        "mv moved elsewhere; rm -r swap; echo file > swap; mkdir flat; touch flat/c README.md",
    )
    changed = {*names, "untracked", "link", "deep/er/new.txt", "elsewhere/a", "swap", "flat/c"}
    assert set(result["files_changed"]) == changed
    assert set(solon.json("/rewind")["files_changed"]) == changed
    assert tree(solon.project) == before
    assert tree(solon.project / ".git") == repository


def test_a_file_edited_since_is_left_alone_and_named(solon, run):
    run("echo run > README.md; echo run > new; echo run > other")
    solon.write("README.md", "mine")
    solon.write("new", "mine")
    done = solon("/rewind")
    assert done.returncode == 0
    assert [line.split(" (")[0] for line in done.stdout.splitlines()[:3]] == [
        "left alone, edited since: README.md",
        "left alone, edited since: new",
        "removed: other",
    ]
    assert {name: data for name, (_, data) in tree(solon.project).items()} == {
        "README.md": b"mine",
        "new": b"mine",
    }
    assert next(solon.state.rglob("displaced/other")).read_text() == "run\n"


def test_only_the_last_run_is_rewound_unless_a_session_is_named(solon, run):
    for word in ("one", "two", "three"):
        run(f"echo {word} > file", options=("--session-id", "work"))
    solon("/rewind")
    assert "/rewind work" in solon("/rewind").stdout
    run("true")
    assert "/rewind work" in solon("/rewind").stdout
    assert (solon.project / "file").read_text() == "two\n"
    solon("/rewind", "work")
    assert (solon.project / "file").read_text() == "one\n"
    solon("/rewind", "work")
    assert not (solon.project / "file").exists()


def test_ignored_files(solon, run):
    commit(solon, {".gitignore": "*.log\n*.local\n", "old.log": "old", "settings.local": "mine"})
    before = tree(solon.project)
    result = run(
        "echo '*.local' > .gitignore; echo shell > both",
        call("write", path="settings.local", content="theirs"),
        call("write", path="new.local", content="new"),
        call("write", path="both", content="tool"),
    )
    assert result["files_changed"] == [".gitignore", "both", "new.local", "settings.local"]
    solon("/rewind")
    assert tree(solon.project) == before


def test_without_git_the_file_tools_are_covered(solon, run):
    shutil.rmtree(solon.project / ".git")
    before = tree(solon.project)
    run(call("write", path="README.md", content="one"), call("write", path="README.md", content="two"))
    solon("/rewind")
    assert tree(solon.project) == before


def test_line_ends_hidden_edits_and_a_commit_by_the_run(solon, run):
    commit(solon, {".gitattributes": "*.bat text eol=crlf\n", "run.bat": "a\r\nb\r\n", "hidden": "committed"})
    solon.git("update-index", "--assume-unchanged", "hidden")
    solon.write("hidden", "the user's")
    time.sleep(0.02)
    before = tree(solon.project)
    run("echo x | tee .gitattributes run.bat hidden new; git add .; git commit -qm Change")
    head = solon.git("rev-parse", "HEAD")
    solon("/rewind")
    assert tree(solon.project) == before and solon.git("rev-parse", "HEAD") == head


def test_what_git_normalises_comes_back_byte_for_byte(solon, run):
    solon.git("config", "filter.strip.clean", "grep -v output")
    solon.write(".git/info/attributes", "*.nb filter=strip\n*.txt text\n*.bat eol=crlf\n")
    commit(solon, {"a.nb": "code\noutput\n", "dos.txt": "a\r\nb\r\n", "unix.bat": "a\nb\n"})
    before = tree(solon.project)
    run("rm a.nb dos.txt unix.bat")
    solon("/rewind")
    assert tree(solon.project) == before


def test_the_only_copy_of_an_old_file_is_never_removed(solon, run):
    commit(solon, {".gitignore": "*.db\n", "target/data.db": "precious"})
    if not birth(str(solon.project)):
        pytest.skip("this file system keeps no time of birth")
    run("mv target/data.db data.bak; cp -p README.md copy")
    solon("/rewind")
    assert solon.git("status", "--porcelain") == "?? data.bak\n"


def test_a_blob_that_git_lost_costs_only_its_own_file(solon, run):
    commit(solon, {"a": "first", "empty": "", "lost": "second", "z": "third\n\n"})
    blob = solon.git("rev-parse", ":lost").strip()
    before = tree(solon.project)
    run("rm a empty lost z")
    (solon.project / ".git/objects" / blob[:2] / blob[2:]).unlink()
    done = solon("/rewind")
    assert done.returncode == 1 and "not restored: lost" in done.stdout
    assert tree(solon.project) == {name: facts for name, facts in before.items() if name != "lost"}


def test_a_file_too_large_to_keep_is_named(solon, model):
    with open(solon.project / "huge", "wb") as file:
        file.truncate(33 << 20)
    model.script(bash("echo x > huge; rm README.md"), finish())
    assert "/rewind cannot bring back what these held: huge" in solon("run", "--quiet", "task").stderr
    done = solon("/rewind")
    assert done.returncode == 1 and "not restored: huge (it was too large" in done.stdout
    assert (solon.project / "README.md").exists()


def test_a_copy_holds_no_key_and_still_restores(solon, run):
    key = solon.env["OPENAI_API_KEY"]
    solon.write(".env", text := f"OPENAI_API_KEY={key}\nDB_PASSWORD=only-in-this-file\n")
    run("rm .env")
    assert not [
        path for path in solon.state.rglob("*") if path.is_file() and key.encode() in path.read_bytes()
    ]
    done = solon("/rewind", env={"OPENAI_API_KEY": "sk-another-0123456789"})
    assert done.returncode == 1 and not (solon.project / ".env").exists()
    assert solon("/rewind").returncode == 0
    assert (solon.project / ".env").read_text() == text


def test_a_key_from_the_config_is_in_no_copy(solon, run):
    solon.config('[models.work]\nmodel = "openai/x"\napi-key = "key-from-the-config"\n')
    solon.write("notes", "key-from-the-config\n")
    run("echo more >> notes; echo new > new")
    assert solon("/rewind").returncode == 0
    assert (solon.project / "notes").read_text() == "key-from-the-config\n"
    stored = [path for path in solon.state.glob("projects/**/*") if path.is_file()]
    assert not [path for path in stored if b"key-from" in path.read_bytes() or path.stat().st_mode & 0o077]


def test_rewind_does_not_write_through_a_symlinked_folder(solon, run, tmp_path):
    commit(solon, {"folder/file": "inside"})
    (outside := tmp_path / "outside").mkdir()
    run("rm -r folder")
    (solon.project / "folder").symlink_to(outside)
    done = solon("/rewind")
    assert done.returncode == 1 and "symlink" in done.stdout
    assert not list(outside.iterdir())


def crash(solon, model):
    model.script(bash("echo run > README.md; echo run > new"), bash("touch .git/waiting; sleep 60"))
    with solon.start("run", "task") as process:
        wait_for((solon.project / ".git/waiting").exists)
        process.kill()
    time.sleep(0.02)
    solon.write("later", "the user's")


def test_after_a_crash_later_changes_are_the_users(solon, model):
    crash(solon, model)
    assert "left alone, edited since: later" in solon("/rewind").stdout
    assert solon.git("status", "--porcelain") == "?? later\n"


def test_a_resumed_task_is_rewound_whole(solon, model):
    crash(solon, model)
    model.script(bash("echo again >> new"), error(400), finish())
    assert [solon("/resume").returncode for _ in range(2)] == [3, 0]
    solon("/rewind")
    assert solon.git("status", "--porcelain") == "?? later\n"


def test_a_run_that_changes_nothing_keeps_no_copies(solon, model, run):
    solon.write("untracked", "content")
    assert run("cat untracked")["files_changed"] == []
    model.script(slow(0.5, finish()))
    solon("run", "only think")
    assert not list(solon.state.glob("projects/*/snapshots/*"))


@pytest.mark.parametrize("place", ["state", ".", "..", "../link/state"])
def test_the_snapshot_tells_our_state_from_the_project(solon, run, place):
    (solon.project.parent / "link").symlink_to(solon.project)
    solon.env["SOLONCODE_HOME"] = str(solon.project / place)
    assert run("touch new")["files_changed"] == ["new"]


def test_a_stray_file_among_the_snapshots_is_ignored(solon, run):
    run("touch new")
    (next(solon.state.glob("projects/*/snapshots/*")) / "Thumbs.db").touch()
    assert solon.json("/rewind")["files_changed"] == ["new"]


def test_a_broken_repository_costs_only_the_snapshot(solon, model):
    solon.write(".git/index", "damaged")
    model.script(bash("touch new"), finish())
    done = solon("run", "task")
    assert done.returncode == 0 and "snapshot is incomplete" in done.stderr


@pytest.mark.parametrize(
    "command", ["mkdir src; mv pkg src/pkg; ln -s src/pkg pkg", "rm pkg/a.py; mkdir -p pkg/a.py/b/c"]
)
def test_a_symlink_or_a_folder_in_the_old_place_gives_way(solon, run, command):
    commit(solon, {"pkg/a.py": "tracked"})
    solon.write("pkg/wip.py", "untracked")
    time.sleep(0.02)
    before = tree(solon.project)
    run(command)
    assert solon("/rewind").returncode == 0 and tree(solon.project) == before


def test_mixed_line_ends_that_git_dropped_are_reported(solon, run):
    solon.write("mixed", "a\r\nb\n")
    time.sleep(0.02)
    commit(solon, {".gitattributes": "* text=auto\n"})
    run("echo x > mixed")
    assert "restored: mixed (as git checks it out" in solon("/rewind").stdout
