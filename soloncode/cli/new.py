"""`soloncode new`: the start of a command file, or of a test case."""

import json
import os

import click

from soloncode.cli.output import err, out
from soloncode.commands import registry
from soloncode.commands.builtins import BUILTINS
from soloncode.commands.scaffold import TEMPLATE, create
from soloncode.commands.sources.tree import MAX_DEPTH, NOT_COMMANDS
from soloncode.errors import UsageError
from soloncode.workspace.project import Project, find_project
from soloncode.workspace.steering import OWN_COMMANDS, users_path


@click.command("new")
@click.argument("name", metavar="/NAME")
@click.option("--user", is_flag=True, help="Put it in ~/.soloncode/commands, for every project.")
@click.option("--case", "is_case", is_flag=True, help="Start a test case in .soloncode/tests instead.")
def command(name: str, user: bool, is_case: bool) -> None:
    """Start a command file in this project and print its path. /db:migrate is db/migrate.md."""
    name = name.removeprefix("/").removesuffix(".toml" if is_case else ".md").replace("/", ":")
    words = name.split(":")
    usable = all(word.isprintable() and word.split() == [word] and word[0] != "." for word in words)
    if not usable or words[-1] in NOT_COMMANDS or len(words) > MAX_DEPTH + 1:
        raise UsageError(f"/{name} cannot be a command's name; use words joined by colons, as in /db:migrate")
    if is_case and user:
        raise UsageError("a case belongs to a project; drop --user")
    if is_case:
        _new_case(name, find_project())
    else:
        _new_command(name, user, find_project())


def _new_command(name: str, user: bool, project: Project) -> None:
    if name in BUILTINS:
        raise UsageError(f"/{name} is a built-in, which no file can override; choose another name")
    folder = users_path(OWN_COMMANDS) if user else os.path.join(project.root, OWN_COMMANDS)
    others = registry.files(project, name)
    for other in others:
        if other.source == ("user" if user else "project") and not other.pack:
            raise UsageError(f"/{name} exists already; edit {other.path}")
    out(create(folder, name, TEMPLATE.encode()))
    if others:
        err(f"There is also a {others[-1].source} /{name}; `soloncode show /{name}` says which one runs.")
    err(f"Edit it, then see its prompt with: soloncode run --dry-run /{name}")


def _new_case(name: str, project: Project) -> None:
    from soloncode.cases import case, find

    known = [each.name for each in registry.commands(project)]
    namespace = name.rpartition(":")[0]
    guesses = [name, namespace, *(other for other in known if other.startswith(f"{namespace}:"))]
    tested = next((guess for guess in guesses if guess in known), "name")
    text = case.TEMPLATE.format(command=json.dumps(f"/{tested}", ensure_ascii=False))
    out(create(os.path.join(project.root, find.FOLDER), name, text.encode(), ".toml"))
    err(f"Edit it, then run it with: soloncode test {name.replace(':', '/')}")
