"""The README's examples, run as they stand, and the links between the pages."""

import re
import subprocess

from harness import ROOT
from scripted import finish

README = (ROOT / "README.md").read_text()


def test_the_lines_under_use_it_run(solon, model):
    solon.write("test_it.py", "def test_it():\n    assert True\n")
    model.respond = lambda body: finish()
    lines = re.search(r"(?s)## Use it\s+```sh\n(.*?)```", README)[1]
    done = subprocess.run(["sh", "-ec", lines], cwd=solon.project, env=solon.env, input="", text=True)
    assert (done.returncode, len(model.requests)) == (0, 3)
    assert (solon.project / ".git/hooks/pre-commit").exists()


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


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
