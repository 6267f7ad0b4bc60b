"""The package works outside the checkout, from a wheel and from a git URL."""

import os
import site
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT
from scripted import bash, finish

pytestmark = pytest.mark.skipif(
    not os.environ.get("SOLONCODE_SLOW_TESTS"), reason="needs a package index; set SOLONCODE_SLOW_TESTS=1"
)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_bundled_command(solon, model, tmp_path, source):
    target, venv = f"git+file://{ROOT}", tmp_path / "venv"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, ROOT], check=True, capture_output=True)
        (target,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-deps", target], check=True)
    # The dependencies are borrowed. A folder named in a .pth file brings none of its own .pth files along.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    solon.argv = [str(venv / "bin/soloncode")]
    solon.write("check.sh", "true")
    model.script(bash("sh check.sh"), finish("2 passed"))
    assert solon("run", "/ci:test").stdout == "2 passed\n"
    assert str(Path(packages)) in solon("list", "--json").stdout
    assert "_soloncode" in solon("completion", "bash").stdout
    assert list((packages / "soloncode/web/page").glob("*.html"))
