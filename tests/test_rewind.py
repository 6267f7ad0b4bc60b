"""The snapshot before a run's first change, and /rewind."""

import json
import os
import resource
import shutil
import time

import pytest
from harness import wait_for
from scripted import bash, call, error, finish, slow
from snapshots import commit, release, tree, waiting_run

from soloncode.settings import Settings
from soloncode.state.snapshot.diffs import versions_of
from soloncode.state.snapshot.file_state import birth, digest
from soloncode.workspace.project import find_project
from soloncode.workspace.secrets import Secrets
from soloncode.workspace.shell import Shell

pytest_plugins = ["changing"]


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


def test_it_names_the_run_and_skips_those_that_changed_nothing(solon, run):
    commit(solon, {".gitignore": "*.log\n"})
    session = run("touch new")["session_id"]
    assert run("git status; git gc -q; touch test.log")["files_changed"] == []
    done = solon("/rewind")
    assert done.returncode == 0 and not (solon.project / "new").exists()
    assert done.stdout.splitlines()[-1].startswith(f"Undid run {session} of ")
    assert done.stdout.endswith(": change things\n")
    (event,) = [
        each for each in json.loads(solon("log", "--json", session).stdout) if each["type"] == "rewound"
    ]
    assert event["files"] == ["new"] and event["is_complete"]


def test_undoing_nothing_is_no_success(solon, run):
    run("true")
    assert solon.json("/rewind")["status"] == "failed"
    run("touch new")
    solon.write("new", "mine")
    done = solon("/rewind")
    assert done.returncode == 1 and "Undid nothing of run" in done.stdout
    assert solon("/rewind").returncode == 1


def test_a_dry_run_changes_nothing(solon, run):
    solon.git("branch", "other")
    run("rm README.md; touch new; git branch -D other")
    after = tree(solon.project), tree(solon.project / ".git")
    *lines, last = solon("/rewind", "--dry-run").stdout.splitlines()
    assert lines == ["would restore: README.md", "would remove: new", "would restore: branch other"]
    assert last.startswith("Would undo run") and (tree(solon.project), tree(solon.project / ".git")) == after
    assert solon.json("/rewind")["files_changed"] == ["README.md", "new"]


def test_a_run_that_went_unrecorded_is_not_passed_over(solon, model, run):
    earlier = run("touch earlier")["session_id"]
    model.script(bash("touch later"), finish())
    with solon.start(
        "run", "--continue", "task", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    ) as full:
        assert "/rewind cannot undo them" in full.communicate()[1]
    done = solon("/rewind")
    assert (
        done.returncode == 1 and f"/rewind {earlier}" in done.stdout and (solon.project / "earlier").exists()
    )
    assert solon("/rewind", earlier).returncode == 1 and (solon.project / "earlier").exists()
    run("touch latest")
    assert solon.json("/rewind")["files_changed"] == ["latest"]
    assert solon.json("/rewind", earlier)["files_changed"] == ["earlier"]


def test_overlapping_runs_keep_to_their_own_files(solon, model, run):
    commit(solon, {"gone-by-a": "", "gone-by-b": ""})
    a = waiting_run(solon, model, "a", "echo 1 > a1", then="echo 2 > a2; rm gone-by-a")
    b = waiting_run(solon, model, "b", "echo 1 > b1; rm gone-by-b")
    third = run(call("write", path="c1", content="1"))
    assert release(solon, model, "a", a)["files_changed"] == ["a1", "a2", "gone-by-a"]
    assert release(solon, model, "b", b)["files_changed"] == ["b1", "gone-by-b"]
    assert third["files_changed"] == ["c1"] and solon("/rewind", "a").returncode == 0
    assert set(tree(solon.project)) == {"README.md", "gone-by-a", "b1", "c1"}


def test_a_file_that_either_run_may_have_made_waits_for_both(solon, model, run):
    commit(solon, {"generate.sh": "touch generated"})
    a = waiting_run(solon, model, "a", "touch a1")
    run("sh generate.sh; touch b1", options=("--session-id", "b"))
    release(solon, model, "a", a)
    assert "another run may have changed it: generated (/rewind b" in solon("/rewind", "a").stdout
    assert solon.json("/rewind", "b")["files_changed"] == ["b1", "generated"]


def test_a_batch_has_one_snapshot(solon, model):
    commit(solon, {"a.txt": "a", "b.txt": "b"})
    before = tree(solon.project)
    model.script(bash("echo x >> a.txt"), finish(), call("write", path="new", content=""), finish())
    result = solon.json("--each", "*.txt", "--jobs", "1", "change")
    assert [item["files_changed"] for item in result["items"]] == [["a.txt"], ["new"]]
    assert [path.name for path in solon.state.glob("projects/*/snapshots/*")] == [result["session_id"]]
    done = solon("/rewind", result["items"][0]["session_id"])
    assert done.returncode == 2 and f"/rewind {result['session_id']} undoes the whole batch" in done.stderr
    assert solon("/rewind").returncode == 0 and tree(solon.project) == before


def test_a_killed_rewind_leaves_no_stray_file_and_can_be_done_again(solon, run):
    commit(solon, {f"many/{number:03}": f"{number}" * 2000 for number in range(300)})
    before = tree(solon.project)
    run("for file in many/*; do echo x > $file; done")
    for name in ("010", "100", "200"):
        with solon.start("/rewind") as process:
            while not list(solon.state.glob(f"projects/*/snapshots/*/*/displaced/many/{name}")):
                time.sleep(0.001)
            process.kill()
        assert set(tree(solon.project)) <= set(before)
    solon("/rewind")
    assert tree(solon.project) == before


def test_old_snapshots_go_and_so_do_those_past_the_size_limit(solon, run):
    def stored():
        return sorted(path.name for path in solon.state.glob("projects/*/snapshots/*"))

    run("touch new", options=("--session-id", "old"))
    for path in solon.state.rglob("*"):
        os.utime(path, (time.time() - 31 * 24 * 3600,) * 2)
    for name in ("a", "b", "c"):
        with open(solon.project / "sparse", "wb") as file:
            file.truncate(400 << 20)
        run("rm sparse", options=("--session-id", name))
        assert "old" not in stored()
    assert stored() == ["b", "c"]


def test_a_crash_in_format_1_is_rewound(solon, model):
    solon.write(".git/info/exclude", "*.log\n")
    solon.write("old.log", "ignored, so that format never saw it")
    info = solon.write("notes", "before").stat()
    crash(solon, model)
    (solon.project / "notes").unlink()
    shutil.rmtree(next(solon.state.glob("projects/*/running")))
    (folder,) = solon.state.glob("projects/*/snapshots/*/*")
    solon.write(folder / digest(b"before"), "before")
    stamp = [info.st_mode, info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino]
    readme = [0o100644, 10, 0, 0, 0, solon.git("rev-parse", ":README.md").strip(), None]
    files = {"notes": [*stamp, None, digest(b"before")], "README.md": readme}
    since = json.loads((folder / "tree.json").read_text())["since"]
    solon.write(
        folder / "tree.json", json.dumps({"version": 1, "since": since, "listed": True, "files": files})
    )
    assert solon.json("/rewind")["files_changed"] == ["README.md", "new", "notes"]
    assert (solon.project / "notes").read_text() == "before" and (solon.project / "old.log").exists()


def test_the_diffs_of_a_shell_edit_outlast_later_edits(solon, run, monkeypatch, tmp_path):
    solon.write(".env", "API_KEY=planted-value\n")
    session = run("cut -d= -f2 .env >> README.md; rm .env; echo new > new")["session_id"]
    solon.write("README.md", "later")
    monkeypatch.setenv("SOLONCODE_HOME", str(solon.state))
    project = find_project(str(solon.project))
    shell = Shell(project, Settings(sandbox=False), str(tmp_path / "spill"), Secrets({}))
    assert versions_of(project, session, 0, time.time(), shell) == {
        "README.md": ("# Project\n", "# Project\n[masked:API_KEY]\n"),
        "new": ("", "new\n"),
    }
    shell.close()
