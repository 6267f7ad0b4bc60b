"""`soloncode new`: the start of a command file."""

import os

import click

from soloncode.cli.output import err, out
from soloncode.commands import registry
from soloncode.commands.builtins import BUILTINS
from soloncode.commands.scaffold import TEMPLATE, create
from soloncode.commands.sources.tree import MAX_DEPTH, NOT_COMMANDS
from soloncode.errors import UsageError
from soloncode.workspace.project import find_project, home
from soloncode.workspace.steering import OWN_COMMANDS


@click.command("new")
@click.argument("name", metavar="/NAME")
@click.option("--user", is_flag=True, help="Put it in ~/.soloncode/commands, for every project.")
def command(name: str, user: bool) -> None:
    """Start a command file in this project and print its path. /db:migrate is db/migrate.md."""
    project = find_project()
    name = name.removeprefix("/").removesuffix(".md").replace("/", ":")
    words = name.split(":")
    usable = all(word.isprintable() and word.split() == [word] and word[0] != "." for word in words)
    if not usable or words[-1] in NOT_COMMANDS or len(words) > MAX_DEPTH + 1:
        raise UsageError(f"/{name} cannot be a command's name; use words joined by colons, as in /db:migrate")
    if name in BUILTINS:
        raise UsageError(f"/{name} is a built-in, which no file can override; choose another name")
    folder = os.path.join(home(), "commands") if user else os.path.join(project.root, OWN_COMMANDS)
    others = registry.files(project, name)
    for other in others:
        if other.source == ("user" if user else "project"):
            raise UsageError(f"/{name} exists already; edit {other.path}")
    out(create(folder, name, TEMPLATE.encode()))
    if others:
        err(f"There is also a {others[-1].source} /{name}; `soloncode show /{name}` says which one runs.")
    err(f"Edit it, then see its prompt with: soloncode run --dry-run /{name}")
