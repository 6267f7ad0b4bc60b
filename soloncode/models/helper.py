"""The process that holds litellm: `python -m soloncode.models.helper FD [SOCKET IDLE_SECONDS]`.

With FD alone, it serves that one connection. Otherwise FD listens, and each run gets a fork of this process,
so that no run's keys or settings ever enter the one that stays.
"""

import gc
import hmac
import json
import os
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

gc.disable()  # a collection finds nothing while litellm loads, and in a fork it would copy every page
from soloncode.models import bridge  # noqa: E402

gc.freeze()
gc.enable()


def serve(channel: socket.socket, token: str) -> None:
    """Until the run hangs up, which this thread notices even in the middle of a request."""
    lines = channel.makefile("rb")
    greeting = json.loads(lines.readline(4 << 20))
    if not hmac.compare_digest(greeting["token"], token):
        return
    os.environ.update(greeting["environ"] | dict(os.environ))
    os.chdir(greeting["cwd"])

    def answer(line: bytes) -> None:
        try:
            for message in bridge.answer(json.loads(line)):
                channel.sendall(json.dumps(message, default=str).encode() + b"\n")
        except BaseException:
            os._exit(1)  # or the run would wait for a reply that never comes

    for line in lines:
        threading.Thread(target=answer, args=(line,), daemon=True).start()


def reside(listener: socket.socket, path: str, idle_time: float) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps them
    with open(os.path.join(os.path.dirname(path), "token")) as file:
        token = file.read()
    inbox, outbox = socket.socketpair(type=socket.SOCK_DGRAM)
    known = bridge.loaded()
    wanted: list[str] = []
    last_use, created = time.monotonic(), os.stat(path).st_ctime_ns
    while time.monotonic() - last_use < idle_time and os.stat(path).st_ctime_ns == created:
        ready = select.select([listener, inbox], [], [], 0 if wanted else 0.5)[0]
        if listener in ready:
            last_use = time.monotonic()
            with listener.accept()[0] as channel:
                if os.fork() == 0:
                    listener.close()
                    _child(channel, token, outbox, known)
        elif ready:
            last_use = time.monotonic()
            new = set(inbox.recv(1 << 20).decode().split()) - known
            known |= new
            wanted += new
        elif wanted:
            with suppress(Exception):
                bridge.preload(wanted.pop())
                bridge.preload_tables()
            gc.freeze()


def _child(channel: socket.socket, token: str, outbox: socket.socket, known: set[str]) -> NoReturn:
    """Tells the parent what it had to load, so that the next run finds it ready."""
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        serve(channel, token)
        outbox.send(" ".join(bridge.loaded() - known).encode(), socket.MSG_DONTWAIT)
    finally:
        os._exit(0)


if __name__ == "__main__":
    try:
        given = socket.socket(fileno=int(sys.argv[1]))
        given.set_inheritable(False)
        if sys.argv[2:]:
            reside(given, sys.argv[2], float(sys.argv[3]))
        else:
            serve(given, "")
    finally:
        os._exit(0)  # litellm's threads would hold up a normal exit
