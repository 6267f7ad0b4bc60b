import json
import os
import subprocess
import sys
import time

import pytest


def listed(solon, **options):
    done = solon("list", "--json", **options)
    assert done.returncode == 0
    return {row["name"]: row for row in json.loads(done.stdout)}


def prompt(solon, name, **options):
    done = solon("run", "--dry-run", "--strict", name, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def settle(solon):
    """Lists twice over, so that what follows meets a filled cache."""
    time.sleep(0.05)
    listed(solon)
    return listed(solon)


def test_a_fresh_project_has_built_ins_and_bundled_commands(solon):
    rows = listed(solon)
    bundled = {name for name, row in rows.items() if row["source"] == "bundled"}
    assert bundled == {"review", "commit", "commit-msg", "fix", "explain", "ci:build", "ci:test"}
    assert list(rows["review"]) == ["name", "description", "argument_hint", "source", "path", "cli_only"]
    assert (rows["model"]["source"], rows["model"]["path"], rows["model"]["cli_only"]) == (
        "builtin",
        None,
        True,
    )


def test_each_layer_overrides_those_before_it(solon):
    places = [solon.home / ".claude/commands/review.md", solon.state / "commands/review.md"]
    for folder in (solon.project, solon.project / "sub"):
        places += [
            folder / ".opencode/command/review.md",
            folder / ".opencode/commands/review.md",
            folder / ".claude/skills/review/SKILL.md",
            folder / ".claude/commands/review.md",
            folder / ".soloncode/commands/review.md",
        ]
    here = solon.write("sub/deep/file", "").parent
    for number, path in enumerate(places):
        solon.write(path, f"Layer {number}")
        row = listed(solon, cwd=here)["review"]
        assert (row["path"], row["source"]) == (str(path), "user" if number < 2 else "project")
    assert prompt(solon, "/review", cwd=here) == "Layer 11"
    assert prompt(solon, "/review") == "Layer 6"


def test_no_file_overrides_a_built_in(solon):
    solon.command("exit", "Mine")
    assert listed(solon)["exit"]["source"] == "builtin"
    assert solon("/exit").returncode == 0


def test_in_the_home_folder_the_users_commands_stay_the_users(solon):
    solon.write(solon.home / ".claude/commands/mine.md", "Mine")
    assert listed(solon, cwd=solon.home)["mine"]["source"] == "user"


def test_names(solon):
    names = {"a/b/c.md": "a:b:c", "a.md": "a", "v1.2.md": "v1.2", "审查/代码.md": "审查:代码", "UP.MD": "UP"}
    names |= {"x:y.md": "x:y", "dir.md/z.md": "dir.md:z", "docs/readme.md": "docs:readme"}
    for path in [*names, "README.md", "a/README.md", "notes.txt", "._a.md", ".git/x.md"]:
        solon.write(f".claude/commands/{path}", path)
    for path in ("pdf/SKILL.md", "pdf/reference.md", "pdf/inner/SKILL.md", "loose.md"):
        solon.write(f".claude/skills/{path}", path)
    assert {name for name, row in listed(solon).items() if row["source"] == "project"} == {
        *names.values(),
        "pdf",
    }
    for path, name in {**names, "pdf/SKILL.md": "pdf"}.items():
        assert prompt(solon, f"/{name}").partition("\n\nThis skill lives in")[0] == path


@pytest.mark.parametrize("name", ["/../../README", "/..:..:README", "/a:", "/", "/pdf:inner"])
def test_a_name_is_not_a_path(solon, name):
    solon.command("a:b", "Text")
    solon.write(".claude/skills/pdf/inner/SKILL.md", "Text")
    assert solon("run", "--dry-run", "--strict", name).returncode == 2


def test_symlinks_are_followed_and_loops_survived(solon):
    folder = solon.command("good", "Good").parent
    shared = solon.write(solon.home / "shared/x.md", "Shared").parent
    for name, target in {
        "one": shared,
        "two": shared,
        "file.md": shared / "x.md",
        "up": "..",
        "me": "me",
    }.items():
        (folder / name).symlink_to(target)
    (shared / "back").symlink_to(folder)
    assert {name for name, row in listed(solon).items() if row["source"] == "project"} == {
        *("good", "one:x", "two:x", "file")
    }
    assert prompt(solon, "/two:x") == "Shared"
    assert "commands/up: a symlink loop" in solon("list").stderr


def test_folders_that_all_link_to_each_other_do_not_multiply(solon):
    folders = [solon.command(f"d{n}:x", "Text").parent for n in range(12)]
    for folder in folders:
        for other in folders:
            (folder / f"to-{other.name}").symlink_to(other)
    assert 12 < len(listed(solon, timeout=30)) < 200


BOMB = (
    "---\na0: &a0 [x]\n"
    + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    + "---\nText"
)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("x" * (2**20 + 1)), "x.md:1: over 1 MiB"),
        (lambda path: path.write_text(BOMB), "x.md:3: YAML aliases"),
        (lambda path: path.symlink_to(path), "x.md:1: a symlink loop"),
        (lambda path: path.symlink_to("gone"), "x.md:1: no such file or link target"),
        (os.mkfifo, "x.md:1: not a regular file"),
        (lambda path: path.write_bytes("Text".encode("utf-16")), "x.md:1: not UTF-8"),
    ],
    ids=["huge", "alias bomb", "loop", "dangling", "fifo", "utf-16"],
)
def test_a_broken_file_gets_a_message_and_affects_no_other(solon, make, message):
    make(solon.command("good", "Good").with_name("x.md"))
    done = solon("/x", timeout=30)
    assert done.returncode == 2 and message in done.stderr and len(done.stderr.splitlines()) == 1
    rows = listed(solon, timeout=30)
    assert message in rows["x"]["description"] and rows["good"]["description"] == "Good"
    assert prompt(solon, "/good") == "Good"


def test_sixteen_levels_of_folders_and_no_more(solon):
    solon.command("d:" * 16 + "x", "Deep")
    solon.command("d:" * 17 + "x", "Too deep")
    assert prompt(solon, "/" + "d:" * 16 + "x") == "Deep"
    done = solon("/" + "d:" * 17 + "x")
    assert done.returncode == 2 and "over 16 levels" in done.stderr
    assert "over 16 levels" in solon("list").stderr


def test_a_list_follows_every_change(solon):
    path = solon.command("x", "One")
    assert settle(solon)["x"]["description"] == "One"
    before = path.stat()
    path.write_text("Two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert listed(solon)["x"]["description"] == "Two"
    path.unlink()
    assert "x" not in listed(solon)


def test_a_second_run_parses_no_header_until_it_changes(solon):
    path = solon.command("x", "---\nmax-turns: 5\n---\nText")
    time.sleep(0.05)
    first, second = (solon("/x", "--dry-run", env={"PYTHONPROFILEIMPORTTIME": "1"}) for _ in range(2))
    assert "frontmatter" in first.stderr and "frontmatter" not in second.stderr
    assert second.stdout == "Text\n" and "max-turns: 5" in second.stderr
    path.write_text("---\nmax-turns: 6\n---\nText")
    assert "max-turns: 6" in solon("/x", "--dry-run").stderr


def test_a_list_needs_no_working_cache(solon):
    expected = settle(solon)
    (cache,) = (solon.state / "cache/commands").iterdir()
    cache.write_bytes(cache.read_bytes()[:100])
    assert listed(solon) == expected
    assert listed(solon, env={"SOLONCODE_HOME": str(solon.write("a-file", "") / "home")}) == expected


def test_a_warm_list_parses_nothing_and_runs_nothing(solon):
    solon.command("x", "---\ndescription: Text\n---\n!`touch ran`")
    settle(solon)
    for call in (["list"], ["completion", "bash", "--rows", "commands"]):
        done = solon(*call, env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert "/x" in done.stdout and "click" in done.stderr and "frontmatter" not in done.stderr
    assert not (solon.project / "ran").exists()


def test_finding_one_command_reads_one_file(solon):
    for name in ("ci:test", "ci:other", "db:migrate"):
        solon.command(name, "Text")
    probe = """
import sys
from soloncode.commands.registry import find
from soloncode.workspace.project import find_project
sys.addaudithook(lambda event, args: event in ("open", "os.scandir") and print(args[0]))
find("ci:test", find_project()).description
"""
    opened = subprocess.check_output(
        [sys.executable, "-c", probe], env=solon.env, cwd=solon.project, text=True
    )
    assert [path for path in opened.split() if path.endswith((".md", "/db"))] == [
        str(solon.project / ".soloncode/commands/ci/test.md")
    ]
