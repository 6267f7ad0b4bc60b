"""`soloncode show`: one command's file, settings and text, and what it overrides."""

import json

import click

from soloncode.cli.output import out
from soloncode.commands import registry
from soloncode.commands.file import load
from soloncode.commands.keys import KEYS
from soloncode.commands.lookup import lookup
from soloncode.config import load_secrets
from soloncode.errors import UsageError
from soloncode.settings import field, spelled
from soloncode.text import one_line, plain
from soloncode.workspace.project import find_project


@click.command("show")
@click.argument("name", metavar="/NAME")
def command(name: str) -> None:
    """Show a command's file, its settings, what it overrides, and its text."""
    project, name = find_project(), "/" + name.removeprefix("/")
    found, _ = lookup([name], project, strict=False, from_web=False)
    if found is None:
        raise UsageError(f"no command {name}; see `soloncode list`")
    file = load(found.path) if found.path else None
    facts = [("description", found.description), ("source", found.source)]
    if file:
        facts.append(("file", file.path))
        for key, _, value in file.entries:
            if field(key) not in ("description", "argument_hint"):
                shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                facts.append((spelled(field(key)), shown) if field(key) in KEYS else ("ignored key", key))
    elif found.cli_only:
        facts.append(("cli-only", "true"))
    for other in reversed(registry.files(project, found.name)):
        if other.path != found.path:
            facts.append(("overrides", f"{other.path} ({other.source})"))
    mask = load_secrets().mask
    width = max(len(label) for label, _ in facts) + 1
    out(one_line(f"/{found.name} {found.argument_hint or ''}"))
    for label, text in facts:
        out(f"  {label + ':':{width}} {one_line(mask(text))}")
    if file:
        out("\n" + plain(mask(file.body)))
