"""The README's examples, run as they stand, and the links between the pages."""

import re
import subprocess

from harness import ROOT
from scripted import bash, call, finish

README = (ROOT / "README.md").read_text()


def shell_blocks(text):
    return "".join(re.findall(r"(?s)```sh\n(.*?)```", text))


def test_the_lines_under_use_it_run(solon, model):
    solon.write("test_it.py", "def test_Foo():\n    assert True\n")

    def respond(body):
        is_to_test = len(body["messages"]) == 2 and "Run this project's tests" in str(body["messages"])
        return bash("pytest -q -k Foo") if is_to_test else finish()

    model.respond = respond
    lines = re.search(r"(?s)## Use it\s+```sh\n(.*?)```", README)[1]
    done = subprocess.run(["sh", "-ec", lines], cwd=solon.project, env=solon.env, input="", text=True)
    assert (done.returncode, len(model.requests)) == (0, 5)
    assert (solon.project / ".git/hooks/pre-commit").exists()


def test_the_tour_goes_as_it_says(solon, model):
    """The model claims a pass every time, so each exit 1 is soloncode's own."""
    finding = {"path": "stats.py", "line": 3, "severity": "critical", "message": "mean is now a sum."}

    def respond(body):
        task, is_first = str(body["messages"][1:2]), len(body["messages"]) == 2
        if is_first and "Run this project's tests" in task:
            return bash("python3 -m unittest")
        if is_first and "Fix the problem" in task:
            return bash("git checkout stats.py")
        if "Review the change" in task:
            return call("finish", answer="It replaces mean.", findings=[finding], status="passed")
        return finish(status="failed" if "docstring" in task else "passed")

    model.respond = respond
    script = shell_blocks((ROOT / "docs/tour.md").read_text())
    done = subprocess.run(
        ["sh", "-c", script], cwd=solon.home, env=solon.env, input="", capture_output=True, text=True
    )
    assert re.findall(r"(?m)^exit (\d+)$", done.stdout) == list("011011"), done.stderr
    assert "+mean = sum" in done.stdout and "==> test_stats.py (failed)" in done.stdout
    assert "FAIL" not in done.stdout.partition("exit 0")[0]


def test_the_command_file_runs(solon, model):
    solon.command("/docs:links", re.search(r"(?s)```markdown\n(.*?)```", README)[1])
    model.script(finish(status="failed"))
    assert [solon(*words).returncode for words in (["check"], ["/docs:links"], ["/docs:links", "a"])] == [
        0,
        2,
        1,
    ]
    assert model.requests[0]["messages"][1]["content"].endswith("in a. The project's files:\n\nREADME.md")


def test_ci_calls_the_readmes_test_command():
    assert re.search(r".*pytest -q -n auto", README)[0] in (ROOT / ".ci/run").read_text()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
