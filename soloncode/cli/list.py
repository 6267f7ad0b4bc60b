"""`soloncode list`: every command, grouped by namespace."""

import os
import sys

import click

from soloncode.cli.output import color, err, out
from soloncode.commands.registry import listing
from soloncode.commands.table import table
from soloncode.text import one_line
from soloncode.workspace.project import find_project


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def command(as_json: bool) -> None:
    """List every command, with its arguments and where it comes from."""
    rows = listing(find_project(), lambda path, why: err(one_line(f"soloncode: {path}: {why}")))
    if as_json:
        import json

        out(json.dumps(rows))
    else:
        columns = os.get_terminal_size().columns if sys.stdout.isatty() else None  # a pipe gets everything
        out(table(rows, columns, color(sys.stdout)))
