"""The options of `run` as click knows them, made from the settings."""

import click

from soloncode.cli.command_line import OTHER_SPELLINGS
from soloncode.settings import SPECS, Settings, spelled


def _option(name: str) -> click.Option:
    spec, flag, default = SPECS[name], f"--{spelled(name)}", Settings._field_defaults[name]
    if not spec.metavar:
        flags = f"{flag}/--no-{spelled(name)}" if spec.negatable else flag
        return click.Option([flags, name], is_flag=True, default=None, help=spec.help)
    is_choice = "|" in spec.metavar and spec.metavar.islower()
    return click.Option(
        list(filter(None, [flag, OTHER_SPELLINGS.get(name), name])),
        type=click.Choice(spec.metavar.split("|"), case_sensitive=False) if is_choice else str,
        metavar=spec.metavar,
        multiple=spec.repeats,
        help=f"{spec.help} [{default}]" if type(default) is int else spec.help,
    )


OPTIONS = [_option(name) for name, spec in SPECS.items() if spec.option]
