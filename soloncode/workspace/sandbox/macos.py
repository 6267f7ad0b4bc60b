"""The sandbox on macOS: Seatbelt, through `sandbox-exec`. It confines a process, so each is wrapped."""

import os
import re
from collections.abc import Iterable, Sequence

from soloncode.workspace import known_paths
from soloncode.workspace.network import Network
from soloncode.workspace.policy import Policy, within
from soloncode.workspace.sandbox import proxy

PROGRAM = "/usr/bin/sandbox-exec"
_KEYCHAIN_SERVICES = ("SecurityServer", "securityd", "securityd.xpc", "securityd.general", "secd")
# These look up names, or download, for their callers.
_NETWORK_SERVICES = ("dnssd.service", "nsurlsessiond")


def problem() -> str | None:
    return None if os.access(PROGRAM, os.X_OK) else f"{PROGRAM} is missing, and this system is not Linux"


def description() -> str:
    return "sandbox-exec"


class _Profile:
    """Seatbelt's rules, of which the last that matches wins."""

    def __init__(self) -> None:
        self.rules = ["(version 1)", "(allow default)"]
        self.paths: list[str] = []

    def add(self, action: str, *filters: str) -> None:
        self.rules.append(f"({' '.join([action, *filters])})")

    def add_paths(self, action: str, paths: Iterable[str], form: str = "{}") -> None:
        """Paths go in as parameters, so no file name can be read as part of the profile."""
        first = len(self.paths)
        self.paths += paths
        filters = [form.format(f'(subpath (param "P{n}"))') for n in range(first, len(self.paths))]
        if filters:  # with none, the rule would match everything
            self.add(action, *filters)

    def deny_services(self, names: Iterable[str]) -> None:
        self.add("deny mach-lookup", *(f'(global-name "com.apple.{name}")' for name in names))


class Sandbox:
    def __init__(self, policy: Policy, network: Network) -> None:
        self._policy, self._network = policy, network

    def start_supervising(self) -> dict[str, str]:
        """Returns variables for the commands that are not online."""
        return proxy.start(self._network)

    def explain_network(self, output: str) -> str | None:
        """Seatbelt does not tell us what it has refused, so this goes by the command's complaint."""
        if re.search(
            "(?i)not (?:resolve|connect)|nodename nor servname|ENOTFOUND|connect.*(?:EPERM|permit)", output
        ):
            return (
                "the sandbox lets this command reach only loopback and, through HTTPS_PROXY, the hosts of "
                "--allow-host; --add-dir SOCKET opens a socket, --network open allows all"
            )
        return None

    def enter(self) -> None:
        """Nothing can confine one thread here."""

    def limit_network(self) -> None:
        """`wrap` does this too."""

    def wrap(self, argv: Sequence[str], online: bool) -> list[str]:
        profile = _Profile()
        self._add_file_rules(profile)
        self._add_process_rules(profile)
        if not online:
            self._add_network_rules(profile)
        parameters = [f"-DP{index}={path}" for index, path in enumerate(profile.paths)]
        return [PROGRAM, "-p", "\n".join(profile.rules), *parameters, "--", *argv]

    def _add_file_rules(self, profile: _Profile) -> None:
        policy = self._policy
        stores = [path for path in policy.hidden if path != "/dev"]
        profile.add("deny file-write*")
        profile.add_paths("allow file-write*", policy.writable)
        terminals = '(regex #"^/dev/ttys[0-9]+$")'
        profile.add("allow file-write*", '(subpath "/dev/fd")', '(literal "/dev/dtracehelper")', terminals)
        profile.add_paths("deny file-read-data file-write*", stores)
        profile.add("deny file-read-data", '(regex #"^/dev/r?disk")')
        profile.add_paths("allow file-read-data", policy.shown)
        profile.add_paths("allow file-write*", [path for path in policy.writable if within(path, stores)])
        profile.add_paths("deny file-write*", policy.installation)

    def _add_process_rules(self, profile: _Profile) -> None:
        profile.add("deny process-info* signal")
        profile.add("allow process-info* signal", "(target same-sandbox)")
        profile.add("deny sysctl-read", '(sysctl-name-prefix "kern.procargs")')  # another's environment
        if any(store.endswith("/Library/Keychains") for store in self._policy.hidden):
            profile.deny_services(_KEYCHAIN_SERVICES)

    def _add_network_rules(self, profile: _Profile) -> None:
        policy, unix_socket = self._policy, "(remote unix-socket {})"
        profile.add("deny network-outbound")
        profile.add("allow network-outbound", '(remote ip "localhost:*")')
        closed = [f'(remote ip "localhost:{port}")' for port in sorted(self._network.closed_ports)]
        if closed:
            profile.add("deny network-outbound", *closed)
        profile.add("deny network-inbound", '(local ip "*:*")')
        profile.add("allow network-inbound", '(local ip "localhost:*")')
        # Seatbelt cannot ask who listens, so the task's own sockets are those in its own folders.
        own = [policy.scratch] if policy.root_holds_home else [policy.scratch, policy.root]
        named = [path for path in policy.added if not os.path.isdir(path)]
        profile.add_paths("allow network-outbound", [*own, *named, *known_paths.agent_sockets()], unix_socket)
        harmless = f'(path-regex #"{known_paths.HARMLESS_SOCKETS}")'
        profile.add("allow network-outbound", unix_socket.format(harmless))
        profile.deny_services(_NETWORK_SERVICES)
        profile.add("deny lsopen appleevent-send job-creation")  # each starts a program outside the sandbox
