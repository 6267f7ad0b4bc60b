"""The files in which a project speaks to the model, such as `AGENTS.md`."""

import os

from soloncode.errors import ToolError, UsageError
from soloncode.text import block
from soloncode.workspace.policy import Policy
from soloncode.workspace.project import Project

MAX_FILE_BYTES = 1 << 20


def project_instructions(project: Project, policy: Policy) -> list[str]:
    """One block for each folder that has such a file, from the project's root down."""
    blocks = []
    for folder in project.command_folders:
        paths = (os.path.join(folder, name) for name in ("AGENTS.md", "CLAUDE.md"))
        if path := next(filter(os.path.isfile, paths), None):
            name = os.path.relpath(path, project.command_folders[0])
            blocks.append(block("project-instructions", project_text(path, policy), path=name))
    return blocks


def project_text(path: str, policy: Policy | None = None) -> str:
    """A file that the project hands to the model. A symlink must not make that a credential store."""
    try:
        with open(policy.check_read(path) if policy else path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UsageError(f"{path} is over the limit of 1 MiB")
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8; save it as UTF-8") from None
    except (OSError, ToolError) as error:
        raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
