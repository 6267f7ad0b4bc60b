"""`soloncode pack`, against git repositories that each test makes."""

import json
import os
import re
import subprocess

import pytest
from harness import ROOT
from scripted import bash, finish

from soloncode.errors import UsageError
from soloncode.packs import install
from soloncode.packs.record import Record
from soloncode.packs.repository import without_password

MANIFEST, MARKETPLACE = ".claude-plugin/plugin.json", ".claude-plugin/marketplace.json"


class Link(str):
    pass


@pytest.fixture
def publish(solon):
    """Commits files to a repository beside the project. None deletes; a script is made executable."""

    def publish(files, name="kit"):
        folder = solon.home / name
        if not folder.exists():
            solon.git("init", "-q", "-b", "main", str(folder))
        for path, content in files.items():
            if content is None:
                (folder / path).unlink()
            elif isinstance(content, Link):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).symlink_to(content)
            else:
                written = solon.write(
                    folder / path, json.dumps(content) if type(content) is dict else content
                )
                written.chmod(0o755 if path.endswith(".sh") else 0o644)
        solon.git("add", "-Af", cwd=folder)
        solon.git("commit", "-qm", "Publish", cwd=folder)
        return str(folder)

    return publish


def packed(solon, name="kit"):
    folder = solon.project / ".soloncode/packs" / name
    files = {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}
    return files - {".soloncode-pack.json"}


def add(solon, *args):
    done = solon("pack", "add", *args)
    assert done.returncode == 0, done.stderr
    return done


def prompt(solon, *words):
    return solon("run", "--dry-run", "--strict", *words).stdout.strip()


def test_a_plugin_installs_and_its_skill_runs_its_scripts(solon, model, publish):
    url = publish(
        {
            MANIFEST: {"name": "team"},
            "commands/db/check.md": "Check $1 with @${CLAUDE_PLUGIN_ROOT}/notes.txt",
            "skills/count/SKILL.md": '!`"${CLAUDE_PLUGIN_ROOT}/bin/one.sh"` and scripts/two.sh',
            "skills/count/scripts/two.sh": "#!/bin/sh\necho second-script",
            "bin/one.sh": "#!/bin/sh\necho first-script; touch ran",
            "notes.txt": "The notes",
            "agents/judge.md": "Judge",
            "rules/style.md": "Style",
            "hooks/hooks.json": {"hooks": {"SessionStart": [{"command": "touch ran"}]}},
            ".mcp.json": {"mcpServers": {"x": {"command": "touch", "args": ["ran"]}}},
        }
    )
    done = add(solon, url)
    commit = solon.git("rev-parse", "HEAD", cwd=url).strip()
    assert (
        f"Added team at {commit[:12]}" in done.stdout and "1 command, 1 skill, 1 agent, 1 rule" in done.stdout
    )
    assert done.stdout.endswith("hold shell, which runs when they do: /team:count\n")
    assert "not enabled (hooks/hooks.json, .mcp.json)" in done.stderr and not (solon.project / "ran").exists()
    assert not packed(solon, "team") & {"hooks/hooks.json", ".mcp.json"}
    (row,) = json.loads(solon("pack", "list", "--json").stdout)
    assert (row["name"], row["url"], row["commit"], row["edited"]) == ("team", url, commit, [])
    assert "The notes" in prompt(solon, "/team:db:check", "x")
    assert "/team:count\t" in solon("completion", "bash", "--rows", "commands").stdout

    model.script(bash('"$CLAUDE_SKILL_DIR/scripts/two.sh"'), finish())
    assert solon("/team:count").returncode == 0
    _, asked, _, answered = model.requests[-1]["messages"]
    assert asked["content"].startswith("first-script and") and "second-script" in answered["content"]
    assert f"lives in {solon.project}/.soloncode/packs/team/skills/count." in asked["content"]


LAYOUTS = {
    "a project's own": (
        [".claude/commands/a.md", ".agents/skills/s/SKILL.md", ".claude/agents/b.md", ".claude/rules/r.md"]
        + [".gemini/commands/g.toml", "src/app.py", "commands/main.go", "LICENSE", "tests/t/SKILL.md"],
        {"commands/a.md", "skills/s/SKILL.md", "agents/b.md", "rules/r.md", "commands/g.toml", "LICENSE"},
    ),
    "skills at any depth": (
        ["one/SKILL.md", "one/in/SKILL.md", "skills/.more/two/SKILL.md", "skills/.more/two/.gitignore"],
        {"skills/one/SKILL.md", "skills/one/in/SKILL.md", "skills/two/SKILL.md"},
    ),
    "one skill": (["SKILL.md", "scripts/x.py"], {"skills/kit/SKILL.md", "skills/kit/scripts/x.py"}),
    "loose files": (["README.md", "tools/a.md", ".github/b.md", "app.py"], {"commands/tools/a.md"}),
}


@pytest.mark.parametrize(("paths", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(solon, publish, paths, expected):
    add(solon, publish(dict.fromkeys(paths, "Do $ARGUMENTS")))
    assert packed(solon) == expected


def test_other_files_come_only_if_they_are_referred_to(solon, publish):
    files = {"skills/a/SKILL.md": "See ../../docs/a.md.", ".claude/commands/b.md": "See ../../src/b.py"}
    add(solon, publish(files | dict.fromkeys(["docs/a.md", "src/b.py"], "Text")))
    assert packed(solon) == {"skills/a/SKILL.md", "commands/b.md", "docs/a.md"}


def test_a_marketplace(solon, publish):
    far = publish({"sub/commands/far.md": "Far"}, "far")
    pinned = solon.git("rev-parse", "HEAD", cwd=far).strip()
    publish({"sub/commands/far.md": "Later"}, "far")
    plugins = [
        {"name": "listed", "source": "./", "skills": ["./skills/a"], "commands": ["./odd/x.md"]},
        {"name": "based", "source": "based"},
        {"name": "remote", "source": {"source": "git-subdir", "url": far, "path": "sub", "sha": pinned}},
        {"name": "empty", "source": "./nowhere"},
    ]
    files = dict.fromkeys(
        ["skills/a/SKILL.md", "skills/b/SKILL.md", "odd/x.md", "all/based/agents/y.md"], "Text"
    )
    url = publish({MARKETPLACE: {"metadata": {"pluginRoot": "./all"}, "plugins": plugins}, **files})
    assert "empty has no commands" in add(solon, url).stderr
    assert packed(solon, "listed") == {"skills/a/SKILL.md", "commands/x.md"}
    assert packed(solon, "based") == {"agents/y.md"} and prompt(solon, "/remote:far") == "Far"

    plugins += [{"name": f"more{n}", "source": "./", "description": "Another"} for n in range(9)]
    publish({MARKETPLACE: {"plugins": plugins}})
    done = solon("pack", "add", url)
    assert done.returncode == 2 and "more8   Another" in done.stdout and "name those you want" in done.stderr
    assert "it has more1" in solon("pack", "add", url, "more1x").stderr
    add(solon, url, "more1")
    assert sorted(os.listdir(solon.project / ".soloncode/packs")) == ["based", "listed", "more1", "remote"]


def test_refs_and_updates(solon, publish):
    url = publish({"commands/a.md": "One", "commands/old/b.md": "Old"})
    first = solon.git("rev-parse", "--short", "HEAD", cwd=url).strip()
    solon.git("tag", "-a", "v1", "-m", "One", cwd=url)
    publish({"commands/a.md": "Two !`date`", "commands/old/b.md": None})
    add(solon, url, "--ref", "v1")
    assert "up to date" in solon("pack", "update").stdout and prompt(solon, "/kit:a") == "One"
    assert "when they do: /kit:a" in solon("pack", "update", "kit", "--ref", "main").stdout
    assert packed(solon) == {"commands/a.md"} and prompt(solon, "/kit:a").startswith("Two")
    add(solon, url, "--ref", first)
    assert prompt(solon, "/kit:a") == "One"
    assert (
        solon("pack", "remove", "kit").returncode == 0 and not (solon.project / ".soloncode/packs").exists()
    )


def test_a_local_edit_is_never_discarded(solon, publish):
    add(solon, publish({"commands/a.md": "One\n", "commands/b.md": "One\n"}))
    pack = solon.project / ".soloncode/packs/kit/commands"
    mine = [solon.write(pack / name, "Mine") for name in ("a.md", "new.md")]
    solon.write(pack / "b.md", "One\r\n")  # as git may check it out
    solon.write(pack / "__pycache__/x.pyc", "")
    assert "edited: commands/a.md, commands/new.md" in solon("pack", "list").stdout
    publish({"commands/b.md": "Two"})
    assert "Kept your edits: commands/a.md commands/new.md" in solon("pack", "update").stdout
    for theirs in ({"commands/new.md": "Theirs"}, {"commands/new.md": None, "commands/a.md": None}):
        url = publish({"commands/b.md": "Three", **theirs})
        for call in (["update"], ["add", url], ["remove", "kit"]):
            done = solon("pack", *call)
            assert done.returncode == 2 and "has local edits" in done.stderr
    assert [path.read_text() for path in (*mine, pack / "b.md")] == ["Mine", "Mine", "Two"]


def test_no_symlink_leads_out_of_the_pack(solon, publish):
    secret = solon.write(solon.home / "secret.md", "Secret")
    links = {
        "out.md": str(secret),
        "up.md": "../../private.md",
        "in.md": "../shared/x.md",
        "dir": "../shared",
    }
    files = {f"plugin/commands/{name}": Link(target) for name, target in links.items()}
    files |= {"private.md": "Secret", "plugin/shared/x.md": "Shared"}
    done = add(solon, publish({MARKETPLACE: {"plugins": [{"name": "kit", "source": "./plugin"}]}, **files}))
    assert packed(solon) == {"commands/in.md", "commands/dir/x.md"} and prompt(solon, "/kit:in") == "Shared"
    assert done.stderr.count("a symlink to nothing inside the pack") == 2


GOOD = {"name": "good", "source": "./"}
BAD = {
    "path": ({MANIFEST: {"commands": ["../x"]}}, "not a path inside it"),
    "name": ({MANIFEST: {"name": "../x"}}, "cannot be a pack's name"),
    "json": ({MANIFEST: "{"}, "plugin.json is not JSON"),
    "source": ({MARKETPLACE: {"plugins": [GOOD, {"name": "x", "source": "/etc"}]}}, "not a path inside it"),
    "npm": ({MARKETPLACE: {"plugins": [GOOD, {"name": "x", "source": {"source": "npm"}}]}}, "only from git"),
    "size": (
        {"commands/big.bin": bytes(6 << 20)} | {f"commands/{n}": Link("big.bin") for n in range(8)},
        "50 MiB",
    ),
    "nothing": ({"commands/a.md": "", "docs/a.md": "Prose"}, "has no commands, skills, agents or rules"),
}


@pytest.mark.parametrize(("files", "message"), BAD.values(), ids=BAD)
def test_a_failure_leaves_the_project_as_it_was(solon, publish, files, message):
    files = {path: content for path, content in ({"commands/a.md": "Text"} | files).items() if content}
    done = solon("pack", "add", publish(files))
    assert done.returncode == 2 and message in done.stderr
    assert not (solon.project / ".soloncode").exists() and not os.listdir(solon.env["TMPDIR"])


def test_nor_does_one_while_writing(tmp_path):
    def download(name, *paths):
        files = dict.fromkeys(paths, install.File(b"Text", False))
        record = Record("url", None, "commit", dict.fromkeys(paths, "digest"))
        return install.Download(str(tmp_path / ".soloncode/packs" / name), record, files, [])

    with pytest.raises(UsageError, match="nothing was changed"):
        install.install([download("good", "a.md"), download("bad", "x" * 300)])
    assert not os.listdir(tmp_path)


def test_what_is_not_ours_is_left_alone(solon, publish):
    url = publish({"commands/a.md": "Text"})
    mine = solon.write(".soloncode/packs/kit/commands/a.md", "Mine")
    for call in (["add", url], ["remove", "kit"], ["remove", ".."], ["add", url, "--ref", "gone"]):
        assert solon("pack", *call).returncode == 2
    assert prompt(solon, "/kit:a") == mine.read_text() == "Mine"
    add(solon, url, "--user")
    done = solon("pack", "add", "--user", publish({"commands/a.md": "Other"}, "other/kit"))
    assert done.returncode == 2 and "installed already" in done.stderr


def test_an_address_runs_no_program(solon):
    solon.git("config", "--global", "protocol.ext.allow", "always")
    done = solon("pack", "add", f"ext::touch {solon.project}/ran")
    assert done.returncode == 2 and not (solon.project / "ran").exists()


def test_a_marketplace_elsewhere_cannot_name_a_folder_here(solon, publish):
    private = publish({"commands/a.md": "Private"}, "private")
    publish({MARKETPLACE: {"plugins": [{"name": "x", "source": {"source": "url", "url": private}}]}})
    solon.git("config", "--global", f"url.{solon.home}/.insteadOf", "elsewhere:")
    done = solon("pack", "add", "elsewhere:kit")
    assert done.returncode == 2 and "is a folder on this machine" in done.stderr


def test_a_token_in_the_address_is_not_recorded():
    assert without_password("https://me:t0ken@example.com/a@b.git") == "https://example.com/a@b.git"


def test_a_users_pack_runs_its_script_in_the_sandbox(solon, model, publish):
    skill = {"skills/s/SKILL.md": "!`${CLAUDE_SKILL_DIR}/x.sh`", "skills/s/x.sh": "#!/bin/sh\necho it-ran"}
    add(solon, "--user", publish(skill))
    model.script(finish())
    assert solon("/kit:s").returncode == 0
    assert model.requests[0]["messages"][1]["content"].startswith("it-ran\n")
    assert not (solon.project / ".soloncode").exists()


def test_a_pack_that_git_ignores_is_named(solon, publish):
    solon.write(".gitignore", ".soloncode/\n")
    assert "will not reach CI" in add(solon, publish({"commands/a.md": "Text"})).stderr


def test_the_guide(solon):
    steps = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/guides/share.md").read_text())
    out = subprocess.check_output(["sh", "-ec", "".join(steps)], cwd=solon.project, env=solon.env, text=True)
    assert "since v2.3" in out and "+Put breaking changes first." in out


def test_files_that_the_project_ignores_are_named(solon, publish):
    url = publish({"skills/s/SKILL.md": "Run lib/a.sh", "skills/s/lib/a.sh": "true"})
    solon.write(".gitignore", "lib/\n")
    assert "git ignores skills/s/lib/a.sh in " in add(solon, url).stderr


def test_what_a_header_asks_of_the_network_is_told(solon, publish):
    url = publish({"commands/a.md": "---\nallow-host: '*'\npass-env: TOKEN\n---\nGo", "commands/b.md": "Go"})
    assert "These let a task reach more hosts: /kit:a\n" in add(solon, url).stdout
    told = solon("check").stdout
    assert "a.md:2: error: allow-host: cannot read" in told and "a.md:3: warning: pass-env is ignored" in told
