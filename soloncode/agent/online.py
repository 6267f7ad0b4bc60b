"""Decides which of the model's commands may use the network."""

from soloncode.agent.context import Context


def may_go_online(command: str, context: Context) -> bool:
    return context.task.settings.network != "off"
