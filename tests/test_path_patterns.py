"""Path patterns, with git as the oracle."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soloncode.path_patterns import PathPatterns

NAMES = ["a", "b.py", "[a]"]
PATHS = [*NAMES, *(f"{a}/{b}" for a in NAMES for b in NAMES), *(f"a/{a}/{b}" for a in NAMES for b in NAMES)]
GLOBS = st.lists(st.sampled_from(["a", "*", "**", "*.py", "?", "[^b]", r"\[a\]"]), min_size=1, max_size=3)
ENDS = st.sampled_from(["", "/"])
PATTERNS = st.builds(lambda start, globs, end: start + "/".join(globs) + end, ENDS, GLOBS, ENDS)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patterns")
    subprocess.run(["git", "init", "-q", folder], check=True)
    return folder


@settings(max_examples=150)
@given(patterns=st.lists(PATTERNS, min_size=1, max_size=2))
def test_git_agrees(repository, patterns):
    (repository / ".gitignore").write_text("\n".join(patterns))
    argv = ["git", "check-ignore", "--no-index", "--stdin"]
    ignored = subprocess.run(argv, cwd=repository, input="\n".join(PATHS), capture_output=True, text=True)
    assert list(filter(PathPatterns(patterns).matches, PATHS)) == ignored.stdout.split()


@pytest.mark.parametrize(
    ("patterns", "yes", "no"),
    [
        ("*.py !gen_*.py", "a/b.py", "a/gen_b.py"),
        ("!a.py *.py", "a.py", "a.txt"),
        ("* !*/ !*.py", "a/b.txt", "a/b.py"),
        ("tests/ !tests/snapshots/", "tests/a", "tests/snapshots/a"),
        ("src/** !src/generated/**", "src/a", "src/generated/a"),
        ("src/*.{js,ts}", "src/a.ts", "src/a.py"),
        ("{{name}}/ #a", "{{name}}/a", "#a"),
    ],
)
def test_negation_and_braces(patterns, yes, no):
    matches = PathPatterns(patterns.split()).matches
    assert matches(yes) and not matches(no)
