"""`soloncode report`: merging results, and the four formats."""

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

import pytest
from harness import SHARED
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scripted import finish

from soloncode.reports import markdown
from soloncode.reports.formats import FORMATS
from soloncode.reports.report import merge
from soloncode.reports.results import parse

SARIF_SCHEMA = Path(os.environ.get("SOLONCODE_SARIF_SCHEMA") or SHARED / "sarif-schema-2.1.0.json")
HOSTILE = (
    "@everyone see #12 and GH-3 ![x](http://evil.test/a.png) <img src=x> www.evil.test [a]: b\n/merge\r\n"
    "::error::forged\n##[error]forged\n```\n<!-- 100% &commat;all \\@all `@ok` {0} \x1b[2J"
)


def finding(path="a.py", line=1, severity="critical", message="It breaks.", **more):
    return {"path": path, "line": line, "severity": severity, "message": message, **more}


def result(*findings, **more):
    status, code = ("failed", 1) if findings else ("passed", 0)
    return {"status": status, "exit_code": code, "command": "review", "findings": list(findings), **more}


def report(solon, *results, options=(), **how):
    files = [solon.write(solon.home / f"{n}.json", json.dumps(each)) for n, each in enumerate(results)]
    return solon("report", *map(str, files), *options, **how)


def printed(solon, format_name, *results):
    done = report(solon, *results, options=["--format", format_name])
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def assert_inert(page):
    """Outside code there is nothing that a service would link, load or obey, and all markup is ours."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page)
    assert not [token for token in tokens if token.type in ("html_block", "table_open", "hr")]
    for token in (child for block in tokens for child in block.children or ()):
        assert token.type in ("text", "code_inline", "strong_open", "strong_close")
        if token.type == "text":
            assert not re.search(r"[@#<`\[]|://|www\.|GH-[0-9]|![0-9]", token.content)
    assert not re.search(r"(?m)^\s*(/|::)", page)


def test_a_real_run_is_reported(solon, model):
    model.script(finish("All is well."))
    stream = solon("run", "--output-format", "stream-json", "hello").stdout
    done = solon("report", "-", stdin=stream)
    assert done.returncode == 0
    assert "soloncode: passed" in done.stdout and "All is well." in done.stdout and "cost $0." in done.stdout


def test_shards_and_batches_merge(solon):
    shared, lock = finding("b.py", 2, "warning", "Twice."), {"path": "uv.lock", "reason": "lock file"}
    items = [result(finding(), item="a.py", total_cost_usd=0.25), result(item="c.py", total_cost_usd=0.25)]
    batch = result(finding(), items=items, total_cost_usd=0.5, skipped=[lock])
    page = printed(
        solon, "markdown", batch, result(shared, total_cost_usd=0.125, skipped=[lock]), result(shared)
    )
    assert (
        "soloncode: failed" in page
        and "3 results, 1 of 2 items passed" in page
        and "cost at least $0.6250" in page
    )
    assert re.findall(r"(?m)^- .*", page) == [
        "- **critical** `a.py:1`: It breaks.",
        "- **warning** `b.py:2`: Twice.",
        "- `uv.lock`: lock file",
    ]


def test_a_failure_with_only_lesser_findings_gives_its_reason():
    failed = result(finding(severity="suggestion"), result="There are no tests.")
    assert "Reason: There are no tests." in markdown.summary(merge([parse(failed)]))


def test_no_cost_is_claimed_that_the_results_do_not_give():
    assert "cost unknown" in markdown.summary(merge([parse(result())]))
    assert "cost $0.0000" in markdown.summary(merge([parse(result(num_turns=0))]))


@pytest.mark.parametrize(
    ("shards", "missing"),
    [
        ([result(shard="1/2")], "no result from shard 2 of 2"),
        ([result(shard="2/4"), result(shard="2/4"), result(shard="3/4")], "from shards 1, 4 of 4"),
        ([result(shard="1/2"), result(shard="2/2", command="security")], "shard 1 of 2"),
        ([result(shard="1/2", head="old"), result(shard="2/2", head="new")], "different commits"),
    ],
)
def test_a_missing_shard_is_no_pass(solon, shards, missing):
    done = report(solon, *shards)
    assert done.returncode == 2 and "soloncode: error" in done.stdout
    assert missing in done.stdout and missing in done.stderr


def test_all_the_shards_are_a_pass(solon):
    assert "soloncode: passed" in printed(solon, "markdown", result(shard="2/2"), result(shard="1/2"))
    done = report(solon, result(shard="1/2"), options=["--shard-alone"])
    assert done.returncode == 0 and "soloncode: shard 1 of 2 passed" in done.stdout


def test_a_shard_that_could_not_start_is_not_also_missing(solon):
    broken = {"status": "error", "exit_code": 2, "error": "no such ref", "shard": "2/2"}
    page = report(solon, result(shard="1/2"), broken).stdout
    assert "soloncode: error" in page and "no such ref" in page and "no result from" not in page


def test_a_pass_says_what_it_rests_on(solon):
    checks = [{"command": "pytest -q", "exit_code": 0}]
    passed = result(evidence="`pytest -q` passed", checks=checks, files_changed=["a.py"], num_turns=2)
    page = printed(solon, "markdown", passed)
    for text in (
        "Evidence: `pytest -q` passed",
        "`pytest -q`: exit code 0",
        "changed\n\n- `a.py`",
        "cost unknown",
    ):
        assert text in page


@pytest.mark.parametrize(
    "broken",
    [
        {"status": "limit", "exit_code": 4, "error": "no money left"},
        {"status": "passed", "exit_code": 3, "error": "no money left"},
        {"status": "passed", "items": [{"item": "a", "status": "interrupted", "error": "no money left"}]},
        {"status": "error", "error": "no money left", "findings": [finding(severity="suggestion")]},
        {"status": "failed", "result": "no money left"},
    ],
)
def test_a_run_that_did_not_pass_is_never_clean(broken):
    merged = merge([parse(result()), parse(broken)])
    texts = {name: write(merged) for name, write in FORMATS.items()}
    assert all("no money left" in text for text in texts.values())
    assert "soloncode: passed" not in texts["markdown"] and texts["annotations"].startswith("::error ")
    assert json.loads(texts["codequality"])[0]["severity"] == "blocker"
    [invocation] = json.loads(texts["sarif"])["runs"][0]["invocations"]
    assert invocation["executionSuccessful"] == (broken["status"] == "failed")


def test_annotations(solon):
    odd = finding("a,b:c.py", 3, "warning", "100%\r\n::stop-commands::x", rule="no: eval")
    assert printed(
        solon, "annotations", result(finding(line=0, severity="suggestion"), odd)
    ).splitlines() == [
        "::warning file=a%2Cb%3Ac.py,line=3,title=soloncode%3A no%3A eval::100%25%0D%0A::stop-commands::x",
        "::notice file=a.py,title=soloncode%3A suggestion::It breaks.",
    ]
    many = printed(solon, "annotations", result(*(finding(line=line) for line in range(1, 14))))
    assert many.count("::error ") == 10 and "- a.py:13: critical: It breaks.\n" in many


@pytest.mark.parametrize("format_name", FORMATS)
def test_no_format_holds_a_command_for_a_job_log(solon, format_name):
    message = "##[error]a ##vso[task.complete] ##teamcity[buildStatus]"
    assert not re.search(r"##\w*\[", printed(solon, format_name, result(finding(message=message))))


def test_codequality(solon):
    found = result(finding(rule="sql"), finding(severity="warning", message="Slow."))
    first, second = json.loads(printed(solon, "codequality", found))
    assert first.pop("fingerprint") != second["fingerprint"] and second["severity"] == "major"
    location = {"path": "a.py", "lines": {"begin": 1}}
    assert first == {
        "description": "It breaks.",
        "check_name": "sql",
        "severity": "critical",
        "location": location,
    }


def test_a_fingerprint_survives_new_words_and_a_move(solon):
    def fingerprint(text, found):
        solon.write("a.py", text)
        return json.loads(printed(solon, "codequality", result(found)))[0]["fingerprint"]

    first = fingerprint("bad()\n", finding())
    assert first == fingerprint(
        "new()\nif x:\n  bad()\n", finding(line=3, message="Other.", severity="warning")
    )
    assert first != fingerprint("worse()\n", finding())


@pytest.fixture
def sarif(solon):
    findings = [finding("é dir/a#.py", fix="ok()", rule="sql"), finding(line=0, message=HOSTILE, rule="")]
    skipped = [{"path": "uv.lock", "reason": "lock file"}]
    return json.loads(printed(solon, "sarif", result(*findings, skipped=skipped), {"status": "error"}))


def test_sarif_has_what_github_wants(sarif):
    [run] = sarif["runs"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [r["ruleId"] for r in run["results"]]
    assert all(each["partialFingerprints"] for each in run["results"]) and '""' not in json.dumps(sarif)
    uri = run["results"][1]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert re.fullmatch(r"[\w%/.]+", uri, re.ASCII) and unquote(uri) == "é dir/a#.py"
    assert r"!\[x\](" in run["results"][0]["message"]["text"]


@pytest.mark.skipif(not SARIF_SCHEMA.exists(), reason="needs OASIS's schema in SOLONCODE_SARIF_SCHEMA")
def test_sarif_fits_its_schema(solon, sarif):
    import jsonschema

    for log in (sarif, json.loads(printed(solon, "sarif", result()))):
        jsonschema.validate(
            log, json.loads(SARIF_SCHEMA.read_bytes()), format_checker=jsonschema.FormatChecker()
        )


PIECES = [*re.split(r"( )", HOSTILE), *"`\\*_~|$[]()<>!@#&:/.\n", "``", "a", "1", "www", "\u2028"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_stays_text(text):
    found = finding(f"{text}.py", message=f"{text}.", rule=text, fix=text)
    loud = {"status": "error", "error": text, "result": text, "evidence": text, "command": text, "item": text}
    loud |= {
        "skipped": [{"path": text, "reason": text}],
        "files_changed": [text],
        "checks": [{"command": text}],
    }
    merged = merge([parse(result(found)), parse(loud)])
    assert_inert(FORMATS["markdown"](merged))
    assert_inert(markdown.comment(merged.findings[0]._replace(fix=""), "suggestion"))
    assert all("##[" not in write(merged) for write in FORMATS.values())
    assert len(re.split("[\r\n]", FORMATS["annotations"](merged))) == 3


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("It's wrong, e.g. for 1.5 (or -1): read/write fails.", None),
        ("这里有问题，请修复。", None),
        ("`a < b` is false; ask @ann.", "`a < b` is false; ask `@ann`."),
        ("Call close() (or os.close(fd)).", "Call `close()` (or `os.close(fd)`)."),
    ],
)
def test_a_message_stays_readable(message, shown):
    [found] = parse(result(finding(message=message))).findings
    assert markdown.comment(found, "suggestion") == f"**critical**: {shown or message}"


def test_a_summary_keeps_to_its_size_and_says_what_it_left_out():
    findings = [finding(line=line, message="é" * 100) for line in range(1000)]
    skipped = [{"path": f"{n}.png", "reason": "binary"} for n in range(5000)]
    merged = merge([parse(result(*findings, skipped=skipped)), parse(result(result="`\n" * 100_000))])
    page = markdown.summary(merged, size=60_000)
    assert 50_000 < len(page.encode()) <= 60_000 and "[cut; see the JSON result]" in page
    left_out = [int(number.replace(",", "")) for number in re.findall(r"And ([\d,]+) more", page)]
    assert [page.count("**critical**") + left_out[0], page.count("binary") + left_out[1]] == [1000, 5000]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(solon, encoding):
    text = json.dumps({"findings": [finding("./é.py", severity="Critical")]}, indent=2, ensure_ascii=False)
    solon.write("r.json", f"{text}\n".replace("\n", "\r\n").encode(encoding))
    page = solon("report", "r.json").stdout
    assert "soloncode: failed" in page and "`é.py:1`" in page


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (None, "cannot read r.json"),
        ("", "r.json holds no result"),
        ('{"type": "notice"}\n', "r.json holds no result"),
        ('{"status": "passed"}\n{"type": "start"}', "may have been killed"),
        ('{"type": "start"}\n{"type": "start"}\n{"status": "passed"}', "may have been killed"),
        ('{"status": null, "exit_code": null, "findings": null}', "not a result"),
        ('{"status": "passed", "shard": "3/2"}', "`shard` must be"),
        ('{"status": "pas', "r.json is not a JSON result"),
        ('{"name": "x"}', "not a result"),
        ('{"status": "ok"}', "`status` must be one of"),
        (json.dumps(result(finding(line="3"))), "`line` must be a whole number"),
        (json.dumps(result(finding(severity="high"))), "`severity` must be one of"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_reported(solon, text, hint):
    solon.write("good.json", json.dumps(result()))
    if text is not None:
        solon.write("r.json", text)
    done = solon("report", "good.json", "r.json")
    assert (done.returncode, done.stdout) == (2, "") and hint in done.stderr
