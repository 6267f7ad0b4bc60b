"""Creates command files, and never overwrites one."""

import os

from soloncode.errors import UsageError

TEMPLATE = """\
---
description: Say in one line what this command does
argument-hint: [TARGET]
# read-only: true
# allowed-tools: Bash(git diff:*), Edit
# fail-if: the condition under which the command exits 1
# verify: a shell command that must pass afterwards
---
Describe the task here, and what the answer should look like.

Work on: ${ARGUMENTS:-the whole project}
"""


def create(folder: str, name: str, content: bytes, ending: str = ".md") -> str:
    path = os.path.join(folder, *name.split(":")) + ending
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "xb") as file:
            file.write(content)
    except OSError as error:
        raise UsageError(f"cannot create {error.filename or path}: {error.strerror}") from None
    return path
