"""`soloncode completion`: a shell's script, and the quick call that the script makes on Tab."""

import click

from soloncode.cli.output import out
from soloncode.cli.shells.rows import LIVE_ROWS, live_rows


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.option("--static", is_flag=True, help="Bake in today's commands, so that Tab starts no process.")
@click.option("--rows", "kind", type=click.Choice(list(LIVE_ROWS)), hidden=True)
@click.option("--prefix", default="", hidden=True)
def command(shell: str, static: bool, kind: str | None, prefix: str) -> None:
    """Print the Tab completion script for a shell. To use it, add one line to the shell's start-up file:

    \b
      ~/.bashrc                   eval "$(soloncode completion bash)"
      ~/.zshrc                    eval "$(soloncode completion zsh)"
      ~/.config/fish/config.fish  soloncode completion fish | source
    """
    if kind:
        out("".join(f"{word}\t{description}\n" for word, description in live_rows(kind, prefix)), end="")
    else:
        from soloncode.cli.shells.script import script

        out(script(shell, live_rows if static else None), end="")
