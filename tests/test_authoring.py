import json

import pexpect
import pytest


def test_list_groups_by_namespace_with_hints_and_sources(solon):
    solon.command("db:migrate", "---\ndescription: Migrate \x1b[31mit\nargument-hint: [to] [from]\n---\nText")
    out = solon("list").stdout
    groups = {lines[0]: lines[1:] for lines in map(str.splitlines, out.split("\n\n"))}
    assert list(groups) == ["Built-in", "Commands", "ci:", "db:"]
    assert [" ".join(line.split()) for line in groups["db:"]] == [
        "/db:migrate [to] [from] project Migrate it"
    ]


def test_list_fits_a_terminal(solon):
    solon.command("wide", f"---\ndescription: {'long ' * 50}\nargument-hint: {'[hint] ' * 20}\n---\nText")
    env = solon.env | {"NO_COLOR": "1"}
    out = pexpect.run(
        f"{solon.argv[0]} list", cwd=solon.project, env=env, dimensions=(24, 70), encoding="utf-8"
    )
    assert next(line for line in out.splitlines() if "/wide" in line).count("…") == 2
    assert max(map(len, out.splitlines())) <= 70 and "\x1b" not in out


def test_show(solon):
    user = solon.write(solon.state / "commands/review.md", "Theirs")
    path = solon.command(
        "review", "---\nRead_Only: yes\ncolor: red\nargument-hint: [x]\n---\nMine $1 !`touch ran`"
    )
    lines = [" ".join(line.split()) for line in solon("show", "/review").stdout.splitlines()]
    assert lines[0] == "/review [x]" and lines[-1] == "Mine $1 !`touch ran`"
    assert {f"file: {path}", "read-only: yes", "ignored key: color", f"overrides: {user} (user)"} <= set(
        lines
    )
    assert lines[-3].endswith("review.md (bundled)") and not (solon.project / "ran").exists()
    assert "builtin" in solon("show", "model").stdout


@pytest.mark.parametrize(
    ("name", "message"), [("/reveiw", "did you mean /review"), ("/zzz", "no command /zzz")]
)
def test_show_of_no_command(solon, name, message):
    done = solon("show", name)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        (
            "---\nalowed-tools: Read\n---\nText",
            "2: error: unknown key alowed-tools is ignored; did you mean allowed-",
        ),
        ("---\nname: x\nmax-turns: many\n---\nText", "3: error: max-turns must be a whole number"),
        ("---\nallowed-tools: Bash(git\n---\nText", "2: error: "),
        ("---\njson-schema: gone.json\n---\nText", "2: error: json-schema names gone.json"),
        ("---\njson-schema: {type: nothing}\n---\nText", "2: error: json-schema is not a valid schema"),
        ("---\nmodel: x\n---\n", "3: error: there is no text"),
        ("---\ntools: Read\n---\nText", "2: warning: tools is ignored"),
        ("\n---\nmodel: x\n---\n\n$1\n$3", "7: warning: $3 is used, but not $2"),
        ("One\nSee @src/gone.py.", "2: warning: @src/gone.py does not exist"),
        ("See @../home/.gitconfig", "1: warning: @../home/.gitconfig is outside the project"),
        ("Fix $0", "1: warning: $0 stays as written"),
        ("!`grep '$ARGUMENTS' x`", "1: warning: the shell does not expand $ARGUMENTS"),
        ('!`sh -c "ls $1"`', "1: warning: eval or sh -c may execute an argument"),
    ],
)
def test_check_finds(solon, text, finding):
    solon.command("x", text)
    done = solon("check")
    assert done.stdout.startswith(f".soloncode/commands/x.md:{finding}") and done.stdout.count("\n") == 1
    assert done.returncode == ("error" in finding)


def test_check_finds_clashes_of_names(solon):
    solon.command("model", "Text")
    solon.command("x", "Text")
    solon.write(".claude/commands/x.md", "Text")
    done = solon("check")
    hidden, builtin = done.stdout.splitlines()
    assert hidden.startswith(".claude/commands/x.md:1: warning: /x is hidden by")
    assert builtin.startswith(".soloncode/commands/model.md:1: error: /model is a built-in")
    assert done.returncode == 1


def test_check_is_silent_on_a_good_file(solon):
    solon.write(".soloncode/commands/out.json", '{"type": "object"}')
    solon.command(
        "review", "---\nmode: x\njson-schema: out.json\n---\n$1 $2 cost $0.50, says @me in @README.md"
    )
    done = solon("check")
    assert (done.returncode, done.stdout) == (0, "")


def test_check_takes_files_folders_and_names(solon):
    solon.command("ci:bad", "---\ntimeout: x\nmax-turns: y\n---\nText")
    solon.write("elsewhere/good.md", "Text")
    for path in ("/ci:bad", ".soloncode/commands", ".soloncode/commands/ci/bad.md"):
        done = solon("check", path)
        assert (done.returncode, done.stdout.count("bad.md:")) == (1, 2)
    assert solon("check", "elsewhere").returncode == 0
    assert solon("check", "nowhere").returncode == 2


def test_new_makes_a_command_that_runs_and_never_overwrites(solon):
    path = solon.project / ".soloncode/commands/db/migrate.md"
    assert solon("new", "/db:migrate", cwd=solon.write("sub/file", "").parent).stdout == f"{path}\n"
    assert solon("check").stdout == ""
    assert "users" in solon("/db:migrate", "users", "--dry-run").stdout
    path.write_text("Mine")
    assert solon("new", "/db:migrate").returncode == 2 and path.read_text() == "Mine"
    assert solon("new", "--user", "mine").stdout == f"{solon.state}/commands/mine.md\n"


@pytest.mark.parametrize("name", ["/../x", "/a::b", "/", "/a b", "/README", "/model", "/.x"])
def test_new_refuses_a_name_that_could_not_run(solon, name):
    assert solon("new", name).returncode == 2
    assert not (solon.project / ".soloncode").exists()


def test_init_copies_what_the_project_lacks(solon):
    kept = solon.command("review", "Mine"), solon.write(".claude/commands/fix.md", "Mine")
    assert len(solon("init").stdout.splitlines()) == 5
    rows = {row["name"]: row for row in json.loads(solon("list", "--json").stdout)}
    assert {row["source"] for row in rows.values()} == {"builtin", "project"}
    assert rows["review"]["description"] == rows["fix"]["description"] == kept[0].read_text() == "Mine"
    again = solon("init")
    assert (again.returncode, again.stdout, solon("check").stdout) == (0, "", "")
