"""`soloncode check`: what in command files and test cases would fail or surprise at run time."""

import os
from collections.abc import Iterator

import click

from soloncode.cases import find
from soloncode.cli.output import err, out
from soloncode.commands import registry
from soloncode.commands.command import MarkdownCommand
from soloncode.commands.lint import Finding, lint, lint_surroundings
from soloncode.commands.lookup import words_of
from soloncode.commands.sources import tree
from soloncode.commands.sources.search import Search, Skipped
from soloncode.display import counted
from soloncode.errors import UsageError
from soloncode.text import one_line
from soloncode.workspace.policy import within
from soloncode.workspace.project import Project, find_project
from soloncode.workspace.steering import OWN_COMMANDS, Folder, is_skill


@click.command("check")
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
def command(paths: tuple[str, ...]) -> int:
    """Find mistakes in command files and test cases: these files, folders or /names, or else all of them.

    Exit 1 if there is an error. Warnings alone are exit 0.
    """
    project, findings = find_project(), []

    def skipped(path: str, why: str) -> None:
        findings.append(Finding(path, 1, "warning", why))

    cases = find.case_files(project)
    if paths:
        usual = _UsualFolders(project)
        named = [file for path in paths for file in _commands_at(path, project, usual, skipped)]
        commands = list({file.path: file for file in named}.values())
        cases = {name: path for name, path in cases.items() if within(path, map(os.path.abspath, paths))}
    else:
        commands = registry.files(project, None, skipped)
        findings += lint_surroundings(project)
    findings += [*lint(commands, project), *_lint_cases(cases, project)]
    for path, line, level, message in sorted(findings):
        out(one_line(f"{path.removeprefix(project.cwd + os.sep)}:{line}: {level}: {message}"))
    errors = sum(finding.level == "error" for finding in findings)
    counts = {"file": len(commands) + len(cases), "error": errors, "warning": len(findings) - errors}
    err(", ".join(counted(count, noun) for noun, count in counts.items()))
    return 1 if errors else 0


class _UsualFolders:
    """One walk of them all, for any number of paths."""

    def __init__(self, project: Project) -> None:
        self.left_out: list[tuple[str, str]] = []
        self.files = registry.files(project, None, lambda folder, why: self.left_out.append((folder, why)))


def _commands_at(
    typed: str, project: Project, usual: _UsualFolders, skipped: Skipped
) -> list[MarkdownCommand]:
    """A file that is in none of the usual folders is checked too, as a command with no name."""
    if typed.startswith("/") and (named := registry.files(project, typed[1:])):
        return named
    path = os.path.abspath(typed)
    if not os.path.lexists(path):
        raise UsageError(f"{typed} is no file, folder or command; see `soloncode list`")
    if within(path, find.case_folders(project)):
        return []
    for place, why in usual.left_out:
        if within(place, [path]):
            skipped(place, why)
    known = [file for file in usual.files if within(file.path, [path])]
    if any(file.source != "bundled" for file in known):
        return known
    folder = Folder(path, OWN_COMMANDS, "project")
    if not os.path.isdir(path):
        return [MarkdownCommand("", path, folder, "toml" if path.endswith(".toml") else "markdown")]
    found = [file.path for file in tree.markdown(folder, Search(None, skipped))]
    skills = [os.path.dirname(file) for file in found if is_skill(file)]
    return [MarkdownCommand("", file, folder) for file in found if is_skill(file) or not within(file, skills)]


def _lint_cases(cases: dict[str, str], project: Project) -> Iterator[Finding]:
    for name, path in cases.items():
        from soloncode.cases.case import BadCase, load_case

        try:
            first_word = "".join(words_of(load_case(name, path).run[0])[:1])
        except BadCase as error:
            yield Finding(path, error.line, "error", error.problem)
            continue
        if first_word.startswith("/") and not registry.find(first_word[1:], project):
            yield Finding(path, 1, "error", f"it runs {first_word}, which is no command")
