"""`soloncode web`: the same commands, from a browser page."""

import click

from soloncode.cli.output import err, out
from soloncode.workspace.project import find_project


@click.command("web")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Else any free port.")
def command(port: int) -> int:
    """Run commands from a browser page.

    Serves this project on 127.0.0.1 and prints the page's URL. Anyone who has that URL, and can
    reach the port, can run tasks as you. Ctrl-C stops the server and its runs.
    """
    import asyncio

    from soloncode.web.server import serve

    def announce(url: str) -> None:
        out(url)
        err("Open that URL in a browser. Ctrl-C stops the server and its runs.")

    return 128 + asyncio.run(serve(find_project(), port, announce))
