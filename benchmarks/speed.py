"""Measures soloncode's own cost beside Claude Code's, against a scripted model that answers at once.

    python benchmarks/speed.py                   the headline figures
    python benchmarks/speed.py --wide            and every other interface, on usual and large inputs
    python benchmarks/speed.py --only sessions   one table

Run it with the Python in which soloncode is installed. Times drift, so trust only ratios from one run.
"""

import argparse
import fcntl
import os
import platform
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "tests"))

from scripted import ScriptedServer
from timing import (
    everyday,
    evidence,
    headline,
    install,
    interfaces,
    many,
    network,
    packs,
    reports,
    review,
    scale,
    snapshot,
    table,
    tools,
)
from timing.bench import Bench, NotDone

import soloncode
from soloncode.workspace import process

HEADLINE = [headline.peers]
WIDE = [
    *(everyday.everyday, everyday.profile, install.install),
    *(scale.commands, scale.files, scale.untracked, scale.stdin, scale.turns, scale.sessions),
    *(interfaces.sandbox, interfaces.hook, interfaces.resume, interfaces.rewind),
    *(interfaces.loop, interfaces.web, interfaces.mcp),
    *(headline.litellm, reports.report, many.each, many.cases, many.api),
    *(review.review, review.review_hook, tools.subagents, tools.idle_mcp, packs.packs),
    *(evidence.checks, snapshot.ignored, network.connections),
]
NEED_CLAUDE = {headline.peers, everyday.everyday}
NEED_THE_NETWORK = {install.install}
TABLES = {measure.__name__: measure for measure in HEADLINE + WIDE}


def arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--claude", metavar="PATH", help="Claude Code's binary; else it is installed from npm"
    )
    parser.add_argument("--wide", action="store_true", help="measure everything")
    parser.add_argument("--only", action="append", choices=TABLES, metavar="NAME", help=", ".join(TABLES))
    parser.add_argument("--runs", type=int, default=11, metavar="N", help="timed runs of each case (11)")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be 1 or more")
    return options


def install_claude(folder):
    print("Installing Claude Code from npm", file=sys.stderr)
    npm = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", install.CLAUDE]
    subprocess.run(npm, stdout=sys.stderr, check=True)
    # The native binary itself, so that no wrapper's start-up counts against it.
    return min(Path(folder).glob("node_modules/@anthropic-ai/claude-code-*/claude"))


def isolation():
    """What starts a program in a network namespace of its own, if this machine allows that."""
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
    try:
        subprocess.run([*unshare, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return unshare


def raise_loopback():
    set_flags, up = 0x8914, 1  # SIOCSIFFLAGS, IFF_UP
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


def report(options, chosen, folder):
    if not chosen:
        return 0
    network = "loopback only" if options.isolated else "not isolated"
    print(
        f"\nsoloncode {soloncode.__version__}, Python {platform.python_version()} in {sys.base_prefix}, "
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, "
        f"network {network}. "
        f"Medians of {options.runs} interleaved runs, after one to warm up.",
        flush=True,
    )
    process.supervise()  # adopts what the runs leave behind on purpose, such as loops
    broken = False
    for measure in chosen:
        with ScriptedServer() as model, tempfile.TemporaryDirectory(dir=folder) as own:
            try:
                rows = list(measure(Bench(Path(own).resolve(), model, options.runs, options.claude)))
                print(table.markdown(measure, rows), flush=True)
            except NotDone as error:
                print(f"\n{measure.__name__}: no figures, since {error}", file=sys.stderr)
                broken = True
            finally:
                process.end_all()
    return int(broken)


def main():
    options = arguments()
    chosen = [TABLES[name] for name in options.only or ()] or HEADLINE + WIDE * options.wide
    with tempfile.TemporaryDirectory(prefix="speed-") as folder:
        if options.claude:
            options.claude = Path(options.claude).resolve(strict=True)
        elif NEED_CLAUDE.intersection(chosen):
            options.claude = install_claude(folder)
        if options.isolated:
            raise_loopback()
            chosen = [measure for measure in chosen if measure not in NEED_THE_NETWORK]
        elif unshare := isolation():
            claude = ["--claude", options.claude] if options.claude else []
            broken = subprocess.call([*unshare, sys.executable, *sys.argv, *claude, "--isolated"])
            return report(options, NEED_THE_NETWORK.intersection(chosen), folder) or broken
        # An editable install has no bytecode until something writes it.
        subprocess.run([sys.executable, "-m", "compileall", "-q", *soloncode.__path__], check=True)
        return report(options, chosen, folder)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"speed.py: {error}")
