"""`soloncode completion`: a shell's script, and the quick call that the script makes on Tab."""

import click

from soloncode.cli.output import out
from soloncode.text import one_line, plain
from soloncode.workspace.project import find_project

Row = tuple[str, str]  # a word and its description


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.option("--static", is_flag=True, help="Bake in today's commands, so that Tab starts no process.")
@click.option("--rows", "kind", type=click.Choice(["commands", "models"]), hidden=True)
@click.option("--prefix", default="", hidden=True)
def command(shell: str, static: bool, kind: str | None, prefix: str) -> None:
    """Print the Tab completion script for a shell. To use it, add one line to the shell's start-up file:

    \b
      ~/.bashrc                   eval "$(soloncode completion bash)"
      ~/.zshrc                    eval "$(soloncode completion zsh)"
      ~/.config/fish/config.fish  soloncode completion fish | source
    """
    if kind:
        out("".join(f"{word}\t{description}\n" for word, description in _rows(kind, prefix)), end="")
    else:
        from soloncode.cli.shells.script import script

        out(script(shell, _rows if static else None), end="")


def _rows(kind: str, prefix: str = "") -> list[Row]:
    if kind == "models":
        from soloncode.models.choose import known_names

        rows = [(name, "") for name in known_names(prefix)]
    else:
        from soloncode.commands.registry import listing

        rows = [
            ("/" + row["name"], f"{one_line(row['argument_hint'] or '', 30)} {row['description']}")
            for row in listing(find_project())
        ]
    # A control character in a name would be typed into the terminal as a key.
    return [
        (word, one_line(description, 100))
        for word, description in rows
        if plain(word) == word and "\t" not in word and "\n" not in word
    ]
