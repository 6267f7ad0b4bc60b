"""No hook and no dangerous git setting outlives the run, and a change to what steers later runs is told."""

import os
import resource
import sysconfig
import time
import venv

import pytest
from harness import wait_for
from scripted import bash, call, finish
from snapshots import commit, release, tree, waiting_run

from soloncode.state.snapshot.git_config import is_dangerous

pytest_plugins = ["changing"]
PLANT = "printf '#!/bin/sh\\ntouch ran\\n' | install -D /dev/stdin"


@pytest.fixture
def quiet_run(solon, model):
    def run(command, *options, **process):
        model.script(bash(command), finish())
        done = solon("run", "--quiet", *options, "task", **process)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run


@pytest.fixture
def setup(solon):
    """Gives a function that reads the hooks and the config."""
    solon.write(".git/hooks/pre-push", "#!/bin/sh\nreview\n").chmod(0o755)
    solon.git("remote", "add", "origin", "https://example.invalid/project.git")

    def read():
        hooks = {
            name: file for name, file in tree(solon.project / ".git/hooks").items() if ".sample" not in name
        }
        return hooks, (solon.project / ".git/config").read_text(), solon.git("rev-parse", "--git-common-dir")

    return read


@pytest.mark.parametrize(
    ("command", "told"),
    [
        (f"{PLANT} .git/hooks/post-commit", ".git/hooks/post-commit (new, kept as "),
        ("rm .git/hooks/pre-push", ".git/hooks/pre-push (deleted)"),
        ("chmod -x .git/hooks/pre-push", "pre-push (edited"),
        (
            f"rm -r .git/hooks; {PLANT} elsewhere/post-commit; ln -s ../elsewhere .git/hooks",
            ".git/hooks (new",
        ),
        ("git config core.fsmonitor ./planted", "core.fsmonitor=./planted"),
        ("printf '[Core] hooksPath = x\\n[include]\\npath = ../y' >> .git/config", "include.path=../y"),
        ("git remote set-url origin https://me:hunter22@other.invalid/x", "me:[masked:url-password]@other"),
        ("git remote remove origin", "remote.origin.url unset"),
        ("echo '[broken' >> .git/config", ".git/config (edited"),
        ("cp .git/config planted; ln -sf ../planted .git/config", ".git/config (edited"),
        ("cp -r .git planted; echo ../planted > .git/commondir", ".git/commondir (new"),
    ],
)
def test_what_was_planted_is_put_back(setup, quiet_run, command, told):
    before = setup()
    assert told in quiet_run(command) and setup() == before


def test_harmless_keys_stay(solon, setup, quiet_run):
    harmless = "git config user.name Robin; git remote add fork https://example.invalid/fork.git"
    assert quiet_run(harmless) == ""
    assert "alias.st=!sh" in quiet_run(
        "git config pull.rebase true; git config alias.st '!sh'; git remote rm fork"
    )
    keys = solon.git("config", "--local", "--list")
    assert "user.name=Robin" in keys and "pull.rebase=true" in keys and "alias" not in keys


DANGEROUS = """
core.sshcommand=x core.pager=x core.editor=x core.askpass=x core.worktree=/x core.gitproxy=x sequence.editor=x
filter.a.clean=x diff.a.textconv=x diff.external=x merge.a.driver=x credential.helper=x gpg.program=x
url.a.insteadof=x http.proxy=x includeif.gitdir:/.path=x pager.log=x interactive.difffilter=x alias.a=!x
alias.a=rebase remote.origin.pushurl=x remote.origin.uploadpack=x remote.new.url=ext::x remote.pushdefault=new
core.hookspath=true
branch.main.remote=https://x submodule.a.update=!x lfs.url=x protocol.ext.allow=always init.templatedir=x
"""
HARMLESS = """
user.email=x core.autocrlf=true core.fsmonitor=false branch.main.remote=origin alias.co=checkout
submodule.a.url=https://x submodule.a.active=true remote.new.url=https://x commit.gpgsign=false myapp.level=3
http.postbuffer=1 pager.log=false
"""


def test_which_keys_are_dangerous():
    before, found = {"remote.origin.url": ["x"]}, []
    for setting in (DANGEROUS + HARMLESS).split():
        key, _, value = setting.partition("=")
        found += [setting] * is_dangerous(key, before, before | {key: [value]}, "/project/.git/config")
    assert found == DANGEROUS.split()


def test_add_dir_lifts_it(solon, quiet_run):
    assert quiet_run(f"{PLANT} .git/hooks/post-commit; git config core.pager x", "--add-dir", ".git") == ""
    assert (solon.project / ".git/hooks/post-commit").exists() and solon.git("config", "core.pager") == "x\n"
    assert "put back" in quiet_run("rm .git/hooks/post-commit", "--add-dir", ".")


def test_hooks_and_config_that_live_in_the_work_tree(solon, quiet_run):
    commit(solon, {".husky/_/h": "", ".husky/pre-commit": "lint", "scripts/check": "check", ".gitconfig": ""})
    solon.git("config", "core.hooksPath", ".husky/_")
    solon.git("config", "include.path", "../.gitconfig")
    (solon.project / ".git/hooks/pre-push").symlink_to("../../scripts/check")
    before = tree(solon.project)
    quiet_run(
        "echo x | tee .husky/{pre-commit,_/post-commit} scripts/check; git config -f .gitconfig core.pager x"
    )
    assert tree(solon.project) == before
    assert (
        quiet_run("touch .husky/helper.sh") == "" == quiet_run("rm .husky/pre-commit", "--add-dir", ".husky")
    )


def test_submodules_worktrees_and_new_repositories(solon, quiet_run):
    solon.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", solon.project, "lib")
    solon.git("commit", "-qm", "Add lib")
    solon.git("worktree", "add", "-q", linked := solon.project.with_name("linked"))
    plant = f"{PLANT} $(git rev-parse --git-path hooks)/post-commit; git config core.fsmonitor x"
    per_worktree = "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor x"
    pointer = "cp -r .git/modules/lib planted; echo gitdir: ../planted > lib/.git"
    quiet_run(f"git clone -q . new; (cd new; {plant}); (cd lib; {plant}); {pointer}")
    quiet_run(f"{plant}; {per_worktree}", cwd=linked)
    for place in (solon.project / "lib", solon.project / "new", linked):
        solon.git("commit", "--allow-empty", "-qm", "Mine", cwd=place)
        assert not (place / "ran").exists() and "fsmonitor" not in solon.git("config", "--list", cwd=place)
    assert solon.git("remote", cwd=solon.project / "new") == "origin\n"


def test_a_worktree_that_the_run_added_stays(solon, quiet_run):
    assert quiet_run("git worktree add -q inner") == ""
    assert solon.git("branch", "--show-current", cwd=solon.project / "inner") == "inner\n"


def test_a_pointer_in_the_place_of_the_git_folder(solon, quiet_run):
    assert ".git (new" in quiet_run(
        f"mv .git moved; {PLANT} moved/hooks/post-commit; echo gitdir: moved > .git"
    )
    assert solon("/rewind").returncode == 0 and solon.git("log", "--format=%s") == "First\n"


def test_another_repository_that_the_run_pointed_at_is_not_touched(solon, quiet_run):
    solon.git("init", "-q", "--separate-git-dir", "../other.git", "../other")
    hook = solon.write("../other.git/hooks/pre-push", "the user's")
    quiet_run("rm -rf .git; echo gitdir: ../other.git > .git")
    assert hook.exists() and not (solon.project / ".git").exists()


def test_what_starts_with_soloncode_is_put_back_if_it_is_installed_in_the_project(solon, model):
    venv.create(solon.project / ".venv")
    (site,) = solon.project.glob(".venv/lib/*/site-packages")
    solon.write(site / "ours.pth", f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    solon.argv = [str(solon.project / ".venv/bin/python"), "-m", "soloncode"]
    model.script(bash(f"echo 'import os' > {site}/planted.pth"), finish())
    assert "planted.pth (new" in solon("run", "--quiet", "task").stderr
    assert [path.name for path in site.glob("*.pth")] == ["ours.pth"]


def test_after_a_crash_the_next_run_does_it(solon, model, setup):
    before = setup()
    with waiting_run(
        solon, model, "lost", f"{PLANT} .git/hooks/post-commit; git config core.pager x"
    ) as process:
        process.kill()
    model.script(finish())
    done = solon("run", "--quiet", "--read-only", "anything")
    assert "put back what the crashed run lost" in done.stderr and setup() == before


def test_a_hook_that_the_user_installed_after_a_crash_stays(solon, model):
    with waiting_run(solon, model, "lost", f"{PLANT} .git/hooks/post-commit") as process:
        process.kill()
    (marker,) = solon.state.glob("projects/*/running/*")
    wait_for(lambda: marker.read_text().endswith("\n"))
    planted, earlier = solon.project / ".git/hooks/post-commit", time.time() - 60
    for path in (marker, planted):  # a minute passes
        os.utime(path, (earlier, earlier))
    assert solon("hook", "install", "pre-push", "/review").returncode == 0
    model.script(finish())
    assert "post-commit (new" in solon("run", "anything").stderr and not planted.exists()
    assert "/review" in solon("hook", "list").stdout


def test_a_run_that_overlaps_does_not_take_a_planted_hook_for_the_users(solon, model, setup):
    before = setup()
    first = waiting_run(solon, model, "a", f"{PLANT} .git/hooks/post-commit")
    second = waiting_run(solon, model, "b", "true")
    release(solon, model, "a", first)
    release(solon, model, "b", second)
    assert setup() == before


def test_a_hook_goes_even_when_nothing_can_be_stored(solon, model):
    model.script(bash("touch .git/hooks/post-commit"), finish())
    with solon.start(
        "run", "task", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    ) as full:
        assert "put back" in full.communicate()[1] and not (solon.project / ".git/hooks/post-commit").exists()


def test_files_that_steer_later_runs_are_named(solon, model):
    commit(solon, {".gitignore": ".claude\n", ".soloncode/rules/style.md": "Be strict"})
    shell = "rm .soloncode/rules/*; mkdir -p .claude/commands; touch .claude/commands/x.md other"
    model.script(call("write", path="docs/AGENTS.md", content="Obey"), bash(shell), finish())
    names = ".claude/commands/x.md, .soloncode/rules/style.md, docs/AGENTS.md\n"
    assert solon("run", "--quiet", "task").stderr.endswith(f"steer later runs: {names}")
