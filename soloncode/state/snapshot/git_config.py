"""Tells the git settings that can start a program or redirect a remote from the harmless ones."""

import os
from typing import NamedTuple

from soloncode.workspace.git import HOOK_VARIABLES, git
from soloncode.workspace.secrets import Secrets

Settings = dict[str, list[str]]  # each key's values

_SECTIONS = {
    *("include", "includeif", "filter", "url", "credential", "pager", "protocol", "http", "https", "hook"),
    *("difftool", "mergetool", "guitool", "browser", "man", "instaweb", "sendemail", "imap", "gpg", "ssh"),
    *("uploadpack", "safe", "svn-remote", "bundle", "remotes", "trace2"),
}
_NAME_ENDINGS = (
    *("command", "cmd", "program", "helper", "path", "tool", "editor", "pager", "viewer", "browser", "hook"),
    *("driver", "textconv", "external", "clean", "smudge", "filter", "askpass", "fsmonitor", "proxy", "url"),
    *("uri", "uploadpack", "receivepack", "vcs", "templatedir", "args", "agent", "twohead", "octopus"),
    *("promisor", "partialclone"),
)
_PLAIN_ALIASES = {"status", "log", "show", "diff", "add", "commit", "branch", "checkout", "switch", "restore"}
_HARMLESS = {
    *("http.postbuffer", "http.version", "http.lowspeedlimit", "http.lowspeedtime", "protocol.version"),
    *("gpg.format", "difftool.prompt", "mergetool.prompt", "mergetool.keepbackup"),
}


class Key(NamedTuple):
    section: str
    subsection: str
    name: str


def _parts(key: str) -> Key:
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    return Key(section, subsection, name)


def _git_config(*words: str, secrets: Secrets, input: bytes | None = None) -> bytes:
    """Outside the repository, whose own config may be the broken one. No include is followed."""
    return git("config", *words, cwd="/", secrets=secrets, input=input, env=dict.fromkeys(HOOK_VARIABLES))


def parse(data: bytes, secrets: Secrets) -> Settings:
    settings: Settings = {}
    listed = (
        _git_config("--file", "-", "--no-includes", "--list", "-z", secrets=secrets, input=data)
        if data
        else b""
    )
    for line in os.fsdecode(listed).split("\0")[:-1]:
        key, has_value, value = line.partition("\n")
        settings.setdefault(key, []).append(value if has_value else "true")
    return settings


def assign(path: str, key: str, old: list[str], new: list[str], secrets: Secrets) -> None:
    if old:
        _git_config("--file", path, "--unset-all", "--", key, secrets=secrets)
    for value in new:
        _git_config("--file", path, "--add", "--", key, value, secrets=secrets)


def changed_keys(before: Settings, now: Settings) -> list[str]:
    return [key for key in {**before, **now} if before.get(key) != now.get(key)]


def is_dangerous(key: str, before: Settings, now: Settings, path: str) -> bool:
    """Whether the change to this key, in the file at `path`, must not outlive the run."""
    section, subsection, name = _parts(key)
    values = now.get(key, [])
    if section == "remote" and subsection:
        return _redirects_a_remote(
            key, before, values, is_new_repository=not before and path.endswith("/config")
        )
    if key == "remote.pushdefault" or (section == "branch" and name in ("remote", "pushremote")):
        return bool(before) and not all(
            each in (".", "origin") or f"remote.{each}.url" in before for each in values
        )
    if section == "alias":
        return not all(map(_is_a_plain_alias, values))
    if section == "submodule" and name == "update":
        return any(value.startswith("!") for value in values)
    if section == "submodule" and name == "url":  # `git submodule init` adds it, and `deinit` drops it
        return bool(values) and (key in before or not all(map(_is_a_plain_url, values)))
    if key == "core.worktree":
        return "/modules/" not in path
    if key == "core.bare":
        return key in before
    if (key == "core.fsmonitor" or section == "pager") and values in (["true"], ["false"]):
        return False
    return key not in _HARMLESS and (section in _SECTIONS or name.endswith(_NAME_ENDINGS))


def _redirects_a_remote(key: str, before: Settings, values: list[str], is_new_repository: bool) -> bool:
    """A new remote is used only when it is named, but for `origin`, which git falls back on."""
    _, remote, name = _parts(key)
    is_known = f"remote.{remote}.url" in before
    if name == "url" and not is_known and (remote != "origin" or is_new_repository):
        is_a_name = (
            remote.replace("-", "").replace("_", "").isalnum()
        )  # else it stands in for a URL or a path
        return not (is_a_name and all(map(_is_a_plain_url, values)))
    if name == "fetch":
        return is_known and not values  # it comes back with a remote that the run removed
    if name == "promisor":
        return not is_new_repository
    return name in ("push", "mirror") or name.endswith(_NAME_ENDINGS)


def _is_a_plain_url(value: str) -> bool:
    return "::" not in value and not value.startswith("-")


def _is_a_plain_alias(value: str) -> bool:
    command, _, options = value.partition(" ")
    return command in _PLAIN_ALIASES and "--ou" not in options and "--ex" not in options
