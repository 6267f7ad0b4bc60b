"""Files written for other programs mean here what they meant there, or `check` says that they do not."""

import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import call, finish

from soloncode.agent.permissions import Permissions
from soloncode.commands import registry
from soloncode.commands.binding import bound_settings
from soloncode.commands.header import parse_rule
from soloncode.commands.lint import lint
from soloncode.commands.parts import Syntax
from soloncode.commands.render import render
from soloncode.commands.subagents import find_subagent, subagents
from soloncode.errors import Denied, UsageError
from soloncode.workspace.project import Project

NAMED, TOML, PLAIN = Syntax("markdown", ("base", "area")), Syntax("toml"), Syntax("plain")


def in_bash(commands, args):
    env = {"ARGUMENTS": " ".join(args), "PATH": os.environ["PATH"]}
    lines = (["bash", "-c", command, "bash", *args] for command in commands)
    return [subprocess.check_output(line, env=env, text=True).strip() for line in lines]


def rendered(body, args, syntax=NAMED, folder="/skill"):
    variables = {"CLAUDE_SKILL_DIR": lambda: folder, "FACT": lambda: "$1", "UNUSED": pytest.fail}
    return render(
        body, args, lambda found: in_bash(found, args), lambda at: f"<{at.path}>", syntax, variables
    )


@pytest.mark.parametrize(
    ("syntax", "body", "prompt"),
    [
        (NAMED, r"$area ${base}s $areas \$area", "a b 123s $areas $area"),
        (NAMED, "$base $area\n```\nawk $1\n```", "123 a b\n```\nawk $1\n```"),
        (Syntax("markdown", ("a", "b", "c")), "$a $b [$c] ${c:-x}", "123 a b [] x"),
        (NAMED, '!`echo "$area|${base:-x}|$ARGUMENTS[0]|$ARGUMENTS[1]"`', "a b|123|123|a b"),
        (NAMED, 'A\n```!\n# don\'t\necho $base\necho "$2"\n```\nB', "A\n123\na b\nB"),
        (NAMED, "- A\n  ```!\n  cat <<E\n  it's $base\n  E\n  echo $area\n  ```", "- A\n  it's 123\na b"),
        (NAMED, "````\n```!\nfalse\n```\n````$ARGUMENTS", "````\n```!\nfalse\n```\n````123 a b"),
        (NAMED, r"${FACT} \${FACT} ${OTHER} !`echo ${FACT}.` $ARGUMENTS", "$1 ${FACT} ${OTHER} . 123 a b"),
        (
            NAMED,
            "`${CLAUDE_SKILL_DIR}` @${CLAUDE_SKILL_DIR}/x.md. $ARGUMENTS",
            "`/skill` </skill/x.md>. 123 a b",
        ),
        (TOML, "{{args}} $1 !`x` @y @{my file}", "123 a b $1 !`x` @y <my file>"),
        (TOML, '```\n!{printf "%s|" {{args}} "<{{args}}>" {a,b}}\n```', "```\n123 a b|<123 a b>|a|b|\n```"),
        (PLAIN, "$1 !`false`\n```!\nfalse\n```", "$1 !`false`\n```!\nfalse\n```\n\nArguments: 123 a b"),
    ],
)
def test_syntax(syntax, body, prompt):
    assert rendered(body, ["123", "a b"], syntax) == prompt


TEXT = st.lists(st.sampled_from(["a", " ", "'", '"', "$(echo x)", "`", "\\", "*", "$1", ";", "{{args}}"]))


@given(TEXT.map(lambda pieces: f"<{''.join(pieces)}>"))
def test_any_folder_and_any_argument_reach_the_shell_whole(text):
    body = """!`printf %s ${CLAUDE_SKILL_DIR} "${CLAUDE_SKILL_DIR}" '${CLAUDE_SKILL_DIR}' "$base"`"""
    assert rendered(body, [text], folder=text) == text * 4
    assert rendered("!{printf %s {{args}}}", [text], TOML) == text


@pytest.fixture
def project(solon, monkeypatch):
    """For calls in this process."""
    for name in ("HOME", "SOLONCODE_HOME"):
        monkeypatch.setenv(name, solon.env[name])
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Project(str(solon.project), str(solon.project), True, (str(solon.project),))


def test_every_folder_is_searched_weakest_first(solon, project):
    places = [".cursor/commands/x.md", ".gemini/commands/x.toml", ".opencode/commands/x.md"]
    places += [".agents/skills/x/SKILL.md", ".claude/skills/x/SKILL.md", ".claude/commands/x.md"]
    places += [".soloncode/skills/x/SKILL.md", ".soloncode/commands/x.md"]
    paths = [solon.home / place.replace(".opencode", ".config/opencode") for place in places]
    for path in (*paths, *(solon.project / place for place in places)):
        solon.write(path, 'prompt = "Text"')
        assert registry.find("x", project).path == str(path)
    assert [file.source for file in registry.files(project, "x")] == ["user"] * 8 + ["project"] * 8


def test_a_users_skill_reads_and_runs_what_lies_beside_it(solon, model):
    folder = solon.home / ".claude/skills/count"
    solon.write(folder / "scripts/count.sh", 'echo "counted $1"')
    solon.write(folder / "references/a.md", "First reference")
    solon.write(folder / "references/b.md", "Second reference")
    text = '!`sh "${CLAUDE_SKILL_DIR}/scripts/count.sh" "$area"` @references/a.md'
    solon.write(folder / "SKILL.md", f"---\narguments: [base, area]\npaths: '*.go'\n---\n{text}")
    model.script(call("read", path=str(folder / "references/b.md")), finish())
    assert solon("/count", "main", "docs").returncode == 0
    sent = json.dumps(model.requests[-1])
    assert all(text in sent for text in ("counted docs", "First ref", "Second ref", f"lives in {folder}."))


def test_a_gemini_command(solon):
    for name, text in {"a.txt": "Kept", "b.log": "Ignored", ".env": "KEY=1", ".gitignore": "*.log"}.items():
        solon.write(f"docs/{name}", text)
    solon.write(".gemini/commands/git/x.toml", 'description = "Mine"\nprompt = """\nFix {{args}}: @{docs}"""')
    out = solon("/git:x", "it", "--dry-run").stdout
    assert out.startswith("Fix it: <file") and '<file path="docs/a.txt">\nKept' in out
    assert "Ignored" not in out and "KEY" not in out
    assert solon("/help", "git").stdout.split() == ["git:", "/git:x", "project", "Mine"]


def test_help_is_the_list_and_asks_no_model(solon):
    done = solon("/help")
    assert (done.returncode, done.stdout) == (0, solon("list").stdout) and "/help" in done.stdout


def test_an_argument_in_a_tool_list(solon, model):
    solon.command("x", "---\nallowed-tools: Write($1)\n---\nWrite $1")
    model.script(call("write", path="a.txt", content="x"), call("write", path="b.txt", content="x"), finish())
    solon("/x", "a.txt")
    assert [path.name for path in solon.project.glob("*.txt")] == ["a.txt"]


def test_an_argument_cannot_widen_a_tool_list(solon, project):
    solon.command(
        "x", "---\narguments: file\nallowed-tools: Edit($file), Bash(git log ${2:-main})\n---\nText"
    )

    def rules(*args):
        settings = bound_settings(registry.find("x", project), args, project)
        return Permissions(settings["allowed_tools"], (), project.root)

    rules("app/(group)/[id].ts").check_path("edit", "app/(group)/[id].ts")
    rules("a.py").check_command("git log main")
    for argument, path in (("*", "a.py"), ("a.py", "sub/a.py"), ("[id].ts", "i.ts")):
        with pytest.raises(Denied):
            rules(argument).check_path("edit", path)
    for args in (["x), Bash("], ["a, b"], ["a", "*"], []):
        with pytest.raises(UsageError, match="tool list"):
            rules(*args)


def test_shell_that_needs_a_missing_variable_is_refused(solon):
    solon.command("x", "Text\n!`${CLAUDE_PLUGIN_ROOT}/bin/x`")
    done = solon("/x", "--dry-run")
    assert done.returncode == 2 and "x.md:2: its shell needs ${CLAUDE_PLUGIN_ROOT}" in done.stderr


@pytest.mark.parametrize(
    ("name", "text", "finding"),
    [
        (
            "x.md",
            "---\nallowed-tools: Read, WebSearch\n---\nUse WebSearch",
            "2: it asks for the tool WebSearch",
        ),
        ("x.md", "A\nUse AskUserQuestion", "2: it asks for the tool AskUserQuestion"),
        ("x.md", "Use mcp__db__query, mcp__db__list", "1: it asks for the MCP server db"),
        ("x.md", "---\nhooks:\n  Stop: x\n---\nText", "2: hooks is ignored"),
        ("x.md", "---\nagent: Explore\nshell: bash\n---\nText", "2: agent is ignored"),
        ("x.md", "---\narguments: <a> [b\n---\nText", "2: arguments is ignored"),
        ("x.md", "Log to ${CLAUDE_SESSION_ID}", "1: it uses ${CLAUDE_SESSION_ID}"),
        ("x.md", "A\n```!\nls", "2: this block is not run"),
        ("x.md", "```\n!`ls`\n```", "2: inline shell is not run inside a code block"),
        ("x.md", "---\narguments: a\n---\n!`echo '$a'`", "4: the shell does not expand $a"),
        (".cursor/commands/x.md", "!`ls`", "1: a Cursor command is plain Markdown"),
        (".gemini/commands/x.toml", 'prompt = """\nA\n!{ls"""', "3: this !{ is never closed"),
        (".gemini/commands/x.toml", '\nprompt = "A', "1: not valid TOML"),
        (".gemini/commands/x.toml", 'description = "A"', "1: it needs a prompt"),
        (".gemini/commands/x.toml", 'prompt = "@{gone}"', "1: @{gone} does not exist"),
    ],
)
def test_check_names_what_is_not_supported(solon, project, name, text, finding):
    solon.write(name if "/" in name else f".claude/commands/{name}", text)
    (found,) = lint(registry.files(project, "x"), project)
    assert f"{found.line}: {found.message}".startswith(finding)


def test_subagents(solon, project):
    example = "<example>\nContext: a\nuser: b\nSome prose\n</example>"
    solon.write(
        ".claude/agents/file.md", f"---\nname: judge\ndescription: A\n{example}\ntools: Read\n---\nText"
    )
    solon.write(".soloncode/packs/kit/agents/judge.md", "See ${CLAUDE_PLUGIN_ROOT}")
    solon.write(solon.home / ".claude/agents/odd.md", "---\ntools:\n  write: false\n---\nText")
    known = subagents(project)
    assert (known["judge"].text, known["judge"].allowed_tools, known["judge"].error) == (
        "Text",
        ("Read",),
        None,
    )
    pack = str(solon.project / ".soloncode/packs/kit")
    assert find_subagent("judge", known, pack).text == f"See {pack}"
    assert "odd.md:2: tools must be text" in known["odd"].error


@pytest.mark.parametrize(
    "value", [" *.py, {a,b}/[x]*", ' [*.py, "{a,b}/[x]*"] # why', "\n  - *.py # why\n  - '{a,b}/[x]*'"]
)
def test_patterns_need_no_quotes(value):
    assert parse_rule(f"---\npaths:{value}\n---\nText") == ({"paths": ["*.py", "{a,b}/[x]*"]}, "Text")


def test_instructions_with_their_imports_and_rules(solon, model):
    files = {
        "CLAUDE.md": "See @docs/rules.md. Not `@docs/code.md`, @me, @../home/out.md, @.env or @link.md",
        "docs/rules.md": "Yes-import @more.md @../CLAUDE.md",
        "docs/more.md": "Yes-nested",
        ".claude/CLAUDE.md": "Yes-hidden @../docs/rules.md",
        ".claude/rules/deep/all.md": "---\ndescription: No-header\n---\nYes-rule",
        ".claude/rules/go.md": "---\rpaths:\r  - '*.go'\r---\rNo-scoped",
        "../home/.claude/CLAUDE.md": "Yes-user",
        **dict.fromkeys(["docs/code.md", "../home/out.md", ".env"], "No-leak"),
    }
    for path, text in files.items():
        solon.write(path, text)
    (solon.project / "link.md").symlink_to(solon.home / "out.md")
    model.script(finish())
    assert solon("run", "hi").returncode == 0
    system = model.requests[0]["messages"][0]["content"]
    assert [system.count(f"Yes-{word}") for word in ("import", "nested", "hidden", "rule", "user")] == [1] * 5
    assert "No-" not in system and f"'*.go', read and follow {solon.project}/.claude/rules/go.md" in system
    assert solon("check").stdout.count("CLAUDE.md:1: warning: nothing is imported by") == 3
