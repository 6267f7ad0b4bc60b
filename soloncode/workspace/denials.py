"""The kernel says only "Permission denied". This finds the rule behind that, and the option that lifts it."""

import os
import re

from soloncode.workspace import places
from soloncode.workspace.policy import Policy, within

_SIGNS = ("Permission denied", "permission denied", "Operation not permitted", "Invalid cross-device link")
_SIGNING = (
    "signing needs a running agent, since the sandbox hides private keys. For SSH, `ssh-add` the key and set "
    "git's user.signingkey to its .pub file; for GPG, start gpg-agent and unlock the key first"
)


def explain(output: str, failed: bool, policy: Policy) -> str | None:
    if failed and "failed to write commit object" in output:
        return _SIGNING
    if failed and '"no new privileges" flag' in output:
        return "the sandbox does not let a program gain privileges; --sandbox off does"
    if failed and "Permission denied (publickey" in output:
        return "the sandbox hides SSH keys; load one with `ssh-add`, or use --add-dir ~/.ssh"
    lines = [line[:1000] for line in output.splitlines() if any(sign in line for sign in _SIGNS)]
    # A command that succeeds may just be printing those words, from a log or a source file.
    for line in [line for line in lines if failed or line.endswith(_SIGNS)][:20]:
        # The first word names the program that complains, not the file.
        words = re.findall(r"[^\s'\"`‘’:,()\0]+", line.partition(": ")[2])
        paths = [word for word in words if "/" in word] or ["."]
        reals = [os.path.realpath(os.path.join(policy.cwd, path)) for path in reversed(paths)]
        if within(reals[0], ["/proc", "/sys"]):
            return "the sandbox closes other processes and the kernel's settings; --sandbox off lifts this"
        for cache in map(os.path.realpath, places.build_caches()):
            if within(reals[0], [cache]) and cache in policy.writable and not os.path.exists(cache):
                return f"the sandbox can open only a cache that exists; `mkdir -p {cache}`, then run again"
        for why in (*map(policy.why_unreadable, reals), *map(policy.why_unwritable, reals)):
            if why and paths == ["."]:
                return policy.why_unwritable(policy.root) or why
            if why:
                return why
    if lines and failed:
        return "the sandbox may have refused this; --add-dir DIR opens a folder, --sandbox off opens all"
    return None
