"""Other machines than this one: a kernel that refuses some calls, and a network that the test makes.

PYTEST_DONT_REWRITE, since tests import this before they name it as a plugin.
"""

import ctypes
import os
import shutil
import socket
import struct
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

import pytest

OUTSIDE, OUTSIDE_V6, OTHER = "192.0.2.1", "2001:db8::1", "192.0.2.2"  # they exist only in the test's network
NAMES = {"allowed.test": OUTSIDE, "sub.allowed.test": OUTSIDE, "evil.test": OTHER}
_NEW_NETWORK = 0x40000000
_CALLS = {"pidfd_getfd": 438, "landlock_create_ruleset": 444}
_REFUSE = """
import ctypes, os, struct, sys
code = [(0x20, 0, 0, 0)]
for number, error in {refused}:
    code += [(0x15, 0, 1, number), (6, 0, 0, 0x50000 | error)]
code.append((6, 0, 0, 0x7FFF0000))
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in code))
prctl, zero = ctypes.CDLL(None).prctl, ctypes.c_long(0)
assert prctl(38, ctypes.c_long(1), zero, zero, zero) == 0
assert prctl(22, ctypes.c_long(2), struct.pack("HP", len(code), ctypes.addressof(program))) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"""


def with_calls_refused(argv, **errors):
    refused = [(_CALLS[name], error) for name, error in errors.items()]
    return [sys.executable, "-Sc", _REFUSE.format(refused=refused), *argv]


def as_ordinary_user(argv):
    """Root's files stay its own, but it has none of root's capabilities, as in Docker or on a runner."""
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all", *argv] if os.geteuid() == 0 else argv


class Listener:
    """Keeps what arrives, and answers as a web server would."""

    def __init__(self, address, kind=socket.SOCK_STREAM):
        family = socket.AF_UNIX if isinstance(address, str) else socket.getaddrinfo(*address)[0][0]
        self.socket, self.received = socket.socket(family, kind), []
        self.socket.bind(address)
        if kind == socket.SOCK_STREAM:
            self.socket.listen(128)
        self.port = self.socket.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()

    def reply(self, data):
        return b"HTTP/1.0 200 OK\r\n\r\nanswered\n"

    def _serve(self):
        with suppress(OSError):
            while self.socket.type == socket.SOCK_DGRAM:
                data, sender = self.socket.recvfrom(65536)
                if not data:
                    return
                self.received.append(data)
                self.socket.sendto(self.reply(data), sender)
            while True:
                with self.socket.accept()[0] as client, suppress(OSError):
                    self.received.append(data := client.recv(65536))
                    client.sendall(self.reply(data))


class NameServer(Listener):
    def reply(self, query):
        end = query.index(b"\0", 12) + 5
        name = ".".join("".join(chr(c) if c > 32 else " " for c in query[12 : end - 5]).split())
        found = name in NAMES and query[end - 3] == 1
        record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(NAMES[name]) if found else b""
        flags = 0x8180 if name in NAMES else 0x8183
        return query[:2] + struct.pack("!5H", flags, 1, found, 0, 0) + query[12:end] + record


@pytest.fixture
def own_network():  # ask for it before any fixture that listens
    """Moves this thread, and so all that the test starts, into a network that leads nowhere."""
    if sys.platform != "linux" or not all(map(shutil.which, ("ip", "unshare", "setpriv", "curl"))):
        pytest.skip("needs Linux, ip, unshare, setpriv and curl")
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as usual:
        if libc.unshare(_NEW_NETWORK):
            pytest.skip("needs root, or `unshare -Urn pytest`, to make a network")
        try:
            steps = [
                "link set lo up",
                "link add out type veth peer name in",
                "link set out up",
                "link set in up",
            ]
            steps += [f"addr add {address} dev out" for address in (OUTSIDE, OTHER)]
            steps += [f"addr add {OUTSIDE_V6} dev out nodad"]
            subprocess.run(["ip", "-batch", "-"], input="\n".join(steps), text=True, check=True)
            yield
        finally:
            assert libc.setns(usual.fileno(), _NEW_NETWORK) == 0


@pytest.fixture
def listen():
    with ExitStack() as stack:

        def start(address, kind=socket.SOCK_STREAM, server=Listener):
            listener = server(address, kind)
            stack.callback(listener.close)
            return listener

        yield start


@pytest.fixture
def name_server(own_network, solon, listen, tmp_path):
    """The resolver of the runs, which see neither the machine's own nor its services in /run."""
    files = {
        "resolv.conf": "nameserver 127.0.0.53\nsearch corp.test\noptions attempts:1\n",
        "hosts": f"127.0.0.1 localhost\n{OUTSIDE} listed.test\n",
        "nsswitch.conf": "hosts: files dns\n",
    }
    mounts = [
        f"mount --bind {solon.write(tmp_path / name, text)} /etc/{name}" for name, text in files.items()
    ]
    script = " && ".join([*mounts, "mount -t tmpfs none /run", 'exec "$@"'])
    solon.argv = ["unshare", "--mount", "sh", "-c", script, "sh", *as_ordinary_user(solon.argv)]
    return listen(("127.0.0.53", 53), socket.SOCK_DGRAM, NameServer)
