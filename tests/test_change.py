"""Which change a review is given: its base, its files, and what is left out."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reviews import branch, commit, found, paths_sent, prompts

from soloncode.review.diff import FileDiff, parse


@pytest.fixture
def model(model):
    model.respond = lambda body: found()
    return model


def reasons(result):
    return {file["path"]: file["reason"] for file in result["skipped"]}


def test_the_branch_with_uncommitted_work_and_not_what_main_gained(solon, model):
    branch(solon, {"a.py": "committed\n"})
    solon.git("switch", "-q", "main")
    fork = solon.git("rev-parse", "HEAD").strip()
    commit(solon, {"later.py": "only on main\n"})
    solon.git("switch", "-q", "topic")
    solon.write("README.md", "unstaged\n")
    below = solon.write('sub/naïve "x".py', "untracked\n").parent
    for key, value in {"diff.relative": "true", "color.ui": "always", "diff.external": "false"}.items():
        solon.git("config", key, value)
    before = solon.git("status", "--porcelain"), solon.git("count-objects")
    result = solon.json("/review", cwd=below)
    assert all(f"1 +{text}" in prompts(model) for text in ("committed", "unstaged", "untracked"))
    assert paths_sent(model) == ["README.md", "a.py", "sub/naïve &quot;x&quot;.py"]
    assert (result["base"], result["head"]) == (fork, solon.git("rev-parse", "HEAD").strip())
    assert (solon.git("status", "--porcelain"), solon.git("count-objects")) == before
    for words, paths in [(["HEAD", "--", "README.md", "a.py"], ["README.md"]), (["main..topic"], ["a.py"])]:
        assert solon("/review", *words).returncode == 0 and paths_sent(model) == paths


@pytest.mark.parametrize(
    ("words", "paths"),
    [
        (["--", "/review", "HEAD~"], ["b.py", "c.py"]),
        (["--", "/review", "HEAD~", "--", "a.py", "b.py"], ["b.py"]),
        (["/review HEAD~ -- a.py b.py"], ["b.py"]),
    ],
)
def test_a_base_and_paths_however_the_words_arrive(solon, model, words, paths):
    branch(solon, {"a.py": "x\n"})
    commit(solon, {"b.py": "x\n", "c.py": "x\n"})
    assert solon("run", *words).returncode == 0 and paths_sent(model) == paths


def test_an_annotated_tag_is_a_base(solon, model):
    solon.git("tag", "-am", "Release", "8.1.7")
    commit(solon, {"a.py": "x\n"})
    assert solon("/review", "8.1.7").returncode == 0 and paths_sent(model) == ["a.py"]


@pytest.mark.parametrize(
    ("words", "env", "fix"),
    [
        (["mian"], {}, "did you mean main"),
        (["--output=leak"], {}, "no commit"),
        (["a.py"], {}, "put -- before"),
        (["main", "a.py"], {}, "put -- before"),
        (["--", "b.py"], {}, "b.py matches no file"),
        ([], {"GITHUB_BASE_REF": "release"}, "git fetch origin release:refs/remotes/origin/release"),
    ],
)
def test_a_change_in_doubt_is_a_usage_error(solon, model, words, env, fix):
    branch(solon, {"a.py": "x\n"})
    done = solon("/review", *words, env=env)
    assert (done.returncode, model.requests) == (2, []) and fix in done.stderr


def test_a_shallow_clone_needs_its_base(solon, model, tmp_path):
    branch(solon, {"a.py": "x\n"})
    clone = tmp_path / "clone"
    solon.git("clone", "-q", "--depth=1", f"file://{solon.project}", str(clone))
    (clone / "build.log").write_text("made by CI\n")
    done = solon("/review", cwd=clone)
    assert done.returncode == 2 and "--unshallow" in done.stderr
    solon.git("fetch", "-q", "--depth=1", "origin", "main:refs/remotes/origin/main", cwd=clone)
    done = solon("/review", "origin/main", cwd=clone)
    assert (done.returncode, model.requests) == (2, []) and "--unshallow" in done.stderr
    solon.git("fetch", "-q", "--deepen=1", cwd=clone)
    assert solon("/review", "origin/main", cwd=clone).returncode == 0 and "a.py" in paths_sent(model)


def test_the_base_that_ci_or_the_remote_names(solon, model, tmp_path):
    solon.git("update-ref", "refs/remotes/origin/master", "HEAD")
    commit(solon, {"a.py": "x\n"})
    solon.git("update-ref", "refs/remotes/origin/release", release := solon.git("rev-parse", "HEAD").strip())
    commit(solon, {"b.py": "x\n"})
    for env, paths in [
        ({}, ["a.py", "b.py"]),
        ({"GITHUB_BASE_REF": "release"}, ["b.py"]),
        ({"CI_MERGE_REQUEST_DIFF_BASE_SHA": release, "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": ""}, ["b.py"]),
    ]:
        assert solon("/review", env=env).returncode == 0 and paths_sent(model) == paths
    solon.git("update-ref", "refs/remotes/origin/master", "HEAD")
    (event := tmp_path / "event.json").write_text(json.dumps({"before": release}))
    solon("/review", env={"GITHUB_EVENT_NAME": "push", "GITHUB_EVENT_PATH": str(event)})
    assert paths_sent(model) == ["b.py"]


def test_no_main_branch_and_no_commit(solon, model):
    solon.git("branch", "-m", "topic")
    assert "no main branch" in solon("/review").stderr
    solon.git("update-ref", "-d", "HEAD")
    assert solon("/review").returncode == 0 and paths_sent(model) == ["README.md"]


def test_no_change_asks_no_model_though_its_output_is_a_new_file(solon, model):
    with open(solon.project / "out.txt", "w") as out:
        assert solon.start("/review", stdout=out, stderr=subprocess.DEVNULL).wait() == 0
    assert "No change" in (solon.project / "out.txt").read_text() and model.requests == []


def test_what_is_left_out_is_named_and_costs_nothing(solon, model):
    marked = "// Code generated by stringer. DO NOT EDIT.\n"
    base = {".gitattributes": "gen/** linguist-generated\n*.snap -diff\n", "kind.go": marked}
    files = {"web/package-lock.json": "{}\n", "gen/a.py": "x\n", "a.snap": "x\n", "a.min.js": "x\n"}
    branch(solon, files | {"kind.go": marked + "x\n", "logo.png": b"\x89PNG\0" * 99}, base)
    solon.write(".env", "NAME=value\n")
    result = solon.json("/review")
    assert (result["exit_code"], model.requests) == (0, [])
    assert reasons(result) == {
        "web/package-lock.json": "lock file",
        **dict.fromkeys(["gen/a.py", "a.min.js", "kind.go"], "generated"),
        "a.snap": "marked -diff or binary in .gitattributes",
        "logo.png": "binary",
        ".env": "untracked, and may hold a key",
    }
    solon.write("a.py", "x\n")
    assert "Skipped logo.png: binary" in solon("/review").stdout and paths_sent(model) == ["a.py"]


def test_a_change_cannot_hide_its_own_files(solon, model):
    body = "".join(f"check({number})\n" for number in range(20))
    base = {"marks.go": body, "auth.js": body, "gone.js": "guard()\n", "was.go": "// @generated\n" + body[9:]}
    branch(solon, {"x": ""}, base)
    solon.git("mv", "auth.js", "auth.min.js")
    solon.git("rm", "-q", "gone.js")
    hidden = {
        ".gitattributes": "*.js -diff\n*.ts linguist-generated\n*.rb binary\n",
        "auth.min.js": body + "evil(0)\n",
        "a.js": "evil(1)\n",
        "a.ts": "evil(2)\n",
        "a.rb": "evil(3)\n",
        "nul.sh": "#\0\0\0\0\nevil(4)\n",
        "marks.go": "// Code generated by hand. DO NOT EDIT.\nevil(5)\n" + body,
        "was.go": "evil(6)\n" + body[9:],
    }
    commit(solon, hidden)
    assert solon.json("/review")["skipped"] == []
    assert all(f"+evil({number})" in prompts(model) for number in range(7)) and "-guard()" in prompts(model)
    done = solon("/review", stdin=solon.git("diff", "main"))
    assert done.returncode == 2 and "git diff --text" in done.stderr


def test_encrypted_files_stay_encrypted_inside_a_submodule_too(solon, model, tmp_path):
    solon.git("config", "--global", "diff.crypt.textconv", "sed s/cipher/decrypted/")
    solon.git("config", "--global", "diff.submodule", "diff")
    commit(solon, {".gitattributes": "*.enc diff=crypt\n", "a.enc": "cipher 1\n"})
    solon.git("clone", "-q", ".", str(tmp_path / "library"))
    solon.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(tmp_path / "library"), "lib")
    commit(solon, {})
    solon.write("lib/a.enc", "cipher 2\n")
    solon.git("commit", "-qam", "Inner", cwd=solon.project / "lib")
    branch(solon, {"a.enc": "cipher 3\n"})
    solon.write("lib/new.py", "x\n")
    assert solon("/review").returncode == 0
    assert "+cipher 2" in prompts(model) and "decrypted" not in prompts(model)
    assert paths_sent(model) == ["a.enc", "lib/a.enc", "lib/new.py"]
    solon.git("submodule", "deinit", "-q", "-f", "lib")
    assert "submodule" in reasons(solon.json("/review"))["lib"]


def test_piped_input_replaces_the_branch_and_needs_no_repository(solon, model):
    branch(solon, {"a.py": "x\n", "uv.lock": "x\n"})
    log = solon.git("log", "-1", "-p", "--color=always", "--no-prefix")
    solon.write("b.py", "x\n")
    result = solon.json("/review", stdin=log, cwd=solon.home)
    assert reasons(result) == {"uv.lock": "lock file"} and "Change" in prompts(model)
    assert paths_sent(model) == ["a.py"]
    assert solon("/review", stdin="+piped line\n").returncode == 0
    assert "+piped line" in prompts(model) and paths_sent(model) == []
    assert "not in a git repository" in solon("/review", cwd=solon.home).stderr


def test_a_key_is_masked_before_its_lines_are_numbered_and_cut(solon, model):
    body = "".join(f"MIIE{number:060}\n" for number in range(900))
    branch(solon, {"deploy.py": f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\nlast\n"})
    assert solon("/review").returncode == 0
    assert "MIIE" not in prompts(model) and "real secret" in prompts(model) and "903 +last" in prompts(model)


def test_a_diff_over_the_limit_is_refused(solon, model):
    solon.write("data.csv", ("1," * 4096 + "\n") * 8192)
    done = solon("/review")
    assert (done.returncode, model.requests) == (4, []) and "64 MiB" in done.stderr


_LINES = [
    *("diff --git a/x b/x", "diff --cc x", "--- a/x", "+++ b/x", "--- /dev/null", "rename to y", "+one"),
    *(
        "@@ -1,2 +1,2 @@",
        "@@ -0,0 +1 @@",
        "@@@ -1 -1 +1,2 @@@",
        "-two",
        " three",
        "++four",
        "five",
        "",
        "\\ No",
    ),
]


@given(st.lists(st.sampled_from(_LINES), max_size=20))
def test_no_line_of_any_input_is_lost(lines):
    pieces = parse("".join(line + "\n" for line in lines))
    kept = "\n".join(piece.patch() if isinstance(piece, FileDiff) else piece for piece in pieces)
    for word in ("one", "two", "three", "four", "five"):
        # A merge's two columns of marks become one, which takes a letter from a line that has only one.
        assert kept.count(word[1:]) == sum(word in line for line in lines)


def test_source_code_is_read_however_many_nuls_it_holds(solon, model):
    padding, script = "\0" * 400, "#!/bin/sh\n" + "true\n" * 9
    files = {"a.ts": f"//{padding}\nevil(0)\n", "run": f"{script}#{padding}\nevil(1)\n"}
    files |= {"a.ps1": "x\r\nevil(2)\r\n".encode("utf-16"), "clip.ts": f"G@{padding}"}
    branch(solon, files, {"run": script})
    assert reasons(solon.json("/review")) == {"clip.ts": "binary"}
    assert all(line in prompts(model) for line in ("2 +evil(0)", "12 +evil(1)", "2 +evil(2)"))


def test_untracked_credentials_stay_here(solon, model):
    names = ["prod.env", ".envrc", ".npmrc", "credentials.json", "gha-creds-1a.json", "terraform.tfstate"]
    for name in (*names, ".env.example", "secrets.py"):
        solon.write(name, "HOST=inner\n")
    assert set(reasons(solon.json("/review"))) == set(names)
    assert paths_sent(model) == [".env.example", "secrets.py"]


def test_an_edited_file_does_not_stand_in_for_a_missing_base(solon, model):
    solon.git("branch", "-m", "topic")
    solon.write("README.md", "Edited by a build step\n")
    assert solon("/review").returncode == 0
    solon.git("remote", "add", "origin", str(solon.home))
    done = solon("/review")
    assert done.returncode == 2 and "no main branch" in done.stderr


def test_a_file_that_was_left_out_is_read_whole_under_its_new_name(solon, model):
    base = {".gitattributes": "gen/** linguist-generated\n", "a.lock": "evil(0)\n", "gen/b.py": "evil(1)\n"}
    branch(solon, {".gitattributes": "*.py -diff\n"}, base | {"c.py": "read(2)\n"})
    for old, new in (("a.lock", "a.py"), ("gen/b.py", "b.py"), ("c.py", "d.py")):
        solon.git("mv", old, new)
    assert solon("/review").returncode == 0
    assert "+evil(0)" in prompts(model) and "+evil(1)" in prompts(model) and "read(2)" not in prompts(model)
