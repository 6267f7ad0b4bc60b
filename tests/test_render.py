import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import finish

from soloncode.commands.render import check_arguments, render
from soloncode.errors import UsageError
from soloncode.settings import Settings
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets
from soloncode.workspace.shell import Shell

FILES = {"a.txt": "<A $1 @b.txt !`x`>", "b.txt": "<B>", "app/[id].ts": "<ID>"}


def include(mention):
    return FILES.get(mention.path)


def rendered(body, *args):
    return render(body, args, lambda commands: [f"<ran {command}>" for command in commands], include)


@pytest.mark.parametrize(
    ("body", "args", "prompt"),
    [
        ("$ARGUMENTS|${ARGUMENTS}", ["a", "b c"], "a b c|a b c"),
        ("[$ARGUMENTS]", [], "[]"),
        ("$2 $1 $3", ["a", "b"], "b a $3"),
        ("$1.md `$1/x` $1的 $1_test ${1}0 $1, $1.", ["a"], "a.md `a/x` a的 a_test a0 a, a."),
        ("$ARGUMENTS[1] $ARGUMENTS[0]", ["a", "b"], "b a"),
        ("${1:-main} ${2:-${HOME}/x} ${3:-}.", ["dev"], "dev ${HOME}/x ."),
        ("${1:-main} ${ARGUMENTS:-all}", [""], "main all"),
        ("${1:?a branch}", ["dev"], "dev"),
        (r"\$1 \$ARGUMENTS \${1:?x} \$HOME", [], r"$1 $ARGUMENTS ${1:?x} \$HOME"),
        ("$0 $10 $1.50 $1,000 $5k $1/month $1", ["a"], "$0 $10 $1.50 $1,000 $5k $1/month a"),
        ("Text", ["a", "b"], "Text\n\nArguments: a b"),
        ("$2", ["a", "b", "c"], "b\n\nArguments: a c"),
        ("$1 $ARGUMENTS", ["a", "b"], "a a b"),
        ("```\n$1 \\$2 ${2:?x} $ARGUMENTS\n```", ["a"], "```\n$1 \\$2 ${2:?x} a\n```"),
        ("$1\n```\n$1 \\$2\n```", ["a"], "a\n```\na $2\n```"),
        ("````\n```\n$1\n```\n````", ["a"], "````\n```\n$1\n```\n````\n\nArguments: a"),
        ("1. ~~~sh\n   $1\n   ~~~", ["a"], "1. ~~~sh\n   $1\n   ~~~\n\nArguments: a"),
        ("```x``` $1", ["a"], "```x``` a"),
        ("!`a`\n- now: !`b $1`.", ["x"], "<ran a>\n- now: <ran b $1>."),
        ("!`awk '{print $1}'`", ["x"], "<ran awk '{print $1}'>\n\nArguments: x"),
        ("""!`a "$(b '$1')" "'$2'"`""", ["x", "y"], """<ran a "$(b '$1')" "'$2'">\n\nArguments: x"""),
        ("See @a.txt, (@b.txt) and @app/[id].ts.", [], "See <A $1 @b.txt !`x`>, (<B>) and <ID>."),
        ("@b.txt @b.txt", [], "<B> @b.txt"),
        ("@$1", ["b.txt"], "@b.txt"),
    ],
)
def test_rendering(body, args, prompt):
    assert rendered(body, *args) == prompt


@pytest.mark.parametrize(
    "body",
    ["Wow!`a`", "\\!`a`", "`` !`a` ``", "`x !` and `y`", "```\n!`a`\n@a.txt\n```", "~~~\n!`a`", "!`a\n\nb`"]
    + ["me@a.txt", "`@a.txt`", "@missing.txt", "@", "@."],
)
def test_what_stays_as_written(body):
    assert rendered(body) == body


def test_a_dry_run_leaves_inline_shell_as_written():
    assert render("!`a $1` $1", ["x"], None, include) == "!`a $1` x"


@pytest.mark.parametrize("body", ["!`a` ${2:?a branch}", '!`git log "${2:?a branch}"`'])
def test_a_required_argument_is_missed_before_anything_runs(body):
    with pytest.raises(UsageError, match="argument 2 is required: a branch"):
        render(body, ["x"], pytest.fail, pytest.fail)


TRICKS = [
    "$1",
    "$2",
    "$ARGUMENTS",
    "${1:?x}",
    "\\$1",
    " !`touch ran` ",
    " @a.txt ",
    "\n```\n",
    "\\1",
    "'",
    '"',
]
TRICKS += ["$(touch ran)", "`touch ran`", "; touch ran #", "a[$(touch ran)]", "a[", "]", "\r\n", "-n", "*"]
BYTES = st.binary().map(lambda data: os.fsdecode(data.replace(b"\0", b"")))
ARGUMENT = st.lists(st.sampled_from(TRICKS) | BYTES, max_size=4).map("".join)


@given(ARGUMENT, ARGUMENT)
def test_any_argument_arrives_whole_and_is_substituted_once(one, two):
    assert rendered("<$1|$2|$ARGUMENTS> !`x`", one, two) == f"<{one}|{two}|{one} {two}> <ran x>"
    assert rendered("$1", one, two) == f"{one}\n\nArguments: {two}"


@given(st.text(st.sampled_from("`~!@\\{}$0 \na.\"'(")))
def test_text_with_nothing_to_fill_is_unchanged(body):
    assert render(body, [], None, include) == body


@pytest.fixture(scope="module")
def inline(tmp_path_factory):
    """Renders with the real shell, in an empty folder."""
    folder = tmp_path_factory.mktemp("inline")
    project = Project(str(folder), str(folder), False, (str(folder),))
    shell = Shell(project, Settings(sandbox=False), str(tmp_path_factory.mktemp("spill")), Secrets({}))

    def inline(body, *args):
        return render(body, args, lambda found: [shell.run(each, args).output for each in found], include)

    yield folder, inline
    shell.close()


@given(ARGUMENT, ARGUMENT)
def test_inline_shell_gets_any_argument_byte_for_byte_and_never_executes_it(inline, one, two):
    folder, run = inline
    prompt = run("""!`printf '%s|' "$1" "$ARGUMENTS" | od -An -v -tx1; : $1 $ARGUMENTS "'$2'"`""", one, two)
    assert bytes.fromhex(prompt) == os.fsencode(f"{one}|{one} {two}|")
    assert not list(folder.iterdir())


EVALUATING = [
    "echo $(($1 + 1))",
    '[[ "$1" -gt 1 ]]',
    'x=abc; echo "${x:$1}"',
    'let "x=$1"',
    'declare -i x="$1"',
]
EVALUATING += [
    'a=(1); echo "${a[$1]}"',
    'test -v "$1"',
    'printf -v "$1" x',
    "echo $((ARGUMENTS))",
    'echo "${!1}"',
]


@pytest.mark.parametrize("command", EVALUATING)
@settings(max_examples=15)
@given(ARGUMENT)
def test_nor_where_bash_evaluates_a_value(inline, command, argument):
    folder, run = inline
    with pytest.raises(UsageError, match="would be executed"):
        check_arguments(f"!`{command}`", ["a[$(touch ran)]"])
    try:
        run(f"!`{command}`", argument)
    except UsageError as error:
        assert "would be executed" in str(error)
    assert not list(folder.iterdir())


def test_nor_through_an_option_that_the_argument_brings():
    with pytest.raises(UsageError, match="would be executed"):
        check_arguments("!`[ -n $1 ]`", ["x -o -v a[$(id)]"])


def test_a_whole_run(solon, model):
    solon.write("notes.txt", "Noted: $1 !`touch ran`\n")
    solon.command("x", 'For $1: !`echo "got $2"` and !`echo oops; exit 7` in @notes.txt but @gone.txt')
    model.script(finish())
    assert solon("/x", "$2", "$(touch ran)").returncode == 0
    prompt = model.requests[0]["messages"][-1]["content"]
    for text in ("For $2: got $(touch ran)", "oops", "7", "Noted: $1 !`touch ran`", "but @gone.txt"):
        assert text in prompt
    assert not (solon.project / "ran").exists()
