"""The environment of a task's commands: nothing in it prompts, and tools find their way in the sandbox."""

import os
from collections.abc import Iterable
from contextlib import suppress

from soloncode.workspace.files import write_atomic
from soloncode.workspace.git import HOOK_VARIABLES
from soloncode.workspace.policy import Policy
from soloncode.workspace.project import NO_HOME, expand_home, user_home

_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"), "true"),
    **dict.fromkeys(("SSH_ASKPASS_REQUIRE", "GCM_INTERACTIVE"), "never"),
    "GIT_ASKPASS": "",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "SOLONCODE_TASK": "1",
}


def unattended(withheld: Iterable[str]) -> dict[str, str]:
    dropped = {*withheld, *HOOK_VARIABLES, "ARGUMENTS", "GPG_TTY", "SOLONCODE_STDIN"}
    return {name: value for name, value in os.environ.items() if name not in dropped} | _UNATTENDED


def adapted(env: dict[str, str], policy: Policy) -> dict[str, str]:
    """The variables that steer tools away from what the policy closes. The scratch folder must exist."""

    def closed(path: str) -> bool:
        return bool(policy.why_unwritable(os.path.realpath(path)))

    changes = {"SOLONCODE_TMP": policy.scratch}
    # With no home at all, many tools would make a folder named `~`.
    changes["HOME"] = policy.scratch if user_home() == NO_HOME else user_home()
    if closed(env.get("TMPDIR") or "/tmp"):
        changes["TMPDIR"] = policy.scratch
    if closed("/tmp"):  # Java ignores TMPDIR
        options = f'-Djava.io.tmpdir="{policy.scratch}" {env.get("JAVA_TOOL_OPTIONS", "")}'
        changes["JAVA_TOOL_OPTIONS"] = options.strip()
    # Even `uvx` writes to uv's folder of installed tools, which stays closed: they run unconfined.
    if closed(env.get("UV_TOOL_DIR") or expand_home("~/.local/share/uv/tools")):
        changes["UV_TOOL_DIR"] = f"{policy.scratch}/uv-tools"
    if any("/archive-v" in path for path in policy.installation):  # `uvx` runs us from uv's cache
        changes["UV_CACHE_DIR"] = f"{policy.scratch}/uv-cache"
    keyring = expand_home("~/.gnupg")
    if os.path.isdir(keyring) and closed(keyring) and (gpg := program("gpg")):
        import shlex

        # Even to sign through its agent, gpg wants a lock file. A keyring that it cannot write needs none.
        script = f'#!/bin/sh\n[ "$GNUPGHOME" ] || set -- --lock-never "$@"\nexec {shlex.quote(gpg)} "$@"\n'
        with suppress(OSError):
            write_atomic(f"{policy.scratch}/bin/gpg", os.fsencode(script), 0o700)
            changes["PATH"] = os.pathsep.join([f"{policy.scratch}/bin", *os.get_exec_path(env)])
    return changes


def program(name: str) -> str | None:
    paths = [f"{folder}/{name}" for folder in (*os.get_exec_path(), "/bin") if os.path.isabs(folder)]
    return next((path for path in paths if os.access(path, os.X_OK)), None)
