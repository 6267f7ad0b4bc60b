"""The shape of the code: imports point one way, outside things have one owner, and start-up stays light."""

import ast
import subprocess
import sys

import pytest
from harness import ROOT
from scripted import finish

LAYERS = {"cli": 7, "web": 6, "hooks": 6, "commands": 5, "agent": 4, "models": 3, "state": 3, "config": 2}
LAYERS |= {"workspace": 1, "__main__": 8}


def imports():
    for path in (ROOT / "soloncode").rglob("*.py"):
        module = ".".join(path.relative_to(ROOT / "soloncode").with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def test_imports_point_down():
    ours = [(a.split(".")[0], b.split(".")[1], a) for a, b in imports() if b.startswith("soloncode.")]
    assert [(module, to) for of, to, module in ours if LAYERS.get(of, 0) < LAYERS.get(to, 0)] == []


@pytest.mark.parametrize("library", ["frontmatter", "litellm", "subprocess"])
def test_an_outside_thing_has_one_owner(library):
    assert len({module for module, name in imports() if name.split(".")[0] == library}) == 1


def test_click_stays_in_the_cli():
    assert {module.split(".")[0] for module, name in imports() if name.split(".")[0] == "click"} == {"cli"}


HEAVY = {"litellm", "rich", "jsonschema", "aiohttp", "mcp", "asyncio", "tree_sitter", "tempfile", "logging"}


@pytest.mark.parametrize(
    ("argv", "also"),
    [
        (["--help"], {"yaml", "subprocess"}),
        (["list"], {"yaml", "subprocess", "ssl"}),
        (["run", "hi"], {"yaml"}),
    ],
)
def test_start_up_imports_nothing_heavy(solon, model, argv, also):
    model.script(finish())
    solon("list")
    line = [sys.executable, "-X", "importtime", "-m", "soloncode", *argv]
    done = subprocess.run(line, env=solon.env, cwd=solon.project, capture_output=True, text=True, input="")
    loaded = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert done.returncode == 0 and "click" in loaded and not loaded & (HEAVY | also)
