"""Tool lists: how they are read, and that no shell syntax gets a command past them."""

import os
import random
import shutil
import subprocess
from contextlib import suppress

import pytest
from harness import ROOT, SHARED
from hypothesis import given
from hypothesis import strategies as st
from scripted import bash, call, finish

from soloncode.agent import shell_syntax
from soloncode.agent.permissions import Permissions
from soloncode.commands.file import load
from soloncode.errors import Denied, UsageError


def permits(command, allowed="", disallowed=""):
    try:
        Permissions((allowed,) if allowed else (), (disallowed,), "/").check_command(command)
    except Denied:
        return False
    return True


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[0]["tools"]}


@pytest.mark.parametrize(
    "command",
    [
        "git status",
        "git  'status' --short",
        "git status && git add . ; git status | cat",
        "git status 2>&1 >/dev/null",
        "git status >&2 2>&-",
        "git status \\\n  --short # why; not",
        "git add \"$HOME/a b\" ${x:-y} *.py 'a;b' a\\;b",
        "git add $(git status) `git status` <(git status)",
        "git commit -m \"$(cat <<'EOF'\nFix `x` (and $y)\n\nIt's done; really.\nEOF\n)\"",
        "git commit -F - <<EOF\nBy $USER\nEOF",
        "git commit -F - <<'EOF' && git status\ntext\nEOF\ngit status",
        'git commit -m "Two\n\nlines, 5$ and \\"quotes\\""',
        "for f in a b; do git add $f; done",
        "if git status; then (git add .); else { git add -u; }; fi",
        "files=$(git status); git add $files",
        "cat < README.md",
    ],
)
def test_allowed(command, monkeypatch):
    monkeypatch.setattr(shell_syntax, "_MAY_BE_OLD_BASH", False)
    assert permits(command, "Bash(git status:*), Bash(git add *) Bash(git commit:*, cat:*)")


@pytest.mark.parametrize(
    "command",
    [
        *(f"git status {joint} touch x" for joint in (";", "&&", "||", "|", "|&", "&", "\n")),
        *(f"git status {redirect} x" for redirect in (">", ">>", ">|", "&>", "2>", ">&", "3<>")),
        "git status $(touch x)",
        'git status "$(touch x)"',
        "git status `touch x`",
        "git status `git status \\`touch x\\``",
        "git status <(touch x)",
        "git status > >(touch x)",
        "git status ${x:-`touch x`}",
        "git status ${x@P}",
        "git status $((x))",
        "git status <<E\n`touch x`\nE",
        "git status <<E\n  $(touch x)\nE",
        "git status <<E\n E\ngit status '$(touch x)'\nE",
        "git status <<E > x\nE",
        "git status\n\\touch x",
        "git status \\ #; touch x",
        "git status a\\\n#; touch x",
        "git statusx",
        "git 'status x'",
        "git status\\\nx",
        "x=$ touch x",
        "PATH=. git status",
        "PATH=.; git status",
        "for PATH in .; do git status; done",
        "export PATH=.; git status",
        "$git status",
        "git() { touch x; }; git status",
        "[ a > x ]",
        "((x))",
        "git status '",
    ],
)
def test_refused(command):
    assert not permits(command, "Bash(git status:*)")


@pytest.mark.parametrize(
    "allowed, yes, no",
    [
        ("Bash(npm test)", "npm test", "npm test --watch"),
        ("Bash(npm test)", "npm test 2>&1", "npm test >/dev/null --watch"),
        ("Bash(npm test)", "npm test && npm test >&-", "npm test && npm test >&- --watch"),
        ("Bash(npm run test:*)", "npm run test:unit", "npm run testx"),
        ("Bash(git * main)", "git log main", "git log dev"),
        ("Bash(echo 'a b')", 'echo "a b"', "echo a b"),
        ("Bash([:*)", "[ -f x ]", "[[ -f x ]]"),
        ("bash (ls:*)  # and no Write", "ls", "ls > x"),
        ('["Bash(ls:*)", "Write"]', "ls > x", "cat x"),
        ("Bash, Read", "X=1 make $((1 + 2)) 2>&1 | grep '>'", "make > log"),
        ("Bash(*), Write(*.md)", "make >/dev/null", "make > a.md"),
    ],
)
def test_patterns(allowed, yes, no):
    assert permits(yes, allowed)
    assert not permits(no, allowed)


@pytest.mark.parametrize(
    "ending",
    [
        "| head",
        "2>&1 | tail -20",
        "| head -n 5 | wc -l",
        '| grep -iE "a\\.b|c$" -A3 --color=never',
        "| grep -e a -e b | cut -d: -f1 | sort -rn | uniq -c | tr -d ' '",
        "| jq -r '.[] | .name'",
        '--body "$(cat <<\'EOF\'\n## Summary\n1) It\'s `done` (at last) for $5 "net"\n\nEOF\n)"',
        '--body "$(cat <<EOF\ntext\nEOF\n  )" | cat',
    ],
)
def test_filters_and_here_documents_need_no_rule(ending, monkeypatch):
    monkeypatch.setattr(shell_syntax, "_MAY_BE_OLD_BASH", False)
    assert permits(f"gh pr create {ending}", "Bash(gh pr:*)")


@pytest.mark.parametrize(
    "ending",
    [
        *("| head .env", "| head < .env", "| head -5 -- .env", "| head $x", "| head *", "| ./head"),
        *("| sort -o x", "| sort -ro x", "| sort --out=x", "| sort --compress-program=sh", "| uniq - x"),
        *("| grep a .env", "| grep -r a", "| grep -f .env", "| grep -e a .env", "| grep .env --reg=a"),
        *("| wc --files0-from=x", "| jq . x", "| jq 'import \"x\" as $x; $x'", "| tee x", "| cat > x"),
        *('"$(cat .env)"', '"$(cat <<E\n$(touch x)\nE\n)"', "\"$(cat .env <<'E'\nE\n)\""),
    ],
)
def test_a_filter_that_touches_a_file_needs_a_rule(ending):
    assert not permits(f"gh pr create {ending}", "Bash(gh pr:*)")


def test_a_free_shell_without_write_may_redirect_into_a_temp_file(tmp_path):
    rules = Permissions((), ("Edit, Write",), str(tmp_path.resolve()))
    for target in ("/tmp/out", '"$TMPDIR/x"', "$(mktemp)", '"$log"'):
        assert rules.why_refused(f"pytest > {target} 2>&1") is None
    for target in ("out", f"{tmp_path}/out", '"$PWD/out"', "src/$name"):
        assert "counts as Write" in rules.why_refused(f"pytest > {target}")
    assert not permits("pytest > /tmp/out", "Bash(pytest:*)")


def test_a_here_document_that_the_bash_of_macos_would_misread_is_refused(monkeypatch):
    def permits_body(body):
        return permits(f"echo \"$(cat <<'EOF'\n{body}\nEOF\n)\"", "Bash(echo:*)")

    monkeypatch.setattr(shell_syntax, "_MAY_BE_OLD_BASH", True)
    assert permits_body('## Summary\nfix(cli): keep `x` and "y", for $5')
    assert not any(map(permits_body, [')"; touch x; "', "It's", "# (\n)", "(a # b)"]))
    assert permits("echo - <<'EOF'\n1) It's\nEOF", "Bash(echo:*)")


def test_a_filter_can_be_ruled_out():
    assert not permits("gh pr list | head", "Bash(gh pr:*)", "Bash(head:*)")


def test_only_the_tasks_own_rules_allow_a_command_explicitly():
    rules = Permissions(("Bash, Bash(gh pr:*)",), ("Bash(gh pr merge:*)",), "/")
    commands = ["gh pr list | head", "gh pr list; curl x", "gh pr merge", "head", "X=1 gh pr list", "curl x"]
    for each in (rules, rules.narrowed(("Bash(curl:*), Bash(gh:*)",), ())):
        assert list(filter(each.explicitly_allows, commands)) == ["gh pr list | head"]


def test_disallowed_commands():
    for command in ("git push", "ls; /usr/bin/git 'push' -f", "X=1 git push", "git $x", "echo $(git push)"):
        assert not permits(command, disallowed="Bash(git push:*)"), command
    for command in ("git pull $x", "CI=1 npm test > log", "echo git push"):
        assert permits(command, disallowed="Bash(git push:*)"), command


def test_every_list_must_agree():
    both = Permissions(("Bash(git:*), MultiEdit, WebFetch", "Bash(git log:*), Edit, Write"), ("Grep",), "/")
    assert [tool for tool in ("bash", "read", "edit", "write", "search") if both.offers(tool)] == [
        "bash",
        "read",
        "edit",
    ]
    both.check_command("git log")
    with pytest.raises(Denied):
        both.check_command("git push")


def test_mcp_tools():
    rules = Permissions(("mcp__db, mcp__web__get, mcp__files__*",), ("mcp__db__drop", "mcp__files"), "/")
    tools = (
        "mcp__db__query",
        "mcp__db__drop",
        "mcp__dbx__query",
        "mcp__web__get",
        "mcp__web__put",
        "mcp__files__a",
    )
    assert [tool for tool in tools if rules.offers(tool)] == ["mcp__db__query", "mcp__web__get"]
    assert [name for name in ("db", "dbx", "web", "files") if rules.may_offer(f"mcp__{name}")] == [
        "db",
        "web",
    ]


@pytest.mark.parametrize(
    "pattern, yes, no",
    [
        ("CLAUDE.md, **/CLAUDE.md", "a/b/CLAUDE.md", "CLAUDE.mdx"),
        ("docs/**", "docs/a/b.md", "src/docs/a.md"),
        ("./src/*.py", "src/a.py", "src/b/a.py"),
        ("/docs", "docs/a.md", "src/docs"),
        ("**", "a", "../a"),
        ("//opt/notes/**", "/opt/notes/a", "opt/notes/a"),
    ],
)
def test_paths(pattern, yes, no):
    root = str(ROOT)
    allowing = Permissions((f"Write({pattern})",), (), root)
    denying = Permissions((), (f"Edit({pattern})",), root)
    allowing.check_path("write", yes)
    denying.check_path("write", no)
    for rules, path in ((allowing, no), (denying, yes)):
        with pytest.raises(Denied):
            rules.check_path("write", path)


@pytest.mark.parametrize("text", ["Bash(git:*", "Bash)", "(git:*)", "Bash(a)(b)"])
def test_a_broken_list_is_an_error(solon, model, text):
    done = solon("run", "--allowed-tools", text, "hi")
    assert (done.returncode, model.requests) == (2, [])
    assert text in done.stderr


@given(st.text("Bash(*:), \"'[]#\\a\n", max_size=20), st.text(max_size=20))
def test_any_text_is_decided_or_refused(rules, command):
    with suppress(UsageError):
        assert permits(command, rules) in (True, False)


def test_public_tool_lists_are_read():
    if not (SHARED / "commands").is_dir():
        pytest.skip("the public command files are not here")
    lists = [load(str(path)).settings.get("allowed_tools") for path in (SHARED / "commands").rglob("*.md")]
    assert sum(Permissions(each, (), "/").offers("bash") for each in filter(None, lists)) > 20


def test_bash_runs_only_what_was_permitted(tmp_path):
    """Random syntax that passes the check goes to real bash, which reports any other command or new file."""
    pieces = [
        *" \n;|&'\"`\\#()<>{}$=\r\t",
        " ",
        " ",
        "echo ",
        "echo ",
        " other",
        "other",
        "\\\n",
        "$(",
        "${x:-",
        "$x",
    ]
    pieces += [
        " <<E\n",
        " <<'E'\n",
        " <<-E",
        "\nE\n",
        "\nE",
        "E",
        "$'",
        " 2>&1",
        ">&",
        "-",
        "/dev/null",
        "x=",
        "$(echo ",
        "!",
    ]
    report = tmp_path / "report"
    (folder := tmp_path / "empty").mkdir()
    prelude = f'command_not_found_handle() {{ echo "$1" >> {report}; }}; eval "$1"; wait'
    chance, tried = random.Random(0), 0
    while tried < int(os.environ.get("SOLONCODE_FUZZ", 500)):
        command = "echo " + "".join(chance.choices(pieces, k=chance.randint(3, 10)))
        if "other" in command and permits(command, "Bash(echo:*)"):
            tried += 1
            argv = [shutil.which("bash"), "-c", prelude, "bash", command]
            subprocess.run(argv, cwd=folder, env={"PATH": str(folder)}, input=b"", capture_output=True)
            assert not report.exists() and not os.listdir(folder), repr(command)


def test_a_command_file_binds_the_model(solon, model):
    solon.command("status", "---\nallowed-tools: Bash(git status:*)\n---\nReport.")
    tricks = ["; touch x", "&& touch x", "| tee x", "$(touch x)", "> x"]
    steps = [bash(f"git status {trick}") for trick in tricks]
    model.script(
        *(step for each in steps for step in (each, bash("git status -sb"))),
        call("write", path="x", content=""),
        finish(),
    )
    done = solon("/status")
    results = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    assert not (solon.project / "x").exists()
    assert all("allowed-tools" in text for text in results[:-1:2])
    assert all("## main" in text for text in results[1::2])
    assert "Bash(touch:*)" in done.stderr
    assert offered(model) == {"bash", "read", "search", "finish"}


def test_options_remove_tools_and_paths(solon, model):
    solon.write("keys/a.pem", "planted-text")
    model.script(call("read", path="keys/a.pem"), finish())
    done = solon("run", "--disallowedTools", "Bash Write Read(*.pem)", "go")
    assert offered(model) == {"read", "edit", "search", "finish"}
    assert "planted-text" not in str(model.requests)
    assert "--disallowed-tools Read(*.pem)" in done.stderr
