"""Tells from a file's name what part it plays in a check."""

import os
import re

_TEST_FOLDERS = (
    "test tests __tests__ spec specs testdata fixtures __snapshots__ __mocks__ golden expected e2e"
)
_TEST_WORDS = "test tests testutils expected want golden fixture fixtures snap feature"
_TEST_MODULE = r"test_.+|.+[._-](?:test|spec)|.+Tests?"
_CODE_SUFFIXES = (
    "py js mjs cjs jsx ts tsx rs go c h cc cpp hpp java kt scala rb php cs swift ex exs lua pl sh"
)
_RUNNER_CONFIG = (
    r"conftest\.py|\.?pytest\.(?:ini|toml)|pyproject\.toml|setup\.(?:cfg|py)|tox\.ini|noxfile\.py|\.coveragerc"
    r"|\.?mypy\.ini|\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json|package\.json|\.npmrc|\.yarnrc.*"
    r"|\.?(?:jest|vitest|vite|playwright|eslint|karma|babel|ava)\.(?:config|conf|setup|workspace)\..+"
    r"|\.(?:mocharc|eslintrc|eslintignore|rspec|rubocop|golangci|shellcheckrc).*|tsconfig.*\.json|biome\.jsonc?"
    r"|deno\.jsonc?|bunfig\.toml|Cargo\.toml|\.?clippy\.toml|(?:GNUm|[Mm])akefile|.+\.mk|CMakeLists\.txt"
    r"|\.?[Jj]ustfile|Taskfile\.ya?ml|Rakefile|pom\.xml|mvnw|gradlew|.+\.gradle(?:\.kts)?|gradle\.properties"
    r"|phpunit\.xml.*|composer\.json|mix\.exs|build\.sbt|meson\.build|.+\.csproj"
    # Python imports these in place of the runner, or before it.
    r"|(?:pytest|unittest|mypy|sitecustomize|usercustomize)\.py"
)
_CONFIG_FOLDERS = (".cargo", ".mvn", "__mocks__")
DEPENDENCY_FOLDERS = ("node_modules", ".venv", "venv", ".tox", ".nox", ".yarn", ".bundle")
CACHE_FOLDERS = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle", ".hypothesis")
_OUTPUT_FOLDERS = ("target", "dist", "htmlcov", "coverage", "CMakeFiles")


def is_test_file(name: str) -> bool:
    """A test, or data that tests compare with."""
    *folders, base = name.split("/")
    words = re.findall("[A-Z]?[a-z0-9]+", base)
    in_test_folder = any(folder in _TEST_FOLDERS.split() for folder in folders)
    is_named_so = any(word.lower() in _TEST_WORDS.split() for word in words) or words[:1] in (
        ["check"],
        ["checks"],
    )
    return in_test_folder or is_named_so or is_test_module(name) or base.endswith(".t")


def is_test_module(name: str) -> bool:
    """A file that a runner would collect tests from."""
    stem, suffix = os.path.splitext(os.path.basename(name))
    return is_code(name) and suffix != ".sh" and re.fullmatch(_TEST_MODULE, stem) is not None


def is_runner_config(name: str) -> bool:
    *folders, base = name.split("/")
    hides_runner = folders[:1] in (["pytest"], ["unittest"])
    loads_tests = base == "__init__.py" and folders[-1:] in (["tests"], ["test"])
    in_config_folder = any(folder in _CONFIG_FOLDERS for folder in folders)
    return hides_runner or loads_tests or in_config_folder or re.fullmatch(_RUNNER_CONFIG, base) is not None


def is_code(name: str) -> bool:
    return name.rpartition(".")[2] in _CODE_SUFFIXES.split()


def is_report(name: str) -> bool:
    """Whether a new file of this name is for people or for shipping, and so of no concern to a check."""
    return name.endswith(
        (".md", ".rst", ".html", ".xml", ".tar", ".gz", ".tgz", ".zip")
    ) and not is_runner_config(name)


def is_borrowed(name: str) -> bool:
    """Whether it lies in a folder whose tests are not the project's own."""
    return not {"vendor", "third_party", "examples", "example", "fixtures", "testdata"}.isdisjoint(
        name.split("/")
    )


def is_lock_file(name: str) -> bool:
    return re.search(r"[.-]lock(?:b|file|\.json|\.yaml)?$|(?:^|/)go\.sum$", name) is not None


def is_by_product(name: str) -> bool:
    """Whether a new file of this name is something that tools leave behind."""
    *folders, base = name.split("/")
    generated = (*DEPENDENCY_FOLDERS, *CACHE_FOLDERS, *_OUTPUT_FOLDERS)
    in_generated = any(folder in generated or folder.endswith(".egg-info") for folder in folders)
    return in_generated or base.endswith((".log", ".out", ".pyc", ".o", ".coverage"))
