"""Decides which of the model's commands may use the network: those that the user has vouched for."""

from soloncode.agent.context import Context
from soloncode.agent.evidence.runners import may_hold_check
from soloncode.agent.online.purposes import Purpose, may_fetch


def may_go_online(command: str, context: Context) -> bool:
    policy, network = context.shell.policy, context.shell.network
    if network.is_open or network.is_off:
        return network.is_open
    if context.permissions.explicitly_allows(command):
        return True
    if not (may_fetch(command) or may_hold_check(command)):
        return False
    from soloncode.agent.online.plain import plain_purposes

    purposes = plain_purposes(command, policy, network)
    if policy.read_only:
        return purposes == {Purpose.CHECK}
    if Purpose.REMOTE in purposes and context.snapshot.git_setup_changed():
        return False  # the remote, or a hook, may be the model's own
    return bool(purposes)
