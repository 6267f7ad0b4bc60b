"""Finds the rule behind the kernel's "Permission denied", and the option that lifts it."""

import os
import re

from soloncode.workspace import known_paths
from soloncode.workspace.policy import Policy, within

_SIGNS = ("Permission denied", "permission denied", "Operation not permitted", "Invalid cross-device link")
_HINTS_BY_MESSAGE = {
    "failed to write commit object": (
        "signing needs a running agent, since the sandbox hides private keys. For SSH, `ssh-add` the key and "
        "set git's user.signingkey to its .pub file; for GPG, start gpg-agent and unlock the key first"
    ),
    '"no new privileges" flag': "the sandbox does not let a program gain privileges; --sandbox off does",
    "Permission denied (publickey": (
        "the sandbox hides SSH keys; load one with `ssh-add`, or use --add-dir ~/.ssh"
    ),
}
_UNKNOWN_CAUSE = "the sandbox may have refused this; --add-dir DIR opens a folder, --sandbox off opens all"
_BUILD_WORDS = {"install", "ci", "sync", "test", "build", "fetch", "pull", "push", "gh", "pytest"}
_PLAIN_IS_ONLINE = (
    "a build, install or git command is online only if it has no URL, `$`, path outside the project or "
    "other program beside it, and for git only while its remotes and hooks are unchanged"
)


def with_advice(refusals: list[str], command: str) -> list[str]:
    """Real work that was merely written the wrong way can go on without the user."""
    return refusals if _BUILD_WORDS.isdisjoint(command.split()) else [*refusals, _PLAIN_IS_ONLINE]


def explain(output: str, failed: bool, policy: Policy) -> str | None:
    for message, hint in _HINTS_BY_MESSAGE.items():
        if failed and message in output:
            return hint
    lines = [line[:1000] for line in output.splitlines() if any(sign in line for sign in _SIGNS)]
    # A command that succeeds may just be printing those words, from a log or a source file.
    complaints = [line for line in lines if failed or line.endswith(_SIGNS)]
    for line in complaints[:20]:
        if why := _explain_line(line, policy):
            return why
    return _UNKNOWN_CAUSE if lines and failed else None


def _explain_line(line: str, policy: Policy) -> str | None:
    # The first word names the program that complains, not the file.
    words = re.findall(r"[^\s'\"`‘’:,()\0]+", line.partition(": ")[2])
    named = [word for word in reversed(words) if "/" in word]
    paths = [os.path.realpath(os.path.join(policy.cwd, path)) for path in named or ["."]]
    if within(paths[0], ["/proc", "/sys"]):
        return "the sandbox closes other processes and the kernel's settings; --sandbox off lifts this"
    for cache in map(os.path.realpath, known_paths.build_caches()):
        if within(paths[0], [cache]) and cache in policy.writable and not os.path.exists(cache):
            return f"the sandbox can open only a cache that exists; `mkdir -p {cache}`, then run again"
    why = next(filter(None, [*map(policy.why_unreadable, paths), *map(policy.why_unwritable, paths)]), None)
    if why and not named:
        return policy.why_unwritable(policy.root) or why
    return why
