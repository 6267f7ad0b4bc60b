"""What the network rule adds to a command that is not online."""

import shlex
import sys
from functools import partial

from scripted import bash, finish

from timing.bench import ANSWER
from timing.table import Row

_CONNECT = """
import socket
server = socket.create_server(("127.0.0.1", 0))
for _ in range({count}):
    with socket.create_connection(server.getsockname()), server.accept()[0]:
        pass
print("connected", "all")
"""


def connections(bench):
    """The network rule.

    One shell call connects again and again to a listener of its own on loopback.
    """
    place = bench.place()

    def connect(count, network):
        place.play(bash(shlex.join([sys.executable, "-Sc", _CONNECT.format(count=count)])), finish(ANSWER))
        took = place.cli("run", "--network", network, "Connect.", expect=ANSWER)
        place.heard("connected all")
        return took

    for count in (100, 1000):
        limited, unlimited = bench.medians(
            partial(connect, count, "limited"), partial(connect, count, "open")
        )
        yield Row(f"{count:,} connections", limited, "`--network open`", unlimited)
