"""Seatbelt, through `sandbox-exec`. It confines a process, so each command is wrapped."""

import os
from collections.abc import Sequence

from soloncode.workspace.policy import Policy, within

PROGRAM = "/usr/bin/sandbox-exec"


def problem() -> str | None:
    return None if os.access(PROGRAM, os.X_OK) else f"{PROGRAM} is missing, and this system is not Linux"


def description() -> str:
    return "sandbox-exec"


def enter(policy: Policy) -> None:
    """Nothing can confine one thread here."""


def wrap(argv: Sequence[str], policy: Policy) -> list[str]:
    paths: list[str] = []

    def rule(action: str, folders: list[str]) -> str:
        # Paths go in as parameters, so no file name can be read as part of the profile.
        filters = [f'(subpath (param "P{len(paths) + index}"))' for index in range(len(folders))]
        paths.extend(folders)
        return (
            f"({action} {' '.join(filters)})" if folders else ""
        )  # with no filter it would match everything

    stores = [path for path in policy.hidden if path != "/dev"]
    rules = [  # the last rule that matches wins
        "(version 1)",
        "(allow default)",
        "(deny file-write*)",
        rule("allow file-write*", policy.writable),
        '(allow file-write* (subpath "/dev/fd") (literal "/dev/dtracehelper") (regex #"^/dev/ttys[0-9]+$"))',
        rule("deny file-read-data file-write*", stores),
        '(deny file-read-data (regex #"^/dev/r?disk"))',
        rule("allow file-read-data", policy.shown),
        rule("allow file-write*", [path for path in policy.writable if within(path, stores)]),
        "(deny process-info* signal)",
        "(allow process-info* signal (target same-sandbox))",
    ]
    parameters = [f"-DP{index}={path}" for index, path in enumerate(paths)]
    return [PROGRAM, "-p", "\n".join(filter(None, rules)), *parameters, "--", *argv]
