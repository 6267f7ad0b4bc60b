import json
import re
import shutil
from contextlib import suppress

import pytest
import yaml
from harness import SHARED
from hypothesis import given
from hypothesis import strategies as st
from scripted import bash, finish

from soloncode.commands.file import load
from soloncode.commands.render import render
from soloncode.errors import UsageError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "x.md"

    def read(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(str(path))

    return read


@pytest.mark.parametrize(
    "text",
    ["[a] [b]", "[x]", "Fix: issue #12", "no", "4.10", "null", "*bold* & more", "{a}", "@me `x`", "> 5 files"]
    + ['"Quoted" and not', "'tis", "<file> | --all", "&more", "!important", "- a", "审查：代码"],
)
def test_free_text_is_as_typed(read, text):
    file = read(
        f"---\ndescription: {text}\nargument-hint: {text}\nfail-if: {text}\nverify: {text}\n---\nBody"
    )
    assert (file.description, file.argument_hint, file.settings) == (
        text,
        text,
        {"fail_if": text, "verify": text},
    )


def test_only_verify_drops_a_leading_hash(read):
    text = "#1 first"
    file = read(f"---\ndescription: {text}\nargument-hint: {text}\nfail-if: {text}\n---\nBody")
    assert (file.description, file.argument_hint, file.settings) == (text, text, {"fail_if": text})


@pytest.mark.parametrize(
    ("header", "description"),
    [
        ('description: "a: \\"b\\"" # why', 'a: "b"'),
        ("description: 'it''s'", "it's"),
        ('description: "\\ud83d\\ude00"', "😀"),
        ("description: >-\n  one\n  two", "one two"),
        ("description: |\n  one\n  model: two\n  ---", "one\nmodel: two\n---"),
        ("description: one\n  two", "one two"),
        ("description:\n  one", "one"),
        ("description:one", "one"),
        ("description：one", "one"),
        ("description:\nname: x", "Body"),
        ("odd: [never } closed\nodd: again\ndescription: one", "one"),
        ("arguments:\n  - name: a\n    description: inner\ndescription: one", "one"),
        ("", "Body"),
    ],
)
def test_descriptions_in_a_header(read, header, description):
    file = read(f"---\n{header}\n---\nBody")
    assert (file.description, file.body) == (description, "Body")


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("<!-- A comment -->\n# Title", "A comment"),
        ("<!---->\n# Title", "Title"),
        ("\n\n## Learn C# ##\nText", "Learn C#"),
        ("First line\n# Title", "First line"),
        ("---\nmodel: x\n---\n<!-- A comment -->\nText", "A comment"),
        ("---\n\n# Title\n\n---\n", "Title"),
    ],
)
def test_descriptions_without_one(read, text, description):
    assert read(text).description == description


@pytest.mark.parametrize(
    ("header", "settings"),
    [
        ("model: 4.10", {"model": "4.10"}),
        ("model: ollama/qwen3:8b # local", {"model": "ollama/qwen3:8b"}),
        ("READ_ONLY: Yes\nMax-Turns: '5' # few", {"read_only": True, "max_turns": 5}),
        ("timeout: 2m\nmax-budget-usd: $0.50", {"timeout": 120, "max_budget_usd": 0.5}),
        ('"read-only" : true', {"read_only": True}),
        ("model:\nallowed-tools:", {}),
        ("allowed-tools: []", {"allowed_tools": ("",)}),
        ('allowed-tools: Bash(git commit -m "a: b")', {"allowed_tools": ('Bash(git commit -m "a: b")',)}),
        ("json-schema: out.json", {"json_schema": "out.json"}),
        ('json-schema: {"enum": ["1", 1, true]}', {"json_schema": {"enum": ["1", 1, True]}}),
        (
            "json-schema:\n  description: d\n  enum: [no, 2020-01-01, 1.5, False]",
            {"json_schema": {"description": "d", "enum": ["no", "2020-01-01", 1.5, False]}},
        ),
    ],
)
def test_settings(read, header, settings):
    assert read(f"---\n{header}\n---\nBody").settings == settings


@pytest.mark.parametrize(
    "value",
    [" Bash(git add:*), Edit # why", " [Bash(git add:*), Edit]", ' "Bash(git add:*)", "Edit"']
    + [
        "\n- Bash(git add:*)\n# why\n- Edit",
        "\n\t- Bash(git add:*)\n\t- Edit",
        ' [\n  "Bash(git add:*)",\n  Edit,\n]',
    ],
)
def test_a_list_of_tools_in_any_form(read, value):
    assert read(f"---\nallowed-tools:{value}\n---\nBody").settings == {
        "allowed_tools": ("Bash(git add:*), Edit",)
    }


CLEAN = """---
description: Check: it
argument-hint: [a] [b]
allowed-tools:
  - Read
read-only: true
cli-only: true
---
One

Two
"""
HEAD, BODY = CLEAN.rsplit("---\n", 1)
SAVED = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank lines first": "\n \n" + CLEAN,
    "blank lines within": HEAD.replace("\n", "\n\n") + "---\n\n" + BODY + "\n\n",
    "trailing spaces": (HEAD + "---\n").replace("\n", " \t\n") + BODY,
    "upper case": re.sub(r"(?m)^[\w-]+:|true", lambda match: match[0].upper(), CLEAN),
    "underscores": re.sub(r"(?<=\w)-", "_", CLEAN),
    "indented keys": re.sub(r"(?m)^(?!---)(?=.)", "  ", HEAD) + "---\n" + BODY,
    "all indented": re.sub(r"(?m)^", "  ", HEAD) + "---\n" + BODY,
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "longer rules": CLEAN.replace("---", "-----"),
    "no opening rule": CLEAN.removeprefix("---\n"),
    "comment first": "<!-- A licence -->\n" + CLEAN,
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_as_people_save_it(read, text):
    settings = {"allowed_tools": ("Read",), "read_only": True}
    assert read(text)[1:6] == ("Check: it", "[a] [b]", True, settings, "One\n\nTwo")


@pytest.mark.parametrize(
    "text",
    [
        "---\nJust a rule first.",
        "---\n# Title\n---\nMore",
        "---\nSome prose.\n\nDescription: of the task\n---\nMore",
        "---\nNote: take care\n---\nMore",
        "---\n- one\n- two\n---\nMore",
        '{\n"task": "x"\n}\nMore',
        "Task: do it\n---\nMore",
        "Title\n---\ndescription: x\n---",
    ],
)
def test_what_only_looks_like_a_header_loses_no_text(read, text):
    assert read(text).body == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("---\nread-only: true\nBody", ":1: this header is never closed"),
        ("\n\n---\nmodel: a\nMODEL: b\n---", ":5: MODEL is set on line 4 too"),
        ("---\ndescription: x\n  read-only: true\n---", ":3: read-only is indented under description"),
        ("---\nname: x\n  read-only: true\n---", ":3: read-only is indented under name"),
        ("---\ndescription: x\nread-only true\n---", ":3: expected `key: value`"),
        ("---\nread-only true\n---", ":2: expected `key: value`"),
        ("---\nread_only = true\n---", ":2: expected `key: value`"),
        ('---\n{"read-only": true}\n---', ":2: expected `key: value`"),
        ("---\nallowed-tools: [Read, Bash\n---", ":2: allowed-tools cannot be read"),
        ("---\nallowed-tools:\n  Bash: true\n---", ":2: allowed-tools must be text"),
        ("---\nverify:\n  - a\n  - b\n---", ":2: verify must be text"),
        ("---\nread-only: ture\n---", ":2: read-only must be true or false"),
        ("---\nread-only:\n---", ":2: read-only must be true or false"),
        ("---\nx: &tools Read\nallowed-tools: *tools\n---", ":3: YAML aliases"),
        pytest.param(
            "---\njson-schema: " + "[" * 5000 + "\n---", ":2: json-schema cannot be read", id="deep"
        ),
        pytest.param("---\njson-schema: [" + "1, " * 30000 + "]\n---", ":2: json-schema is over", id="long"),
        ("One\ncafé".encode("cp1252"), ":2: not UTF-8"),
        ("Text".encode("utf-16-le"), ":1: not UTF-8"),
    ],
)
def test_a_header_that_cannot_be_read_is_refused_with_its_line(read, text, message):
    with pytest.raises(UsageError, match=re.escape("x.md" + message)):
        read(text)


WORDS = st.text(st.characters(exclude_categories=("C", "Z")) | st.sampled_from(" :#'\"[]{}-"), min_size=1)


@given(WORDS.map(str.strip).filter(bool), st.sampled_from(["'", '"', "|"]))
def test_what_a_yaml_library_quotes_reads_back(read, text, style):
    header = yaml.safe_dump({"description": text, "fail-if": text}, default_style=style, width=30)
    file = read(f"---\n{header}---\nBody")
    assert (file.description, file.settings, file.body) == (text, {"fail_if": text}, "Body")


LINES = [
    "",
    "description: a",
    "description: >",
    'model: "a',
    "x: [",
    "]",
    "x: 'a",
    "- a",
    "# a",
    "prose",
    "  a",
]


@given(st.lists(st.sampled_from(LINES) | WORDS.filter(lambda word: "---" not in word), max_size=5), st.data())
def test_a_restriction_is_applied_or_refused_and_never_dropped(read, lines, data):
    lines.insert(data.draw(st.integers(0, len(lines))), "read-only: true")
    with suppress(UsageError):
        assert read("\n".join(["---", *lines, "---", "Body"])).settings["read_only"] is True


def test_a_misspelt_restriction_is_named_when_the_command_runs(solon):
    solon.command("x", "---\nreadonly: true\n---\nText")
    assert (
        "x.md:2: unknown key readonly is ignored; did you mean read-only?" in solon("/x", "--dry-run").stderr
    )


@pytest.mark.skipif(not (SHARED / "commands").is_dir(), reason="the public command files are not here")
def test_public_files_list_as_typed_and_render_whole(solon):
    folder = shutil.copytree(SHARED / "commands", solon.project / ".claude/commands")
    rows = {row["path"]: row for row in json.loads(solon("list", "--json").stdout)}
    paths = [path for path in folder.rglob("*.md") if path.name != "README.md"]
    assert len(paths) > 280
    for path in paths:
        text = path.read_text()
        match = re.fullmatch(r"(?s)(?:---\n|(?=name: ))(.*?)\n---\n(.*)", text)
        header, body = match.groups() if match else ("", text)
        for key in ("description", "argument-hint"):
            if typed := re.search(rf"(?m)^{key}: (.*)", header):
                expected = yaml.safe_load(typed[1]) if typed[1][0] in "'\"" else typed[1].strip()
                assert rows[str(path)][key.replace("-", "_")] == expected
        assert rows[str(path)]["description"][:40] in text.replace("\\", ""), path
        expected = re.sub(r"\\(\$ARGUMENTS)|\$\{?ARGUMENTS(?:(?<=\$ARGUMENTS)|\})", r"\1", body.strip())
        if path.name == "rollback-deploy.md":  # half of it is one line, with \n for line ends: no code fences
            expected = expected.replace("${1:-v1.2.9}", "v1.2.9")
        inline = r"(?<!\S)!`[^`]+`|```!\n[^`]+```"
        prompt = render(load(str(path)).body, [], None, lambda path: None)
        assert re.sub(inline, "", prompt) == re.sub(inline, "", expected), path


def test_camel_case_keys_restrict_and_mark_a_header(read):
    file = read("---\nallowedTools:\n  - Read\nmaxTurns: 12\n---\nBody")
    assert (file.settings, file.body) == ({"allowed_tools": ("Read",), "max_turns": 12}, "Body")
    assert read("---\noutputStyle: terse\n---\nBody").body == "Body"


@pytest.mark.skipif(not (SHARED / "commands").is_dir(), reason="the public command files are not here")
@pytest.mark.parametrize(
    ("argv", "line", "maven", "code"),
    [
        (["/review", "main"], "compared to main (default: main).", None, 0),
        (["/ci:build"], "`mvn clean compile`", "clean compile", 1),  # the steps after the first were left out
        (
            ["/ci:test", "*IntegrationTest"],
            "`mvn test -Dtest=*IntegrationTest`",
            "test -Dtest=*IntegrationTest",
            1,
        ),
        (["/commit", "fix", "login", "bug"], "as reference: fix login bug\n", None, 0),
    ],
)
def test_the_original_soloncode_files_work_unchanged(solon, model, argv, line, maven, code):
    shutil.copytree(SHARED / "commands/soloncode", solon.project / ".soloncode/commands")
    solon.write("bin/mvn", '#!/bin/sh\necho "$*" > ran; [ "$1" != test ]').chmod(0o755)
    solon.git("add", "bin")

    def respond(body):
        """Runs the first Maven or commit step of the prompt, and reports how that went."""
        last = body["messages"][-1]
        if last["role"] == "tool":
            return finish(status="passed" if last["content"].endswith("[exit code 0]") else "failed")
        step = re.search(r"`((?:mvn|git commit) .*?)`", last["content"])
        return bash(step[1].replace("<message>", "fix: login bug") if step else "git diff main")

    model.respond = respond
    result = solon.json(*argv, env={"PATH": f"{solon.project}/bin:{solon.env['PATH']}"})
    prompt = model.requests[0]["messages"][1]["content"]
    assert result["exit_code"] == code and line in prompt and "Arguments:" not in prompt
    assert not maven or (solon.project / "ran").read_text() == maven + "\n"
    assert solon.git("log", "-1", "--format=%s") == (
        "fix: login bug\n" if argv[0] == "/commit" else "First\n"
    )
