"""The file tools, as a model uses them."""

import os

import pytest
from scripted import call, finish


@pytest.fixture
def use(solon, model):
    """Makes the calls in one run, and returns what the model was told."""

    def use(*calls, options=()):
        model.script(*calls, finish())
        assert solon("run", *options, "hi").returncode == 0
        return [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "tool"]

    return use


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ([], "bash read edit write finish"),
        (["--allowed-tools", "Read"], "read search finish"),
        (["--allowedTools", "Bash"], "bash read finish"),
        (["--allowed-tools", "Bash(git:*)", "--allowed-tools", "Edit"], "bash read edit search finish"),
        (["--disallowedTools", "Bash Read Grep Edit Write"], "finish"),
        (["--read-only"], "bash read finish"),
        (["--sandbox", "off", "--read-only"], "read search finish"),
    ],
)
def test_only_usable_tools_are_offered(use, model, options, names):
    use(options=options)
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == names.split()


def test_read_pages_and_refuses_what_is_not_text(use, solon):
    solon.write("long", "".join(f"{n}\n" for n in range(1, 5001)))
    solon.write("wide", "x" * 500_000 + "\nnext\n")
    solon.write("binary", b"\x7fELF\0")
    os.mkfifo(solon.project / "fifo")
    first, part, wide, after, binary, fifo, absent = use(
        call("read", path="long"),
        call("read", path="long", offset="4999", limit=5),
        call("read", path="wide"),
        call("read", path="wide", offset=2),
        *(call("read", path=name) for name in ("binary", "fifo", "absent")),
    )
    assert first.endswith("2000\n[more follows: read again with offset=2001]")
    assert (part, after) == ("4999\n5000\n", "next\n")
    assert len(wide) < 30_000 and "cut" in wide
    assert "binary" in binary and "regular" in fifo and "No such file" in absent


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "\nc", b"a\r\nc\r\n"),
        (b"a\r\nb\nc\nd\n", "c", r"\1", b"a\r\nb\n\\1\nd\n"),
        (b"caf\xe9 1\nna\xefve", "caf\ufffd 1", "caf\ufffd 2", b"caf\xe9 2\nna\xefve"),
        (b"\xef\xbb\xbfa", "a", "b", b"\xef\xbb\xbfb"),
    ],
)
def test_edit_keeps_line_ends_bytes_mode_and_symlinks(use, solon, before, old, new, after):
    real = solon.write("real", before)
    real.chmod(0o751)
    (solon.project / "link").symlink_to("real")
    use(call("edit", path="link", old=old, new=new))
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (after, 0o751)
    assert (solon.project / "link").is_symlink()


def test_edit_helps_the_model_retry(use, solon):
    file = solon.write("f", "total = 1\nx\nx\n")
    missed, twice, _ = use(
        call("edit", path="f", old="total=1", new="y"),
        call("edit", path="f", old="x", new="y"),
        call("edit", path="f", old="x", new="y", all=True),
    )
    assert "line 1:\ntotal = 1" in missed and "lines 2, 3" in twice
    assert file.read_text() == "total = 1\ny\ny\n"


def test_write_makes_folders_and_keeps_the_conventions_of_a_file(use, solon):
    old = solon.write("old", b"\xef\xbb\xbfa\r\n")
    use(call("write", path="a/b/c", content="new\n"), call("write", path="old", content="b\nc\n"))
    assert ((solon.project / "a/b/c").read_text(), old.read_bytes()) == ("new\n", b"\xef\xbb\xbfb\r\nc\r\n")


def test_a_mask_is_never_written_over_the_secret(use, solon):
    file = solon.write("conf", f"key = {solon.env['OPENAI_API_KEY']}\n")
    marked = "key = [masked:OPENAI_API_KEY]\n"
    assert use(call("read", path="conf"), call("write", path="conf", content=marked))[0] == marked
    assert solon.env["OPENAI_API_KEY"] in file.read_text()


def test_search_skips_ignored_files_and_those_that_may_not_be_read(use, solon):
    for name in ("src/a.py", "b.ts", "c.txt", "build/d.py", ".env", "src/.env.local", "src/k.pem"):
        solon.write(name, "x\nneedle42\n")
    solon.write(".gitignore", "build/\n")
    every, some, one, none = use(
        call("search", pattern=r"needle\d+"),
        call("search", pattern="needle", glob="*.{py,ts}"),
        call("search", pattern="needle", path="src/a.py"),
        call("search", pattern="'; touch ran; '"),
        options=["--allowed-tools", "Read", "--disallowed-tools", "Read(*.pem)"],
    )
    assert every.split() == ["b.ts:2:needle42", "c.txt:2:needle42", "src/a.py:2:needle42"]
    assert some.split() == ["b.ts:2:needle42", "src/a.py:2:needle42"]
    assert "a.py:2:needle42" in one and none == "No matches."


def test_writing_back_what_was_read_never_destroys_bytes_that_are_not_utf8(use, solon):
    file = solon.write("old", b"caf\xe9 1\n")
    shown, told = use(call("read", path="old"), call("write", path="old", content="caf\ufffd 2\n"))
    assert (shown, file.read_bytes()) == ("caf\ufffd 1\n", b"caf\xe9 1\n") and "Use edit" in told


def test_search_looks_in_an_ignored_file_that_is_named(use, solon):
    solon.write(".gitignore", "*.log\n")
    solon.write("t.log", "needle\n")
    calls = (call("search", pattern="needle", path=path) for path in ("t.log", "absent"))
    found, missing = use(*calls, options=("--disallowed-tools", "Bash"))
    assert "t.log:1:needle" in found and "does not exist" in missing
