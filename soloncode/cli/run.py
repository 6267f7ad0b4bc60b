"""`soloncode run`, as `--help` and Tab show it. `dispatch.py` sends a real run to `perform.py`."""

import click

from soloncode.cli.options import OPTIONS

command = click.Command(
    "run",
    params=[*OPTIONS, click.Argument(["input"], nargs=-1, metavar="INPUT...")],
    help="""Run one task: a /command with its arguments, or a plain prompt.

The answer goes to stdout. These options work anywhere before `--`; every other word is the command's.
Those that widen access (--sandbox, --network, --allow-host, --add-dir, --pass-env, --verify,
--mcp-config, --commands-from, --each) come before the name.

\b
Exit codes: 0 passed, 1 failed, 2 usage, 3 provider, 4 limit, 128+n signal.""",
)
