"""Knows by name what a build or an install makes again. Such files are neither kept nor searched."""

from collections.abc import Collection

_FOLDERS = {
    *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".angular"),
    *(".turbo", ".parcel-cache", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    *(".hypothesis", ".tox", ".nox", "htmlcov", ".gradle", ".dart_tool", ".stack-work", ".zig-cache"),
}
# Elsewhere, a folder with one of these names may be anything.
_BESIDE_A_MANIFEST = {"build", "_build", "dist", "coverage", "vendor", "Pods"}
_MANIFESTS = {
    *("package.json", "pyproject.toml", "setup.py", "build.gradle", "build.gradle.kts", "CMakeLists.txt"),
    *("meson.build", "composer.json", "go.mod", "mix.exs", "pubspec.yaml", "Podfile"),
    *("Cargo.toml", "pom.xml", "build.sbt", "project.clj"),
}
FILE_ENDINGS = (".pyc", ".o", ".class", ".tsbuildinfo", ".eslintcache", ".coverage", ".DS_Store")


def is_built_folder(name: str, siblings: Collection[str]) -> bool:
    if name == "target":
        return ".gitignore" in siblings or not _MANIFESTS.isdisjoint(siblings)
    return name in _FOLDERS or name.endswith(".egg-info")


def may_be_built_folder(name: str, siblings: Collection[str]) -> bool:
    """A folder such as `build` holds output in most projects, and sources in some."""
    return name in _BESIDE_A_MANIFEST and not _MANIFESTS.isdisjoint(siblings)


def holds_built_files(children: Collection[str]) -> bool:
    """A virtual environment under any name, or a folder that calls itself a cache."""
    return "pyvenv.cfg" in children or "CACHEDIR.TAG" in children or "conda-meta" in children
