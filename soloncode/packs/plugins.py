"""The plugins that a repository offers: those that its marketplace lists, or else the repository itself."""

from typing import Any, NamedTuple

from soloncode.errors import UsageError
from soloncode.packs.repository import Repositories, Repository, is_local, without_shorthand
from soloncode.packs.tree import Tree, inside

MARKETPLACE = ".claude-plugin/marketplace.json"
MANIFEST = ".claude-plugin/plugin.json"


class Plugin(NamedTuple):
    name: str
    description: str = ""
    entry: dict[str, Any] = {}  # what the marketplace says of it
    base: str = ""  # where the marketplace keeps its plugins


def plugins_of(repository: Repository) -> dict[str, Plugin]:
    tree = Tree(repository)
    marketplace = tree.manifest(MARKETPLACE) or {}
    entries = marketplace.get("plugins")
    if not entries:
        manifest = tree.manifest(MANIFEST) or {}
        name = manifest.get("name") or repository.name.lstrip(".")
        plugin = Plugin(_pack_name(name), str(manifest.get("description", "")))
        return {plugin.name: plugin}
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise UsageError(f"`plugins` in {MARKETPLACE} is not a list of objects")
    metadata = marketplace.get("metadata")
    base = inside(metadata.get("pluginRoot", "")) if isinstance(metadata, dict) else ""
    plugins = (Plugin(_pack_name(e.get("name")), str(e.get("description", "")), e, base) for e in entries)
    return {plugin.name: plugin for plugin in plugins}


def tree_of(plugin: Plugin, offered_by: Repository, repositories: Repositories) -> Tree:
    """The plugin's files, which a marketplace may keep in another repository."""
    source = plugin.entry.get("source", "")
    if not isinstance(source, dict):  # a bare name starts in the base, a path at the root
        from_root, from_base = inside(source), inside(f"./{plugin.base}/{source}")
        first, second = (from_root, from_base) if source.startswith(".") else (from_base, from_root)
        tree = Tree(offered_by, first)
        return tree if tree.files else Tree(offered_by, second)
    kind, url = source.get("source"), str(source.get("url") or source.get("repo") or "")
    if kind not in ("github", "url", "git", "git-subdir") or not url:
        raise UsageError(f"its source is of the kind `{kind}`, and packs come only from git")
    url = without_shorthand(url)
    if is_local(url) and not is_local(offered_by.url):
        raise UsageError(f"its source, {url}, is a folder on this machine")
    ref = source.get("sha") or source.get("ref")
    return Tree(repositories.get(url, ref and str(ref)), inside(source.get("path", "")))


def _pack_name(name: object) -> str:
    return "-".join(str(name or "").split())
