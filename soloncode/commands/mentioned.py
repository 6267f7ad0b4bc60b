"""The text of the files that a command mentions, as far as the `read` tool could read them."""

import os
from contextlib import suppress

from soloncode.agent.permissions import Permissions
from soloncode.agent.task import Task
from soloncode.agent.tools.pages import MAX_LINES, page
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.parts import Mention
from soloncode.errors import ToolError
from soloncode.text import block
from soloncode.workspace.git import HOOK_VARIABLES, GitError, git
from soloncode.workspace.policy import Policy, within
from soloncode.workspace.project import Project
from soloncode.workspace.secrets import Secrets

_MOST_FILE_BYTES = 30_000
_MOST_FILES_OF_A_FOLDER = 50


def places(path: str, command: MarkdownCommand, project: Project) -> list[str]:
    """Where a mentioned path may be: beside the skill, in the current folder, or at the project's root."""
    copies = project.command_folders  # under --commands-from, that commit's version comes first
    starts = [command.skill_folder, copies[-1], copies[0], project.cwd, project.root]
    return [os.path.join(start, path) for start in dict.fromkeys(starts) if start]


def is_in_reach(real: str, command: MarkdownCommand, project: Project) -> bool:
    """A command may insert the project's files, and those of its own skill or pack."""
    own = filter(None, [project.root, project.commands_root, command.skill_folder, command.pack])
    return within(real, map(os.path.realpath, own))


class MentionedFiles:
    def __init__(self, command: MarkdownCommand, task: Task, policy: Policy, secrets: Secrets) -> None:
        self._command, self._project = command, task.project
        self._policy, self._secrets = policy, secrets
        self._rules = Permissions((), task.settings.disallowed_tools, task.project.root)

    def text_of(self, mention: Mention) -> str | None:
        for place in places(mention.path, self._command, self._project):
            if os.path.isfile(place) and (text := self._file(place, mention.path)):
                return text
            if mention.takes_folder and os.path.isdir(place):
                return self._folder(place, mention.path)
        return None

    def _file(self, place: str, shown: str) -> str | None:
        with suppress(ToolError, OSError, ValueError):
            real = self._policy.check_read(place)
            if is_in_reach(real, self._command, self._project) and self._rules.offers("read"):
                self._rules.check_path("read", self._as_in_project(real))
                text = page(real, 1, MAX_LINES, _MOST_FILE_BYTES, self._secrets)
                return block("file", text, path=shown)
        return None

    def _as_in_project(self, real: str) -> str:
        copy = self._project.commands_root
        is_a_copy = copy and within(real, [os.path.realpath(copy)])
        return os.path.relpath(real, os.path.realpath(copy) if copy and is_a_copy else self._project.root)

    def _folder(self, place: str, shown: str) -> str | None:
        """Its text files that git does not ignore."""
        if not is_in_reach(os.path.realpath(place), self._command, self._project):
            return None
        scope = "--untracked" if self._project.is_git else "--no-index"
        grep = ["grep", scope, "--exclude-standard", "--no-color", "--no-full-name", "-Ilz", "-e", ""]
        try:
            listed = git(*grep, cwd=place, secrets=self._secrets, env=dict.fromkeys(HOOK_VARIABLES))
        except GitError:  # as when there is no such file
            return None
        names = os.fsdecode(listed).split("\0")[:-1]
        first, rest = names[:_MOST_FILES_OF_A_FOLDER], names[_MOST_FILES_OF_A_FOLDER:]
        blocks = [self._file(os.path.join(place, name), os.path.join(shown, name)) for name in first]
        if rest:
            blocks.append(f"[{len(rest)} more files in {shown} are not shown: read them there]")
        return "\n".join(filter(None, blocks))
