"""The shape of the code: imports point one way, outside things have one owner, and start-up stays light."""

import ast
import graphlib
import importlib.metadata
import re
import subprocess
import sys
import tomllib

import pytest
from harness import ROOT
from scripted import finish

# Each may import only from the rows below it. What is not listed is at the bottom.
ROWS = [
    {"__main__"},
    {"cli"},
    {"__init__"},
    {"api", "web", "hooks", "cases", "reports", "packs"},
    {"runs"},
    {"review"},
    {"commands"},
    {"agent"},
    {"models", "state"},
    {"config"},
    {"workspace"},
]
LAYERS = {name: len(ROWS) - depth for depth, row in enumerate(ROWS) for name in row}
MODULES = {
    ".".join(path.relative_to(ROOT / "soloncode").with_suffix("").parts): path
    for path in (ROOT / "soloncode").rglob("*.py")
}


def imports():
    """Those inside functions too."""
    for module, path in MODULES.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def our_imports():
    for module, name in imports():
        if name.startswith("soloncode.") and name != "soloncode.__version__":
            whole = name.removeprefix("soloncode.")
            outer = whole.rpartition(".")[0]
            choices = (whole, f"{whole}.__init__", outer, f"{outer}.__init__")
            yield module, next(choice for choice in choices if choice in MODULES)


def test_imports_point_down():
    def layer(module):
        return LAYERS.get(module.split(".")[0], 0)

    assert [(module, to) for module, to in our_imports() if layer(module) < layer(to)] == []


def test_no_import_leads_back_to_itself():
    graph = graphlib.TopologicalSorter()
    for module, imported in our_imports():
        graph.add(module, imported)
    graph.prepare()  # raises CycleError, which names the modules


def test_every_package_that_we_import_is_declared():
    def plain(name):
        return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {plain(line) for line in project["dependencies"] + project["optional-dependencies"]["local"]}
    packages = importlib.metadata.packages_distributions()
    outside = {name.split(".")[0] for _, name in imports()} - sys.stdlib_module_names - {"soloncode"}
    assert [name for name in outside if not declared & set(map(plain, packages.get(name, [name])))] == []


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
        (["run", "hi"], {"yaml", "ssl", "email", "dataclasses", "click"}),
    ],
)
def test_start_up_imports_nothing_heavy(solon, model, argv, also):
    model.script(finish())
    solon("list")
    line = [sys.executable, "-X", "importtime", "-m", "soloncode", *argv]
    done = subprocess.run(line, env=solon.env, cwd=solon.project, capture_output=True, text=True, input="")
    loaded = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert done.returncode == 0 and "soloncode.cli" in loaded and not loaded & (HEAVY | also)
