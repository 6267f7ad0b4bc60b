"""Tries the network rules on this machine, against two listeners that it opens on loopback."""

import shlex
import socket
import sys

from soloncode.workspace.shell import Ran, Shell


def network_fault(shell: Shell) -> str | None:
    """What does not hold, if anything. One port is closed for the trial, and stands for another host."""

    def connect_to(listener: socket.socket) -> Ran:
        code = f"import socket; socket.create_connection({listener.getsockname()}, 5)"
        return shell.run(shlex.join([sys.executable, "-ISc", code]), timeout=20)

    with socket.create_server(("127.0.0.1", 0)) as near, socket.create_server(("127.0.0.1", 0)) as far:
        shell.network.closed_ports.add(far.getsockname()[1])
        if (ran := connect_to(near)).exit_code != 0:
            why = ran.hint or ran.output.strip().rpartition("\n")[2]
            return f"a command cannot reach loopback: {why}"
        if connect_to(far).exit_code == 0:
            return "it let a command reach a closed address; run tasks in a container with no network"
    return None
