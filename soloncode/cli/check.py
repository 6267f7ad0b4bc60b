"""`soloncode check`: what in command files would fail or surprise at run time."""

import os

import click

from soloncode.cli.output import err, out
from soloncode.commands import registry
from soloncode.commands.lint import Finding, lint
from soloncode.commands.sources.search import Search, Skipped
from soloncode.display import counted
from soloncode.errors import UsageError
from soloncode.text import one_line
from soloncode.workspace.project import Project, find_project


@click.command("check")
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
def command(paths: tuple[str, ...]) -> int:
    """Find mistakes in command files: these files, folders or /names, or else all of them.

    Exit 1 if there is an error. Warnings alone are exit 0.
    """
    project, findings = find_project(), []

    def skipped(path: str, why: str) -> None:
        findings.append(Finding(path, 1, "warning", why))

    chosen = [file for path in paths for file in _files(path, project, skipped)]
    if not paths:
        chosen = [file.path for file in registry.files(project, None, skipped)]
    findings += lint(list(dict.fromkeys(chosen)), project)
    for path, line, level, message in sorted(findings):
        out(one_line(f"{path.removeprefix(project.cwd + os.sep)}:{line}: {level}: {message}"))
    errors = sum(finding.level == "error" for finding in findings)
    counts = {"file": len(set(chosen)), "error": errors, "warning": len(findings) - errors}
    err(", ".join(counted(count, noun) for noun, count in counts.items()))
    return 1 if errors else 0


def _files(path: str, project: Project, skipped: Skipped) -> list[str]:
    if path.startswith("/") and (named := registry.files(project, path[1:])):
        return [file.path for file in named]
    if os.path.isdir(path):
        return [
            file.path
            for file in registry.walk(
                registry.BUNDLED._replace(path=os.path.abspath(path)), Search(None, skipped)
            )
        ]
    if not os.path.lexists(path):
        raise UsageError(f"{path} is no file, folder or command; see `soloncode list`")
    return [os.path.abspath(path)]
