"""Fetches what `pack add` and `pack update` will write. Nothing here touches the project."""

import os
import re
from collections.abc import Callable, Sequence
from tempfile import TemporaryDirectory

from soloncode.display import some_of
from soloncode.errors import UsageError
from soloncode.packs import record
from soloncode.packs.install import Download, File
from soloncode.packs.layout import HOOKS_AND_SERVERS, chosen_files
from soloncode.packs.plugins import MANIFEST, Plugin, plugins_of, tree_of
from soloncode.packs.record import Record, digest, is_litter, read_record
from soloncode.packs.repository import Repositories, Repository, without_password
from soloncode.packs.tree import Tree
from soloncode.text import near

MOST_UNNAMED = 5  # a marketplace with more plugins is not installed whole


class NamesNeeded(UsageError):
    def __init__(self, plugins: list[Plugin]) -> None:
        super().__init__(f"this marketplace has {len(plugins)} plugins; name those you want after its URL")
        self.plugins = plugins


class NothingToInstall(UsageError):
    pass


def download_new(
    url: str, names: Sequence[str], ref: str | None, packs_folder: str, notice: Callable[[str], None]
) -> list[Download]:
    with TemporaryDirectory(prefix="soloncode-") as temporary:
        repositories = Repositories(temporary)
        repository = repositories.get(url, ref)
        plugins = plugins_of(repository)
        if not names and len(plugins) > MOST_UNNAMED:
            raise NamesNeeded(list(plugins.values()))
        downloads = []
        for name in dict.fromkeys(names) or plugins:
            plugin = _named(name, plugins)
            folder = os.path.join(packs_folder, plugin.name)
            _refuse_namesake(folder, url)
            try:
                downloads.append(_download(plugin, repository, ref, folder, repositories))
            except NothingToInstall as error:
                if names or len(plugins) == 1:
                    raise
                notice(str(error))
    if not downloads:
        raise UsageError("none of its plugins has anything to install")
    return downloads


def download_updates(folders: list[str], new_ref: str | None) -> list[Download]:
    downloads = []
    with TemporaryDirectory(prefix="soloncode-") as temporary:
        repositories = Repositories(temporary)
        for folder in folders:
            installed = read_record(folder)
            ref = new_ref or installed.ref
            repository = repositories.get(installed.url, ref)
            plugins = plugins_of(repository)
            only = next(iter(plugins.values()))
            plugin = _named(os.path.basename(folder), plugins) if only.entry else only
            downloads.append(_download(plugin, repository, ref, folder, repositories))
    return downloads


def _named(name: str, plugins: dict[str, Plugin]) -> Plugin:
    if name not in plugins:
        guesses = near(name, plugins) or list(plugins)
        raise UsageError(f"that repository has no plugin {name}; it has {some_of(guesses, 8)}")
    if not re.fullmatch(r"\w[\w.+@-]{0,99}", name):  # it names a folder, and starts each command's name
        raise UsageError(f"{name!r} cannot be a pack's name; it takes letters, digits, dots and hyphens")
    return plugins[name]


def _refuse_namesake(folder: str, url: str) -> None:
    def bare(address: str) -> str:
        return without_password(address).removeprefix("file://").rstrip("/").removesuffix(".git")

    if os.path.lexists(folder) and bare(other := read_record(folder).url) != bare(url):
        name = os.path.basename(folder)
        raise UsageError(f"{name} is installed already, from {other}; first `soloncode pack remove {name}`")


def _download(
    plugin: Plugin, repository: Repository, ref: str | None, folder: str, repositories: Repositories
) -> Download:
    try:
        tree = tree_of(plugin, repository, repositories)
        moves = chosen_files(tree, plugin)
        contents = tree.read(moves.values())
    except UsageError as error:
        raise UsageError(f"{plugin.name}: {error}") from None
    if not moves:
        raise NothingToInstall(f"{plugin.name} has no commands, skills, agents or rules")
    files = {
        to: File(contents[path], tree.files[path].is_executable)
        for to, path in moves.items()
        if to != record.NAME and not is_litter(to)
    }
    digests = {path: digest(file.content) for path, file in files.items()}
    made = Record(without_password(repository.url), ref, repository.commit, digests)
    if (own := tree.repository) is not repository:
        made = made._replace(plugin_url=without_password(own.url), plugin_commit=own.commit)
    return Download(folder, made, files, _notes(tree, plugin))


def _notes(tree: Tree, plugin: Plugin) -> list[str]:
    notes = [f"{path} is {why}, and was left out" for path, why in tree.left_out.items()]
    manifest = {**(tree.manifest(MANIFEST) or {}), **plugin.entry}
    declared = [key for key in ("hooks", "mcpServers", "lspServers") if key in manifest]
    if not_enabled := [path for path in HOOKS_AND_SERVERS if path in tree.files] + declared:
        notes.append(f"its hooks and servers are not enabled ({', '.join(not_enabled)})")
    return notes
