"""The command line as two tables, made from the click tree, that any shell can follow.

A script starts in the state `run:top` and looks up `STATE|WORD` in `steps` for each finished word; the first
match gives the next state, or the kind of value that the next word is. It then offers every entry of
`offers` that matches `STATE|X`, where X is the `-` or `/` that the word under the cursor starts with, if any.
In a pattern, `*` is the only wildcard.
"""

from typing import NamedTuple

import click

from soloncode.cli.group import SUBCOMMANDS, group
from soloncode.cli.shells.rows import Row
from soloncode.settings import SPECS

_THEN_AS_RUN = ("hook install", "hook run")  # after their first argument come the words of `run`
# What the value of a parameter is, by its name, or by its subcommand and name.
_KINDS = {
    **dict.fromkeys(("model", "models", "fallback_model"), "models"),
    "packs": "packs",
    "show name": "commands",
    "test names": "cases",
}
_WIDENING = [name for name, spec in SPECS.items() if spec.widens]
_FILE_METAVARS = ("FILE", "DIR")
_HELP = ("--help", "Show the help and exit.")


class Step(NamedTuple):
    patterns: list[str]
    variable: str  # "state", or "value" for a state that lasts one word
    target: str


class Offer(NamedTuple):
    patterns: list[str]
    what: list[Row] | str  # rows, "files", or a kind of live rows


class Grammar:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.offers: list[Offer] = []
        context = click.Context(group)
        commands = {name: found for name in SUBCOMMANDS if (found := group.get_command(context, name))}
        self.steps += [Step([f"run:top|{name}"], "state", name) for name in commands]
        self.offers.append(Offer(["run:top|"], [*SUBCOMMANDS.items()]))
        self.offers.append(Offer(["run:top|-"], [("--version", "Show the version and exit.")]))
        self._run(commands.pop("run"))
        for name, command in commands.items():
            self._command(name, command)
        for kind in ("models", "files"):
            self.offers.append(Offer([f"{kind}|*"], kind))

    def _run(self, run: click.Command) -> None:
        self.steps.append(Step(["run|--"], "state", "name"))
        self.steps.append(Step(["run*|--", "name|*"], "state", "files"))
        early = [param for param in run.params if param.name in _WIDENING]
        self._options("run*", [param for param in run.params if param not in early])
        self._values("run*", early)
        self.offers.append(Offer(["run|-", "run:top|-"], _flags(early)))
        # A prompt and /fix take --verify after them too.
        self.offers.append(Offer(["run:args:verify|-"], _flags([p for p in early if p.name == "verify"])))
        self.steps += [
            Step(["run:top|-*", "run|-*"], "state", "run"),
            Step(["run:top|/loop", "run|/loop"], "state", "run:loop"),
            Step(["run:top|/model", "run|/model"], "state", "run:model"),
            Step(["run:top|/fix", "run|/fix", "run:loop|/fix"], "state", "run:args:verify"),
            Step(["run:top|/*", "run|/*", "run:loop|/*", "run:model|*"], "state", "run:args"),
            Step(["run:top|*", "run|*"], "state", "run:args:verify"),
        ]
        loop = [("ls", "List the loops."), ("stop", "Stop one loop."), ("stop-all", "Stop every loop.")]
        self.offers += [
            Offer(["run|", "run|/", "run:top|/", "run:loop|", "run:loop|/", "name|*"], "commands"),
            Offer(["run:loop|"], loop),
            Offer(["run:loop|-"], [("--foreground", "Stay attached."), ("--until-pass", "End on exit 0.")]),
            Offer(["run:model|"], [("ls", "List the models."), ("help", "Explain how one is chosen.")]),
            Offer(["run:model|"], "models"),
            Offer(["run:args*|", "run:args*|/"], "files"),
            Offer(["check|/"], "commands"),
        ]

    def _command(self, path: str, command: click.Command) -> None:
        if isinstance(command, click.Group):
            visible = {name: each for name, each in command.commands.items() if not each.hidden}
            self.offers.append(
                Offer([f"{path}|"], [(n, c.get_short_help_str(70)) for n, c in visible.items()])
            )
            for name, each in visible.items():
                self.steps.append(Step([f"{path}|{name}"], "state", f"{path} {name}"))
                self._command(f"{path} {name}", each)
            return
        self._options(f"{path}*", command.params)
        state = path
        for argument in (param for param in command.params if isinstance(param, click.Argument)):
            if offered := _KINDS.get(f"{path} {argument.name}") or _choices(argument):
                self.offers.append(Offer([f"{state}|", f"{state}|/"], offered))
            if argument.nargs == -1:
                break
            after = "run" if path in _THEN_AS_RUN else f"{state}+"
            self.steps += [Step([f"{state}|-*"], "state", state), Step([f"{state}|*"], "state", after)]
            if after == "run":
                break
            state = after

    def _options(self, states: str, params: list[click.Parameter]) -> None:
        self.offers.append(Offer([f"{states}|-"], [*_flags(params), _HELP]))
        self._values(states, params)

    def _values(self, states: str, params: list[click.Parameter]) -> None:
        for option in _visible(params):
            if not option.is_flag:
                offered = _choices(option)
                kind = offered if isinstance(offered, str) else f"={option.name}"
                self.steps.append(Step([f"{states}|{flag}" for flag in option.opts], "value", kind))
                if offered and isinstance(offered, list):
                    self.offers.append(Offer([f"{kind}|"], offered))


def _visible(params: list[click.Parameter]) -> list[click.Option]:
    return [param for param in params if isinstance(param, click.Option) and not param.hidden]


def _flags(params: list[click.Parameter]) -> list[Row]:
    """Each option in its first long spelling, and its --no- form."""
    rows = []
    for option in _visible(params):
        long = next(flag for flag in option.opts if flag.startswith("--"))
        rows.append((long, option.help or ""))
        rows += [(flag, f"The opposite of {long}.") for flag in option.secondary_opts]
    return rows


def _choices(param: click.Parameter) -> list[Row] | str:
    if param.name in _KINDS:
        return _KINDS[param.name]
    if isinstance(param.type, click.Path) or (param.metavar or "").startswith(_FILE_METAVARS):
        return "files"
    if isinstance(param.type, click.Choice):
        return [(str(choice), "") for choice in param.type.choices]
    return []
