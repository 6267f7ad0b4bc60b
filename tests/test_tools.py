"""The file tools, as a model uses them."""

import base64
import json
import os
import re

import pytest
from scripted import call, finish, together

from soloncode.agent.tools.diff import diff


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_an_encoding_that_a_bom_states_is_kept(use, solon, encoding):
    edited, written = (solon.write(name, "\ufeffé 1\r\n😀\r\n".encode(encoding)) for name in "ab")
    shown, *_ = use(
        call("read", path="a"),
        call("edit", path="a", old="é 1\n", new="日本\n2\n"),
        call("write", path="b", content="ü\n"),
    )
    assert shown == "é 1\n😀\n"
    assert edited.read_bytes() == "\ufeff日本\r\n2\r\n😀\r\n".encode(encoding)
    assert written.read_bytes() == "\ufeffü\r\n".encode(encoding)


@pytest.mark.parametrize(
    ("before", "change", "cause"),
    [
        ("café = 1".encode("latin-1"), {"old": "1", "new": "é"}, "not UTF-8"),
        ("café = 1".encode("latin-1"), {"content": "café = 2"}, "not UTF-8"),
        ("日本 = 1".encode("shift-jis"), {"old": "1", "new": "語"}, "not UTF-8"),
        ("表 a\\b".encode("shift-jis"), {"old": "\\", "new": "/", "all": True}, "not UTF-8"),  # 表 ends in \
        ("a = 1".encode("utf-16-le"), {"old": "1", "new": "22"}, "no BOM"),
        ("a = 1".encode("utf-16-le"), {"content": "a = 2"}, "no BOM"),
        ("a = 1".encode("utf-16") + b"x", {"old": "1", "new": "2"}, "not in that encoding"),
        (b"a = 1", {"old": "1", "new": "\udce9"}, "surrogate"),
    ],
)
def test_a_change_that_would_corrupt_the_encoding_is_refused(use, solon, before, change, cause):
    file = solon.write("f", before)
    assert cause in use(call("write" if "content" in change else "edit", path="f", **change))[0]
    assert file.read_bytes() == before


def test_ascii_can_be_edited_in_a_file_of_unknown_encoding(use, solon):
    file = solon.write("f", "# 表示する\nsize = 1\n".encode("shift-jis"))
    use(call("edit", path="f", old="size = 1", new="size = 2"))
    assert file.read_bytes() == "# 表示する\nsize = 2\n".encode("shift-jis")


def test_following_the_hints_reads_all_of_a_very_long_line(solon, model):
    key = solon.env["OPENAI_API_KEY"]
    line = "é" * 65_530 + key + "".join(f"{n}," for n in range(9000))
    solon.write("wide", f"first\n{line}\nlast\n")
    parts = []

    def respond(body):
        if body["messages"][-1]["role"] != "tool":
            return call("read", path="wide", offset=2)
        part, _, hint = body["messages"][-1]["content"].partition("\n[line 2 is cut")
        parts.append(part)
        return (
            call("read", path="wide", offset=2, column=re.search(r"column=(\d+)", hint)[1])
            if hint
            else finish()
        )

    model.respond = respond
    assert solon("run", "hi").returncode == 0
    assert "".join(parts) == line.replace(key, "[masked:OPENAI_API_KEY]") + "\nlast\n"


def test_a_page_that_opens_inside_a_private_key_is_masked(use, solon):
    body = [base64.b64encode(bytes([n]) * 48).decode() for n in range(1, 9)]
    key = "\n".join(["-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----"])
    solon.write("notes", "x\n" * 1000 + key + "\nafter\n")
    inside, after = use(
        call("read", path="notes", offset=1004, limit=2), call("read", path="notes", offset=1011)
    )
    assert inside.startswith("[masked:private-key]\n" * 2) and after == "after\n"


def test_an_agent_that_cannot_edit_sees_line_numbers(use, solon):
    solon.write("notes.txt", "a\nb\nc\n")
    shown, beyond, slip = use(
        call("read", path="notes.txt", offset=2),
        call("read", path="notes.txt", offset=9),
        call("read", path="note.txt"),
        options=["--read-only"],
    )
    assert shown == "2\tb\n3\tc\n" and "ends at line 3" in beyond and "has notes.txt" in slip


def test_edit_names_a_character_that_only_looks_the_same(use, solon):
    cases = [
        ("price:\xa010", "price: 10", "The file has U+00A0 NO-BREAK SPACE"),
        ("if x:\n    say(“hi”)", 'if x:\n    say("hi")', "U+201C LEFT DOUBLE QUOTATION MARK"),
        ("a - b", "a – b", "old has U+2013 EN DASH"),
        ("user\u200bname", "username", "U+200B ZERO WIDTH SPACE"),
        ("cafe\u0301", "caf\xe9", "U+0301 COMBINING ACUTE ACCENT"),
        ("result = look_up(the, p\u0430ssword, of, someone)", "password", "U+0430 CYRILLIC SMALL LETTER A"),
        ("\treturn 1", "    return 1", "U+0009"),
        ("x," * 50_000 + "total\xa0= 1" + ",y" * 50_000, "total = 1", "U+00A0"),
        ("f(a,  b)", "f(a, b)", "Only spaces"),
    ]
    for number, (text, _, _) in enumerate(cases):
        solon.write(f"f{number}", f"top\n{text}\nend\n")
    told = use(together(*(call("edit", path=f"f{n}", old=case[1], new="z") for n, case in enumerate(cases))))
    for (_, _, reason), text in zip(cases, told, strict=True):
        assert reason in text and "at line 2:" in text and len(text) < 2500


def test_an_argument_whose_meaning_is_plain_is_taken(use, solon):
    solon.write("7", "a = 1\nb = 1\n")
    told = use(
        call("edit", path=7, old=1, new=True, all="yes"),
        call("read", path=["7"], offset="2.0", limit=""),
        call("write", path="a.json", content={"é": [1]}),
        call("write", path="a.txt", content=["x", "y"]),
        call("bash", command=["echo", "a  b"], timeout=None),
        call("edit", path="7", old="true", new=3.10),
    )
    assert told[1] == "b = true\n" and told[4].startswith("a  b\n") and "type string" in told[5]
    assert json.loads((solon.project / "a.json").read_text()) == {"é": [1]}
    assert (solon.project / "a.txt").read_text() == "x\ny\n"


def test_a_diff_counts_the_whole_change_and_says_if_it_is_cut():
    long = "".join(f"this is the line {n};\n" for n in range(5000))
    text, stat = diff("", long)
    assert text.endswith(";") and stat == {"added": 5000, "removed": 0, "is_cut": True}
    assert diff(long, long.replace("000;", "000!"))[1] == {"added": 4, "removed": 4, "is_cut": False}
    assert diff(long, long.replace(" 4000;", "\n"))[1] == {"added": 2, "removed": 1, "is_cut": False}


def png(height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (1).to_bytes(4) + height.to_bytes(4)


def test_read_shows_an_image_to_a_model_that_can_see(use, solon, model):
    for name, data in {"shot": png(1), "tall.png": png(9000), "large.png": png(1) + bytes(4 << 20)}.items():
        solon.write(name, data)
    _, tall, large = use(*(call("read", path=name) for name in ("shot", "tall.png", "large.png")))
    sent = json.dumps(model.requests[-1])
    assert f"data:image/png;base64,{base64.b64encode(png(1)).decode()}" in sent and sent.count("base64") == 1
    assert "smaller copy" in tall and "smaller copy" in large


def test_read_tells_a_model_that_cannot_see(use, solon, model):
    solon.write("shot.png", png(1))
    (told,) = use(call("read", path="shot.png"), options=["--model", "openai/gpt-3.5-turbo"])
    assert "cannot see images" in told and "base64" not in json.dumps(model.requests[-1])


@pytest.mark.parametrize(
    ("content", "old", "new"),
    [
        ("名前\nx = 1\n".encode("iso2022_jp"), "x = 1", "x = 日"),
        ("名前\nx = 1\n".encode("iso2022_jp"), "L>", "y"),
        (b"#!/bin/python\n# -*- coding: latin-1 -*-\nx = 1\n", "x = 1", "x = 'é'"),
        (b'<?xml version="1.0" encoding="Shift_JIS"?>\n<x>1</x>\n', ">1<", ">日<"),
        ("café = 1\n".encode("latin-1"), "café", "thé"),
    ],
)
def test_a_refused_edit_names_the_encoding_as_its_cause(solon, use, content, old, new):
    path = solon.write("a", content)
    refusal, _ = use(call("edit", path="a", old=old, new=new), call("edit", path="a", old="1\n", new="2\n"))
    assert "UTF-8" in refusal and "encoding" in refusal
    assert path.read_bytes() == content.replace(b"1\n", b"2\n")


def test_edits_that_lie_far_apart_are_all_in_the_diff():
    before = [f"line {number}" for number in range(30_000)]
    after = ["first", *before[:15_000], "middle", *before[15_001:], "last"]
    text, stat = diff("\n".join(before), "\n".join(after))
    assert stat == {"added": 3, "removed": 1, "is_cut": False}
    assert "@@ -14998,7 +14999,7 @@" in text and text.endswith("+last")
