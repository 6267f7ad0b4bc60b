"""`soloncode init`: the bundled commands, copied into the project to be edited."""

import os

import click

from soloncode.cli.output import err, out
from soloncode.commands import registry
from soloncode.commands.scaffold import create
from soloncode.commands.sources.search import Search
from soloncode.workspace.project import find_project
from soloncode.workspace.steering import OWN_COMMANDS


@click.command("init")
def command() -> None:
    """Copy the bundled commands into .soloncode/commands, apart from those that this project has."""
    project = find_project()
    for bundled in registry.walk(registry.BUNDLED, Search()):
        present = registry.files(project, bundled.name)[-1]
        folder = os.path.join(project.root, OWN_COMMANDS)
        if present.source == "project" or present.path.startswith(folder + os.sep):
            err(f"/{bundled.name}: kept {present.path}")
            continue
        with open(bundled.path, "rb") as file:
            out(create(folder, bundled.name, file.read()))
        if present.source == "user":
            err(f"/{bundled.name}: in this project the copy now overrides {present.path}")
